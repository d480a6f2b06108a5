"""Jobs against each kind of Google account, on both Gemini backends."""

import json
import re

import httpx2
import pytest

from gemini_wrapper.models import pacing
from tests.harness import flaws_in, in_process, module, package, places, run, write
from tests.standin import google_errors as errors
from tests.standin.google_accounts import Free, Overloaded, Tier1, Unlimited
from tests.standin.google_rules import FLASH, HYDROGEN, LITE, PRO
from tests.standin.server import Step


@pytest.fixture
def app(project):
    write(project, files := {"app.py": module("app")})
    return files


@pytest.fixture
def quick_backoff(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_BACKOFF_SECONDS", 0.005)
    monkeypatch.setattr(pacing, "LONGEST_BACKOFF_SECONDS", 0.04)


def answered(api):
    return [call for call in api.calls if call.status == 200]


@pytest.mark.parametrize(
    ("path", "more", "status", "words"),
    [
        (f"v1beta/models/{HYDROGEN}", {"systemInstruction": {"parts": [{"text": "Be brief."}]}}, 200, "candidates"),
        (f"v1/models/{HYDROGEN}", {"systemInstruction": {"parts": [{"text": "Be brief."}]}}, 400, "api version v1"),
        (f"v1/models/{FLASH}", {"generationConfig": {"responseMimeType": "application/json"}}, 400, "JSON mode"),
        (f"v1/models/{PRO}", {}, 404, "not found"),
        ("v1beta/models/pro", {}, 404, "not found"),
        (f"v1beta/models/{FLASH}", {"generationConfig": {"effort": 1}}, 400, "Unknown name"),
        (
            f"v1beta/models/{FLASH}",
            {"generationConfig": {"thinkingConfig": {"thinkingLevel": "MINIMAL"}}},
            400,
            "level",
        ),
        (f"v1beta/models/{PRO}", {}, 429, "limit: 0"),
        (f"v1beta/models/{FLASH}", {"tools": [{"googleSearch": {}}]}, 429, "exceeded"),
    ],
)
def test_the_stand_in_refuses_what_the_service_refuses(api, path, more, status, words):
    api.account = Free()
    api.script(Step(text="Hello."))
    body = {"contents": [{"role": "user", "parts": [{"text": "Hello."}]}], **more}
    reply = httpx2.post(f"{api.url}/{path}:streamGenerateContent?alt=sse", json=body, headers={"x-goog-api-key": "k"})
    assert (reply.status_code, words in reply.text) == (status, True)


async def test_the_default_needs_no_paid_key_and_flash_thinks_less(tools, api, app):
    api.account = Free()
    for depth in ("medium", "shallow"):
        reply = await tools.analyze(path=".", depth=depth)
        assert (reply["status"], reply["usage"]["models"]) == ("complete", [HYDROGEN])
    assert ["MEDIUM" in str(call.body["generationConfig"]["thinkingConfig"]) for call in api.calls] == [False, True]


@pytest.mark.parametrize(("unknown", "model"), [([HYDROGEN], FLASH), ([HYDROGEN, FLASH], LITE)])
async def test_a_default_that_the_key_cannot_have_gives_way_and_the_reply_says_why(
    tools, api, app, backend, unknown, model
):
    api.account, api.unknown_models = Free(), unknown
    reply = await tools.analyze(path=".")
    said = " ".join(reply["validation"]["warnings"])

    assert (reply["status"], reply["usage"]["models"]) == ("complete", [model])
    assert len(api.calls) == len(unknown) + 2 and "does not offer it" in said and "needs a paid key" in said
    assert not re.search("spent|midnight", said)


@pytest.mark.parametrize(("model", "words"), [(PRO, "needs a paid key"), ("gemini-9", "does not offer gemini-9")])
async def test_a_named_model_is_never_swapped(tools, api, app, backend, home, monkeypatch, model, words):
    write(home, {".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'})
    api.account = Free()
    monkeypatch.setenv("GEMINI_WRAPPER_FALLBACK", "gemini-api")
    reply = await tools.analyze(path=".", model=model)

    assert (reply["status"], [call.model[: len(model)] for call in api.calls]) == ("failed", [model])
    assert words in reply["error"]["message"] and not re.search("(?i)quota|midnight|retry", reply["error"]["message"])


async def test_an_answer_from_a_model_that_the_cli_put_in_place_of_the_named_one_is_not_used(
    tools, api, app, gemini_cli
):
    reply = await tools.analyze(path=".", model=PRO)  # Behind a gateway, the CLI takes previews to be out of reach.
    assert reply["status"] == "failed" and f"puts {api.calls[0].model} in its place" in reply["error"]["message"]


async def test_a_named_model_that_is_spent_is_swapped_neither_by_the_cli_nor_for_another_vendors(
    tools, api, app, backend, connect, monkeypatch
):
    claude = connect("claude")
    monkeypatch.setenv("GEMINI_WRAPPER_FALLBACK", "claude")
    api.respond = lambda call: errors.daily_quota() if call.model == LITE else None
    reply = await tools.analyze(path=".", model=LITE)
    assert (reply["error"]["code"], [call.model for call in api.calls], claude.calls) == ("quota", [LITE], [])


async def test_a_model_named_in_the_settings_is_not_swapped_for_a_typing_error(tools, api, app, monkeypatch):
    monkeypatch.setenv("GEMINI_MCP_PRO_MODEL", "gemini-4-carbo")
    assert "gemini-4-carbo" in (await tools.analyze(path="."))["error"]["message"] and len(api.calls) == 1


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (errors.overloaded(), "overloaded service"),
        (errors.spending_rate(), "spending limit"),
        (Step(status=429, message="Resource has been exhausted (e.g. check quota)."), "rate limit"),
    ],
    ids=["overload", "spending", "bare"],
)
@pytest.mark.parametrize("model", ["auto", FLASH])
async def test_a_busy_service_is_waited_out_and_progress_says_so(
    tools, api, app, backend, quick_backoff, refusal, cause, model
):
    api.respond = lambda call: refusal
    reply = await tools.analyze(path=".", model=model, wait_seconds=0)
    while len(api.calls) < 12 or "retry_seconds" not in reply["progress"]:
        reply = await tools.resume(session_id=reply["session_id"], wait_seconds=0.05)
        assert reply["status"] == "running"
    assert reply["progress"]["waiting_on"] == cause and len({call.model for call in api.calls}) == 1

    api.respond = lambda call: None
    assert places((await tools.finish(reply))["result"]["findings"]) == flaws_in(app)


@pytest.mark.parametrize(
    ("refusal", "code"), [(errors.overloaded(), "overloaded"), (errors.rate_limit(0.3), "rate_limit")]
)
async def test_waiting_backs_off_and_ends_at_the_deadline_with_its_cause(tools, api, app, refusal, code):
    await tools.delegate(task="Load the SDK.")
    api.respond, api.calls = lambda call: refusal, []
    reply = await tools.analyze(path=".", timeout_ms=1_000)

    assert (reply["status"], reply["error"]["code"]) == ("partial", code) and "deadline" in reply["error"]["message"]
    assert 1 <= len(api.calls) <= (2 if code == "overloaded" else 4)


async def test_a_job_larger_than_the_spending_window_finishes_through_spells_of_overload(
    tools, api, project, backend, small_shards, quick_backoff
):
    write(project, files := package(48))
    api.account = Overloaded(Tier1(minute=0.1, dollars=0.7), seconds=0.1, calls=10)
    reply = await tools.analyze(path=".")

    assert reply["status"] == "complete" and places((await tools.whole(reply))["findings"]) == flaws_in(files)
    assert {call.status for call in api.calls} == {200, 429, 503}


@pytest.mark.parametrize("refusal", [errors.spending_cap(), errors.no_credits()], ids=["cap", "credits"])
async def test_a_spent_budget_stops_at_once_and_tries_no_other_model(tools, api, app, backend, refusal):
    api.respond = lambda call: refusal
    reply = await tools.analyze(path=".")
    assert (reply["status"], reply["error"]["code"], len(api.calls)) == ("partial", "quota", 1)
    assert "midnight" not in reply["error"]["message"] and "ai.studio" in reply["error"]["message"]


async def test_research_on_a_free_key_says_at_once_that_search_needs_a_paid_one(tools, api, backend):
    api.account, api.pages = Free(), ["python.org"]
    reply = await tools.research(query="What is new?")

    assert reply["status"] == "failed" and "search needs a paid key" in reply["error"]["message"]
    assert [call.status for call in api.calls if call.searches] == [429]


async def test_once_a_search_has_worked_a_bare_refusal_is_waited_out(tools, api, quick_backoff):
    api.pages = ["python.org"]
    api.model.members |= {"findings": [], "confidence": "low"}
    await tools.research(query="What is new?")
    api.script(errors.no_search())
    assert (await tools.research(query="What else?"))["status"] == "complete"


async def test_a_job_beyond_a_free_keys_day_says_so_at_once_and_can_be_spread_over_days(
    tools, api, project, backend, monkeypatch
):
    monkeypatch.setenv("GEMINI_WRAPPER_SHARD_TOKENS", "700")
    write(project, package(50))
    api.model.sloppy, api.account = False, Free(minute=60)
    stopped = await tools.analyze(path=".")

    assert (stopped["status"], stopped["error"]["code"], len(answered(api))) == ("partial", "quota", 5)
    assert re.search(
        r"about (4[5-9]|50) more calls.*at most 40 today\. Narrow it with path", stopped["error"]["message"]
    )
    assert "at most 40" in json.loads(run("analyze", ".", "--fresh", "--dry-run", "--json").stdout)["next"]

    api.account = Free(minute=0.05)
    async with in_process() as next_day:
        spent = await next_day.resume(session_id=stopped["session_id"])
    assert (spent["status"], spent["input"]["sent"]) == ("partial", 45) and LITE not in spent["usage"]["models"]
    assert re.search(r"Today's quota.*midnight Pacific.*Narrow it", spent["error"]["message"])

    api.account = Unlimited()
    assert run("continue", stopped["session_id"]).returncode == 0


def large_file(project):
    write(project, {"big.py": module("big", functions=1_000)})


@pytest.mark.parametrize(
    ("step", "calls", "words"),
    [
        (Step(text="", finish="RECITATION"), 2, "resembling published text"),
        (Step(cut=0.6, finish="RECITATION"), 2, "resembling published text"),
        (Step(text="", finish="MAX_TOKENS"), 6, "on thinking"),
        (Step(blocked=True), 1, "filters blocked the answer (SAFETY)"),
        (Step(cut=0.5, finish="PROHIBITED_CONTENT"), 1, "PROHIBITED_CONTENT"),
        (Step(text="", finish="PUP_LIMITED_DISABLED"), 1, "limited or disabled this account"),
        (Step(text="", finish="OTHER"), 6, "empty twice"),
    ],
    ids=["recitation", "late recitation", "thinking", "safety", "late filter", "account", "other"],
)
async def test_each_finish_reason_has_its_message_repeats_nothing_and_is_counted(
    tools, api, project, step, calls, words
):
    large_file(project)
    api.respond = lambda call: step
    reply = await tools.analyze(path=".")

    assert reply["status"] != "complete" and words in str([reply.get("error"), reply["validation"]])
    assert len({json.dumps(call.body) for call in api.calls}) == len(api.calls) == reply["usage"]["calls"] == calls
    assert reply["usage"]["input_tokens"] == sum(call.tokens for call in api.calls)
    api.respond = lambda call: None
    assert (await tools.resume(session_id=reply["session_id"]))["status"] == "complete"


async def test_the_cli_names_no_finish_reason_and_still_repeats_nothing(tools, api, project, gemini_cli):
    large_file(project)
    api.respond = lambda call: Step(text="", finish="RECITATION")
    reply = await tools.analyze(path=".")

    assert len({call.prompt.text for call in api.calls}) == len(api.calls) == 6
    assert reply["usage"]["input_tokens"] == sum(call.tokens for call in api.calls) and "gemini-api" in str(reply)


async def test_after_a_recitation_the_whole_items_are_kept_and_shorter_quotes_asked_for(tools, api, project):
    write(project, files := {"app.py": module("app", flaws=range(20))})
    api.script(Step(cut=0.5, finish="RECITATION"))
    reply = await tools.analyze(path=".")

    assert places((await tools.whole(reply))["findings"]) == flaws_in(files) and len(api.calls) == 2
    assert api.calls[1].prompt.received["findings"] and "one line at a time" in api.calls[1].prompt.text


@pytest.mark.parametrize("text", ["", '{"receipts": ['])
async def test_output_used_up_by_thinking_is_asked_for_again_at_a_low_level(tools, api, app, text):
    api.respond = lambda call: (
        None if "LOW" in str(call.body["generationConfig"]) else Step(text=text, finish="MAX_TOKENS")
    )
    reply = await tools.analyze(path=".")
    assert (reply["status"], len(api.calls)) == ("complete", 2) and reply["usage"]["output_tokens"] > 65_000


async def test_a_restricted_account_stops_the_whole_job(tools, api, project, small_shards):
    write(project, package(120))
    api.respond = lambda call: Step(text="", finish="PUP_LIMITED_DISABLED")
    reply = await tools.analyze(path=".")
    assert (reply["status"], reply["error"]["code"]) == ("failed", "auth") and len(api.calls) <= 10
