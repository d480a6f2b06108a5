"""Finding what would keep a job from running, each with its remedy."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from gemini_wrapper.context.secret_spans import load_scanner
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.jobs.host import Host
from gemini_wrapper.jobs.live_check import Verdict, try_live
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.programs import find_program
from gemini_wrapper.sessions.records import new_session_id
from gemini_wrapper.settings import config_file, state_folder, variable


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
        for verdict in await try_live(host.router):
            yield verdict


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
