import asyncio
import json
import shutil
import stat
import threading
import time
from pathlib import Path

import pytest

from gemini_wrapper.models.base import Backend, Completion
from gemini_wrapper.service.job_service import JobService
from gemini_wrapper.sessions.answer_cache import AnswerCache
from gemini_wrapper.sessions.files import FileLease, FileStore
from gemini_wrapper.settings import Settings
from tests.harness import git, in_process, module, package, run, stored_text, until, write
from tests.standin.google_errors import daily_quota
from tests.standin.model import Model
from tests.standin.prompt import Prompt
from tests.standin.server import Step


@pytest.fixture
def held(api, project):
    """The model answers only once this is set."""
    write(project, {"app.py": module("app")})
    gate = threading.Event()
    api.respond = lambda call: Step(hold=gate)
    return gate


def private_folder(home, reply):
    return next(home.glob(f".local/state/gemini-wrapper/sessions/*/{reply['session_id']}"))


async def test_a_slow_job_goes_on_after_the_wait_and_continue_delivers(tools, api, held):
    reply = await tools.analyze(path=".", wait_seconds=0.2)
    assert reply["status"] == "running" and reply["session_id"] in reply["next"]
    await until(lambda: api.calls)
    again = await tools.resume(session_id=reply["session_id"], wait_seconds=0)
    assert again["progress"] == {"done": 0, "total": 1, "waiting_on": "model"}
    assert "still running" in (await tools.resume(session_id=reply["session_id"], message="Why?"))["error"]["message"]

    held.set()
    done = await tools.resume(session_id=reply["session_id"])
    assert done["status"] == "complete" and len(api.calls) == 1
    assert await tools.resume(session_id=reply["session_id"]) == done


async def test_progress_is_sent_while_a_call_waits(tools, api, project, small_shards, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "2")
    write(project, package())
    api.respond = lambda call: Step(delay=0.25)
    seen = []

    async def note(progress, total, message):
        seen.append((progress, message))

    await tools.call("gemini_analyze", {"path": "."}, progress_callback=note)
    assert len(seen) >= 3 and [each for each, _ in seen] == sorted({each for each, _ in seen})
    assert "shards" in seen[-1][1]


async def test_cancel_stops_a_job_that_can_then_be_resumed(tools, api, held, backend):
    session = {"session_id": (await tools.analyze(path=".", wait_seconds=0))["session_id"]}
    await until(lambda: api.calls)

    assert (await tools.cancel(**session))["status"] == (await tools.status(**session))["status"] == "cancelled"
    held.set()
    assert (await tools.resume(**session))["status"] == "complete"


async def test_a_job_cancelled_at_once_can_be_resumed(tools, held):
    session = {"session_id": (await tools.analyze(path=".", wait_seconds=0))["session_id"]}
    assert (await tools.cancel(**session))["status"] == "cancelled"
    held.set()
    assert (await tools.resume(**session))["status"] == "complete"


async def test_a_clients_cancel_stops_the_job_and_status_finds_it_again(tools, api, held):
    call = asyncio.create_task(tools.analyze(path=".", focus="security"))
    await until(lambda: api.calls)
    call.cancel()
    while (listed := (await tools.status())["result"]["sessions"][0])["status"] == "running":
        await asyncio.sleep(0.02)

    assert (listed["status"], listed["task"], listed["title"]) == ("partial", "gemini_analyze", ".: security audit")
    held.set()
    assert (await tools.resume(session_id=listed["session_id"]))["status"] == "complete"


async def test_a_job_resumes_as_soon_as_it_reads_partial(tools, api, held, monkeypatch):
    write_part = FileLease.write
    monkeypatch.setattr(FileLease, "write", lambda *arguments: (write_part(*arguments), time.sleep(0.1)))
    call = asyncio.create_task(tools.analyze(path="."))
    await until(lambda: api.calls)
    call.cancel()
    while (listed := (await tools.status())["result"]["sessions"][0])["status"] == "running":
        await asyncio.sleep(0.005)
    held.set()
    assert (await tools.resume(session_id=listed["session_id"]))["status"] == "complete"


async def test_another_server_can_watch_and_cancel_a_job(tools, api, held):
    session = {"session_id": (await tools.analyze(path=".", wait_seconds=0))["session_id"]}
    await until(lambda: api.calls)
    async with in_process() as other:
        assert (await other.resume(**session, wait_seconds=0.3))["status"] == "running"
        assert (await other.cancel(**session))["status"] == "cancelled"


async def test_two_servers_that_continue_one_session_run_it_once(tools, api, project):
    write(project, {"app.py": module("app")})
    api.script(Step(status=401), Step(delay=0.5))
    session = {"session_id": (await tools.analyze(path="."))["session_id"]}
    async with in_process() as other:
        one, two = await asyncio.gather(tools.resume(**session), other.resume(**session))

    assert one["status"] == "complete" and one["result"] == two["result"] and len(api.calls) == 2


async def test_forget_deletes_the_session_its_report_and_its_cached_answers(tools, api, project, home):
    write(project, {"app.py": module("app")})
    reply = await tools.analyze(path=".")
    assert "request.get" in stored_text(home / ".cache") and "request.get" in stored_text(project / ".claude")
    await tools.cancel(session_id=reply["session_id"], forget=True)

    assert "request.get" not in stored_text(home, project / ".claude")
    assert "no session" in (await tools.status(session_id=reply["session_id"]))["error"]["message"]


async def test_what_is_stored_is_private_versioned_and_ignored_by_git(tools, project, home):
    write(project, {"app.py": module("app")})
    git(project, "init", "-q")
    git(project, "add", "app.py")
    reply = await tools.analyze(path="app.py")
    record = project / ".claude/sessions" / f"gemini-{reply['session_id']}.json"

    assert git(project, "status", "--porcelain") == "A  app.py\n"
    assert Path(reply["report"]) == record.with_suffix(".md")
    for path in (record, record.with_suffix(".md"), *home.rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        assert path.suffix != ".json" or json.loads(path.read_text())["format"] == 1


async def test_a_cloned_repository_can_neither_plant_a_session_nor_redirect_the_report(tools, project, home, tmp_path):
    write(tmp_path, {"elsewhere/gemini-270101-000000-abcdef.json": '{"format": 1, "data": {}}'})
    write(project, {"app.py": module("app"), ".claude/x": ""})
    (project / ".claude/sessions").symlink_to(tmp_path / "elsewhere")

    assert "no session" in (await tools.resume(session_id="270101-000000-abcdef"))["error"]["message"]
    assert Path((await tools.analyze(path="app.py"))["report"]).is_relative_to(home)
    assert len(list((tmp_path / "elsewhere").iterdir())) == 1


async def test_the_session_folder_can_be_moved(tools, project, monkeypatch):
    monkeypatch.setenv("SCW_SESSION_DIR", "notes/ai")
    write(project, {"app.py": module("app")})
    assert Path((await tools.analyze(path="."))["report"]).parent == project / "notes/ai"


@pytest.mark.parametrize("tool", ["resume", "status", "cancel"])
async def test_a_session_id_cannot_be_a_path(tools, tool):
    assert "not a session id" in (await getattr(tools, tool)(session_id="../../x"))["error"]["message"]


async def test_a_damaged_or_newer_session_is_named_and_harms_no_other(tools, project, home):
    write(project, {"app.py": module("app")})
    damaged, newer, intact = [await tools.analyze(path=".") for _ in range(3)]
    (private_folder(home, damaged) / "session.json").write_text('{"format": 1, "da')
    (private_folder(home, newer) / "session.json").write_text('{"format": 99, "data": {}}')

    assert "damaged" in (await tools.resume(session_id=damaged["session_id"]))["error"]["message"]
    assert "format 99" in (await tools.resume(session_id=newer["session_id"]))["error"]["message"]
    assert [each["session_id"] for each in (await tools.status())["result"]["sessions"]] == [intact["session_id"]]
    assert (await tools.cancel(session_id=damaged["session_id"], forget=True))["result"] == {"forgotten": True}


async def test_a_journal_that_cannot_be_written_is_a_clear_error(tools, api, held, home):
    reply = await tools.analyze(path=".", wait_seconds=0)
    await until(lambda: api.calls)
    (blocker := private_folder(home, reply) / "journal").touch()
    held.set()
    failed = await tools.resume(session_id=reply["session_id"])
    assert failed["error"]["code"] == "storage" and "journal" in failed["error"]["message"]

    blocker.unlink()
    assert (await tools.resume(session_id=reply["session_id"]))["status"] == "complete"


async def test_an_error_that_comes_after_a_running_reply_is_delivered(tools, project):
    write(project, {"app.py": module("app")})
    reply = await tools.finish(await tools.analyze(path=".", pattern="*.rs", wait_seconds=0))
    assert "none fits pattern" in reply["error"]["message"]


async def test_a_cancelled_audit_passes_no_check_in_ci_and_survives_cleaning(tools, api, project):
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60))
    session = {"session_id": (await tools.analyze(path=".", wait_seconds=0))["session_id"]}
    await until(lambda: api.calls)
    await tools.cancel(**session)

    assert run("status", session["session_id"], "--fail-on", "low").returncode == 3
    assert "1 resumable" in run("clean").stdout
    assert (await tools.resume(**session))["status"] == "complete"


@pytest.mark.parametrize("spelling", ["{}/src", "@src", "~/../project/src", "./src/"])
async def test_a_page_is_filtered_by_a_path_in_any_spelling(tools, project, spelling):
    write(project, {"src/a.py": module("a"), "b.py": module("b")})
    result = await tools.whole(await tools.analyze(path="."), path=spelling.format(project))
    assert [each["path"] for each in result["findings"]] == ["src/a.py"]


async def test_the_backend_auto_lists_every_backend(tools):
    assert await tools.status(backend="auto") == await tools.status()


async def test_resuming_without_quota_loses_no_follow_up(tools, api, project, small_shards):
    write(project, files := package())
    api.respond = lambda call: Step(blocked=True) if next(iter(files)) in call.prompt.files else None
    session = {"session_id": (await tools.analyze(path="."))["session_id"]}
    answered = await tools.resume(**session, message="First question?")
    assert answered["status"] == "partial" and answered["result"]["answer"]

    # The quota runs out in the audit, and then in asking the first question again.
    for last_words in ("", "First question?"):
        api.respond = lambda call, words=last_words: daily_quota() if words in call.prompt.text else None
        stopped = await tools.resume(**session, message="Second question?")
        assert stopped["error"]["code"] == "quota" and "result" not in stopped
        assert (await tools.whole(stopped))["answer"] == answered["result"]["answer"]
    api.respond = lambda call: None
    last = await tools.whole(await tools.resume(**session, message="Second question?"))
    assert [each["question"] for each in last["conversation"]] == ["First question?"]


async def test_the_users_own_gitignore_in_the_sessions_folder_is_left_as_it_is(tools, project):
    write(project, {"app.py": module("app"), ".claude/sessions/.gitignore": "theirs\n"})
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    reply = await tools.analyze(path="app.py")

    assert git(project, "status", "--porcelain") == "" and Path(reply["report"]).is_relative_to(project)
    await tools.cancel(session_id=reply["session_id"], forget=True)
    assert not Path(reply["report"]).exists()


async def test_a_secret_that_only_an_argument_names_is_masked_in_files_and_later_messages(tools, api, project):
    write(project, {"app.py": 'connect("Wq7!harbour22")\n'})
    reply = await tools.analyze(path=".", question='Is password="Wq7!harbour22" used?')
    await tools.resume(session_id=reply["session_id"], message="And Wq7!harbour22 elsewhere?")
    assert len(api.calls) == 2 and "harbour22" not in api.sent


async def test_another_process_masks_that_secret_too_though_it_is_stored_nowhere(tools, api, project, home):
    write(project, {"app.py": 'connect("Wq7!harbour22")\n'})
    session = (await tools.analyze(path=".", question='Is password="Wq7!harbour22" used?'))["session_id"]
    async with in_process() as later:
        assert (await later.resume(session_id=session, message="Where?"))["status"] == "complete"
        assert "harbour22" not in api.sent + stored_text(home, project / ".claude")

        shutil.rmtree(home / ".local/state/gemini-wrapper/local")  # As on another machine.
        assert "only the machine" in (await later.resume(session_id=session, message="Why?"))["error"]["message"]
    assert len(api.calls) == 2


async def test_a_backend_and_a_store_can_be_passed_in(project, tmp_path, monkeypatch):
    class Echo(Backend):
        name = "echo"

        def missing(self):
            return None

        async def complete(self, request):
            return Completion(Model(sloppy=False).reply(Prompt(request.prompt)), "own", 7, 3, finished=True)

    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "not read")
    write(project, {"app.py": module("app")})
    store = FileStore(tmp_path / "own", AnswerCache(tmp_path / "cache"), retention_days=1)
    async with JobService(Settings(), backends=[Echo()], store=store) as service:
        reply = await service.call("gemini_analyze", {"path": "."})

    assert (reply.status, reply.usage.backend, reply.result["findings"][0]["line"]) == ("complete", "echo", 20)
    assert store.ids() == [reply.session_id]
