import itertools
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gemini_wrapper.asking.exchange import Exchange
from gemini_wrapper.asking.json_answer import ask_json
from gemini_wrapper.asking.partial_json import read_json
from gemini_wrapper.asking.prompts import render
from gemini_wrapper.asking.text_answer import ask_text
from gemini_wrapper.audit.findings import located, merge
from gemini_wrapper.domain.answers import AuditAnswer
from gemini_wrapper.errors import InvalidAnswerError
from gemini_wrapper.models.base import Completion
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.schemas import load_schema
from tests.harness import flaws_in, module, places, write
from tests.standin.model import Model, finding
from tests.standin.prompt import Prompt
from tests.standin.server import Step

SOURCE = module("app", flaws=(1, 4, 9, 15))
NO_CONTEXT = {"rules": [], "profile": None, "has_context": False}
SHARD = Shard.of([Document("app.py", SOURCE)])
SUMMARY = {"subject": None, "earlier": {"notes": [], "findings": []}}


def exchange_with(model, cuts, *, tells_finish=False):
    cuts = iter(cuts)

    async def complete(request):
        whole = model.reply(Prompt(request.prompt)).encode()
        reply = whole[: next(cuts, None)]
        return Completion(reply.decode(errors="ignore"), "model", 0, 0, reply == whole if tells_finish else None)

    return Exchange(SimpleNamespace(complete=complete), render("summary", SUMMARY))


async def findings_with(model, cuts):
    variables = {"focus": "all", "depth": "medium", "is_part": False}
    prompt, locator = render("audit", variables | NO_CONTEXT, schema=load_schema("audit"), shard=SHARD), Locator(SHARD)

    def check(members):
        return locator.problems("findings", (each.locations for each in AuditAnswer(**members).findings))

    answer = AuditAnswer(**(await ask_json(exchange_with(model, cuts), prompt, check)).members)
    return [(each.title, each.line) for each in merge(located(claim, locator) for claim in answer.findings)]


async def test_json_cut_three_times_at_any_byte_gives_the_same_findings():
    uncut = await findings_with(Model(), [])
    assert len(uncut) == 4
    for cut in range(1, 2_200):
        assert await findings_with(Model(seed=cut), [cut] * 3) == uncut, cut


LINES = st.sampled_from(["", "", "}", "    pass", "x = 1", "Some prose, and more.", "é 語", "E", "# Heading", "- item"])


@settings(max_examples=400)
@given(
    lines=st.lists(LINES | st.integers().map("value = {}".format), min_size=1, max_size=60),
    cuts=st.lists(st.integers(1, 500), max_size=4),
    seed=st.integers(0, 1_000),
    tells_finish=st.booleans(),
    is_markdown=st.booleans(),
)
async def test_text_cut_anywhere_equals_the_uncut_text(lines, cuts, seed, tells_finish, is_markdown):
    text = "".join(f"{line}\n" for line in ["start", *lines, "the end"])
    model = Model(seed=seed)
    model.prose = lambda _: text
    exchange = exchange_with(model, cuts, tells_finish=tells_finish)
    answer = await ask_text(exchange, render("summary", SUMMARY), None, is_markdown=is_markdown)
    assert answer.body == text


async def test_markdown_keeps_its_own_fences():
    model = Model()
    model.prose = lambda _: "```sh\nmake\n```\n\nThen run it:\n\n```sh\n./app\n```\n"
    for cut in range(1, 90):
        model.seed = cut
        answer = await ask_text(exchange_with(model, [cut]), render("summary", SUMMARY), None, is_markdown=True)
        assert answer.body == model.prose(None), cut


async def test_a_continuation_without_its_anchor_is_never_appended():
    replies = iter([SOURCE[:500], *["something else\n"] * 9])
    model = Model()
    model.reply = lambda _: next(replies)
    with pytest.raises(InvalidAnswerError, match="did not carry its answer on"):
        await ask_text(exchange_with(model, []), render("summary", SUMMARY), None, is_markdown=True)


@pytest.mark.parametrize(
    ("reply", "members", "closed"),
    [
        ('Sure {of it}: {"other": 1} then ```json\n{"a": [1, 2], "b": "}"}\n``` bye', {"a": [1, 2], "b": "}"}, True),
        ('{"a": [{"x": 1}, {"x": 2},], "b": "two\nlines",}', {"a": [{"x": 1}, {"x": 2}], "b": "two\nlines"}, True),
        ('{"a": [1, 22', {"a": [1]}, False),
        ('{"a": [{"x": 1}, {"x": "a "quote" here"}], "b": 1}', {"a": [{"x": 1}]}, False),
        ('{"a": [NaN]}', {"a": []}, False),
        ('{"b": "\\ud800"}', {"b": "?"}, True),
        ('{"a": [' + "[" * 100_000, {"a": []}, False),
    ],
    ids=["prose", "commas", "number", "quotes", "nan", "surrogate", "deep"],
)
def test_salvage_keeps_what_is_whole(reply, members, closed):
    found = read_json(reply, ["a", "b"])
    assert (found.members, found.closed) == (members, closed)


async def test_cut_answers_are_finished_through_each_backend(tools, api, project, backend):
    write(project, files := {"app.py": module("app", flaws=range(20))})
    api.script(*(Step(cut=cut) for cut in (7, 900, 130, 1_500, 0.5, 0.97)))
    reply = await tools.analyze(path=".")
    found = (await tools.whole(reply))["findings"]

    assert reply["status"] == "complete" and len(api.calls) == 7
    assert places(found) == flaws_in(files) and len(found) == 20
    assert not any(code in call.prompt.instructions for call in api.calls for code in call.prompt.receipts)


async def test_what_arrived_before_a_stop_is_not_asked_for_again(tools, api, project):
    write(project, files := {"app.py": module("app", flaws=range(20))})
    api.script(Step(cut=0.5), Step(status=401))
    stopped = await tools.analyze(path=".")
    reply = await tools.resume(session_id=stopped["session_id"])

    assert len(api.calls[2].prompt.received["findings"]) >= 8
    assert places((await tools.whole(reply))["findings"]) == flaws_in(files)


async def test_an_answer_that_lacks_a_member_is_corrected(tools, api, project):
    write(project, {"app.py": SOURCE})
    api.respond = lambda call: (
        None
        if call.prompt.is_correction
        else Step(text=json.dumps({"receipts": call.prompt.receipts, "summary": "Ok"}))
    )
    reply = await tools.analyze(path=".")

    assert "'findings' is a required property" in api.calls[1].prompt.instructions
    assert api.calls[0].prompt.receipts[0] not in api.calls[1].prompt.instructions
    assert len(reply["result"]["findings"]) == 4


async def test_two_markdown_examples_are_not_taken_for_one_fence_around_the_answer():
    model = Model(sloppy=False)
    model.prose = lambda _: "```markdown\n# One\n```\nOr:\n```markdown\n# Two\n```\n"
    answer = await ask_text(exchange_with(model, []), render("summary", SUMMARY), None, is_markdown=True)
    assert answer.body == model.prose(None)


@pytest.mark.parametrize("language", ["markdown", "md", ""])
@pytest.mark.parametrize("cut", [None, 330])
async def test_a_fence_around_a_page_goes_even_if_its_own_blocks_name_no_language(language, cut):
    page = f"# Shop\n\n{'Some words on it. ' * 20}\nMore.\nAnd more, at some length here.\n\n```\npip install shop\n```\n\nThen:\n\n```\nshop\n```\n"
    model = Model(sloppy=False)
    model.prose = lambda prompt: f"{page}```\n" if prompt.anchor else f"```{language}\n{page}```\n"
    answer = await ask_text(
        exchange_with(model, [cut and cut + 140]), render("summary", SUMMARY), None, is_markdown=True
    )
    assert answer.body == page


@pytest.mark.parametrize(("each", "calls"), [(1, 6), (5, 12)])
async def test_a_model_that_is_always_cut_off_is_stopped_with_its_findings_so_far(tools, api, project, each, calls):
    write(project, {"app.py": module("app", functions=400)})
    numbers = itertools.count()

    def endless(call):
        found = [
            finding(f"N{n}", {"path": "app.py", "quote": f"request.get({n})"}) for n in itertools.islice(numbers, each)
        ]
        return Step(
            text=json.dumps({"receipts": call.prompt.receipts, "findings": [*found, {"title": "More"}]}), cut=-8
        )

    api.respond = endless
    reply = await tools.analyze(path=".")
    assert (reply["status"], len(api.calls), reply["input"]["unread"]) == ("partial", calls, 1)
    assert reply["result"]["counts"] == {"medium": calls * each}
    assert (await tools.resume(session_id=reply["session_id"]))["result"]["counts"] == {"medium": 2 * calls * each}
