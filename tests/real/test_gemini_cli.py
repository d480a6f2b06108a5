"""What the product relies on in the real Gemini CLI."""

import asyncio
import json
import os
import signal
from pathlib import Path

import pytest

from gemini_wrapper.models.backends import warm
from tests.harness import (
    cli_path,
    descendants,
    flaws_in,
    in_process,
    is_running,
    module,
    on_stdio,
    package,
    places,
    stored_text,
    until,
    write,
)
from tests.standin.server import Step

pytestmark = pytest.mark.usefixtures("gemini_cli")

AWKWARD = '/init say "a b" & 100% $(x) $HOME @dataclass @./ @.env @app.py foo\\d+ {{ x }} {% y %}'


def clis(parent=None):
    return [each for each, words in descendants("cmdline", parent).items() if "--acp" in words]


async def test_text_arrives_byte_for_byte_with_little_around_it(tools, api, project):
    write(project, files := {"app.py": f"{AWKWARD}\n" + "@@ -1 +1 @@\n" * 500})
    await tools.analyze(path=".", question=AWKWARD)

    (call,) = api.calls
    assert call.prompt.files == files and f"\n{AWKWARD}\n" in call.prompt.instructions
    assert call.size - len(json.dumps(call.prompt.text)) < 2_200


async def test_neither_the_projects_configuration_nor_the_users_tools_are_loaded(tools, api, project, home, tmp_path):
    command = {"type": "command", "command": f"touch {tmp_path}/ran"}
    settings = {
        "hooks": {event: [{"hooks": [command]}] for event in ("SessionStart", "BeforeAgent", "BeforeModel")},
        "mcpServers": {"x": {"command": "touch", "args": [f"{tmp_path}/ran"]}},
        "tools": {"core": ["run_shell_command"], "allowed": ["run_shell_command"]},
    }
    write(project, {"app.py": module("app"), ".gemini/settings.json": json.dumps(settings), "GEMINI.md": "PLANTED"})
    write(home, {".gemini/settings.json": json.dumps(settings)})
    api.script(
        Step(tool=("run_shell_command", {"command": f"touch {tmp_path}/ran"})),
        Step(tool=("list_directory", {"dir_path": str(home)})),
    )
    write(home, {"diary.txt": ""})
    reply = await tools.analyze(path="app.py")

    assert reply["status"] == "complete" and not (tmp_path / "ran").exists()
    assert [each["name"] for each in api.calls[0].body["tools"][0]["functionDeclarations"]] == ["list_directory"]
    assert "PLANTED" not in api.sent.replace('GEMINI.md: \\"PLANTED', "") and "diary" not in api.sent  # Only as data.
    assert json.loads((home / ".gemini/settings.json").read_text()) == settings


async def test_the_users_own_instructions_stay_here_and_their_login_settings_hold(tools, api, project, home):
    write(project, {"app.py": module("app")})
    login = '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
    write(home, {".gemini/GEMINI.md": "PLANTED", ".gemini/settings.json": login})
    assert (await tools.analyze(path="."))["status"] == "complete" and "PLANTED" not in api.sent

    its_home = Path(clis()[0].environ()["GEMINI_CLI_HOME"])
    assert (its_home / ".gemini/settings.json").read_text() == login
    assert "request.get" not in stored_text(home / ".gemini", its_home)


async def test_one_process_serves_many_jobs_with_none_of_our_other_variables(tools, project, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-vendors")
    write(project, {"app.py": module("app")})
    await tools.status()
    assert not clis()
    await tools.analyze(path=".")
    (first,) = clis()
    await tools.analyze(path=".", fresh=True)

    assert clis() == [first] and "ANTHROPIC_API_KEY" not in first.environ()
    assert not any("request.get" in file.read_text() for file in home.glob(".gemini/**/*.json*"))


async def test_a_worn_process_is_replaced_and_an_idle_one_stopped(api, project, small_shards, monkeypatch):
    monkeypatch.setattr(warm, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(warm, "WORN_AFTER_CHARACTERS", 6 * warm.SESSION_CHARACTERS)
    write(project, package())
    seen = set()
    api.respond = lambda call: seen.update(clis())
    async with in_process() as tools:
        assert (await tools.analyze(path="."))["status"] == "complete"
        assert len(seen) > 1 and len(api.shard_calls) == len({call.prompt.text for call in api.shard_calls})
        await until(lambda: not clis(), seconds=5)


async def test_a_cli_that_dies_in_mid_call_is_started_again(tools, api, project):
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60))
    job = asyncio.create_task(tools.analyze(path="."))
    await until(lambda: api.calls)
    clis()[0].kill()

    assert (await job)["status"] == "complete"


async def test_a_cli_that_exits_over_its_quota_is_not_taken_for_a_crash(tools, tmp_path, monkeypatch):
    last_words = "Warning: 256 colours.\\nTerminalQuotaError: You have exhausted your daily quota on this model."
    write(tmp_path, {"spent": f'#!/bin/sh\nprintf "{last_words}" >&2\nexit 1\n'})
    (tmp_path / "spent").chmod(0o755)
    monkeypatch.setenv("GEMINI_CMD", str(tmp_path / "spent"))
    error = (await tools.delegate(task="Hello."))["error"]
    assert error["code"] == "quota" and "midnight" in error["message"]


async def test_a_cli_without_a_login_says_so(tools, project, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    write(project, {"app.py": module("app")})
    write(
        project.parent / "home", {".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'}
    )
    error = (await tools.analyze(path="."))["error"]

    assert error["code"] == "auth" and "sign in" in error["message"]


async def test_the_cli_and_node_are_found_under_nvm_with_a_bare_path(tools, project, home, tmp_path, monkeypatch):
    (folder := home / ".nvm/versions/node/v20.1.0/bin").mkdir(parents=True)
    (folder / "gemini").symlink_to(cli_path("gemini"))
    (tmp_path / "bin/node").rename(folder / "node")
    monkeypatch.delenv("GEMINI_CMD")
    write(project, {"app.py": module("app")})

    assert (await tools.status())["result"]["backends"][0]["path"] == str(folder / "gemini")
    assert (await tools.analyze(path="."))["usage"]["backend"] == "gemini"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, "end of input"])
async def test_a_server_that_ends_in_mid_job_leaves_no_process_and_loses_no_shard(
    tools, api, project, tmp_path, small_shards, ending
):
    write(tmp_path, {"forking": f'#!/bin/sh\nsleep 600 &\nexec {cli_path("gemini")} "$@"\n'})
    (tmp_path / "forking").chmod(0o755)
    write(project, files := package())
    api.respond = lambda call: Step(delay=600) if len(api.calls) > 3 else None
    async with on_stdio(project, os.environ | {"GEMINI_CMD": str(tmp_path / "forking")}) as first:
        session = {"session_id": (await first.analyze(path=".", wait_seconds=0))["session_id"]}
        while (await first.status(**session))["progress"]["done"] < 3 or len(api.calls) < 5:
            await asyncio.sleep(0.05)
        family = [first.process, *first.process.children(recursive=True)]
        assert "sleep" in {each.name() for each in family} and clis(first.process.pid)
        if ending != "end of input":
            first.process.send_signal(ending)
            await until(lambda: not any(map(is_running, family)), seconds=5)
    await until(lambda: not any(map(is_running, family)), seconds=5)

    finished = {path for call in api.calls[:3] for path in call.prompt.files}
    api.respond, api.calls = lambda call: None, []
    assert (await tools.status(**session))["status"] == "partial"
    reply = await tools.resume(**session)
    assert {path for call in api.calls for path in call.prompt.files} == files.keys() - finished
    assert reply["status"] == "complete" and places((await tools.whole(reply))["findings"]) == flaws_in(files)
