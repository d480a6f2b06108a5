"""Installing the package, registering it with real clients, and `doctor`."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from gemini_wrapper import __version__
from tests.harness import TOOLS, cli_path, module, on_stdio, run, stored_text, write
from tests.real.test_clients import finishes
from tests.standin.google_accounts import Free, Overloaded
from tests.standin.google_errors import invalid
from tests.standin.google_rules import FLASH, HYDROGEN, LITE, PRO
from tests.standin.server import Step

ROOT = TOOLS.parent


def test_the_wheel_runs_the_readmes_first_command_on_a_free_key_outside_the_checkout(api, project, tmp_path):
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
    api.account, api.model.severity, api.model.flaw = (
        Overloaded(Free(minute=0.5), seconds=0.5),
        "high",
        r"\bsubprocess\.run\(",
    )
    shutil.copytree(ROOT / "gemini_wrapper", project / "gemini_wrapper", ignore=shutil.ignore_patterns("__pycache__"))
    assert json.loads(installed("analyze", "gemini_wrapper", "--json"))["status"] == "complete"
    assert {call.status for call in api.calls} >= {200, 503}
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
async def test_an_editor_that_starts_the_server_in_the_home_folder_reaches_its_project(project, home, client, top):
    write(project, {"app.py": module("app")})
    write(home, {"diary.txt": "Private."})
    entry = json.loads(run("install", client).stdout)[top]["gemini-wrapper"]
    assert (entry["type"], entry["env"]["GEMINI_API_KEY"]) == ("stdio", "${env:GEMINI_API_KEY}")

    def expanded(value):
        value = re.sub(r"\$\{env:(\w+)\}", lambda match: os.environ[match[1]], value)
        return value.replace("${workspaceFolder}", str(project))

    env = {"HOME": str(home), "PATH": os.environ["PATH"]} | {
        name: expanded(each) for name, each in entry["env"].items()
    }
    async with on_stdio(home, env, [entry["command"], *entry["args"]]) as tools:
        assert (await tools.analyze(path="."))["result"]["findings"][0]["path"] == "app.py"
        assert "outside the allowed" in (await tools.analyze(path="~/diary.txt"))["error"]["message"]


@pytest.mark.parametrize("given", ["${workspaceFolder}", "~", ""])
async def test_cursors_own_variable_names_the_folders_where_ours_does_not(
    tools, project, home, tmp_path, monkeypatch, given
):
    write(tmp_path, {"project/app.py": module("app"), "second/lib.py": module("lib")})
    monkeypatch.setenv("GEMINI_WRAPPER_PROJECT", given)
    monkeypatch.setenv("WORKSPACE_FOLDER_PATHS", f"{project},{tmp_path / 'second'}")
    monkeypatch.chdir(home)
    statuses = [(await tools.analyze(path=path))["status"] for path in ("app.py", "../second", "~")]
    assert statuses == ["complete", "complete", "failed"]


def test_a_client_cannot_be_its_own_backend():
    assert "client itself" in run("install", "codex", "--backend", "codex").stderr


def test_the_store_build_of_claude_desktop_gets_its_own_file_with_the_users_other_servers(home, monkeypatch):
    package = home / "Local/Packages/Claude_pzs8sxrjxfjjc"
    package.mkdir(parents=True)
    write(home, {".config/Claude/claude_desktop_config.json": '{"mcpServers": {"other": {}}}'})
    monkeypatch.setenv("LOCALAPPDATA", str(home / "Local"))
    register("claude-desktop", "--root", ".")
    files = sorted(home.rglob("claude_desktop_config.json"))

    assert files[1] == package / "LocalCache/Roaming/Claude/claude_desktop_config.json"
    assert [list(json.loads(file.read_text())["mcpServers"]) for file in files] == [["other", "gemini-wrapper"]] * 2


async def test_a_stored_key_is_private_serves_a_server_with_no_variables_and_is_never_sent_as_a_file(
    tools, api, project, home, backend, monkeypatch
):
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setenv("GEMINI_WRAPPER_ROOTS", str(home / ".config"))
    assert "gemini-wrapper key" in run("install", "claude-desktop", "--root", ".").stderr
    assert run("key", input='"quoted"').returncode == 1
    stored = run("key", input="\ufeffstored-key\r\n")
    (file,) = home.rglob("credentials")
    assert file.stat().st_mode & 0o077 == 0 and "stored-key" not in stored.stdout + stored.stderr

    reply = await tools.analyze(path=str(home / ".config"))
    assert (reply["usage"]["backend"], reply["input"]["skipped"]) == (backend, {"secret_file": 1})
    assert {call.headers["x-goog-api-key"] for call in api.calls} == {"stored-key"} and "stored-key" not in api.sent
    assert run("key", "--forget").returncode == 0 and not file.exists()


def test_doctor_passes_a_working_set_up_without_a_call(api, connect, home):
    for name in ("gemini", "codex", "claude"):
        connect(name)
    done = run("doctor")
    assert (done.returncode, api.calls) == (0, [])
    assert all(
        f"ok {each}" in done.stdout
        for each in ("gemini          0.72.0", "codex           0.177", "claude          2.1", "sessions")
    )
    assert not list(home.glob(".local/state/*/sessions/*/*"))


def live_marks():
    done = run("doctor", "--live")
    return done.returncode, [tuple(line.split()[:2]) for line in done.stdout.splitlines()[-7:]], done.stdout


def test_doctor_live_tries_each_thing_once_and_tells_a_free_key_what_it_lacks(api):
    api.pages = ["python.org"]
    things = (HYDROGEN, PRO, FLASH, LITE, "text", "schema", "search")
    assert live_marks()[:2] == (0, [("ok", each) for each in things])
    assert len(api.calls) == 7 and max(call.tokens for call in api.calls) < 500

    api.account = Free()
    code, marks, printed = live_marks()
    assert (code, marks) == (0, [("--" if each in (PRO, "search") else "ok", each) for each in things])
    assert printed.count("needs a paid key") == 2


def test_doctor_live_works_through_the_cli(api, gemini_cli):
    api.account, api.pages = Free(), ["python.org"]
    code, marks, _ = live_marks()
    assert (code, [mark for mark, _ in marks]) == (0, ["ok", "--", "ok", "ok", "ok", "ok", "--"])


def test_doctor_live_fails_on_a_refused_feature_or_key(api):
    api.pages = ["python.org"]
    api.respond = lambda call: invalid("JSON mode is not enabled") if "responseMimeType" in str(call.body) else None
    code, marks, printed = live_marks()
    assert (code, marks[-2]) == (1, ("!!", "schema")) and "JSON mode is not enabled" in printed

    api.respond = lambda call: invalid("API key not valid. Please pass a valid API key.")
    code, _, printed = live_marks()
    assert (code, printed.count("API key not valid")) == (1, 1)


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
