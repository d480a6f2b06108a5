"""Installing the package, registering it with real clients, and `doctor`."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from gemini_wrapper import __version__
from tests.harness import TOOLS, cli_path, module, run, stored_text, write
from tests.real.test_clients import finishes
from tests.standin.server import Step

ROOT = TOOLS.parent


def test_the_wheel_runs_the_main_job_outside_the_checkout(project, tmp_path):
    source, env = tmp_path / "source", tmp_path / "env"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "tests", "build", "*.egg-info", "__pycache__"))
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--quiet"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, source], check=True)
    venv.create(env, symlinks=True)
    subprocess.run([*pip, "--python", env / "bin/python", "install", *offline, *tmp_path.glob("*.whl")], check=True)
    shutil.rmtree(source)
    # Only the dependencies come from our own environment: a path added so does not bring its editable install.
    site = next(env.glob("lib/*/site-packages"))
    write(site, {"dependencies.pth": sysconfig.get_path("purelib")})
    write(project, {"app.py": module("app")})

    def installed(*arguments):
        return subprocess.run(
            [env / "bin/gemini-wrapper", *arguments], capture_output=True, text=True, check=True
        ).stdout

    assert "app.py:20" in installed("analyze", ".", "--format", "html") and __version__ in installed("--version")
    assert (site / "gemini_wrapper/py.typed").exists() and list(site.glob("*.dist-info/licenses/LICENSE"))


def register(client, *arguments):
    for _ in range(2):
        done = run("install", client, *arguments)
        assert done.returncode == 0, done.stderr


def test_claude_code_is_registered_and_uses_the_server(project, home, connect):
    write(project, {"app.py": module("app")})
    write(home, {".claude.json": '{"mcpServers": {"other": {"command": "cat"}}}'})
    anthropic = connect("claude")
    register("claude-code")
    servers = json.loads((home / ".claude.json").read_text())["mcpServers"]
    assert (
        servers.keys() == {"other", "gemini-wrapper"}
        and servers["gemini-wrapper"]["env"]["GEMINI_WRAPPER_CLIENT"] == "claude"
    )
    assert Path(servers["gemini-wrapper"]["command"]).is_absolute() and "dummy-key" not in stored_text(home)

    anthropic.script(Step(tool=("mcp__gemini-wrapper__gemini_analyze", {"path": "."})), Step(text="Done."))
    finishes([cli_path("claude"), "-p", "--allowedTools", "mcp__gemini-wrapper", "--tools", ""])
    assert "request.get(3)" in anthropic.calls[-1].tool_results


def test_codex_is_registered_and_passes_the_key_on_by_name(project, home, connect):
    write(project, {"app.py": module("app")})
    openai = connect("codex")
    register("codex")
    config = tomllib.loads((home / ".codex/config.toml").read_text())
    assert config["model_provider"] == "local" and "dummy-key" not in str(config)
    assert config["mcp_servers"] == tomllib.loads(run("install", "codex", "--print").stdout)["mcp_servers"]

    openai.script(Step(tool=("mcp__gemini_wrapper.gemini_analyze", {"path": "."})), Step(text="Done."))
    finishes(
        [
            cli_path("codex"),
            "exec",
            "--skip-git-repo-check",
            "-m",
            "gpt-5.5",
            "-c",
            "mcp_servers.gemini-wrapper.required=true",
            "-",
        ]
    )
    assert "request.get(3)" in openai.calls[-1].tool_results


def test_gemini_cli_is_registered_and_gets_a_result_from_another_backend(api, project, home, gemini_cli, monkeypatch):
    write(project, {"app.py": module("app")})
    own = '{ // Mine.\n"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}'
    write(home, {".gemini/settings.json": own})
    register("gemini")
    text = (home / ".gemini/settings.json").read_text()
    assert "// Mine." in text and "$GEMINI_API_KEY" in text and "dummy-key" not in text

    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    tool = "mcp_gemini-wrapper_gemini_analyze"
    api.script(Step(tool=(tool, {"path": "."})), Step(), Step(text="Done."))
    finishes([cli_path("gemini"), "-m", "flash", "--allowed-tools", tool])
    assert "request.get(3)" in api.calls[-1].tool_results and "gemini-api" in api.calls[-1].tool_results


def test_claude_desktop_needs_roots_and_keeps_the_rest_of_its_file(project, home):
    file = home / ".config/Claude/claude_desktop_config.json"
    write(home, {file: '\ufeff{"theme": "dark",\r\n"mcpServers": {"other": {}}}'})
    assert "--root" in run("install", "claude-desktop").stderr
    register("claude-desktop", "--root", ".", "--backend", "codex")
    config = json.loads(file.read_text())
    env = config["mcpServers"].pop("gemini-wrapper")["env"]

    assert config == {"theme": "dark", "mcpServers": {"other": {}}} and "dummy-key" not in str(env)
    assert (env["GEMINI_WRAPPER_ROOTS"], env["GEMINI_WRAPPER_BACKEND"], env["GEMINI_WRAPPER_WAIT_SECONDS"]) == (
        str(project),
        "codex",
        "45",
    )
    file.write_text("{ broken")
    assert "left as it is" in run("install", "claude-desktop", "--root", ".").stderr and file.read_text() == "{ broken"


async def test_a_server_started_in_the_home_folder_takes_its_first_root_as_the_project(
    tools, project, home, monkeypatch
):
    write(project, {"app.py": module("app")})
    monkeypatch.setenv("GEMINI_WRAPPER_ROOTS", str(project))
    monkeypatch.chdir(home)
    assert (await tools.analyze(path="."))["session_id"] in run("status", cwd=project).stdout


@pytest.mark.parametrize(("client", "top"), [("cursor", "mcpServers"), ("vscode", "servers")])
def test_other_clients_get_a_snippet(client, top):
    assert (
        json.loads(run("install", client, "--print").stdout)[top]["gemini-wrapper"]["env"]["GEMINI_API_KEY"]
        == "${env:GEMINI_API_KEY}"
    )
    assert "client itself" in run("install", "codex", "--backend", "codex").stderr


def test_doctor_passes_a_working_set_up_and_live_makes_one_call(api, connect, home):
    api.model.sloppy = False
    for name in ("gemini", "codex", "claude"):
        connect(name)
    done = run("doctor")
    assert (done.returncode, api.calls) == (0, [])
    assert all(
        f"ok {each}" in done.stdout
        for each in ("gemini          0.72.0", "codex           0.177", "claude          2.1", "sessions")
    )
    assert "ok live call" in run("doctor", "--live").stdout and len(api.calls) == 1
    assert not list(home.glob(".local/state/*/sessions/*/*"))


def test_doctor_gives_the_remedy_for_each_problem(connect, home, monkeypatch):
    for name in ("gemini", "codex", "claude"):
        connect(name)
    for variable in ("GEMINI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(variable)
    write(
        home,
        {".local/state": "", ".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'},
    )
    monkeypatch.setenv("GEMINI_WRAPPER_ROOTS", "/nowhere")
    done = run("doctor")

    remedies = (
        "Correct GEMINI_WRAPPER_ROOTS",
        "XDG_STATE_HOME",
        "run gemini once",
        "codex login",
        "Run claude once",
        "aistudio",
    )
    assert done.returncode == 1 and [each for each in remedies if each not in done.stdout] == []


async def test_a_registered_server_bans_its_client_and_still_what_the_user_has_banned(tools, home, monkeypatch):
    write(home, {".config/gemini-wrapper/config.toml": 'disabled = ["codex"]\n'})
    server = json.loads(run("install", "claude-code", "--print").stdout)["mcpServers"]["gemini-wrapper"]
    for name, value in server["env"].items():
        monkeypatch.setenv(name, value)
    backends = (await tools.status())["result"]["backends"]
    assert [each["name"] for each in backends if not each["enabled"]] == ["codex", "claude"]
