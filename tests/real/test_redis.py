import asyncio
import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from gemini_wrapper.models.cluster.worker_registry import Presence, WorkerRegistry
from gemini_wrapper.service.user_settings import load_settings
from tests.harness import cli_path, flaws_in, in_process, module, on_stdio, package, places, run, until, write
from tests.project.planted import TOKEN
from tests.redis_server import PASSWORD, RedisServer, workers
from tests.standin.gemini import GeminiStandIn
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step
from tests.tasks.test_generate import SHOP, staged, writes


@pytest.fixture(autouse=True)
def short_leases(redis_server, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_LEASE_SECONDS", "3")


def worker_environment(stand_in, concurrency=2, **more):
    return os.environ | {"GOOGLE_GEMINI_BASE_URL": stand_in.url, "GEMINI_WRAPPER_CONCURRENCY": str(concurrency), **more}


async def test_another_host_reads_and_applies_a_session_and_gets_files_of_its_own(
    tools, api, project, home, redis_server, monkeypatch, tmp_path
):
    write(project, {"keys.py": f'TOKEN = "{TOKEN}"\n'})
    first = await tools.generate(spec="A shop.", files=writes(api, SHOP), context_files=["keys.py"])
    assert not list(home.glob(".local/state/*/sessions")) and TOKEN not in redis_server.everything()
    shutil.rmtree(project / ".claude")
    monkeypatch.setenv("HOME", str(tmp_path / "elsewhere"))
    async with in_process() as other:
        reply = await other.resume(session_id=first["session_id"])
        await other.apply(session_id=first["session_id"])

    assert "shop/cart.py" in Path(reply["report"]).read_text() and staged(reply) == SHOP
    assert reply["result"]["staged_dir"].startswith(str(tmp_path / "elsewhere")) and (project / "shop/cart.py").exists()
    assert all(redis_server.client.ttl(key) > 0 for key in redis_server.client.keys())


async def test_two_servers_racing_to_continue_one_session_run_it_once(tools, api, project, small_shards):
    write(project, package())
    api.respond = lambda call: daily_quota()
    session = {"session_id": (await tools.analyze(path="."))["session_id"]}
    api.respond, api.calls = lambda call: Step(delay=0.3), []
    async with on_stdio(project) as one, on_stdio(project) as two:
        first, second = await asyncio.gather(one.resume(**session), two.resume(**session))

    assert first["status"] == "complete" and first["result"] == second["result"]
    assert len(api.shard_calls) == first["input"]["shards"]


async def test_a_killed_servers_job_reads_partial_once_its_lease_ends_and_another_can_be_cancelled(tools, api, project):
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60), Step(delay=60))
    async with on_stdio(project) as other:
        cancelled, killed = [
            await other.analyze(path=".", focus=focus, wait_seconds=0) for focus in ("all", "security")
        ]
        await until(lambda: len(api.calls) == 2)
        assert (await tools.cancel(session_id=cancelled["session_id"]))["status"] == "cancelled"
        other.process.kill()
    assert (await tools.resume(session_id=killed["session_id"]))["status"] in ("partial", "complete")
    assert (await tools.resume(session_id=killed["session_id"]))["status"] == "complete"


async def test_an_unreachable_redis_is_said_at_once_without_its_password(tools, project, redis_server, home):
    write(project, {"app.py": module("app")})
    redis_server.stop()
    started = time.monotonic()
    messages = [(await call)["error"]["message"] for call in (tools.analyze(path="."), tools.status())] + [
        run("worker").stderr
    ]

    assert all("Cannot use Redis at redis://:***@127.0.0.1" in each and PASSWORD not in each for each in messages)
    assert time.monotonic() - started < 10 and not list(home.glob(".local/state/*/sessions"))


@pytest.mark.parametrize("on_workers", [False, True])
async def test_a_restart_of_redis_in_mid_job_loses_no_shard(
    tools, api, project, redis_server, small_shards, monkeypatch, on_workers
):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "2")
    monkeypatch.setenv("GEMINI_WRAPPER_LEASE_SECONDS", "4")
    write(project, files := package())
    api.respond = lambda call: Step(delay=0.3)
    with workers(redis_server, [worker_environment(api)] * on_workers):
        reply = await tools.analyze(path=".", backend="cluster" if on_workers else "auto", wait_seconds=0)
        await until(lambda: len(api.calls) >= 3)
        redis_server.stop()
        await asyncio.sleep(1)
        redis_server.start()
        reply = await tools.finish(reply)

    assert reply["status"] == "complete" and places((await tools.whole(reply))["findings"]) == flaws_in(files)
    assert len(api.shard_calls) == reply["input"]["shards"]


async def test_a_job_on_three_workers_survives_a_kill_with_the_findings_of_a_local_run(
    tools, api, project, redis_server, small_shards
):
    write(project, package(48) | {"keys.py": f'TOKEN = "{TOKEN}"\n'})
    local = (await tools.whole(await tools.analyze(path=".")))["findings"]
    with GeminiStandIn() as doomed, GeminiStandIn() as others:
        doomed.respond, others.respond = lambda call: Step(delay=60), lambda call: Step(delay=0.3)
        with workers(redis_server, map(worker_environment, (doomed, others, others))) as processes:
            assert (await tools.status(backend="cluster"))["result"]["backends"][0]["concurrency"] == 6
            reply = await tools.analyze(path=".", backend="cluster", wait_seconds=0)
            await until(lambda: len(doomed.calls) == 2)
            processes[0].kill()
            reply = await tools.finish(reply)

    assert (reply["status"], reply["usage"]["backend"]) == ("complete", "cluster")
    assert (await tools.whole(reply))["findings"] == local
    assert others.most_at_once <= 4 and TOKEN not in doomed.sent + others.sent + redis_server.everything()


async def test_a_worker_counts_from_the_moment_that_its_key_exists_until_it_leaves(redis_server):
    announcer, reader = WorkerRegistry(load_settings()), WorkerRegistry(load_settings())
    with contextlib.closing(announcer), contextlib.closing(reader):
        for name in map(str, range(200)):
            announcing = asyncio.create_task(announcer.announce(name, Presence(concurrency=2)))
            while not redis_server.live_workers():
                await asyncio.sleep(0)
            assert await reader.present() == [Presence(concurrency=2)]
            await announcing
            await announcer.leave(name)
        assert await reader.present() == [] and not redis_server.client.keys()


async def test_status_keeps_its_connections(tools, redis_server):
    def opened():
        return redis_server.client.info()["total_connections_received"]

    await tools.status()
    before = opened()
    assert "No worker is live" in (await tools.status(backend="cluster"))["result"]["backends"][0]["problem"]
    assert opened() == before


async def test_a_worker_whose_quota_is_spent_hands_its_shards_back(tools, api, project, redis_server, small_shards):
    write(project, package())
    with GeminiStandIn() as spent:
        spent.respond = lambda call: daily_quota()
        with workers(redis_server, [worker_environment(spent)]):
            stopped = await tools.analyze(path=".", backend="cluster")
            assert (stopped["status"], stopped["error"]["code"]) == ("partial", "quota")
        with workers(redis_server, map(worker_environment, (spent, api))):
            spent.calls.clear()
            assert (await tools.resume(session_id=stopped["session_id"]))["status"] == "complete" and spent.calls


async def test_cancel_reaches_a_running_shard_and_with_no_worker_the_job_says_so(tools, api, project, redis_server):
    write(project, {"app.py": module("app")})
    api.script(Step(delay=60))
    with workers(redis_server, [worker_environment(api, concurrency=1)]):
        session = {"session_id": (await tools.analyze(path=".", backend="cluster", wait_seconds=0))["session_id"]}
        await until(lambda: api.calls)
        await tools.cancel(**session)
        # Its one place is free again only if the call was stopped.
        assert (await tools.delegate(task="Hello.", backend="cluster", wait_seconds=10))["status"] == "complete"
    assert "No worker is live" in (await tools.resume(**session))["error"]["message"]


async def test_a_worker_runs_no_tool_and_no_command_whatever_a_message_asks(api, redis_server, installed, tools):
    from gemini_wrapper.models.cluster import queue as wire

    message = {
        "id": "1",
        "prompt": "/memory show",
        "model": "flash",
        "access": "write",
        "workspace": "/",
        "tools": ["run_shell_command"],
    }
    with workers(redis_server, [worker_environment(api, GEMINI_CMD=str(installed(cli_path("gemini"))))]):
        api.script(Step(text="Nothing."))
        async with wire.open_queue(load_settings()) as queue:
            done = await (await queue.enqueue_unsafe(wire.TASK, message)).result(timeout=60)
        assert "cluster cannot search" in (await tools.research(query="Why?", backend="cluster"))["error"]["message"]

    assert done.result["text"] == "Nothing." and api.calls[0].prompt.text.endswith("/memory show")
    assert [each["name"] for each in api.calls[0].body["tools"][0]["functionDeclarations"]] == ["list_directory"]
    assert json.loads(redis_server.client.get(redis_server.client.keys("*results:*")[0]))["s"]


async def test_sessions_and_workers_use_tls_with_a_private_authority(tools, api, installed, tmp_path, monkeypatch):
    installed("openssl")
    (folder := tmp_path / "tls").mkdir()
    with RedisServer(folder, tls=True) as server:
        monkeypatch.setenv("GEMINI_WRAPPER_STORE", "redis")
        monkeypatch.setenv("REDIS_URL", server.url.partition("?")[0])
        assert "certificate verify failed" in run("status").stderr
        assert "certificate verify failed" in run("worker").stderr
        monkeypatch.setenv("REDIS_URL", server.url.replace("127.0.0.1", "localhost"))
        assert "mismatch" in run("worker").stderr
        monkeypatch.setenv("REDIS_URL", server.url)
        with workers(server, [worker_environment(api)]):
            assert (await tools.delegate(task="Hello.", backend="cluster"))["status"] == "complete"
