import json
import re
from pathlib import Path

import pytest

from tests.harness import git, module, package, write
from tests.project.planted import TOKEN, noise
from tests.standin.model import finding
from tests.standin.server import Step

HALVES = {
    "src/part0/views.py": "def delete(request):\n    drop(request.id)\n",
    "src/part3/guard.py": "def require_admin(request):\n    assert request.admin\n",
}
VIEW = {"path": "src/part0/views.py", "quote": "drop(request.id)"}


def opinions(api):
    return [call.prompt for call in api.calls if "refute each" in call.prompt.text]


async def test_a_flaw_whose_halves_lie_in_two_shards_reaches_one_prompt_with_both_and_can_be_refuted(
    tools, api, project, small_shards
):
    write(project, package(flaws=()) | HALVES)
    claim = finding("No access check", VIEW, needs=["whatever calls require_admin()"])
    api.model.members |= {
        "findings": lambda prompt: [claim] * (VIEW["path"] in prompt.files),
        "locations": [{"path": "src/part3/guard.py", "quote": "assert request.admin"}],
        "verdict": "refuted",
    }
    reply = await tools.analyze(path=".")

    (opinion,) = opinions(api)
    assert opinion.files == HALVES and not any(
        HALVES.keys() <= call.prompt.files.keys() for call in api.calls if call.prompt is not opinion
    )
    assert "findings" not in reply["result"] and reply["result"]["counts"] == {"refuted": 1}
    assert "No access check" not in api.calls[-1].prompt.text and "## Refuted (1)" in Path(reply["report"]).read_text()
    assert (await tools.whole(reply))["refuted"][0]["second_opinion"]["line"] == 2


async def test_every_serious_finding_is_verified_several_to_a_call_from_its_callers_and_callees(tools, api, project):
    app = "from lib import clean\n" + module("app", flaws=range(8)).replace("request.get(7)", "clean(request)")
    lib = module("lib", flaws=()) + "def clean(request):\n    return request\n"
    write(project, {"app.py": app, "lib.py": lib, "main.py": "import app\napp.app_0(1)\n", "far.py": "import app\n"})
    api.model.severity = "high"
    found = (await tools.analyze(path="."))["result"]["findings"]

    first, second = sorted(opinions(api), key=lambda prompt: -len(prompt.numbered))
    assert [each["status"] for each in found] == ["confirmed"] * 8 and len(first.numbered) == 5
    assert list(first.files) == ["app.py", "main.py"] and "app_19" not in first.text
    assert "uses of app_0: 1 found in the code, 1 of them shown." in first.text and "app_1: None found" in first.text
    assert second.files["lib.py"] == "def clean(request):\n    return request\n"


async def test_a_finding_that_was_not_verified_says_why(tools, api, project):
    write(project, {"app.py": module("app")})
    api.model.severity = "high"
    (found,) = (await tools.analyze(path=".", depth="shallow"))["result"]["findings"]
    assert (found["status"], opinions(api)) == ("unconfirmed", []) and "depth medium" in found["unverified"]

    api.respond = lambda call: Step(blocked=True) if "refute each" in call.prompt.text else None
    (found,) = (await tools.analyze(path="."))["result"]["findings"]
    assert found["status"] == "unconfirmed" and "blocked" in found["unverified"]


async def test_the_verifier_can_look_up_the_guard_that_refutes_a_finding(tools, api, project):
    write(project, HALVES)
    guard = {"path": "src/part3/guard.py", "quote": "assert request.admin"}
    api.model.members |= {
        "findings": [finding("No access check", VIEW, severity="high")],
        "lookups": lambda prompt: [] if prompt.lookups else [{"kind": "search", "target": ".admin"}],
        "locations": [guard],
        "verdict": "refuted",
    }
    reply = await tools.analyze(path=".")
    assert reply["result"]["counts"] == {"refuted": 1}
    assert [guard["path"] in prompt.files for prompt in opinions(api)] == [False, True]


async def test_a_verdict_without_a_checked_quote_settles_nothing(tools, api, project):
    write(project, {"app.py": module("app")})
    api.model.severity = "critical"
    api.model.members |= {"verdict": "refuted", "locations": [{"path": "ghost.py", "quote": "guard()"}]}
    assert [each["status"] for each in (await tools.analyze(path="."))["result"]["findings"]] == ["unconfirmed"]


async def test_a_setting_gives_the_second_opinion_on_a_review_to_another_backend(
    tools, api, project, connect, monkeypatch
):
    codex = connect("codex")
    monkeypatch.setenv("GEMINI_WRAPPER_SECOND_OPINION", "codex")
    git(project, "init", "-q")
    write(project, {"app.py": module("app")})
    api.model.severity = "high"
    reply = await tools.review()

    assert (len(opinions(api)), len(opinions(codex)), reply["usage"]["backend"]) == (0, 1, "gemini-api")
    assert (reply["result"]["verdict"], reply["result"]["findings"][0]["status"]) == ("request_changes", "confirmed")


def rechecks(prompt):
    claims = [json.loads(each) for each in re.findall(r"(?m)^\d+\. (\{.*)$", prompt.instructions)]
    (path, text), verdicts = next(iter(prompt.files.items())), []
    for number, claim in enumerate(claims, 1):
        line = claim["quote"].partition("\n")[0]
        place = {"path": path} | ({"quote": line} if line in text else {})
        verdicts.append({"finding": number, "locations": [place], "reason": "Looked.", "fixed": line not in text})
    return verdicts


async def test_after_five_of_twenty_flaws_are_fixed_since_names_those_five(tools, api, project, small_shards):
    write(project, files := package(10, flaws=(3, 9)))
    first = await tools.analyze(path=".")
    before = (await tools.whole(first))["findings"]
    mended = list(files)[:5]
    write(
        project,
        {path: "import os\n" + files[path].replace("(3)  # FLAW", "(3)") for path in mended}
        | {"src/new.py": module("new")},
    )
    # This time the model also overlooks what remains in the edited files.
    api.model.members |= {
        "verdicts": rechecks,
        "findings": lambda p: [f for f in api.model.findings(p) if f["locations"][0]["path"] not in mended],
    }
    api.calls.clear()
    reply = await tools.analyze(path=".", since=first["session_id"])
    result = await tools.whole(reply)

    assert reply["result"]["since"] == {"fixed": 5, "still_present": 15, "new": 1, "not_checked": 0}
    assert {each["id"] for each in result["fixed"]} == {
        each["id"] for each in before if each["path"] in mended and each["line"] == 20
    }
    assert {each["line"] for each in result["findings"] if each["path"] in mended} == {57}
    assert {path for call in api.calls if "earlier audit" in call.prompt.text for path in call.prompt.files} == set(
        mended
    )


async def test_since_tells_deleted_moved_and_unchecked_code_apart(tools, api, project):
    write(
        project, {"a/gone.py": module("gone"), "a/moved.py": module("moved", flaws=(5,)), "b/other.py": module("other")}
    )
    first = await tools.analyze(path=".")
    (project / "a/gone.py").unlink()
    (project / "a/moved.py").rename(project / "a/here.py")
    api.model.members["verdicts"] = rechecks
    reply = await tools.analyze(path="a", since=first["session_id"])

    assert reply["result"]["since"] == {"fixed": 1, "still_present": 1, "new": 0, "not_checked": 1}
    assert [each["path"] for each in reply["result"]["findings"]] == ["a/here.py"]
    scanned = await tools.scan(path=".", include_content=False)
    assert "gemini_analyze session" in (await tools.analyze(path="a", since=scanned["session_id"]))["error"]["message"]


async def test_an_audit_that_does_not_report_secrets_calls_one_fixed_only_once_it_is_gone(tools, project):
    write(project, dict.fromkeys(("a.py", "b.py"), f'connect("{TOKEN}")\n'))
    first = await tools.analyze(path=".", focus="security")
    write(project, {"a.py": f'connect("{TOKEN}")\nmore = 1\n', "b.py": "connect()\n"})
    result = await tools.whole(await tools.analyze(path=".", focus="performance", since=first["session_id"]))
    assert [[each["path"] for each in result[name]] for name in ("not_checked", "fixed")] == [["a.py"], ["b.py"]]


async def test_a_finding_that_an_audit_left_unchecked_is_not_new_in_the_next(tools, project, small_shards):
    write(project, {"a/one.py": module("one", functions=60), "b/two.py": module("two", functions=60)})
    reply = await tools.analyze(path=".")
    reply = await tools.analyze(path="a", since=reply["session_id"])
    reply = await tools.analyze(path=".", since=reply["session_id"], question="What is wrong?")
    assert reply["result"]["since"] == {"fixed": 0, "still_present": 2, "new": 0, "not_checked": 0}


async def test_a_secret_is_still_present_after_another_is_added_above_it(tools, project):
    write(project, {"a.py": (before := f'connect("{TOKEN}")\n')})
    first = await tools.analyze(path=".", focus="security")
    write(project, {"a.py": f'api_key = "{noise(24)}"\n{before}'})
    reply = await tools.analyze(path=".", focus="security", since=first["session_id"])
    assert reply["result"]["since"] == {"fixed": 0, "still_present": 1, "new": 1, "not_checked": 0}


@pytest.mark.parametrize("edit", ["", "extra = 1\n"], ids=["unchanged", "changed"])
async def test_a_reworded_finding_on_another_line_of_its_statement_is_the_same_one(tools, api, project, edit):
    source = (
        'def find(db, name):\n    rows = db.execute(\n        "SELECT " + name,\n        (),\n    )\n    eval(name)\n'
    )
    first, second, other = (
        {"path": "a.py", "quote": each} for each in ("rows = db.execute(", '"SELECT " + name', "eval(name)")
    )
    write(project, {"a.py": source})
    api.model.members["findings"] = [finding("SQL injection", first)]
    earlier = await tools.analyze(path=".")
    write(project, {"a.py": edit + source})
    api.model.members["findings"] = [
        finding("Unescaped name reaches the database", second),
        finding("Runs input", other),
    ]
    api.model.members["verdicts"] = [{"finding": 1, "locations": [first], "reason": "As before.", "fixed": False}]
    result = (await tools.analyze(path=".", since=earlier["session_id"], fresh=True))["result"]

    assert [(each["title"], each["since"]) for each in result["findings"]] == [
        ("SQL injection", "still_present"),
        ("Runs input", "new"),
    ]
