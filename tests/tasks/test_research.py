import json
import re

import pytest

from tests.harness import run, write
from tests.standin.gemini import REDIRECT


@pytest.fixture(autouse=True)
def researcher(api):
    def findings(prompt):
        names = re.findall(r"(?m)^(S\d+) ", prompt.text)
        return [{"title": f"From {name}", "content": "A fact.", "sources": [name]} for name in [*names, "S99"]]

    api.pages = ["python.org", "example.org"]
    api.model.prose = lambda prompt: "A fact (https://blog.example.net/post).\n"
    api.model.members |= {"findings": findings, "confidence": "high", "questions": ["One?", "Two?", "Three?"]}


async def test_findings_name_their_sources_and_where_each_came_from(tools, api, project, backend):
    write(project, {"GEMINI.md": "PRIVATE", "app.py": "PRIVATE"})
    reply = await tools.research(query="What is new?")

    assert [(each["domain"], each["origin"]) for each in reply["result"]["sources"]] == [
        ("python.org", "search"),
        ("example.org", "search"),
        ("blog.example.net", "model"),
    ]
    assert reply["result"]["findings"][0]["sources"] == [f"{REDIRECT}/python.org"]
    assert (reply["status"], reply["validation"]["rejected"]) == ("complete", 1) and "PRIVATE" not in api.sent
    (tool,) = api.calls[0].body["tools"]
    assert "googleSearch" in tool or [each["name"] for each in tool["functionDeclarations"]] == ["google_web_search"]
    assert "earch" not in json.dumps(api.calls[-1].body.get("tools"))


async def test_sources_limits_findings_by_domain(tools, api, backend):
    reply = await tools.research(query="What is new?", sources=["https://www.Python.org/doc"], max_results=5)

    assert [each["domain"] for each in reply["result"]["sources"]] == ["python.org"]
    assert reply["validation"]["rejected"] == 3 and "site:" in api.calls[0].prompt.text
    assert "not a domain" in (await tools.research(query="Why?", sources=["official docs"]))["error"]["message"]


async def test_an_answer_without_a_search_is_not_research(tools, api, backend):
    api.pages = []
    reply = await tools.research(query="What is new?")

    assert (reply["status"], reply["validation"]["checks"]["citations"]) == ("invalid", "failed")
    assert "No web search was made" in api.calls[-1].prompt.text and "result" not in reply


async def test_deep_splits_the_question_and_a_message_asks_on(tools, api):
    reply = await tools.research(query="What is new?", depth="deep", max_results=2)
    searches = [call.prompt.text for call in api.calls if "tools" in call.body]
    assert sorted(re.search(r"task\n\n(.*)", text)[1] for text in searches) == ["One?", "Three?", "Two?"]
    assert len(reply["result"]["findings"]) == 2

    await tools.resume(session_id=reply["session_id"], message="And before?")
    assert any("Question: What is new?" in call.prompt.text and "tools" in call.body for call in api.calls)


def test_the_command_prints_the_sources(backend):
    assert "https://blog.example.net/post" in run("research", "What is new?").stdout


async def test_every_step_of_a_follow_up_sees_the_earlier_question(tools, api):
    reply = await tools.research(query="What is new in Python?")
    api.calls.clear()
    await tools.resume(session_id=reply["session_id"], message="And before that?")
    assert ["What is new in Python?" in call.prompt.text for call in api.calls] == [True, True]


async def test_a_follow_up_that_fails_keeps_the_earlier_findings(tools, api):
    first = await tools.research(query="What is new?")
    api.pages = []
    reply = await tools.resume(session_id=first["session_id"], message="Shorter, please.")
    assert reply["status"] == "invalid" and reply["result"]["findings"] == first["result"]["findings"]
