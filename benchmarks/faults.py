"""Many jobs through the real Gemini CLI, while the model API fails and processes are killed."""

import asyncio
import contextlib
import random
from collections import Counter

import psutil
from mcp import MCPError

from tests.harness import is_running, on_stdio, package, write
from tests.standin.google_errors import rate_limit
from tests.standin.server import Step

JOBS, AT_ONCE, FAULT_RATE = 200, 20, 0.2
FAULTS = {
    "cut": lambda chance: Step(cut=chance.random()),
    "stalled": lambda chance: Step(delay=60),
    "429": lambda chance: rate_limit(0.2),
    "500": lambda chance: Step(status=500),
    "dropped": lambda chance: Step(cut=chance.random(), drop=True),
    "nonsense": lambda chance: Step(text=chance.choice(("", "I cannot help.", '{"findings": []}', "[1, {"))),
}


class Trial:
    def __init__(self, rig):
        self.rig, self.chance = rig, random.Random(1)
        self.ids, self.findings, self.counts, self.processes = {}, {}, Counter(), set()

    def server(self):
        settings = {"GEMINI_WRAPPER_SHARD_TOKENS": "1000", "DELEGATE_TIMEOUT_SECONDS": "3"}
        return on_stdio(self.rig.project, self.rig.on("gemini", **settings))

    def respond(self, call):
        if self.chance.random() < FAULT_RATE:
            self.counts["faults"] += 1
            return self.chance.choice(list(FAULTS.values()))(self.chance)
        return None

    async def finish(self, tools, jobs):
        """Keeps what each job had found when it first said `complete`."""
        waiting = [job for job in jobs if job not in self.findings]

        async def work():
            while waiting:
                job = waiting.pop()
                if job not in self.ids:
                    self.ids[job] = (await tools.analyze(path=f"job{job}", fresh=True, wait_seconds=0))["session_id"]
                reply = await tools.resume(session_id=self.ids[job])
                while reply["status"] != "complete":
                    reply = await tools.resume(session_id=self.ids[job])
                found = (await tools.whole(reply))["findings"]
                self.findings[job] = sorted(
                    (each["id"], each["path"], each["line"], each["severity"]) for each in found
                )

        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(work())

    def clis(self, tools):
        with contextlib.suppress(psutil.Error):
            self.processes.update(children := tools.process.children(recursive=True))
            return [each for each in children if "--acp" in each.cmdline()]
        return []

    async def harass(self, tools, jobs, *, kill_server):
        working = asyncio.create_task(self.finish(tools, jobs))
        while not (await asyncio.wait([working], timeout=self.chance.uniform(1, 4)))[0]:
            victims = {"CLI": self.clis(tools), "server": [tools.process] * kill_server}
            name = self.chance.choice(list(victims))
            for victim in victims[name][:1]:
                victim.kill()
                self.counts[name] += 1
        await working


async def faults(rig):
    for job in range(JOBS):
        write(rig.project / f"job{job}", package(3 + job % 3, flaws=(job % 20, 7)))
    clean, trial = Trial(rig), Trial(rig)
    async with clean.server() as tools:
        await clean.finish(tools, range(JOBS))
    assert all(clean.findings.values())

    rig.api.respond, calls, half = trial.respond, len(rig.api.calls), JOBS // 2
    while len(trial.findings) < half:
        try:
            async with trial.server() as tools:
                await trial.harass(tools, range(half), kill_server=True)
        except* MCPError:
            pass
    sizes = []
    async with trial.server() as tools:  # One server for the second half, to see whether it grows.
        for first in range(half, JOBS, AT_ONCE):
            await trial.harass(tools, range(first, first + AT_ONCE), kill_server=False)
            sizes.append((tools.process.memory_info().rss // 2**20, tools.process.num_fds()))
        trial.clis(tools)
    await asyncio.sleep(5)

    counts, same = trial.counts, sum(trial.findings[job] == clean.findings[job] for job in range(JOBS))
    yield (
        f"{JOBS} jobs, {AT_ONCE} at a time: calls that failed; kills of the CLI; of the server",
        f"{counts['faults']} of {len(rig.api.calls) - calls}; {counts['CLI']}; {counts['server']}",
    )
    yield "Jobs with exactly the findings of a clean run", f"{same} of {JOBS}"
    yield "Processes left", f"{sum(map(is_running, trial.processes))} of {len(trial.processes)} seen"
    yield (
        f"Server's MB and open files after each {AT_ONCE} of the last {half}",
        "; ".join(f"{a}, {b}" for a, b in sizes),
    )


ALL = (faults,)
