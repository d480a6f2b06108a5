"""Bringing the index up to date with a set of files. Only those that have changed are read."""

import contextlib
import os
import posixpath
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gemini_wrapper.hashing import digest
from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.entries import Entry, make_entries
from gemini_wrapper.index.store import IndexStore, stamp_of
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.reader import DocumentReader, Load, Unmasked, decoded, with_own_secrets_masked
from gemini_wrapper.project.reading import SkippedError, bytes_or_skip
from gemini_wrapper.project.revisions import Revision
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.project.selecting import Candidate
from gemini_wrapper.syntax.parse_pool import parse_batches

BATCH_BYTES = 30_000_000
BATCH_FILES = 500
# A second write within the clock's resolution would leave a file's times unchanged.
SETTLED_NANOSECONDS = 2_000_000_000


def index_files(candidates: Sequence[Candidate], reader: DocumentReader, *, max_files: int | None = None) -> CodeIndex:
    """Of files on disk."""
    files = {each.path: each.file for each in candidates if not each.skip}
    named = {each.path for each in candidates if each.named}
    stamps = {path: _disk_stamp(file, path in named) for path, file in files.items()}
    skipped = {each.path: each.skip for each in candidates if each.skip}
    index = _index(stamps, lambda paths: {path: bytes_or_skip(files[path]) for path in paths}, reader, skipped, named)
    return index if max_files is None else index.without(dict.fromkeys(index.paths[max_files:], "max_files"))


def index_revision(revision: Revision) -> CodeIndex:
    if revision.commit is None:
        return index_files(revision.candidates(), revision.reader)
    stamps = {path: stamp_of(blob, posixpath.basename(path)) for path, blob in revision.blob_ids().items()}
    return _index(stamps, revision.contents, revision.reader, {}, set())


def index_documents(documents: Sequence[Document]) -> CodeIndex:
    """Of files that have been read and masked together."""
    by_path, store = {each.path: each for each in documents}, IndexStore(Entry)
    keys = {
        path: _content_stamp(path, each.content_hash or digest(each.text), "read") for path, each in by_path.items()
    }
    entries = store.get(keys.values())
    new = _entries({key: by_path[path] for path, key in keys.items() if key not in entries})
    store.put(new, {})
    entries |= new
    return CodeIndex(
        {path: entries[key] for path, key in keys.items()},
        lambda paths: [by_path[path] for path in paths],
        lambda text: [path for path, each in by_path.items() if text.lower() in each.text.lower()],
    )


def _index(
    stamps: Mapping[str, str | None], load: Load, reader: DocumentReader, skipped: dict[str, str], named: set[str]
) -> CodeIndex:
    """A file has no stamp if only its content can tell whether it has changed."""
    store = IndexStore(Entry)
    stored = store.get(list(filter(None, stamps.values())))
    entries = {path: stored[stamp] for path, stamp in stamps.items() if stamp in stored}
    for batch in _batches([path for path in stamps if path not in entries], load, skipped):
        keys = {path: _content_stamp(path, digest(data), path in named) for path, data in batch.items()}
        found = store.get(keys.values())
        new, read = {}, {}
        for path, key in keys.items():
            try:
                if key not in found:
                    read[key] = decoded(path, batch[path], named=path in named)
            except SkippedError as skip:
                new[key] = Entry(skip=skip.reason)
        batch.clear()
        new |= _entries(_masked(read))
        store.put(new, {stamp: key for path, key in keys.items() if (stamp := stamps[path])})
        found |= new
        entries |= {path: found[key] for path, key in keys.items()}
    skipped |= {path: entry.skip for path, entry in entries.items() if entry.skip}
    documents = partial(reader.documents, load=load, named=named)
    # The index holds no secret, so the files that have some are read again, to mask those in all the others.
    documents([path for path, entry in entries.items() if entry.spreads])
    sendable = {path: entries[path] for path in stamps if path not in skipped}
    return CodeIndex(sendable, documents, partial(_scan, load, list(sendable)), skipped)


def _scan(load: Load, paths: Sequence[str], text: str) -> Iterator[str]:
    forms = {form.encode(errors="replace").lower() for form in (text, text.lower(), text.upper(), text.capitalize())}
    for batch in _batches(paths, load, {}):
        for path, data in batch.items():
            plain = data.replace(b"\0", b"").lower()  # Also for UTF-16.
            yield from [path] * any(form in plain for form in forms)


def _batches(paths: Sequence[str], load: Load, skipped: dict[str, str]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    for start in range(0, len(paths), BATCH_FILES):
        for path, data in load(paths[start : start + BATCH_FILES]).items():
            if isinstance(data, SkippedError):
                skipped[path] = data.reason
            else:
                batch[path] = data
        if start + BATCH_FILES >= len(paths) or sum(map(len, batch.values())) > BATCH_BYTES:
            yield batch
            batch = {}


def _masked(files: Mapping[str, Unmasked]) -> dict[str, Document]:
    return dict(zip(files, with_own_secrets_masked(list(files.values())), strict=True))


def _entries(documents: Mapping[str, Document]) -> dict[str, Entry]:
    calls = [(each.text, each.language, each.code if each.sections else None) for each in documents.values()]
    return {
        key: entry._replace(
            key=key,
            tokens=each.tokens,
            secrets=len(each.secrets),
            spreads=any(KnownSecrets(each.secrets)),
            is_attached=bool(each.attachment),
        )
        for (key, each), entry in zip(documents.items(), parse_batches(make_entries, calls), strict=True)
    }


def _content_stamp(path: str, content_hash: str, how: object) -> str:
    return stamp_of(content_hash, posixpath.basename(path), how)


def _disk_stamp(file: str, is_named: bool) -> str | None:
    with contextlib.suppress(OSError):
        status = os.lstat(file)
        if max(status.st_mtime_ns, status.st_ctime_ns) < time.time_ns() - SETTLED_NANOSECONDS:
            return stamp_of(file, is_named, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return None
