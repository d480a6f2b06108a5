import pytest

from tests.harness import in_process, module, package, places, write
from tests.standin.server import Step


async def test_the_same_question_about_unchanged_code_costs_nothing_in_a_new_process(tools, api, project, small_shards):
    write(project, package())
    first = await tools.analyze(path=".")
    api.calls.clear()
    async with in_process() as other:
        second = await other.analyze(path=".")

    assert not api.calls and second["result"] == first["result"]
    assert second["usage"]["cached_calls"] == first["usage"]["calls"]


async def test_fresh_and_another_model_bypass_the_cache(tools, api, project):
    write(project, {"app.py": module("app")})
    for arguments in ({}, {"fresh": True}, {"model": "gemini-4-carbon"}):
        assert (await tools.analyze(path=".", **arguments))["usage"]["calls"] == 1
    assert api.calls[-1].model == "gemini-4-carbon"


@pytest.mark.parametrize(
    ("tool", "arguments"), [("scan", {"path": "."}), ("document", {"scope": ".", "format": "api"})]
)
async def test_other_cached_tools_can_be_fresh_too(tools, project, tool, arguments):
    write(project, {"app.py": module("app")})
    calls = [(await getattr(tools, tool)(**arguments, fresh=fresh))["usage"]["calls"] for fresh in (False, False, True)]
    assert calls == [1, 0, 1]


async def test_an_edit_or_a_new_file_sends_two_shards_at_most(tools, api, project, small_shards):
    write(project, files := package())
    await tools.analyze(path=".")
    path = "src/part1/module5.py"
    for change in ({path: "\n\n" + files[path] * 2}, {"src/part2/new.py": module("new")}, {"tools/x.py": module("x")}):
        write(project, change)
        api.calls.clear()
        reply = await tools.analyze(path=".")
        assert 1 <= len(api.shard_calls) <= 2 and len(api.calls) <= len(api.shard_calls) + 1
    assert (path, 22) in places((await tools.whole(reply))["findings"])


async def test_an_id_lasts_while_its_code_only_moves(tools, api, project):
    api.model.sloppy = False
    write(project, {"app.py": module("app")})
    (before,) = (await tools.analyze(path="."))["result"]["findings"]
    write(project, {"app.py": "import os\n" + module("app")})
    (after,) = (await tools.analyze(path="."))["result"]["findings"]

    assert (after["id"], after["line"]) == (before["id"], before["line"] + 1)


async def test_resuming_an_older_job_does_not_undo_a_fresh_one(tools, api, project, small_shards):
    write(project, package(8))
    api.model.members["findings"] = []
    api.respond = lambda call: Step(status=400) if call.prompt.markers else None
    stopped = await tools.analyze(path="src")
    api.respond = lambda call: None
    del api.model.members["findings"]
    fresh = await tools.analyze(path="src", fresh=True)
    assert (await tools.resume(session_id=stopped["session_id"]))["status"] == "complete"
    assert (await tools.analyze(path="src"))["result"]["counts"] == fresh["result"]["counts"]


async def test_forgetting_a_job_leaves_the_answers_that_it_only_read(tools, project):
    write(project, package(2))
    await tools.analyze(path="src")
    await tools.cancel(session_id=(await tools.analyze(path="src"))["session_id"], forget=True)
    assert (await tools.analyze(path="src"))["usage"]["calls"] == 0
