"""In a real terminal, which tmux provides."""

import json
import os
import re
import shlex
import subprocess
import threading
import time

import pytest

from tests.harness import COMMAND, PROGRAMS, module, package, run, until, write
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step
from tests.tasks.test_generate import SHOP, writes


@pytest.fixture
def terminal(installed):
    installed("tmux")
    base = [PROGRAMS["tmux"], "-L", f"tests-{os.getpid()}"]

    class Terminal:
        def __call__(self, *arguments):
            return subprocess.run([*base, *arguments], capture_output=True, text=True, check=True).stdout

        def start(self, *arguments):
            line = f'trap : INT; {shlex.join([*COMMAND, *arguments])}; echo "exit $?"; sleep 60'
            self("new-session", "-d", "-x", "100", "-y", "50", PROGRAMS["sh"], "-c", line)

        def screen(self, *options):
            return self("capture-pane", "-p", *options)

    yield (started := Terminal())
    started("kill-server")


async def test_a_progress_bar_runs_until_ctrl_c_prints_the_command_that_resumes(terminal, api, project, small_shards):
    write(project, package())
    api.respond = lambda call: Step(delay=60 if len(api.calls) > 3 else 0.5)
    terminal.start("analyze", ".")
    await until(lambda: all(each in terminal.screen() for each in ("3/8 shards", "tokens sent", " left", "━")))
    terminal("send-keys", "C-c")
    await until(lambda: "exit 130" in terminal.screen())
    assert "To resume: gemini-wrapper continue 2" in terminal.screen() and "━" not in terminal.screen()


async def test_findings_are_coloured_by_severity(terminal, api, project):
    write(project, {"app.py": module("app")})
    api.model.severity = "high"
    terminal.start("analyze", ".", "--fail-on", "High")
    await until(lambda: "exit 5" in terminal.screen())
    assert re.search(r"\x1b\[31m(\x1b\[\d+m)*HIGH", terminal.screen("-e")) and "app.py:20" in terminal.screen()
    assert run("analyze", ".", "--fail-on", "critical").returncode == 0


async def test_watch_shows_running_jobs_with_what_the_model_writes(terminal, tools, api):
    api.model.sloppy = False
    api.model.prose = lambda prompt: "".join(f"Line {n} \x1b[2J[bold]of the answer.\n" for n in range(40))
    api.script(Step(cut=0.5), Step(hold=(gate := threading.Event())))
    terminal.start("watch")
    await until(lambda: "0 jobs running" in terminal.screen())
    await tools.delegate(task="Count slowly.", wait_seconds=0)
    await until(lambda: "1 job running" in terminal.screen() and "│ Line 17 \\u001b[2J[bold]of" in terminal.screen())
    assert "delegate Count slowly." in terminal.screen()
    gate.set()
    await until(lambda: "complete" in terminal.screen())
    assert "Count slowly." in run("watch").stdout


@pytest.fixture
async def sessions(tools, api, project):
    write(project, {"app.py": module("app")})
    api.script(daily_quota(), daily_quota())
    replies = {"partial": await tools.scan(path="."), "complete": await tools.analyze(path=".")}
    for name in ("unapplied", "applied"):
        replies[name] = await tools.generate(spec=name, files=writes(api, SHOP))
    await tools.apply(session_id=replies["applied"]["session_id"])
    return {name: reply["session_id"] for name, reply in replies.items()}


def remaining(sessions):
    return {name for name, session_id in sessions.items() if session_id in run("status", "--json").stdout}


async def test_clean_archives_finished_sessions_and_keeps_the_rest(sessions, home, project):
    assert "Archived 0 sessions" in run("clean", "--older-than", "1").stdout
    assert "Kept: 1 resumable, 1 unapplied" in run("clean").stdout and remaining(sessions) == {"partial", "unapplied"}
    archived = home / ".local/state/gemini-wrapper/archive" / f"gemini-{sessions['complete']}.json"
    assert json.loads(archived.read_text())["result"]["findings"][0]["line"] == 20
    assert not list(project.glob(f".claude/sessions/*{sessions['complete']}*"))


async def test_old_sessions_expire_but_never_unapplied_work(sessions, home):
    for record in home.glob(".local/state/*/sessions/*/*/session.json"):
        os.utime(record, (time.time() - 31 * 86_400,) * 2)
    run("scan", ".", "--no-include-content")
    assert remaining(sessions) == {"unapplied"}
