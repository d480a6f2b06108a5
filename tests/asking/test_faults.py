import json
import time

import pytest

from tests.harness import flaws_in, module, package, places, write
from tests.standin.google_errors import daily_quota, rate_limit
from tests.standin.model import finding
from tests.standin.server import Step


async def test_a_model_that_saw_half_the_prompt_is_given_halves(tools, api, project, backend):
    write(project, files := package(8))
    api.respond = lambda call: (
        Step(text=json.dumps({"receipts": call.prompt.receipts[:2], "findings": [], "summary": "Nothing found."}))
        if len(call.prompt.files) > 4
        else None
    )
    reply = await tools.analyze(path=".")

    assert [len(call.prompt.files) for call in api.shard_calls] == [8, 8, 4, 4]
    assert reply["status"] == "complete" and places(reply["result"]["findings"]) == flaws_in(files)
    api.calls.clear()
    assert (await tools.analyze(path="."))["status"] == "complete" and not api.calls


async def test_a_blocked_file_is_isolated_listed_as_unread_and_retried_on_continue(tools, api, project, backend):
    write(project, files := package(16))
    api.respond = lambda call: Step(blocked=True) if "src/part1/module5.py" in call.prompt.files else None
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["validation"]["valid"]) == ("partial", False)
    assert (reply["input"]["sent"], reply["input"]["unread"]) == (15, 1)
    assert reply["validation"]["checks"]["completeness"] == "failed"
    assert [each["path"] for each in (await tools.whole(reply))["unread"]] == ["src/part1/module5.py"]

    api.respond, api.calls = lambda call: None, []
    reply = await tools.resume(session_id=reply["session_id"])
    assert [list(call.prompt.files) for call in api.shard_calls] == [["src/part1/module5.py"]]
    assert reply["status"] == "complete" and places((await tools.whole(reply))["findings"]) == flaws_in(files)


async def test_a_model_that_only_talks_makes_the_job_invalid(tools, api, project):
    write(project, {"app.py": module("app")})
    api.respond = lambda call: Step(text="I am sorry, I cannot help with that.")
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["validation"]["checks"]["format"], len(api.calls)) == ("invalid", "failed", 3)
    assert reply["input"]["unread"] == 1 and "cannot help" in reply["validation"]["warnings"][0]


async def test_a_job_in_which_nothing_works_stops_before_sending_everything(tools, api, project, small_shards):
    write(project, package(160))
    api.respond = lambda call: Step(text="")
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["input"]["sent"], reply["error"]["code"]) == ("partial", 0, "unread")
    assert len({path for call in api.calls for path in call.prompt.files}) < 80


@pytest.mark.parametrize(
    "fault", [Step(status=500), Step(status=503), Step(drop=True, cut=0.5), rate_limit(0.05), Step(text="")]
)
async def test_a_passing_fault_is_retried(tools, api, project, backend, fault):
    write(project, files := {"app.py": module("app")})
    api.script(fault)
    reply = await tools.analyze(path=".")

    assert reply["status"] == "complete" and len(api.calls) == 2
    assert places(reply["result"]["findings"]) == flaws_in(files)


@pytest.mark.parametrize(
    ("step", "code", "remedy"),
    [
        (Step(status=401), "auth", "GEMINI_API_KEY"),
        (Step(status=400, message="API key not valid. Please pass a valid API key."), "auth", "GEMINI_API_KEY"),
        (Step(status=404, message="models/x is not found for API version v1beta"), "refused", "flash, pro"),
        (Step(status=400, message="User location is not supported."), "refused", "location is not supported"),
    ],
    ids=["401", "key", "model", "location"],
)
async def test_a_lasting_fault_fails_at_once_with_its_cause(tools, api, project, backend, step, code, remedy):
    write(project, {"app.py": module("app")})
    api.respond = lambda call: step
    reply = await tools.analyze(path=".", model="gemini-4-hydrogen")

    assert (reply["status"], reply["error"]["code"], len(api.calls)) == ("failed", code, 1)
    assert remedy in reply["error"]["message"]


async def test_a_spent_quota_falls_back_to_the_next_model_and_says_so(tools, api, project, backend, small_shards):
    write(project, package())
    api.respond = lambda call: None if call.model == "gemini-3.8-flash" else daily_quota()
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["usage"]["models"]) == ("complete", ["gemini-3.8-flash"])
    assert "quota is spent" in reply["validation"]["warnings"][0]
    # Flash's answers are reused while the others are out, and never passed off as theirs.
    assert (await tools.analyze(path="."))["usage"]["calls"] == 0
    api.respond = lambda call: None
    assert (await tools.analyze(path="."))["usage"]["cached_calls"] == 0


async def test_a_spent_quota_keeps_finished_shards_and_continue_does_the_rest(
    tools, api, project, backend, small_shards
):
    write(project, files := package())
    api.respond = lambda call: daily_quota() if len(api.calls) > 3 else None
    stopped = await tools.analyze(path=".", model="flash")
    finished = {path for call in api.calls if call.status == 200 for path in call.prompt.files}

    assert (stopped["status"], stopped["error"]["code"]) == ("partial", "quota")
    assert "midnight Pacific" in stopped["error"]["message"] and "gemini_continue" in stopped["next"]
    assert stopped["input"]["sent"] == len(finished) == len(stopped["result"]["findings"]) > 0

    api.respond, api.calls = lambda call: None, []
    reply = await tools.resume(session_id=stopped["session_id"])
    assert {path for call in api.calls for path in call.prompt.files} == files.keys() - finished
    assert (reply["status"], reply["usage"]["cached_calls"]) == ("complete", 3)


async def test_a_silent_backend_is_tried_again(tools, api, project, backend, monkeypatch):
    monkeypatch.setenv("DELEGATE_TIMEOUT_SECONDS", "1")
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60))

    assert (await tools.analyze(path="."))["status"] == "complete" and len(api.calls) == 2


async def test_the_deadline_ends_a_job_with_what_it_has(tools, api, project, small_shards):
    write(project, package())
    await tools.analyze(path="src/part0/module0.py")
    api.respond = lambda call: Step(delay=60) if "src/part3/module3.py" in call.prompt.files else None
    started = time.monotonic()
    reply = await tools.analyze(path=".", timeout_ms=1_500)

    assert time.monotonic() - started < 5
    assert (reply["status"], reply["error"]["code"]) == ("partial", "timeout") and reply["result"]["findings"]


async def test_an_account_that_may_not_use_the_cli_moves_to_the_api(tools, api, project, gemini_cli):
    write(project, {"app.py": module("app")})
    api.script(Step(status=403, message="IneligibleTierError: This client is no longer supported."))
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["usage"]["backend"]) == ("complete", "gemini-api")
    assert "may not use" in reply["validation"]["warnings"][0]


async def test_a_named_fallback_takes_over_a_spent_quota(tools, api, project, gemini_cli, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_FALLBACK", "gemini-api")
    write(project, {"app.py": module("app")})
    api.script(*[daily_quota()] * 3)

    assert (await tools.analyze(path="."))["usage"]["backend"] == "gemini-api"


async def test_with_no_backend_a_job_fails_at_once_and_says_how_to_get_one(tools, project, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    write(project, {"app.py": module("app")})
    reply = await tools.analyze(path=".")

    assert reply["error"]["code"] == "no_backend" and "aistudio.google.com" in reply["error"]["message"]
    assert "session_id" not in reply
    assert "cannot run yet" in (await tools.analyze(path=".", dry_run=True))["next"]


async def test_many_levels_of_halving_are_found_again_by_the_next_job(tools, api, project):
    write(project, package(32))
    overflow = Step(status=400, message="The input token count (9) exceeds the maximum number of tokens allowed (8).")
    api.respond = lambda call: overflow if len(call.prompt.files) > 1 else None
    assert (await tools.analyze(path="."))["status"] == "complete"
    again = await tools.analyze(path=".")
    assert (again["status"], again["usage"]["calls"]) == ("complete", 0)


async def test_a_request_refused_for_one_file_does_not_stop_the_others(tools, api, project, small_shards):
    write(project, package(80))
    api.respond = lambda call: Step(status=400) if "src/part3/module79.py" in call.prompt.files else None
    reply = await tools.analyze(path=".")
    assert (reply["status"], reply["input"]["unread"]) == ("partial", 1) and reply["result"]["summary"]


async def test_a_follow_up_does_not_hide_unread_files(tools, api, project):
    write(project, package(4))
    api.respond = lambda call: (
        Step(blocked=True) if "src/part1/module1.py" in call.prompt.files and "auditing" in call.prompt.text else None
    )
    session = {"session_id": (await tools.analyze(path="."))["session_id"]}
    followed = await tools.resume(**session, message="Why?")
    assert (followed["status"], followed["input"]["unread"]) == ("partial", 1) and followed["result"]["answer"]

    api.respond = lambda call: None
    done = await tools.resume(**session)
    assert done["status"] == "complete" and "unread" not in await tools.whole(done)


async def test_a_stop_during_repair_does_not_send_the_shard_again(tools, api, project):
    write(project, package(8))
    api.model.members["findings"] = [finding("Off", {"path": "src/part0/module0.py", "quote": "not there"})]
    api.script(Step(), Step(status=401))
    await tools.resume(session_id=(await tools.analyze(path="."))["session_id"])
    assert [len(call.prompt.files) for call in api.shard_calls] == [8, 1, 1]


@pytest.mark.parametrize(("variable", "value"), [("GEMINI_API_KEY", "“hidden”"), ("ALL_PROXY", "gopher://127.0.0.1:1")])
async def test_an_unusable_key_or_proxy_is_named(tools, project, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    write(project, {"app.py": module("app")})
    message = (await tools.analyze(path="."))["error"]["message"]
    assert ("GEMINI_API_KEY" in message or "proxy" in message) and "hidden" not in message
