"""Questions about more files than one prompt holds."""

import json
import re

import pytest

from tests.harness import git, in_process, module, package, places, run, stored_text, write
from tests.project.planted import TOKEN
from tests.project.samples import pdf
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step

SHOP = {
    "shop/settings.py": "MAX_UPLOAD_BYTES = 1_000\n",
    "shop/uploads.py": "from shop import settings\nfrom shop.errors import refuse\n\n\n"
    "def accept(body):\n    if len(body) > settings.MAX_UPLOAD_BYTES:\n        refuse(413)\n",
    "shop/errors.py": "def refuse(status):\n    raise Halt(status)\n",
    "shop/halting.py": "class Halt(Exception):\n    is_logged = False\n",
}
QUESTION = "Where is MAX_UPLOAD_BYTES enforced?"


@pytest.fixture(autouse=True)
def shop(project, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_SHARD_TOKENS", "2000")
    write(project, package(flaws=()) | SHOP)


def asks(api, *rounds):
    """The model asks for these look-ups, a list in each round."""

    def lookups(prompt):
        done = prompt.text.count("# What your look-ups found")
        return [dict(zip(("kind", "target"), each.split(" ", 1), strict=True)) for each in [*rounds, []][done]]

    api.model.members["lookups"] = lookups


async def test_one_call_gets_the_code_that_matches_and_what_it_calls_and_the_reply_says_so(tools, api):
    reply = await tools.analyze(path=".", question=QUESTION)

    (call,) = api.calls
    assert call.prompt.files == {path: text for path, text in SHOP.items() if path != "shop/halting.py"}
    assert (reply["input"]["files"], reply["input"]["sent"], reply["input"]["searched"]) == (28, 3, 25)
    assert re.fullmatch(r"Read 3 files whole and 0 in part.*other 25 were only searched\.", reply["result"]["basis"])
    assert "next" not in reply and "warnings" not in reply["validation"]


async def test_deep_reads_every_file(tools):
    reply = await tools.analyze(path=".", question=QUESTION, depth="deep")
    assert reply["input"]["sent"] == 28 and "searched" not in reply["input"] and "basis" not in reply["result"]


async def test_a_large_file_goes_as_its_best_definitions_with_true_lines_and_the_rest_is_named(tools, api, project):
    methods = "".join(
        f"    def step_{n}(self):\n        value = {n}\n        value += 1\n        return value\n\n"
        for n in range(400)
    )
    write(project, {"big.py": f"class Mill:\n{methods}".replace("value = 333", "value = grind_barley()")})
    api.model.members["evidence"] = [{"claim": "Here.", "locations": [{"path": "big.py", "quote": "grind_barley()"}]}]
    reply = await tools.analyze(path=".", question="Where is barley ground?")

    text = api.calls[0].prompt.text
    assert "big.py [inside Mill" in text and "def step_333" in text and "def step_399" not in text
    assert re.search(r"(?m)^big\.py: .*Mill\.step_", text)
    assert places(reply["result"]["evidence"]) == {("big.py", 2 + 333 * 5 + 1)}


@pytest.mark.parametrize("name", ["gemini-api", "gemini", "claude", "codex", "any-acp"])
async def test_a_look_up_is_answered_after_the_same_prompt_and_can_be_quoted(tools, connect, name):
    api = connect(name)
    asks(api, ["definition Halt"])
    quoted = {"path": "shop/halting.py", "quote": "is_logged = False"}
    api.model.members["evidence"] = [{"claim": "Not logged.", "locations": [quoted]}]
    reply = await tools.analyze(path=".", question=QUESTION, backend=name)

    first, second = (call.prompt for call in api.calls)
    assert second.text.startswith(first.text.rstrip("\n")) and len(second.receipts) == 6
    assert places(reply["result"]["evidence"]) == {("shop/halting.py", 2)} and reply["validation"]["rejected"] == 0
    assert "Looked up: definition Halt." in reply["result"]["basis"] and reply["input"]["sent"] == 4


async def test_each_kind_of_look_up_reports_what_all_the_files_hold(tools, api, project):
    write(project, {"terms.pdf": pdf(["Refunds take nine days."]), "old.txt": "the HttpOnly flag".encode("utf-16")})
    write(project, {"cookies.js": "set({HttpOnly: true})\n"})
    asks(
        api,
        ["references refuse", "search httponly", "search nine days", "file halting.py", "file shop/"],
        ["definition missing_name", "search f3_1(", "file src/part0/module0.py"],
    )
    await tools.analyze(path=".", question=QUESTION)

    found = api.calls[-1].prompt.lookups
    assert found["references refuse"].startswith("3 lines in 2 files: shop/uploads.py (2), shop/errors.py (1). All")
    assert "cookies.js (1), old.txt (1)" in found["search httponly"] and "terms.pdf (1)" in found["search nine days"]
    assert found["file halting.py"] == "shop/halting.py is shown whole." and "4 files: " in found["file shop/"]
    assert "No file has that text" in found["definition missing_name"] and "1 line in 1 file" in found["search f3_1("]
    assert api.calls[-1].prompt.text.count("def refuse") == 1


async def test_a_member_is_looked_up_through_the_bases_of_its_class(tools, api, project):
    base = "class Base:\n    def save(self):\n        return 'inherited'\n"
    write(
        project,
        {"a.py": base, "b.py": "from a import Base\nclass Mine(Base): ...\n", "c.py": base.replace("Base", "Other")},
    )
    asks(api, ["definition Mine.save"])
    await tools.analyze(path=".", question=QUESTION)
    assert api.calls[-1].prompt.lookups == {"definition Mine.save": "1 definition: Base.save in a.py."}


async def test_look_ups_reach_only_masked_files_in_scope(tools, api, project, home):
    secret = "Wq7!harbour22"
    write(
        project,
        {
            ".env": "A=private\n",
            "kept.py": "private = 1\n",
            ".geminiignore": "kept.py\n",
            "other/a.py": "private = 2\n",
        },
    )
    write(project, {"conf.py": f'password = "{secret}"\nconnect("{TOKEN}")\n', "use.py": f'login("{secret}")\n'})
    write(project.parent, {"outside.py": "private = 3\n"})
    files = [
        f"file {each}" for each in (".env", "kept.py", "other/a.py", "../outside.py", project.parent / "outside.py")
    ]
    asks(api, [*files, "search private", "file use.py", "search harbour"])
    for _ in range(2):  # The second process finds all in the index, and has not read conf.py for itself.
        async with in_process() as fresh:
            await fresh.analyze(path=".", pattern="!other", question=QUESTION, fresh=True)
        found = api.calls[-1].prompt.lookups
        assert [found[each] for each in files] == ["It is not among the files."] * 5
        assert found["search private"] == found["search harbour"] == "No file has that text."
        assert "MASKED_SECRET" in api.calls[-1].prompt.files["use.py"]
    assert not re.search(f"harbour22|{TOKEN}|private =", api.sent + stored_text(home))


async def test_look_ups_end_after_three_rounds_and_the_reply_offers_deep(tools, api):
    api.model.members["lookups"] = [{"kind": "search", "target": "value"}]
    reply = await tools.analyze(path=".", question=QUESTION)

    assert (reply["status"], len(api.calls)) == ("complete", 4) and "No more look-ups" in api.calls[-1].prompt.text
    assert "may be incomplete" in reply["validation"]["warnings"][0]
    assert re.search(r'about [\d,]+ input tokens.*"depth":"deep"', reply["next"])


@pytest.mark.parametrize(
    ("question", "members", "rounds", "is_open"),
    [
        ("List all uses of refuse.", {}, [], True),
        ("List all uses of refuse.", {}, [["references refuse"]], False),
        (QUESTION, {"answer": "In accept, and nowhere else."}, [], True),
        (QUESTION, {"needs_every_file": True}, [["references refuse"]], True),
    ],
)
async def test_a_claim_about_all_the_files_needs_a_look_up_behind_it(tools, api, question, members, rounds, is_open):
    api.model.members |= members
    asks(api, *rounds)
    reply = await tools.analyze(path=".", question=question)
    assert ("deep" in reply.get("next", "")) == ("warnings" in reply["validation"]) == is_open


async def test_a_malformed_look_up_is_repaired_and_a_lost_addition_is_noticed(tools, api):
    api.model.sloppy = False
    api.model.members["lookups"] = lambda prompt: [] if prompt.lookups else [{"kind": "grep", "target": "Halt"}]
    api.model.repaired = lambda prompt: {"item_1": {"kind": "definition", "target": "Halt"}}
    api.model.members["receipts"] = lambda prompt: prompt.receipts[: 6 if len(api.calls) > 3 else 3]
    reply = await tools.analyze(path=".", question=QUESTION)
    assert (reply["status"], len(api.calls), reply["input"]["sent"]) == ("complete", 4, 4)


async def test_a_resumed_question_pays_for_no_round_twice(tools, api):
    asks(api, ["definition Halt"], ["search value"])
    api.respond = lambda call: daily_quota() if "search value" in call.prompt.lookups else None
    stopped = await tools.analyze(path=".", question=QUESTION, model="gemini-4-hydrogen")
    api.respond = lambda call: None
    async with in_process() as later:
        usage = (await later.resume(session_id=stopped["session_id"]))["usage"]
    assert (stopped["status"], usage["calls"], usage["cached_calls"]) == ("partial", 1, 2)


async def test_a_prompt_that_the_service_finds_too_large_shrinks(tools, api):
    api.script(Step(status=400, message="The input token count (9) exceeds the maximum number of tokens allowed (8)."))
    reply = await tools.analyze(path=".", question="What does request.get give?")
    assert reply["status"] == "complete" and api.calls[1].tokens < api.calls[0].tokens


async def test_a_follow_up_that_names_a_symbol_gets_its_file_and_that_of_a_finding(tools, api, project):
    write(project, {"src/bad.py": module("bad")})
    first = await tools.analyze(path=".")
    api.calls.clear()
    message = f"Is {first['result']['findings'][0]['id']} reached through Halt?"
    reply = await tools.resume(session_id=first["session_id"], message=message)

    (call,) = api.calls
    assert {"src/bad.py", "shop/halting.py"} <= call.prompt.files.keys() and "only searched" in reply["result"]["basis"]


async def test_a_follow_up_on_a_review_reaches_the_commit_and_not_the_working_tree(tools, api, project):
    git(project, "init", "-q")
    for files in ({}, {"new.py": "x = 1\n"}):
        write(project, files)
        git(project, "add", ".")
        git(project, "commit", "-qm", "Work")
    write(project, {"shop/halting.py": "class Halt:\n    is_later = True\n"})
    first = await tools.review(mode="commit")
    await tools.resume(session_id=first["session_id"], message="What is Halt?")
    assert api.calls[-1].prompt.files == {"new.py": "x = 1\n"} | {
        path: SHOP[path] for path in ("shop/errors.py", "shop/halting.py")
    }


async def test_a_dialogue_can_look_into_its_large_context(tools, api):
    asks(api, ["definition Halt"])
    api.model.members |= {
        "responses": [{"question": 1, "response": "Yes.", "confidence": "high", "alternatives": []}],
        "open_questions": [],
        "synthesis": "Do.",
    }
    reply = await tools.dialogue(topic="Uploads", questions=["Raise the limit?"], context_files=["."])
    assert reply["status"] == "complete" and {"shop/uploads.py", "shop/halting.py"} <= api.calls[-1].prompt.files.keys()


async def test_a_question_with_no_word_of_the_project_gets_its_landmarks(tools, api, project):
    write(project, {"README.md": "A shop.\n"})
    await tools.analyze(path=".", question="这是什么？")
    assert {"README.md", "shop/errors.py"} <= api.calls[0].prompt.files.keys()


async def test_text_in_any_script_and_on_one_endless_line_is_found(tools, api, project):
    data = json.dumps([{"n": n, "name": "zebra" if n == 9_000 else "horse"} for n in range(12_000)])
    write(project, {"说明.md": "退款需要九天。\n", "data.json": data, "правила.txt": "Возврат занимает девять дней.\n"})
    for question, wanted in (("退款要多久", "九天"), ("Когда возврат?", "девять"), ("Which is the zebra?", "zebra")):
        await tools.analyze(path=".", question=question)
        assert wanted in "".join(api.calls[-1].prompt.files.values())


async def test_the_limit_on_input_does_not_stop_a_question(tools, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_MAX_INPUT_TOKENS", "5000")
    assert (await tools.analyze(path=".", question=QUESTION))["status"] == "complete"


def test_pack_shows_the_first_call_and_a_gate_does_not_pass_on_a_search(api):
    packed = run("pack", ".", "--question", QUESTION).stdout
    done = run("analyze", ".", "--question", QUESTION, "--fail-on", "high")
    assert [call.prompt.text for call in api.calls] == [packed]
    assert done.returncode not in (0, 1) and "only searched" in done.stderr
