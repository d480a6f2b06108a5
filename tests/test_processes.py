"""Starting and stopping programs at the moments that a busy machine makes likely."""

import asyncio
import gc
import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from gemini_wrapper import processes
from gemini_wrapper.errors import CrashError
from gemini_wrapper.models.backends.acp_agent import Agent
from gemini_wrapper.models.backends.acp_backend import AcpBackend
from gemini_wrapper.models.backends.warm import WORN_AFTER_CHARACTERS, WarmAgent
from gemini_wrapper.processes import Child, run_program
from gemini_wrapper.settings import AcpAgent, Settings
from tests.harness import descendants, is_running, until, write

STUBBORN = "trap '' TERM; echo ready; exec sleep 60"
AGENT = """trap '' TERM; read _; echo '{"jsonrpc": "2.0", "id": 0, "result": {}}'; exec sleep 60"""


@pytest.fixture
def left_behind():
    """Looks without yielding to the event loop, which may be closed as soon as a stop returns."""

    def leftovers():
        transports = [each for each in gc.get_objects() if issubclass(type(each), asyncio.SubprocessTransport)]
        return {*descendants("name"), *(each for each in transports if not each.is_closing())}

    before = leftovers()
    return lambda: leftovers() - before


def start(script):
    return Child.start(["sh", "-c", script], cwd=Path.cwd(), env=os.environ)


def start_agent():
    return Agent.start("agent", ["sh", "-c", AGENT], cwd=Path.cwd(), env=os.environ)


async def cancel_again_and_again(work, *, after_turns=1):
    task = asyncio.create_task(work)
    for _ in range(after_turns):
        await asyncio.sleep(0)
    while task.cancel():
        await asyncio.sleep(0)
    return task


async def test_a_stop_that_is_cancelled_still_ends_everything(left_behind):
    child = await start(STUBBORN)
    await child.stdout.readline()
    assert (await cancel_again_and_again(child.stop())).cancelled() and not left_behind()


@pytest.mark.parametrize("turns", range(1, 14, 2))
async def test_a_start_that_is_cancelled_at_any_point_leaves_nothing(left_behind, turns):
    task = await cancel_again_and_again(start(STUBBORN), after_turns=turns)
    if not task.cancelled():
        await task.result().stop()
    assert not left_behind()


async def test_output_that_nobody_reads_keeps_no_pipe_open(left_behind, project):
    write(project, {"noise": "x" * 5_000_000})
    child = await start("cat noise")
    await until(lambda: not child.stdout._transport.is_reading())
    await child.stop()
    assert not left_behind()


async def test_a_descendant_that_left_the_group_keeps_no_pipe_open(left_behind, project):
    code = "import subprocess; print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid)"
    command = [sys.executable, "-c", code]
    done = await run_program(command, cwd=project, env=os.environ, seconds=60, stdin=b"x" * 1_000_000)
    try:
        assert done.exit_code == 0 and not left_behind()
    finally:
        os.kill(int(done.output), signal.SIGKILL)


async def test_descendants_end_although_the_leader_had_not_yet_set_its_trap(monkeypatch):
    monkeypatch.setattr(processes, "_LEADER", "read _")
    child = await start("trap '' TERM; sleep 60 & echo $!; wait")
    descendant = psutil.Process(int(await child.stdout.readline()))
    await child.stop()
    await until(lambda: not is_running(descendant), seconds=10)


async def test_closing_stops_a_worn_agent_that_is_still_in_use_and_starts_no_other(left_behind):
    warm = WarmAgent(start_agent)
    async with warm.use(WORN_AFTER_CHARACTERS), warm.use(0):
        await warm.close()
        assert not left_behind()
    with pytest.raises(CrashError, match="shutting down"):
        await warm.use(0).__aenter__()


async def test_a_close_that_is_cancelled_still_stops_the_agent(left_behind):
    warm = WarmAgent(start_agent)
    async with warm.use(0):
        pass
    assert (await cancel_again_and_again(warm.close())).cancelled() and not left_behind()


def backend_for(program):
    program.chmod(0o755)
    return AcpBackend(Settings(), "mine", AcpAgent(command=(str(program),), max_prompt_bytes=20_000))


async def test_a_version_that_could_not_be_read_is_asked_for_again(project):
    write(project, {"agent": f"#!/bin/sh\ncat {project}/version\n"})
    backend = backend_for(project / "agent")
    assert (await backend.details())["version"] == "unknown"
    write(project, {"version": "1.2.3"})
    assert (await backend.details())["version"] == "1.2.3"


@pytest.mark.parametrize(
    ("entry", "version"), [("bin/agent", "4.5.6"), ({"a": "./bin/agent"}, "4.5.6"), ("other", "1.0")]
)
async def test_any_agent_from_npm_has_its_version_read_without_being_started(project, entry, version):
    manifest = json.dumps({"name": "agent", "version": "4.5.6", "bin": entry})
    write(project, {"bin/agent": "#!/bin/sh\necho 1.0\n", "package.json": manifest})
    assert (await backend_for(project / "bin/agent").details())["version"] == version
