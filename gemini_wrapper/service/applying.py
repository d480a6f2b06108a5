"""Writing a session's staged files into the project: the only place where that happens."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gemini_wrapper.domain.reply import Reply, Validation
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.domain.stored import Listing, StoredResult
from gemini_wrapper.errors import InputError, StorageError
from gemini_wrapper.formatting import clip
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.modules import Modules
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.saving import to_bytes
from gemini_wrapper.project.tree import writable
from gemini_wrapper.reports.digest import shortened
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.sessions.records import Applied, JobRequest, encode
from gemini_wrapper.transaction import replace_all, transaction, was_interrupted


@dataclass(frozen=True)
class _Application:
    """What applying will do, once nothing stands in its way."""

    contents: dict[Path, bytes | None]
    outcomes: dict[str, str]
    record: Applied
    warnings: list[str]


async def apply(runtime: Runtime, session_id: str, paths: Sequence[str]) -> Reply:
    sessions = runtime.sessions
    await sessions.require(session_id)
    async with sessions.leased(session_id) as lease:
        if lease is None:
            raise InputError("The job is still running. Wait for it with gemini_continue.")
        session = await sessions.get(session_id)
        staged = (await sessions.result(session)).staged
        request = await sessions.read(session_id, "order", JobRequest)
        if not (staged and request):
            raise InputError(f"Session {session_id} has staged no files.")
        roots = runtime.roots_of(session_id).at(request.arguments.get("cwd"))
        applied = await sessions.read(session_id, "applied", Applied) or Applied()

        def write() -> _Application:
            with transaction():
                prepared = _prepare(staged, paths, roots, applied)
                # Recorded first, so that after a kill, applying again finds these files already applied.
                lease.write("applied", encode(prepared.record))
                replace_all(prepared.contents)
            return prepared

        try:
            application = await sessions.run(write)
        except OSError as error:
            await sessions.write(lease, "applied", applied)
            raise StorageError(f"Nothing was applied: {error}") from None
        session.unapplied = len(waiting(staged, application.record))
        await sessions.write(lease, "session", session)
        await sessions.run(lease.pin, bool(session.unapplied))
    files = Listing(items=[{"path": path, "change": change} for path, change in application.outcomes.items()])
    validation = Validation(valid=True, checks={"scope": "passed"}, warnings=application.warnings[:20])
    return shortened(
        Reply(status="complete", session_id=session_id, validation=validation), StoredResult(lists={"files": files})
    )


async def finish_interrupted_apply() -> None:
    def finish() -> None:
        with contextlib.suppress(OSError), transaction():
            pass

    if was_interrupted():
        await asyncio.to_thread(finish)


def _prepare(staged: Mapping[str, Staged], typed: Sequence[str], roots: Roots, applied: Applied) -> _Application:
    chosen = list(dict.fromkeys(path for each in typed for path in _staged_under(each, staged, roots))) or list(staged)
    contents, outcomes, hashes, refusals = {}, {}, dict(applied.hashes), []
    for path in chosen:
        file, version = staged[path], _version(path, staged[path])
        try:
            place = writable(roots, roots.exactly(path))
            current = _read(place)
            if file.problems:
                raise InputError(f"{path} failed validation: {file.problems[0]}")
            if version in hashes and hashes[version] == _hash(current):
                outcomes[path] = "already applied"
                continue
            if _hash(current) != file.base_hash:
                raise InputError(f"{path} has changed since it was read.")
            if file.change != "unchanged":
                contents[place] = None if file.text is None else to_bytes(path, file, place, current)
                hashes[version] = _hash(contents[place])
            outcomes[path] = file.change
        except InputError as refusal:
            refusals.append(clip(str(refusal), 300))
    if refusals:
        raise InputError(
            f"Nothing was applied. {' '.join(refusals[:8])} "
            "Name the other files in paths, or have these redone with gemini_continue and a message."
        )
    record = Applied(hashes=hashes)
    return _Application(contents, outcomes, record, _missing_imports(staged, chosen, waiting(staged, record)))


def waiting(staged: Mapping[str, Staged], applied: Applied | None) -> set[str]:
    done = applied.hashes if applied else {}
    return {path for path, file in staged.items() if file.change != "unchanged" and _version(path, file) not in done}


def _staged_under(typed: str, staged: Mapping[str, Staged], roots: Roots) -> list[str]:
    meant = roots.interpret(typed)
    paths = [path for path in staged if roots.exactly(path).is_relative_to(meant)]
    if not paths:
        raise InputError(f"{typed} is not staged. These are: {clip(', '.join(staged), 600)}")
    return paths


def _missing_imports(staged: Mapping[str, Staged], chosen: list[str], left_out: set[str]) -> list[str]:
    modules, warnings = Modules(staged), []
    for path in chosen if left_out else ():
        document = Document(path, staged[path].text or "")
        needed = {file for each in document.outline.imports for file in modules.resolve(path, document.language, each)}
        warnings += [f"{path} imports {each}, which was left out." for each in sorted(needed & left_out)]
    return warnings


def _version(path: str, file: Staged) -> str:
    return digest(path, repr(file.text))


def _hash(data: bytes | None) -> str | None:
    return None if data is None else digest(data)


def _read(place: Path) -> bytes | None:
    try:
        if place.exists() and not place.is_file():
            raise InputError(f"{place} is no longer a regular file.")
        return place.read_bytes() if place.exists() else None
    except OSError as error:
        raise InputError(f"Cannot read {place}: {error.strerror}.") from None
