import re

import pytest

from gemini_wrapper.formatting import compact
from gemini_wrapper.server.app import INSTRUCTIONS
from gemini_wrapper.service.tools import TOOLS
from tests.harness import in_process, module, on_stdio, write


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_both_protocol_generations_get_a_result_on_stdio(project, mode):
    write(project, {"app.py": module("app")})
    async with on_stdio(project, mode=mode) as tools:
        assert (await tools.analyze(path="."))["result"]["findings"][0]["line"] == 20


async def test_the_tool_list_is_small_and_annotated(tools):
    listed = await tools.client.list_tools()
    text = compact(listed.model_dump(mode="json", by_alias=True, exclude_none=True))

    assert len(text.encode()) <= 16_000
    assert not any(mark in text for mark in ('"title":"', "outputSchema", '"null"', "$ref"))
    assert all(tool.annotations.read_only_hint is not None for tool in listed.tools)
    assert "10 files" in INSTRUCTIONS[:250]
    analyze = next(tool.input_schema for tool in listed.tools if tool.name == "gemini_analyze")
    assert analyze["required"] == ["path"] and analyze["properties"]["depth"]["enum"] == ["shallow", "medium", "deep"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": ".", "patern": "*"}, "no argument patern. The closest is pattern"),
        ({}, "path: Field required"),
        ({"path": [" "]}, "path: It must not be blank"),
        ({"path": ".", "depth": "abyssal"}, "depth: Input should be 'shallow', 'medium' or 'deep'"),
        ({"path": ".", "backend": "gemni"}, "The closest is gemini"),
        ({"path": ".", "model": "--yolo"}, "model: "),
    ],
)
async def test_a_wrong_argument_is_named(tools, arguments, message):
    assert message in (await tools.analyze(**arguments))["error"]["message"]


async def test_letter_case_nulls_and_numbers_as_text_are_understood(tools, api, project):
    write(project, {"app.py": module("app")})
    reply = await tools.analyze(path=".", focus="Security", question=None, wait_seconds="30", model="Flash")
    assert reply["status"] == "complete" and "Look for security flaws" in api.calls[0].prompt.text
    assert "MEDIUM" in str(api.calls[0].body["generationConfig"])


async def test_the_environment_wins_over_the_settings_file_however_that_was_saved(api, project, home, monkeypatch):
    write(project, {"app.py": module("app"), ".env": "GEMINI_MCP_PRO_MODEL=from-project\n"})
    write(home, {".config/gemini-wrapper/config.toml": '\ufeffPro-Model = "from-file"  \r\nBackend = "Gemini-API"\r\n'})
    for _ in range(2):
        async with in_process() as tools:
            await tools.analyze(path=".")
        monkeypatch.setenv("GEMINI_MCP_PRO_MODEL", "from-variable ")
    assert [call.model for call in api.calls] == ["from-file", "from-variable"]


@pytest.mark.parametrize(
    ("toml", "variable", "message"),
    [
        ("concurency = 2", "", "The closest is concurrency"),
        ("= 2", "", "as UTF-8 TOML"),
        ("", "0", "from GEMINI_WRAPPER_CONCURRENCY"),
    ],
)
async def test_a_wrong_setting_is_a_reply_that_names_it(tools, home, monkeypatch, toml, variable, message):
    write(home, {".config/gemini-wrapper/config.toml": toml})
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", variable)
    assert message in (await tools.status())["error"]["message"]


async def test_the_prompts_name_real_tools_and_keep_the_users_words(tools):
    names = [each.name for each in (await tools.client.list_prompts()).prompts]
    assert names == ["audit", "review", "delegate", "check", "wait", "clean"]
    for name in names:
        text = (await tools.client.get_prompt(name, {"task": "Say {this}."})).messages[0].content.text
        assert set() < set(re.findall(r"gemini_\w+", text)) <= TOOLS.keys() and ("Say {this}." in text) == (
            name == "delegate"
        )
