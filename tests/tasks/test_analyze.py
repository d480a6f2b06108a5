import re
from pathlib import Path

import pytest

from tests.harness import flaws_in, module, package, places, write
from tests.standin.model import finding
from tests.standin.server import Step


async def test_a_small_audit_is_one_call_and_gives_each_finding_its_line(tools, api, project, backend):
    write(project, files := {"app.py": module("app", flaws=(3, 9))})
    reply = await tools.analyze(path=".")

    assert reply["status"] == "complete"
    assert places(reply["result"]["findings"]) == flaws_in(files)
    assert reply["result"]["findings"][0]["quote"].startswith("value = request.get(")
    assert reply["validation"]["valid"]
    assert reply["validation"]["checks"] == dict.fromkeys(
        ("format", "scope", "completeness", "citations"), "passed"
    ) | {"patterns": "skipped"}
    assert reply["input"] == {"files": 1, "sent": 1, "unread": 0, "redactions": 0, "shards": 1}
    assert (reply["usage"]["backend"], reply["usage"]["calls"]) == (backend, 1)
    assert reply["usage"]["input_tokens"] == api.calls[0].tokens
    assert [call.prompt.files for call in api.calls] == [files]
    assert "app.py:20" in Path(reply["report"]).read_text()


@pytest.mark.parametrize("seed", range(3))
async def test_many_shards_are_merged_and_summarised_once(tools, api, project, backend, small_shards, seed):
    api.model.seed = seed
    write(project, files := package())
    reply = await tools.analyze(path="src")
    found = (await tools.whole(reply))["findings"]

    assert reply["status"] == "complete"
    assert places(found) == flaws_in(files) and len(found) == len(files)
    assert reply["input"]["shards"] == len(api.shard_calls) > 4
    assert re.fullmatch(r"The parts are sound\.(\nFix F-\w+ first\.){3}", reply["result"]["summary"])
    assert sum(reply["result"]["counts"].values()) == len(found)


async def test_invented_paths_and_quotes_are_rejected_and_counted(tools, api, project):
    write(project, {"app.py": module("app"), "other.py": module("other")})
    api.model.members["findings"] = [
        finding("Real", {"path": "app.py", "quote": "return value * 7"}),
        finding("Ghost file", {"path": "ghost.py", "quote": "eval(text)"}),
        finding("Ghost quote", {"path": "app.py", "quote": "return value ** 7"}),
        finding("Ghost half", {"path": "app.py", "quote": "return value * 8"}, {"path": "ghost.py"}),
    ]
    reply = await tools.analyze(path=".")

    assert [each["title"] for each in reply["result"]["findings"]] == ["Real"]
    assert (reply["status"], reply["validation"]["rejected"]) == ("complete", 3)
    assert "Ghost quote" in Path(reply["report"]).read_text()
    # Only the one that can be mended goes back, with only its file, and the summary is written without all three.
    repair, summary = api.calls[1].prompt, api.calls[2].prompt
    assert [item["title"] for item in repair.failed_items.values()] == ["Ghost quote"]
    assert list(repair.files) == ["app.py"] and "return value ** 7" in repair.instructions
    assert "Real" in summary.text and "Ghost" not in summary.text


async def test_a_repaired_item_is_kept(tools, api, project):
    write(project, {"app.py": module("app")})
    good = finding("Mended", {"path": "app.py", "quote": "return value * 7"})
    api.model.members["findings"] = [good | {"severity": "Severe"}]
    api.model.repaired = lambda prompt: {"item_1": good}
    reply = await tools.analyze(path=".")

    assert places(reply["result"]["findings"]) == {("app.py", 46)}
    assert reply["validation"]["rejected"] == 0
    assert "'Severe' is not one of" in api.calls[1].prompt.text and not api.calls[1].prompt.files


async def test_an_item_is_repaired_twice_at_most(tools, api, project):
    write(project, {"app.py": module("app")})
    api.model.members["findings"] = [finding("Stubborn", {"path": "app.py", "quote": "nothing like it"})]
    api.model.repaired = lambda prompt: prompt.failed_items
    reply = await tools.analyze(path=".")

    assert sum(bool(call.prompt.failed_items) for call in api.calls) == 2
    assert reply["validation"]["rejected"] == 1 and "findings" not in reply["result"]


async def test_findings_without_a_quote_or_with_needs_are_labelled(tools, api, project):
    write(project, {"src/app.py": module("app")})
    api.model.members["findings"] = [
        finding("No tests", {"path": "src", "quote": None}),
        finding("No check", {"path": "src/app.py", "quote": "return value * 7"}, needs=["middleware.py"]),
    ]
    result = (await tools.analyze(path=".", depth="shallow"))["result"]

    assert [(each.get("unquoted"), each.get("status")) for each in result["findings"]] == [
        (True, None),
        (None, "unconfirmed"),
    ]
    assert result["counts"] == {"medium": 2, "unquoted": 1}


async def test_two_flaws_on_one_line_stay_and_a_reworded_one_goes(tools, api, project):
    write(project, {"app.py": module("app")})
    place = {"path": "app.py", "quote": "return value * 7"}
    titles = ["SQL injection in search", "Shell injection in search", "SQL injection via search term"]
    api.model.members["findings"] = [finding(title, place) for title in titles]
    found = (await tools.analyze(path="."))["result"]["findings"]

    assert [each["title"] for each in found] == titles[:2]
    assert found[0]["id"] != found[1]["id"]


async def test_a_summary_that_cites_an_unknown_finding_is_corrected(tools, api, project, small_shards):
    write(project, package())
    api.model.prose = lambda prompt: "All is well.\n" if prompt.is_correction else "Fix F-abcdef.\n"
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["result"]["summary"]) == ("complete", "All is well.")
    assert "There is no finding F-abcdef" in api.calls[-1].prompt.text


async def test_a_summary_that_stays_wrong_makes_the_job_invalid_but_keeps_the_findings(
    tools, api, project, small_shards
):
    write(project, package())
    api.model.prose = lambda prompt: "Fix F-abcdef.\n"
    reply = await tools.analyze(path=".")

    assert (reply["status"], reply["validation"]["checks"]["citations"]) == ("invalid", "failed")
    assert "summary" not in reply["result"] and reply["result"]["findings"]


async def test_each_focus_and_depth_has_a_brief_of_its_own(tools, api, project):
    write(project, {"app.py": module("app")})
    for focus in ("architecture", "patterns", "dependencies", "security", "performance", "all"):
        await tools.analyze(path=".", focus=focus)
    for depth in ("shallow", "deep"):
        await tools.analyze(path=".", depth=depth)

    assert len({call.prompt.instructions for call in api.calls}) == 8
    assert all("Reporting nothing is better than a guess" in call.prompt.text for call in api.calls)
    assert ["MEDIUM" in str(call.body["generationConfig"]) for call in api.calls] == [False] * 6 + [True, False]


async def test_structural_focuses_get_the_import_graph_and_manifests(tools, api, project):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/cart.py": "import requests\nfrom . import tax\n",
        "src/shop/tax.py": "x = 1\n",
    }
    write(project, files | {"pyproject.toml": "[project]\ndependencies = ['flask']\n"})
    reply = await tools.analyze(path="src", pattern="*.py", focus="dependencies")

    (call,) = api.calls
    assert "flask" in call.prompt.files["pyproject.toml"]
    assert "src/shop/cart.py -> src/shop/tax.py" in call.prompt.text and "included: requests" in call.prompt.text
    assert reply["input"]["sent"] == 4 and reply["result"]["answer"]


async def test_a_question_that_fits_is_one_call_with_checked_evidence(tools, api, project):
    write(project, package())
    reply = await tools.analyze(path=".", question="Where is the request read?")

    assert len(api.calls) == 1 and "Where is the request read?" in api.calls[0].prompt.instructions
    assert reply["result"]["answer"] == "The answer, from 24 files."
    assert places(reply["result"]["evidence"]) == {("src/part0/module0.py", 1)}


async def test_an_answer_without_evidence_says_so(tools, api, project):
    write(project, {"app.py": module("app")})
    api.model.members["evidence"] = [{"claim": "Made up.", "locations": [{"path": "ghost.py", "quote": "x = 1"}]}]
    reply = await tools.analyze(path=".", question="Why?")

    assert reply["validation"]["warnings"] == ["No checked quote supports the answer."]


async def test_a_deep_question_that_spans_shards_ends_in_one_call_with_the_nominated_files(
    tools, api, project, small_shards
):
    write(
        project,
        package(flaws=()) | {"src/part0/a.py": "KEY = 'first half'\n", "src/part3/z.py": "KEY = 'second half'\n"},
    )
    reply = await tools.analyze(path=".", question="How do the halves meet?", depth="deep")

    *surveys, last = api.calls
    assert not any({"src/part0/a.py", "src/part3/z.py"} <= call.prompt.files.keys() for call in surveys)
    assert list(last.prompt.files) == ["src/part0/a.py", "src/part3/z.py"]
    assert last.prompt.text.count("in fair shape") == len(surveys)
    assert (reply["status"], reply["result"]["answer"]) == ("complete", "The answer, from 2 files.")


async def test_a_question_that_overflows_is_halved_and_still_answered(tools, api, project):
    write(project, package(flaws=()) | {"src/a.py": "KEY = 1\n"})
    api.script(Step(status=400, message="The input token count (9) exceeds the maximum number of tokens allowed (8)."))
    reply = await tools.analyze(path=".", question="Why?")

    assert (reply["status"], reply["input"]["shards"]) == ("complete", 2)
    assert reply["result"]["answer"] == "The answer, from 1 files."


async def test_a_follow_up_on_one_shard_sees_every_file_and_the_conversation(tools, api, project):
    write(project, files := package(4))
    first = await tools.analyze(path=".", question="What is this?")
    second = await tools.resume(session_id=first["session_id"], message="And why?")

    prompt = api.calls[-1].prompt
    assert prompt.files == files and "Question: What is this?" in prompt.text and "And why?" in prompt.text
    assert second["status"] == "complete" and "basis" not in second["result"] and "findings" not in second["result"]
    assert places((await tools.whole(second))["findings"]) == flaws_in(files)


async def test_a_dry_run_counts_what_the_real_run_sends(tools, api, project, small_shards, monkeypatch):
    api.model.sloppy = False
    write(project, package())
    plan = await tools.analyze(path=".", dry_run=True)
    assert (plan["status"], api.calls) == ("planned", [])
    assert not (project / ".claude").exists()
    assert sorted(plan["result"]["tokens_by_folder"]) == [f"src/part{n}" for n in range(4)]

    usage = (await tools.analyze(path="."))["usage"]
    assert plan["result"]["calls"] == usage["calls"]
    assert plan["result"]["input_tokens"] == pytest.approx(usage["input_tokens"], rel=0.1)
    assert (await tools.analyze(path=".", dry_run=True))["result"]["calls"] == 0


async def test_the_last_call_gets_the_nominated_stretch_of_a_huge_file_and_says_so(tools, api, project, small_shards):
    write(project, {"big.py": module("big", functions=200, flaws=()) + "KEY = 'at the very end'\n"})
    reply = await tools.analyze(path=".", question="What is the key?", depth="deep")

    assert "at the very end" in api.calls[-1].prompt.files["big.py"]
    assert "only part of big.py" in reply["validation"]["warnings"][0]


async def test_a_follow_up_keeps_the_earlier_answer_checks_ids_and_notices_changed_code(tools, api, project):
    write(project, {"app.py": module("app")})
    first = await tools.analyze(path=".", focus="architecture")
    write(project, {"app.py": "x = 1\n"})
    api.model.members["answer"] = lambda prompt: "Better." if prompt.is_correction else "See F-deadbe."
    reply = await tools.resume(session_id=first["session_id"], message="Why?")

    assert reply["result"]["answer"] == "Better." and "has changed since" in reply["validation"]["warnings"][0]
    assert (await tools.whole(reply))["conversation"][0]["answer"] == first["result"]["answer"]


async def test_a_follow_up_shows_a_finding_that_it_makes_more_severe(tools, api, project):
    write(project, {"app.py": module("app")})
    first = await tools.analyze(path=".")
    api.model.severity = "high"
    reply = await tools.resume(session_id=first["session_id"], message="Is it worse than that?")
    assert [each["severity"] for each in reply["result"]["findings"]] == ["high"]
