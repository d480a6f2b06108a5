from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import Listing, StoredResult
from gemini_wrapper.formatting import compact
from gemini_wrapper.reports.digest import shortened
from gemini_wrapper.reports.markdown import markdown
from gemini_wrapper.reports.pages import Filter, page
from tests.harness import flaws_in, module, places, run, write
from tests.standin.model import finding

FRAME = Reply(status="complete", session_id="270101-000000-abcdef")
TEXTS = st.builds(
    lambda unit, times: unit * times, st.sampled_from(["a", '"', "\x01", "語"]), st.sampled_from([1, 50, 3_000])
)
RESULTS = st.builds(
    lambda summary, times, items: StoredResult(
        head={"summary": summary * times, "counts": {"high": 1}},
        lists={
            name: Listing(items=[{"n": n, "text": t} for n, t in enumerate(own)], brief=("n",))
            for name, own in items.items()
        },
    ),
    TEXTS,
    st.sampled_from([1, 70]),
    st.dictionaries(st.sampled_from(["a", "b", "c"]), st.lists(TEXTS, min_size=1, max_size=80)),
)
HOSTILE = "<script>alert(1)</script> \x1b[2J a|b ``` [x](http://example.com) ![i](x) *em* \u202e\n# Heading\n```"


@given(RESULTS)
def test_a_reply_fits_and_counts_what_it_leaves_out(result):
    reply = shortened(FRAME, result)
    assert len(compact(reply.payload())) <= 12_000
    for name, listing in result.lists.items():
        assert len(reply.result[name]) + reply.omitted.get(name, 0) == len(listing.items)
    is_whole = reply.result == result.head | {name: listing.items for name, listing in result.lists.items()}
    assert is_whole == (reply.next is None)


@given(RESULTS)
def test_pages_fit_and_give_everything_once(result):
    joined, cursor = {}, None
    while True:
        reply = page(FRAME, result, cursor=cursor, only=Filter(), version="1")
        assert len(compact(reply.payload())) <= 30_000
        for name, value in reply.result.items():
            joined[name] = joined[name] + value if name in joined else value
        if not (cursor := reply.cursor):
            break
    assert joined == result.head | {name: listing.items for name, listing in result.lists.items()}


def test_an_item_larger_than_a_page_is_shortened_and_says_so():
    result = StoredResult(lists={"files": Listing(items=[{"text": "x" * 200_000, "exports": ["name"] * 50_000}])})
    reply = page(FRAME, result, cursor=None, only=Filter(), version="1")
    assert reply.result["files"][0]["shortened"] and len(compact(reply.payload())) <= 30_000


async def test_two_thousand_findings_come_in_brief_and_in_pages_that_can_be_filtered(tools, project):
    files = {f"p{n % 2}/m{n}.py": module(f"f{n}", functions=100, flaws=range(100)) for n in range(20)}
    write(project, files)
    reply = await tools.analyze(path=".")
    shown, counts = reply["result"]["findings"], reply["result"]["counts"]
    found = (await tools.whole(reply))["findings"]

    assert "description" in shown[0] and shown[-1].keys() == {"id", "severity", "title", "path", "line"}
    assert len(shown) + reply["omitted"]["findings"] == len({each["id"] for each in found}) == 2_000
    assert places(found) == flaws_in(files)
    assert len((await tools.whole(reply, severity="Medium"))["findings"]) == counts["medium"]
    assert len((await tools.whole(reply, path="p1/"))["findings"]) == 1_000
    cursor = (await tools.status(session_id=reply["session_id"]))["cursor"]
    misused = await tools.status(session_id=reply["session_id"], cursor=cursor, severity="low")
    assert "other filters" in misused["error"]["message"]


@given(st.text(st.sampled_from(list("`\\|<>[]()*_#-!&;a \n~=1.:")), max_size=30))
def test_no_text_becomes_markup_in_the_report(text):
    def tags(text):
        cited = {"title": f"t{text}", "description": f"d{text}", "path": f"p{text}p", "quote": text or "q"}
        lists = {"findings": Listing(items=[cited]), "files": Listing(items=[{"summary": text, "b": "b"}])}
        tokens = MarkdownIt("js-default", {"html": True}).parse(
            markdown("t", FRAME, StoredResult(head={"summary": f"s{text}"}, lists=lists))
        )
        kinds = [each.type for token in tokens for each in (token, *(token.children or ()))]
        harmless = (
            "text",
            "inline",
            "paragraph",
            "code_inline",
            "softbreak",
            "hardbreak",
            "code_block",
            "ordered",
            "list_item",
        )
        return [kind for kind in kinds if not kind.startswith(harmless)]

    assert tags(text) == tags("")


async def test_a_hostile_title_stays_text_in_the_report_and_the_terminal(tools, api, project):
    write(project, {"app.py": module("app")})
    api.model.members["findings"] = [
        finding(HOSTILE, {"path": "app.py", "quote": "return value * 7"}, description=HOSTILE)
    ]
    reply = await tools.analyze(path=".")
    html = MarkdownIt("js-default", {"html": True}).render(Path(reply["report"]).read_text())
    printed = run("status", reply["session_id"]).stdout

    assert "&lt;script&gt;" in html and html.count("<h1>") == 1
    assert not any(mark in html for mark in ("<script", "<a ", "<img", "<em>", "\x1b", "\u202e"))
    assert "\\u001b[2J" in printed and "\x1b" not in printed
