"""Real orchestrators as clients of the server."""

import json
import os
import subprocess

from tests.harness import COMMAND, cli_path, module, write
from tests.standin.anthropic import AnthropicStandIn
from tests.standin.server import Step


def test_claude_code_calls_analyze_and_receives_the_result(api, project, gemini_cli, installed):
    write(project, {"app.py": module("app")})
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
    with AnthropicStandIn() as anthropic:
        anthropic.script(Step(tool=("mcp__gemini__gemini_analyze", {"path": "."})), Step(text="Done."))
        env = os.environ | {
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": anthropic.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [installed(cli_path("claude")), "-p", *options]
        done = subprocess.run(
            command, input="Audit this.", env=env, capture_output=True, text=True, timeout=90, check=True
        )

    blocks = [
        block for each in anthropic.calls[-1].body["messages"] for block in each["content"] if isinstance(block, dict)
    ]
    (result,) = [block["content"] for block in blocks if block["type"] == "tool_result"]
    reply, _ = json.JSONDecoder().raw_decode(result if isinstance(result, str) else result[0]["text"])
    assert done.stdout.strip() == "Done." and len(api.calls) == 1
    assert (reply["status"], reply["usage"]["backend"], reply["result"]["findings"][0]["line"]) == (
        "complete",
        "gemini",
        20,
    )
