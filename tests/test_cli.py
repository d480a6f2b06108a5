import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from gemini_wrapper.__main__ import JOB_COMMANDS
from gemini_wrapper.service.tools import TASKS
from tests.harness import COMMAND, module, package, run, until, write
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step


def test_analyze_prints_findings_with_their_code_and_plain_text_into_a_pipe(project, backend):
    write(project, {"app.py": module("app")})
    done = run("analyze", ".", "--focus", "security")

    assert done.returncode == 0 and "\x1b" not in done.stdout + done.stderr
    assert "app.py:20" in done.stdout and "│ value = request.get(3)" in done.stdout
    assert "Status: complete" in done.stderr and "Traceback" not in done.stderr


def test_the_commands_mirror_the_tools_and_exit_with_the_status(api, project, tmp_path):
    write(tmp_path, {"outside/app.py": module("app")})
    api.script(daily_quota(), daily_quota())
    stopped = run("scan", "../outside", "--pattern", "*.py", "--pattern", "!x.py", "--json")
    session = json.loads(stopped.stdout)["session_id"]
    assert stopped.returncode == 3
    assert f"`gemini-wrapper continue {session}`" in run("status", session).stderr

    assert "About app.py." in run("continue", session).stdout
    assert "The answer, from 1 files." in run("continue", session, "--message", "-x $(y) /init").stdout
    assert "\n-x $(y) /init\n" in api.calls[-1].prompt.instructions
    assert session in run("status").stdout
    assert run("cancel", session, "--forget").returncode == 0
    assert run("status", session).returncode == 1


def test_pack_prints_exactly_what_analyze_sends(api, project, small_shards, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "1")
    write(project, package())
    run("analyze", "src")
    sent = sorted(api.shard_calls, key=lambda call: next(iter(call.prompt.files)).split("/"))
    monkeypatch.delenv("GEMINI_API_KEY")

    assert run("pack", "src").stdout == "".join(call.prompt.text for call in sent)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_leaves_a_session_and_prints_the_command_that_resumes_it(api, project, ending):
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60))
    as_a_background_job = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    with subprocess.Popen(
        [*as_a_background_job, *COMMAND, "analyze", "."], stderr=subprocess.PIPE, text=True
    ) as process:
        await until(lambda: api.calls)
        process.send_signal(ending)
        advice = process.communicate(timeout=10)[1]

    assert process.returncode == 130
    assert "app.py:20" in run(*advice.partition("gemini-wrapper ")[2].split()).stdout


@pytest.mark.parametrize("words", ["pack .", "analyze . --json", "analyze ."])
def test_output_to_a_full_disk_is_one_line_of_error(project, words):
    write(project, {"app.py": module("app")})
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *words.split()], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1 and done.stderr.startswith("Error: No space left") and done.stderr.count("\n") == 1


def test_help_loads_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run("analyze", "--help")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "--focus [architecture|" in done.stdout and "click" in loaded
    assert not loaded & {"mcp", "acp", "google.genai", "jsonschema", "jinja2", "rich", "chardet", "kingfisher_sdk"}


def test_every_command_that_starts_a_job_loads_the_secret_rules_early():
    assert {task.command for task in TASKS.values()} | {"pack"} == JOB_COMMANDS


@pytest.mark.parametrize("options", [(), ("--json",), ("--format", "markdown")])
def test_output_is_printed_whatever_its_encoding(project, options):
    write(project, {"app.py": "名前 = 1  # FLAW\n"})
    done = run("analyze", ".", *options, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "名前" in done.stdout
