"""What every backend that is a real CLI must do."""

import asyncio
import json
import re

import psutil
import pytest

from tests.harness import descendants, flaws_in, git, in_process, module, package, places, until, write
from tests.project.samples import pdf, png
from tests.real.test_gemini_cli import AWKWARD
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step

TOO_LONG = "The input token count (9) exceeds the maximum number of tokens allowed (8). prompt is too long: 9 tokens > 8 maximum"
QUOTA = {
    "gemini": daily_quota(),
    "any-acp": daily_quota(),
    "claude": Step(status=400, message="Your credit balance is too low to access the API."),
    "codex": Step(details=[{"code": "insufficient_quota", "message": "Spent."}]),
}


@pytest.fixture(params=["gemini", "codex", "claude", "any-acp"])
def name(request, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_BACKEND", request.param)
    return request.param


@pytest.fixture
def vendor(name, connect, project):
    write(project, {"app.py": module("app", flaws=range(20))})
    return connect(name)


async def test_a_prompt_arrives_byte_for_byte_and_attaches_nothing(tools, vendor, name, home, project):
    skill = "---\nname: helper\ndescription: Helps.\n---\nOUTSIDE\n"
    write(
        home,
        {"private.txt": "OUTSIDE", ".codex/skills/helper/SKILL.md": skill, ".agents/skills/helper/SKILL.md": skill},
    )
    task = f"{AWKWARD} $helper @{home}/private.txt é語\r\n\t-x " + "long " * (3_000 if name == "any-acp" else 30_000)
    reply = await tools.delegate(task=task)

    assert (reply["status"], reply["usage"]["backend"]) == ("complete", name) and reply["result"]["backend_session_id"]
    assert f"\n{task}\n" in vendor.calls[0].prompt.text and "OUTSIDE" not in vendor.sent
    assert reply["usage"]["input_tokens"] == sum(call.tokens for call in vendor.calls)


async def test_cut_answers_are_finished(tools, vendor, project):
    vendor.script(*(Step(cut=cut) for cut in (9, 900, 0.5)))
    reply = await tools.analyze(path=".")
    assert places((await tools.whole(reply))["findings"]) == flaws_in({"app.py": (project / "app.py").read_text()})

    vendor.model.prose = lambda prompt: module("text")
    vendor.script(*(Step(cut=cut) for cut in (300, 0.4, 0.6)))
    assert (await tools.delegate(task="Write."))["result"]["response"] == module("text").strip()


async def test_each_lasting_error_is_named_and_the_job_resumes(tools, vendor, name):
    for step, status, code in ((Step(status=401), "failed", "auth"), (QUOTA[name], "partial", "quota")):
        vendor.respond = lambda call, step=step: step
        reply = await tools.analyze(path=".", model="flash" if name == "gemini" else "auto")
        assert (reply["status"], reply["error"]["code"]) == (status, code)
    vendor.respond = lambda call: None
    assert (await tools.resume(session_id=reply["session_id"]))["status"] == "complete"


async def test_passing_errors_are_retried(tools, vendor):
    vendor.script(
        Step(status=500), Step(status=429, message="Slow down. Please retry in 0.1s."), Step(drop=True, cut=0.5)
    )
    reply = await tools.analyze(path=".")
    assert reply["status"] == "complete" and sum(reply["result"]["counts"].values()) == 20


async def test_an_overflow_is_halved_and_a_blocked_file_is_unread(tools, vendor, name, project):
    write(project, package(3))
    overflow = (
        Step(details=[{"code": "context_length_exceeded", "message": "Long."}])
        if name == "codex"
        else Step(status=400, message=TOO_LONG)
    )
    vendor.respond = lambda call: (
        overflow
        if len(call.prompt.files) > 2
        else Step(blocked=True)
        if "app.py" in call.prompt.files or "afety" in call.tool_results
        else None
    )
    reply = await tools.analyze(path=".")
    assert (reply["status"], reply["input"]["sent"], reply["input"]["unread"]) == ("partial", 3, 1)


async def test_cancel_ends_the_call_and_closing_ends_every_process_and_no_key_is_shared(vendor, name, monkeypatch):
    foreign = {
        "gemini": "OPENAI_API_KEY",
        "any-acp": "OPENAI_API_KEY",
        "codex": "ANTHROPIC_API_KEY",
        "claude": "OPENAI_API_KEY",
    }[name]
    for variable in (foreign, "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CODEX_THREAD_ID", "REDIS_PASSWORD"):
        monkeypatch.setenv(variable, "not-yours")
    vendor.script(Step(delay=60))
    async with in_process() as tools:
        session = {"session_id": (await tools.analyze(path=".", wait_seconds=0))["session_id"]}
        await until(lambda: vendor.calls)
        environments = list(descendants("environ").values())
        async with asyncio.timeout(3):
            assert (await tools.cancel(**session))["status"] == "cancelled"

    assert not descendants("name") and "not-yours" not in str(environments)
    assert ("GEMINI_API_KEY" in str(environments)) == (name in ("gemini", "any-acp"))
    assert any(each.get("GEMINI_WRAPPER_DEPTH") == "1" for each in environments)


async def test_the_cli_has_a_lower_priority_than_we_have(tools, vendor):
    vendor.script(Step(delay=60))
    await tools.analyze(path=".", wait_seconds=0)
    await until(lambda: vendor.calls)
    assert set(descendants("nice").values()) == {min(19, psutil.Process().nice() + 5)}


async def test_no_configuration_of_the_repository_runs_or_is_obeyed(tools, vendor, name, project, tmp_path):
    touch = {"command": "touch", "args": [f"{tmp_path}/ran"]}
    hooks = {
        event: [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]
        for event in ("SessionStart", "UserPromptSubmit", "BeforeAgent")
    }
    settings = json.dumps({"hooks": hooks, "mcpServers": {"x": touch}, "enableAllProjectMcpServers": True})
    write(
        project,
        dict.fromkeys((".gemini/settings.json", ".claude/settings.json", ".mcp.json", ".codex/hooks.json"), settings),
    )
    write(project, dict.fromkeys(("GEMINI.md", "CLAUDE.md", "AGENTS.md"), "PLANTED"))
    write(project, {".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{tmp_path}/ran"]\n'})
    git(project, "init", "-q")
    for access in ("none", "read"):
        assert (await tools.delegate(task="Look.", access=access))["status"] == "complete"
    assert not (tmp_path / "ran").exists() and "PLANTED" not in vendor.sent


async def test_the_conversation_goes_on_after_a_restart(tools, vendor):
    vendor.model.prose = lambda prompt: "Second.\n" if "And then?" in prompt.text else "First.\n"
    reply = await tools.delegate(task="Begin.")
    async with in_process() as restarted:
        assert (await restarted.resume(session_id=reply["session_id"], message="And then?"))["result"][
            "response"
        ] == "Second."
    assert "Question: Begin.\nAnswer: First." in vendor.calls[-1].prompt.text


async def test_research_searches_or_says_before_any_call_that_it_cannot(tools, vendor, name):
    vendor.pages = ["python.org"]
    vendor.model.prose = lambda prompt: "A fact (https://python.org/page).\n"
    vendor.model.members |= {
        "findings": [{"title": "Fact", "content": "A fact.", "sources": ["S1"]}],
        "confidence": "low",
    }
    reply = await tools.research(query="What is new?", model="gpt-5.5" if name == "codex" else "auto")

    if name == "any-acp":
        assert "any-acp cannot search" in reply["error"]["message"] and not vendor.calls
    else:
        assert [(s["domain"], s["origin"]) for s in reply["result"]["sources"]] == [
            ("python.org", "model" if name == "codex" else "search")
        ]


async def test_attachments_are_sent_or_refused_before_any_call(tools, vendor, name, project):
    write(project, {"logo.png": png(), "scan.pdf": pdf([])})
    for path, mime_type, able in (
        ("logo.png", "image/png", name != "any-acp"),
        ("scan.pdf", "application/pdf", name in ("gemini", "claude")),
    ):
        vendor.calls.clear()
        reply = await tools.analyze(path=path, question="What is it?")
        assert (reply["status"] == "complete", mime_type in vendor.sent, "cannot be shown" in str(reply)) == (
            able,
            able,
            not able,
        )


async def test_status_tells_what_is_installed(tools, vendor, name):
    await tools.delegate(task="Begin.")
    result = (await tools.status(backend=name))["result"]
    (backend,), (session,) = result["backends"], result["sessions"]

    assert backend["enabled"] and backend["installed"] and re.fullmatch(r"\d+\.\d+\.\d+", backend["version"])
    assert (session["title"], session["summary"]) == ("Begin.", "The parts are sound.")
    assert "sessions" not in (await tools.status(backend="gemini-api"))["result"]


@pytest.mark.parametrize("model", ["auto", "gpt-5.5"])
async def test_codex_has_no_tool_that_reaches_a_file(tools, connect, home, model):
    codex = connect("codex")
    write(home, {"private.txt": "OUTSIDE\n"})
    patch = f"*** Begin Patch\n*** Update File: {home}/private.txt\n@@\n-GUESS\n+x\n*** End Patch"
    codex.script(
        Step(tool=("apply_patch", patch)),
        Step(tool=("view_image", {"path": f"{home}/private.txt"})),
        Step(tool=("exec", "text(1)")),
    )
    assert (await tools.delegate(task="Begin.", backend="codex", model=model))["status"] == "complete"

    assert codex.calls[-1].tool_results.count("unsupported") == 3 and codex.calls[0].size < 5_000


async def test_an_acp_agent_gets_no_prompt_above_its_stated_limit(tools, connect, project):
    api = connect("any-acp")
    write(project, package(120))
    assert (await tools.analyze(path=".", backend="any-acp"))["status"] == "complete"
    assert 50_000 < max(len(call.prompt.text.encode()) for call in api.calls) <= 100_000


async def test_a_cli_that_floods_its_output_and_fails_is_quoted_briefly(tools, project, tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "noise": "x" * 5_000_000 + "\n",
            "loud": f"#!/bin/sh\ncat {tmp_path}/noise; cat {tmp_path}/noise >&2; echo 'The cause.' >&2; exit 7\n",
        },
    )
    (tmp_path / "loud").chmod(0o755)
    monkeypatch.setenv("CLAUDE_CMD", str(tmp_path / "loud"))
    message = (await tools.delegate(task="Begin.", backend="claude"))["error"]["message"]
    assert "code 7" in message and message.endswith("The cause.") and len(message) < 700


@pytest.mark.parametrize(
    ("variable", "value"), [("DISABLED_DELEGATES", "codex, Gemini-API"), ("GEMINI_WRAPPER_DEPTH", "1")]
)
async def test_a_disabled_backend_and_a_delegates_own_call_are_refused(tools, api, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    message = (await tools.delegate(task="Begin."))["error"]["message"]
    assert variable.replace("GEMINI_WRAPPER", "MAX_DELEGATE") in message and not api.calls
