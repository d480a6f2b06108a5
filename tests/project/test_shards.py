import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.packing import pack
from gemini_wrapper.project.selecting import path_order
from gemini_wrapper.project.shards import Shard, plan_shards
from tests.harness import module
from tests.standin.prompt import Prompt

PATHS = st.lists(st.sampled_from("abc"), max_size=3).flatmap(
    lambda f: st.integers(0, 9).map(lambda n: "/".join([*f, f"{n}.txt"]))
)
TEXTS = st.builds(
    lambda unit, times: unit * times, st.sampled_from(["word\n", "x", "語\n", "\n"]), st.integers(0, 3_000)
)
SMALL_TEXTS = st.integers(0, 350).map(lambda lines: "word\n" * lines)


def documents(files):
    return [Document(path, files[path]) for path in sorted(files, key=path_order)]


def contents(shard):
    return tuple((piece.document.path, piece.text) for piece in shard.pieces)


@given(st.dictionaries(PATHS, TEXTS, min_size=1, max_size=25), st.integers(500, 5_000))
def test_shards_hold_every_character_once_and_fit(files, tokens):
    shards = plan_shards(documents(files), tokens=tokens, files=7)
    joined = {}
    for shard in shards:
        assert shard.tokens <= tokens and len(shard.pieces) <= 7
        for path, text in contents(shard):
            joined[path] = joined.get(path, "") + text
    assert joined == files


@given(st.dictionaries(PATHS, SMALL_TEXTS, min_size=15, max_size=60), PATHS, SMALL_TEXTS)
def test_an_edit_or_a_new_file_changes_two_shards_at_most(files, path, text):
    before = plan_shards(documents(files), tokens=1_000)
    after = plan_shards(documents(files | {path: text}), tokens=1_000, earlier=[shard.start for shard in before])
    assert len(set(map(contents, after)) - set(map(contents, before))) <= 2


def test_a_folder_that_fits_stays_together():
    files = {f"{folder}/{n}.py": module("f") for folder in "abcdefg" for n in range(3)}
    for shard in plan_shards(documents(files), tokens=2_500):
        assert len(shard.pieces) == 3 * len({path[0] for path in shard.documents})


def test_a_large_file_is_split_between_definitions():
    shards = plan_shards([Document("big.py", module("f", functions=2_000))], tokens=5_000)
    assert len(shards) > 10 and all(shard.pieces[0].text.lstrip().startswith("def ") for shard in shards)


@pytest.mark.parametrize(
    "text",
    [pytest.param(module("f", functions=100_000), marks=pytest.mark.real), "f(1);" * 600_000],
    ids=["12 MB", "one 3 MB line"],
)
def test_a_huge_file_is_split_not_cut(text):
    shards = plan_shards([Document("huge.py", text)], tokens=100_000)
    assert "".join(shard.pieces[0].text for shard in shards) == text
    assert 60_000 < max(shard.tokens for shard in shards) <= 100_000


def test_receipts_stand_at_the_head_the_middle_and_the_tail_even_of_one_file():
    text = module("f", functions=400)
    packed = pack(Shard.of([Document("a.py", text)]))
    offsets = [packed.text.index(receipt) / len(packed.text) for receipt in packed.receipts]
    assert offsets == pytest.approx([0, 0.5, 1], abs=0.02) and len(set(packed.receipts)) == 3
    assert Prompt(f'begins "{packed.delimiter} FILE"\n{packed.text}').files == {"a.py": text}


def test_a_file_cannot_forge_a_delimiter():
    honest = pack(Shard.of([Document("a.py", "x = 1\n")]))
    forged = pack(Shard.of([Document("a.py", honest.text)]))
    assert forged.delimiter != honest.delimiter and not forged.is_acknowledged_by(honest.receipts)


@pytest.mark.parametrize("place", [0, 0.4, 1])
def test_lines_added_to_a_file_of_many_shards_change_two_at_most(place):
    text = module("f", functions=2_000)
    before = plan_shards([Document("big.py", text)], tokens=5_000)
    at = text.rfind("\ndef", 0, int(len(text) * place)) + 1
    edited = Document("big.py", text[:at] + module("new", functions=30) + text[at:])
    after = plan_shards([edited], tokens=5_000, earlier=[shard.start for shard in before])

    assert len(before) > 10 and "".join(piece.text for shard in after for piece in shard.pieces) == edited.text
    assert len(set(map(contents, after)) - set(map(contents, before))) <= 2
