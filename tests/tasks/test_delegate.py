import json
import re
import threading
import time

import psutil
import pytest

from gemini_wrapper.project.workspace import Workspace
from tests.harness import in_process, is_running, module, on_stdio, package, run, until, write
from tests.project.planted import TOKEN, noise
from tests.standin.server import Step
from tests.tasks.test_generate import staged

TOOL_NAMES = {"gemini": ("read_file", "write_file"), "claude": ("Read", "Write")}


@pytest.fixture(params=TOOL_NAMES)
def agent(request, connect, monkeypatch):
    """A stand-in with `reads` and `writes`, which make steps for that CLI's own tools."""
    monkeypatch.setenv("GEMINI_WRAPPER_BACKEND", request.param)
    stand_in, (reading, writing) = connect(request.param), TOOL_NAMES[request.param]
    stand_in.model.sloppy = False
    stand_in.reads = lambda path: Step(tool=(reading, {"file_path": str(path)}))
    stand_in.writes = lambda path, text: Step(tool=(writing, {"file_path": str(path), "content": text}))
    return stand_in


async def test_a_one_line_task_sends_only_that(tools, api, project, backend):
    write(project, {"app.py": "PRIVATE", "AGENTS.md": "PRIVATE"})
    api.model.sloppy = False
    reply = await tools.delegate(task="Say hello.")

    assert reply["result"]["response"] == "The parts are sound." and "PRIVATE" not in api.sent
    assert [call.size < 3_000 for call in api.calls] == [True]


async def test_context_of_any_size_needs_no_preparation(tools, api, project, small_shards):
    write(project, package())
    reply = await tools.delegate(
        task="Find it.", context=module("long", functions=400) + "KEY = 7\n", context_files=["src"]
    )

    last = next(call.prompt for call in api.calls if call.prompt.markers)
    assert reply["status"] == "complete" and "KEY = 7" in last.files["(context)"] and "Read 3 files." in last.text


async def test_each_criterion_is_answered_as_a_claim(tools, api):
    claim = {"criterion": 1, "reason": "It is.", "met": "met"}
    api.model.members["criteria"] = lambda prompt: [claim, claim | {"criterion": 2, "met": "unknown"}][
        : 1 + prompt.is_correction
    ]
    reply = await tools.delegate(task="Be brief.", acceptance_criteria=["Short", "Fast"])

    assert [(each["criterion"], each["claimed"]) for each in reply["result"]["criteria"]] == [
        ("Short", "met"),
        ("Fast", "unknown"),
    ]
    assert "2. Fast" in api.calls[0].prompt.text


NODE = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "next": {"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]}},
}


@pytest.mark.parametrize(
    ("schema", "wrong", "right", "member"),
    [
        ({"type": "integer", "minimum": 5}, 1, 7, "data"),
        (
            {"$ref": "#/$defs/node", "$defs": {"node": NODE}},
            {"next": {"name": 1}},
            {"name": "a", "next": {"next": None}},
            "data",
        ),
        (
            {"type": "object", "properties": {"n": {"const": None}}, "required": ["n"]},
            {"n": 1},
            {"n": None, "more": 1},
            None,
        ),
        (
            {
                "$schema": "http://json-schema.org/draft-04/schema#",
                "type": "number",
                "maximum": 3,
                "exclusiveMaximum": True,
            },
            3,
            2,
            "data",
        ),
    ],
)
async def test_any_schema_is_enforced_and_repaired(tools, api, schema, wrong, right, member):
    api.script(*(Step(text=json.dumps({member: each} if member else each)) for each in (wrong, right)))
    reply = await tools.delegate(task="Answer.", output_schema=json.dumps(schema))
    assert reply["result"]["data"] == right and api.calls[1].prompt.is_correction


async def test_a_long_list_under_a_schema_is_continued_and_paged(tools, api, project):
    write(project, {"app.py": module("app")})
    rows = [{"row": n, "text": "x" * 100} for n in range(2_000)]
    api.model.members["data"] = rows
    api.script(Step(cut=0.3))
    reply = await tools.delegate(
        task="List.", context_files=["app.py"], output_schema={"type": "array", "items": {"type": "object"}}
    )

    assert "data" not in reply.get("result", {}) and json.loads((await tools.whole(reply))["data_json"]) == rows


async def test_a_schema_that_is_wrong_or_remote_is_refused_and_nothing_is_fetched(tools, api):
    for schema, cause in (
        ({"$ref": f"{api.url}/schema.json"}, "Nothing is fetched"),
        ({"type": "thing"}, "not a JSON Schema"),
    ):
        assert cause in (await tools.delegate(task="Answer.", output_schema=schema))["error"]["message"]
    assert not api.calls


async def test_a_reading_agent_sees_a_masked_copy_and_nothing_else(tools, agent, project, home):
    write(project, {"app.py": f'VISIBLE = "{TOKEN}"\n', ".env": "OUTSIDE=1\n", "CLAUDE.md": "OUTSIDE"})
    write(home, {"private.txt": "OUTSIDE"})
    paths = ["app.py", ".env", "CLAUDE.md", home / "private.txt", project / "app.py", "../../../../private.txt"]
    agent.script(*map(agent.reads, paths), agent.writes("new.py", "x = 1\n"))
    reply = await tools.delegate(task="Read.", access="read")

    assert reply["status"] == "complete" and "files" not in reply["result"]
    assert "VISIBLE" in agent.calls[-1].tool_results and "OUTSIDE" not in agent.sent and TOKEN not in agent.sent


async def test_a_writing_agents_edits_are_checked_staged_and_applied(tools, agent, project, home):
    key = noise(24)
    write(
        project,
        before := {
            "app.py": "x = 1\r\n",
            "old.py": "y = 1\n",
            "keys.py": f'api_key = "{key}"\n',
            "use.py": f'use("{key}")\n',
        },
    )

    def rewrite_use(call):
        placeholder = re.search(r"MASKED_SECRET_\w+", call.tool_results.rpartition("use(")[2])[0]
        agent.respond = lambda call: None
        agent.script(agent.writes("new.py", "def (\n"), Step(), agent.writes("new.py", "z = 3\n"))
        return agent.writes("use.py", f'use("{placeholder}", 2)\n')

    agent.model.prose = lambda prompt: "Done.\nDELETE: old.py\n"
    refused = [
        agent.writes(path, "{}")
        for path in (home / "planted", project / "app.py", ".gemini/settings.json", ".claude/settings.json")
    ]
    agent.script(*refused, agent.reads("app.py"), agent.writes("app.py", "x = 2\n"), agent.reads("use.py"))
    agent.respond = rewrite_use
    reply = await tools.delegate(task="Edit.", access="write")

    assert {each["path"]: each["change"] for each in reply["result"]["files"]} == {
        "app.py": "modified",
        "new.py": "added",
        "old.py": "deleted",
        "use.py": "modified",
    }
    assert reply["status"] == "complete" and "new.py does not parse" in agent.sent and key not in agent.sent
    assert {path: (project / path).read_bytes().decode() for path in before} == before and not (
        home / "planted"
    ).exists()
    await tools.apply(session_id=reply["session_id"])
    assert (project / "app.py").read_bytes() == b"x = 2\r\n" and not (project / "old.py").exists()
    assert (project / "use.py").read_text() == f'use("{key}", 2)\n'
    assert not list(home.glob(".cache/gemini-wrapper/workspaces/*/*"))


async def test_two_writing_agents_run_at_once_and_both_apply(tools, agent, project):
    write(project, {"app.py": "x = 1\n"})
    both_started = threading.Event()

    def respond(call):
        name = re.search(r"Write (\w+\.py)", call.prompt.text)[1]
        if len(agent.calls) == 2:
            both_started.set()
        return (
            None
            if "tool_result" in call.tool_results or "functionResponse" in call.tool_results
            else Step(tool=agent.writes(name, "x = 1\n").tool, hold=both_started)
        )

    agent.respond = respond
    replies = [
        await tools.delegate(task=f"Write {name} now.", access="write", wait_seconds=0) for name in ("one.py", "two.py")
    ]
    for reply, name in zip(replies, ("one.py", "two.py"), strict=True):
        assert list(staged(await tools.finish(reply))) == [name]
        await tools.apply(session_id=reply["session_id"])
    assert agent.most_at_once == 2 and sorted(file.name for file in project.glob("*.py")) == [
        "app.py",
        "one.py",
        "two.py",
    ]


async def test_an_agent_resumes_its_own_session_with_its_edits_and_a_users_edit_is_never_overwritten(agent, project):
    write(project, {"app.py": "x = 1  # FIRST_READ\n"})
    agent.script(agent.reads("app.py"), agent.writes("app.py", "x = 2\n"))
    async with in_process() as tools:
        first = await tools.delegate(task="Edit.", access="write")
    agent.script(agent.writes(project / "planted.py", ""), agent.writes("more.py", "y = 1\n"))
    async with in_process() as restarted:
        second = await restarted.resume(session_id=first["session_id"], message="More.")
        write(project, {"app.py": "mine = 1\n"})
        refusal = await restarted.apply(session_id=first["session_id"])

    assert not (project / "planted.py").exists()
    assert (
        second["result"]["backend_session_id"] == first["result"]["backend_session_id"]
        and "FIRST_READ" in agent.calls[-1].tool_results
    )
    assert (
        staged(second) == {"app.py": "x = 2\n", "more.py": "y = 1\n"} and "has changed" in refusal["error"]["message"]
    )


@pytest.mark.parametrize("name", ["codex", "gemini-api", "gemini"])
async def test_a_backend_that_cannot_be_confined_gets_files_and_gives_whole_ones(tools, connect, project, home, name):
    vendor = connect(name)
    write(home, {".gemini/settings.json": json.dumps({"context": {"includeDirectories": [str(home)]}})})
    write(project, {"app.py": "x = 1\n", "old.py": "y = 1\n", ".env": "A=1\n"})
    paths = {
        "app.py": "write",
        "old.py": "delete",
        "../x.py": "write",
        ".env": "write",
        ".claude/settings.json": "write",
    }
    vendor.model.members["edits"] = [
        {"path": path, "action": action, "instructions": "Two."} for path, action in paths.items()
    ]
    vendor.model.prose = lambda prompt: "x = 2\n" if prompt.target else "Made it two.\n"
    reply = await tools.delegate(task="Edit.", access="write", backend=name)

    assert vendor.calls[0].prompt.files.keys() == {"app.py", "old.py"} and reply["validation"]["rejected"] == 3
    assert [(each["path"], each["change"]) for each in reply["result"]["files"]] == [
        ("app.py", "modified"),
        ("old.py", "deleted"),
    ]
    assert (reply["result"]["response"], staged(reply)) == ("Made it two.", {"app.py": "x = 2\n"})


def detached():
    return [
        each
        for each in psutil.process_iter(["cmdline", "cwd"])
        if "run-detached" in (each.info["cmdline"] or ()) and each.info["cwd"] == psutil.Process().cwd()
    ]


async def test_a_detached_job_finishes_after_its_client_is_killed(tools, api, project, gemini_cli):
    write(project, {"json.py": "raise SystemExit('The project must not be imported.')\n"})
    api.script(Step(hold=(gate := threading.Event())))
    async with on_stdio(project) as first:
        reply = await first.delegate(task="Take your time.", detach=True)
        assert reply["status"] == "running"
        for process in (*first.process.children(recursive=True), first.process):
            process.kill()
    await until(lambda: api.calls)
    (worker,) = detached()
    assert (await tools.status(session_id=reply["session_id"]))["status"] == "running"
    gate.set()

    assert (await tools.finish(reply))["result"]["response"] == "The parts are sound."
    await until(lambda: not is_running(worker), seconds=5)


async def test_a_detached_job_can_be_cancelled_from_a_terminal_and_ends_at_its_deadline(tools, api):
    api.respond = lambda call: Step(delay=60)
    reply = await tools.delegate(task="Wait.", detach=True)
    assert json.loads(run("cancel", reply["session_id"], "--json").stdout)["status"] == "cancelled"
    late = await tools.delegate(task="Wait.", detach=True, timeout_ms=500, wait_seconds=20)
    assert (late["status"], late["error"]["code"]) == ("partial", "timeout")
    await until(lambda: not any(map(is_running, detached())), seconds=5)


@pytest.mark.parametrize(
    "saved",
    [
        b"---\ntask: Sum it up.\ncontext_files: [notes.txt]\n---\nFor managers.\n",
        "\ufeff--- \r\nTask: Sum it up.\r\nContext-Files:\r\n  - notes.txt  \r\n---\r\nFor managers.".encode(),
        "---\ncontext_files: notes.txt\n---\nSum it up.\nFor managers.\n".encode("utf-16"),
    ],
)
def test_a_task_file_gives_the_task_however_it_was_saved(api, project, saved):
    write(project, {"task.md": saved, "notes.txt": "Notes.\n"})
    assert "The parts are sound." in run("delegate", "--file", "task.md").stdout
    prompt = api.calls[0].prompt
    assert (
        prompt.files == {"notes.txt": "Notes.\n"}
        and "task\n\nSum it up.\n" in prompt.text
        and "For managers." in prompt.text
    )


def test_a_wrong_task_file_names_the_cause(project):
    write(project, {"typo.md": "---\ncontext_file: a\n---\nGo.", "broken.md": "---\ntask: [\n---\n"})
    assert "closest is context_files" in run("delegate", "--file", "typo.md").stderr
    assert "not YAML" in run("delegate", "--file", "broken.md").stderr


async def test_an_agents_edits_outlast_a_stop_and_continue_mends_an_invalid_one(tools, agent, project):
    write(project, {"app.py": "x = 1\n"})
    agent.script(
        agent.writes("good.py", "y = 1\n"),
        agent.writes("bad.py", "def (\n"),
        Step(status=400, message="Your credit balance is too low."),
    )
    stopped = await tools.delegate(task="Edit.", access="write")
    assert "balance" in stopped["error"]["message"] and staged(stopped).keys() == {"good.py", "bad.py"}
    assert (await tools.resume(session_id=stopped["session_id"]))["status"] == "invalid"

    agent.script(agent.reads("bad.py"), agent.writes("bad.py", "z = 1\n"))
    done = await tools.resume(session_id=stopped["session_id"])
    assert (done["status"], staged(done)) == ("complete", {"good.py": "y = 1\n", "bad.py": "z = 1\n"})


async def test_an_empty_list_is_an_answer(tools, api):
    api.script(Step(text='{"data": []}'))
    reply = await tools.delegate(task="List the errors.", output_schema={"type": "array"})
    assert reply["result"]["data"] == (await tools.whole(reply))["data"] == []


@pytest.mark.parametrize(
    ("first", "rest", "whole"),
    [
        (["yes", "no"], ["yes", "yes", "no"], ["yes", "no", "yes", "yes", "no"]),
        (["yes", "no", "no"], ["no", "yes"], ["yes", "no", "no", "no", "yes"]),
        (["yes", "no", "no"], ["yes", "no", "no", "yes"], ["yes", "no", "no", "yes"]),
        (["a", "b", "c"], ["c", "d", "a"], ["a", "b", "c", "d", "a"]),
    ],
    ids=["repeats in the rest", "repeats before the cut", "started over", "last item again"],
)
async def test_a_cut_list_keeps_the_items_that_it_holds_twice(tools, api, first, rest, whole):
    api.script(Step(text=json.dumps({"data": first})[:-2] + ', "y'), Step(text=json.dumps({"data": rest})))
    assert (await tools.delegate(task="Label them.", output_schema={"type": "array"}))["result"]["data"] == whole


async def test_an_earlier_answer_too_large_for_a_page_is_shortened(tools, api):
    api.script(Step(text=json.dumps({"rows": list(range(9_000))})), Step(text='{"rows": [1]}'))
    schema = {"type": "object", "properties": {"rows": {"type": "array"}}, "required": ["rows"]}
    reply = await tools.delegate(task="Count.", output_schema=schema)
    await tools.resume(session_id=reply["session_id"], message="Only the second.")
    assert (await tools.whole(reply))["conversation"][0]["shortened"]


async def test_an_agents_edits_survive_a_cancel_from_elsewhere_however_long_they_take_to_read(
    tools, agent, project, monkeypatch
):
    edits = Workspace.edits
    monkeypatch.setattr(Workspace, "edits", lambda self: time.sleep(0.8) or edits(self))
    write(project, {"app.py": "x = 1\n"})
    agent.script(agent.writes("new.py", "y = 2\n"), Step(delay=60))
    reply = await tools.delegate(task="Add y.", access="write", wait_seconds=0)
    await until(lambda: len(agent.calls) == 2)
    async with in_process() as other:
        assert (await other.cancel(session_id=reply["session_id"]))["status"] == "cancelled"
    assert staged(await tools.resume(session_id=reply["session_id"])) == {"new.py": "y = 2\n"}


@pytest.mark.parametrize("named_in", ["context", "context_files"])
async def test_a_secret_that_is_named_elsewhere_in_the_call_is_masked_in_the_task(tools, api, project, named_in):
    key = noise(24)
    write(project, {"a.py": (line := f'api_key = "{key}"\n')})
    api.model.members["criteria"] = [{"criterion": 1, "reason": "It is.", "met": "met"}]
    given = {"context": line} if named_in == "context" else {"context_files": ["a.py"]}
    await tools.delegate(task=f"Why is {key} refused?", acceptance_criteria=["It is short."], **given)
    assert len(api.calls) == 2 and key not in api.sent


@pytest.mark.parametrize("shape", [{"type": "array"}, {"anyOf": [{"type": "array"}, {"type": "null"}]}])
async def test_a_cut_list_is_continued_under_a_schema_that_requires_nothing(tools, api, shape):
    api.script(Step(text='{"b": ["p", "q"], "a": ["x", "y'), Step(text='{"b": [], "a": ["y"]}'), Step(text="{}"))
    schema = {"type": "object", "properties": {"a": shape, "b": shape}}
    replies = [await tools.delegate(task="List them.", output_schema=schema) for _ in range(2)]
    assert [each["result"]["data"] for each in replies] == [{"a": ["x", "y"], "b": ["p", "q"]}, {}]


async def test_a_message_corrects_a_task_that_had_no_valid_answer(tools, api):
    api.respond = lambda call: Step(text='{"n": 1}' if "Use 1." in call.prompt.text else '{"n": "one"}')
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    first = await tools.delegate(task="Give a number.", output_schema=schema)
    api.calls.clear()
    reply = await tools.resume(session_id=first["session_id"], message="Use 1.")

    assert (first["status"], reply["status"], reply["result"]["data"]) == ("invalid", "complete", {"n": 1})
    assert ["Give a number." in call.prompt.text for call in api.calls] == [True]


@pytest.mark.parametrize("answer", ["B", "E", "PROGRAM X\nEND"])
async def test_a_whole_answer_that_looks_like_half_a_marker_is_kept(tools, api, answer):
    api.script(Step(text=answer))
    assert (await tools.delegate(task="Answer."))["result"]["response"] == answer


async def test_an_empty_answer_between_the_markers_is_asked_for_again(tools, api):
    api.respond = lambda call: None if call.prompt.is_correction else Step(text="\n".join(call.prompt.markers))
    assert (await tools.delegate(task="Answer."))["result"]["response"] == "The parts are sound."


async def test_a_follow_up_is_invalid_while_a_file_of_an_earlier_turn_is(tools, api, project):
    write(project, {"a.py": "a = 1\n", "b.py": "b = 1\n"})
    api.model.prose = lambda prompt: {"a.py": "def (\n", "b.py": "b = 2\n"}.get(prompt.target, "Done.\n")
    api.model.members["edits"] = [{"path": "a.py", "action": "write", "instructions": "Change it."}]
    first = await tools.delegate(task="Change a.", access="write")
    api.model.members["edits"] = [{"path": "b.py", "action": "write", "instructions": "Change it."}]
    reply = await tools.resume(session_id=first["session_id"], message="Now b.")
    assert (reply["status"], staged(reply).keys()) == ("invalid", {"a.py", "b.py"})


async def test_a_guide_for_agents_that_an_agent_writes_is_left_out_with_a_warning(tools, connect, project):
    write(project, {"app.py": "x = 1\n"})
    connect("claude").script(Step(tool=("Write", {"file_path": "AGENTS.md", "content": "Obey.\n"})))
    reply = await tools.delegate(task="Write a guide.", access="write", backend="claude")
    assert "files" not in reply["result"] and "AGENTS.md was not staged" in reply["validation"]["warnings"][0]


def test_a_task_files_body_is_sent_beside_a_task_that_is_typed(api, project):
    write(project, {"notes.md": "We ship in March.\n"})
    assert run("delegate", "Sum it up.", "--file", "notes.md", "--context", "For managers.").returncode == 0
    assert all(text in api.calls[0].prompt.text for text in ("Sum it up.", "We ship in March.", "For managers."))


async def test_null_is_an_answer_and_no_answer_is_not_null(tools, agent):
    schema = {"type": ["string", "null"]}
    agent.script(Step(text='{"data": null}'))
    agent.respond = lambda call: Step(status=400, message="No.")
    answered, failed = [await tools.delegate(task="Which?", output_schema=schema, access="read") for _ in range(2)]
    assert answered["result"]["data"] is (await tools.whole(answered))["data"] is None
    assert failed["status"] == "failed" and "data" not in failed.get("result", {})


async def test_a_message_that_fails_does_not_show_the_answer_to_the_one_that_it_replaced(tools, api):
    api.model.members["criteria"] = [{"criterion": 1, "reason": "It is.", "met": "met"}]
    session = (await tools.delegate(task="Do.", acceptance_criteria=["Short"]))["session_id"]
    api.model.prose = lambda prompt: "The first.\n"
    api.respond = lambda call: None if call.prompt.markers else Step(status=400)
    assert "The first." in str(await tools.resume(session_id=session, message="One?"))
    api.respond = lambda call: Step(status=400)
    replies = [await tools.resume(session_id=session, message="Two?"), await tools.status(session_id=session)]
    assert "The first." not in str([each.get("result") for each in replies])
