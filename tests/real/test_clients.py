"""Real orchestrators as clients of the server."""

import json
import subprocess

from tests.harness import COMMAND, cli_path, module, write
from tests.standin.server import Step


def finishes(command):
    return subprocess.run(command, input="Audit this.", capture_output=True, text=True, timeout=90, check=True).stdout


def assert_is_the_audit(text):
    reply, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    assert (reply["status"], reply["usage"]["backend"], reply["result"]["findings"][0]["line"]) == (
        "complete",
        "gemini",
        20,
    )


def test_claude_code_calls_analyze_and_receives_the_result(project, gemini_cli, connect):
    write(project, {"app.py": module("app")})
    anthropic = connect("claude")
    anthropic.script(Step(tool=("mcp__gemini__gemini_analyze", {"path": "."})), Step(text="Done."))
    servers = {"mcpServers": {"gemini": {"command": COMMAND[0], "args": [*COMMAND[1:], "serve"]}}}
    options = [
        "--mcp-config",
        json.dumps(servers),
        "--strict-mcp-config",
        "--allowedTools",
        "mcp__gemini",
        "--tools",
        "",
    ]
    assert finishes([cli_path("claude"), "-p", *options]).strip() == "Done."

    blocks = [
        block for each in anthropic.calls[-1].body["messages"] for block in each["content"] if isinstance(block, dict)
    ]
    (result,) = [block["content"] for block in blocks if block["type"] == "tool_result"]
    assert_is_the_audit(result if isinstance(result, str) else result[0]["text"])


def test_codex_calls_analyze_and_receives_the_result(project, gemini_cli, connect):
    write(project, {"app.py": module("app")})
    openai = connect("codex")
    openai.script(Step(tool=("mcp__gemini.gemini_analyze", {"path": "."})), Step(text="Done."))
    passed = ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GEMINI_CMD", "KF_RULE_CACHE_DIR"]
    server = {"command": COMMAND[0], "args": [*COMMAND[1:], "serve"], "env_vars": passed, "required": True}
    options = [f"--config=mcp_servers.gemini.{key}={json.dumps(value)}" for key, value in server.items()]
    assert (
        finishes([cli_path("codex"), "exec", "--skip-git-repo-check", "-m", "gpt-5.5", *options, "-"]).strip()
        == "Done."
    )

    output = openai.calls[-1].body["input"][-1]["output"]
    assert_is_the_audit(output if isinstance(output, str) else output[-1]["text"])
