"""Finding what would keep a job from running, each with its remedy."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from gemini_wrapper.errors import WrapperError
from gemini_wrapper.programs import find_program
from gemini_wrapper.project.secret_spans import load_scanner
from gemini_wrapper.service.job_service import JobService
from gemini_wrapper.service.live_check import Verdict, try_live
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.sessions.records import new_session_id
from gemini_wrapper.settings import config_file, state_folder, variable


async def check_up(service: JobService, *, live: bool) -> AsyncIterator[Verdict]:
    try:
        runtime = service.runtime
    except WrapperError as error:
        yield Verdict("settings", "problem", str(error))
        return
    scanner = asyncio.wrap_future(load_scanner())
    yield Verdict("settings", "ok", str(config_file()) if config_file().exists() else "from the environment alone")
    for verdict in (*_roots(runtime), await _store(runtime)):
        yield verdict
    git = find_program("git")
    yield Verdict("git", "ok" if git else "absent", str(git or "not installed; only review needs it"))
    await scanner
    yield Verdict("secret rules", "ok", "compiled")
    async for verdict in _backends(runtime):
        yield verdict
    if live:
        for verdict in await try_live(runtime.router):
            yield verdict


def _roots(runtime: Runtime) -> list[Verdict]:
    remedy = variable("roots")
    if not runtime.roots.allowed:
        return [Verdict("roots", "absent", f"this folder is no project. Start in one, or list folders in {remedy}")]
    return [
        Verdict("root", "ok", str(root))
        if root.is_dir()
        else Verdict("root", "problem", f"{root} is no folder. Correct {remedy}.")
        for root in dict.fromkeys(runtime.roots.allowed)
    ]


async def _store(runtime: Runtime) -> Verdict:
    sessions, probe = runtime.sessions, new_session_id()
    try:
        async with sessions.leased(probe) as lease:
            assert lease
            await sessions.write(lease, "probe", "")
            await runtime.delete(probe, with_cached=False)
    except WrapperError as error:
        remedy = "" if runtime.settings.store == "redis" else " Make that folder writable, or set XDG_STATE_HOME."
        return Verdict("sessions", "problem", f"{error}{remedy}")
    where = (
        f"Redis, namespace {runtime.settings.user_namespace}" if runtime.settings.store == "redis" else state_folder()
    )
    return Verdict("sessions", "ok", str(where))


async def _backends(runtime: Runtime) -> AsyncIterator[Verdict]:
    settings, router = runtime.settings, runtime.router
    try:
        default = router.route(None, "auto", "flash")[0].backend.name
    except WrapperError as error:
        default = None
        yield Verdict("default backend", "problem", str(error))
    for entry in await router.describe() if default or settings.store == "files" else ():
        name, is_wanted = entry["name"], entry["name"] in (default, settings.second_opinion, *settings.fallback)
        problem = entry.get("problem") or await router.backend(name).login_problem()
        found = " ".join(filter(None, (entry.get("version"), entry.get("path"), "(default)" * (name == default))))
        state: Literal["ok", "absent", "problem"] = "ok" if not problem else "problem" if is_wanted else "absent"
        yield Verdict(name, state, ": ".join(filter(None, (found, problem))) or "ready")
