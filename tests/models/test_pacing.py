import asyncio

import pytest

from gemini_wrapper.errors import RateLimitError, TooLargeError
from gemini_wrapper.models.pacing import JobQueue, Pacer
from tests.harness import module, package, until, write
from tests.standin.google_accounts import limited
from tests.standin.google_errors import rate_limit
from tests.standin.server import Step


async def test_all_jobs_share_one_limit_on_calls_at_once(tools, api, project, small_shards, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "3")
    write(project, package())
    api.respond = lambda call: Step(delay=0.1)
    await asyncio.gather(tools.analyze(path="."), tools.analyze(path=".", focus="security"))

    assert api.most_at_once == 3


async def test_a_small_job_takes_the_next_free_place(tools, api, project, small_shards, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "2")
    write(project, package(120) | {"small.py": module("small")})
    api.respond = lambda call: Step(delay=0.3)
    large = await tools.analyze(path="src", wait_seconds=0)
    await until(lambda: api.calls)
    await tools.analyze(path="small.py")

    assert [list(call.prompt.files) for call in api.calls].index(["small.py"]) <= 3
    assert (await tools.status(session_id=large["session_id"]))["status"] == "running"


async def test_a_shard_above_the_limit_for_a_minute_is_split(tools, api, project, backend):
    write(project, package(40))
    api.account = limited(12_000, minute=0.3)
    reply = await tools.analyze(path=".")

    assert reply["status"] == "complete" and reply["input"]["shards"] > 1
    assert sum(call.status == 429 for call in api.calls) <= 4


async def test_a_set_limit_holds_a_call_back_without_any_refusal():
    pacer, share = Pacer(concurrency=8, tokens_per_minute=10_000), JobQueue("any")
    async with pacer.admit(share, 6_000):
        pass
    with pytest.raises(TooLargeError):
        async with pacer.admit(share, 11_000):
            pass
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.1), pacer.admit(share, 6_000):
            pass
    assert share.monitor.progress().waiting_on == "rate limit"
    async with asyncio.timeout(0.1), pacer.admit(share, 4_000):
        assert share.in_flight == 1


async def test_a_refusal_that_states_no_limit_narrows_the_concurrency():
    pacer, share = Pacer(concurrency=4), JobQueue("any")
    with pytest.raises(RateLimitError):
        async with pacer.admit(share, 1):
            raise RateLimitError("Too many.", retry_after=0.01)
    async with pacer.admit(share, 1), pacer.admit(share, 1):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1), pacer.admit(share, 1):
                pass


async def test_one_models_pause_does_not_hold_up_another():
    pacer = Pacer(concurrency=4)
    with pytest.raises(RateLimitError):
        async with pacer.admit(JobQueue("one"), 1):
            raise RateLimitError("Too many.", retry_after=60, calls=5)
    held = asyncio.create_task(pacer.admit(JobQueue("one"), 1).__aenter__())
    async with asyncio.timeout(5), pacer.admit(JobQueue("other"), 1):
        assert not held.done()
    held.cancel()


async def test_a_stated_wait_that_rounds_to_nothing_is_not_taken_for_a_minute(tools, api, project, small_shards):
    write(project, package())
    api.script(Step(), rate_limit(0, calls=2))
    assert (await tools.analyze(path=".", wait_seconds=20))["status"] == "complete"
