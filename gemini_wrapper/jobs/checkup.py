"""Finding what would keep a job from running, each with its remedy."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from gemini_wrapper.context.secret_spans import load_scanner
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.jobs.host import Host
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.programs import find_program
from gemini_wrapper.sessions.records import new_session_id
from gemini_wrapper.settings import config_file, state_folder, variable


class Verdict(NamedTuple):
    subject: str
    state: Literal["ok", "absent", "problem"]
    """`absent` is for what the user has not asked for."""
    words: str


async def check_up(jobs: Jobs, *, live: bool) -> AsyncIterator[Verdict]:
    try:
        host = jobs.host
    except WrapperError as error:
        yield Verdict("settings", "problem", str(error))
        return
    scanner = asyncio.wrap_future(load_scanner())
    yield Verdict("settings", "ok", str(config_file()) if config_file().exists() else "from the environment alone")
    for verdict in (*_roots(host), await _store(host)):
        yield verdict
    git = find_program("git")
    yield Verdict("git", "ok" if git else "absent", str(git or "not installed; only review needs it"))
    await scanner
    yield Verdict("secret rules", "ok", "compiled")
    async for verdict in _backends(host):
        yield verdict
    if live:
        yield await _live(jobs)


def _roots(host: Host) -> list[Verdict]:
    remedy = variable("roots")
    if not host.roots.allowed:
        return [Verdict("roots", "absent", f"this folder is no project. Start in one, or list folders in {remedy}")]
    return [
        Verdict("root", "ok", str(root))
        if root.is_dir()
        else Verdict("root", "problem", f"{root} is no folder. Correct {remedy}.")
        for root in dict.fromkeys(host.roots.allowed)
    ]


async def _store(host: Host) -> Verdict:
    sessions, probe = host.sessions, new_session_id()
    try:
        async with sessions.leased(probe) as lease:
            assert lease
            await sessions.write(lease, "probe", "")
            await host.delete(probe, with_cached=False)
    except WrapperError as error:
        remedy = "" if host.settings.redis_url else " Make that folder writable, or set XDG_STATE_HOME."
        return Verdict("sessions", "problem", f"{error}{remedy}")
    where = f"Redis, namespace {host.settings.user_namespace}" if host.settings.redis_url else state_folder()
    return Verdict("sessions", "ok", str(where))


async def _backends(host: Host) -> AsyncIterator[Verdict]:
    settings, router = host.settings, host.router
    try:
        default = router.route(None, "auto", "flash")[0].backend.name
    except WrapperError as error:
        default = None
        yield Verdict("default backend", "problem", str(error))
    for entry in await router.describe() if default or not settings.redis_url else ():
        name, is_wanted = entry["name"], entry["name"] in (default, settings.second_opinion, *settings.fallback)
        problem = entry.get("problem") or await router.backend(name).login_problem()
        found = " ".join(filter(None, (entry.get("version"), entry.get("path"), "(default)" * (name == default))))
        state: Literal["ok", "absent", "problem"] = "ok" if not problem else "problem" if is_wanted else "absent"
        yield Verdict(name, state, ": ".join(filter(None, (found, problem))) or "ready")


async def _live(jobs: Jobs) -> Verdict:
    started = time.monotonic()
    reply = await jobs.call(
        "gemini_delegate", {"task": "Answer with the one word: ready", "model": "flash", "timeout_ms": 120_000}
    )
    if reply.session_id:
        await jobs.call("gemini_cancel", {"session_id": reply.session_id, "forget": True})
    if reply.status != "complete" or not reply.usage:
        return Verdict("live call", "problem", reply.error.message if reply.error else f"It ended as {reply.status}.")
    return Verdict(
        "live call", "ok", f"{reply.usage.models[0]} on {reply.usage.backend}, in {time.monotonic() - started:.1f} s"
    )
