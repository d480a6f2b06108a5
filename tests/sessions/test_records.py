from hypothesis import example, given
from hypothesis import strategies as st

from gemini_wrapper.formatting import compact
from gemini_wrapper.sessions.records import decode, encode

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(JSON)
@example({"items": [{"line": n} for n in range(1_001)], "even": [[]] * 1_000})
def test_what_is_stored_is_compact_json_and_reads_back_the_same(value):
    assert encode(value) == compact({"format": 1, "data": value}).encode()
    assert decode(encode(value), "It") == value
