"""The one way from files' bytes to masked documents, for the working tree and for git's revisions."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from cachetools import LRUCache

from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Document, secrets_of
from gemini_wrapper.project.reading import SkippedError, to_document
from gemini_wrapper.project.secrets import KnownSecrets, Secret
from gemini_wrapper.project.selecting import printable

REMEMBERED_CHARACTERS = 64_000_000
# The scanner runs outside Python's lock. More threads would only queue for the part that does not.
MASKING_THREADS = 2
BATCH = 64

Load = Callable[[Sequence[str]], Mapping[str, bytes | SkippedError]]

# Keyed by content, since a quick edit can leave a file's size and time unchanged.
_remembered: LRUCache[str, Document] = LRUCache(REMEMBERED_CHARACTERS, lambda document: len(document.text) + 1_000)
_remembered_lock = threading.Lock()


class Unmasked(NamedTuple):
    key: str
    document: Document
    is_remembered: bool
    """If so, its own secrets are masked already."""


class DocumentReader:
    def __init__(self, known: KnownSecrets) -> None:
        """The `known` secrets, and those of each file that passes here, are masked in every file from then on."""
        self.known = known
        self._learning = threading.Lock()
        self._documents: dict[str, Document | None] = {}

    def documents(self, paths: Iterable[str], load: Load, named: Container[str] = ()) -> list[Document]:
        """Those that exist and may be sent. Each is loaded once."""
        wanted, new = list(paths), {}
        for path, data in load([path for path in dict.fromkeys(wanted) if path not in self._documents]).items():
            with contextlib.suppress(SkippedError):
                new[path] = decoded(printable(path), data, named=path in named)
        self._documents |= zip(new, self.masked(list(new.values())), strict=True)
        return [document for path in wanted if (document := self._documents.setdefault(path, None))]

    def masked(self, files: Sequence[Unmasked]) -> list[Document]:
        documents = with_own_secrets_masked(files)
        self.learn(secrets_of(documents))
        return [each.without(self.known) for each in documents]

    def learn(self, secrets: Iterable[Secret], documents: Iterable[Document] = ()) -> None:
        """`documents` were masked elsewhere."""
        with self._learning:
            self.known = self.known.and_also(secrets)
            self._documents |= {each.path: each for each in documents}


def decoded(path: str, data: bytes | SkippedError, *, named: bool = False) -> Unmasked:
    if isinstance(data, SkippedError):
        raise data
    key = f"{(content_hash := digest(data))} {path}"
    with _remembered_lock:
        known = _remembered.get(key)
    return Unmasked(key, known or replace(to_document(path, data, named=named), content_hash=content_hash), bool(known))


def with_own_secrets_masked(files: Sequence[Unmasked]) -> list[Document]:
    batches = [files[start : start + BATCH] for start in range(0, len(files), BATCH)]
    with ThreadPoolExecutor(MASKING_THREADS) as pool:
        return list(itertools.chain.from_iterable((pool.map if batches[1:] else map)(_mask, batches)))


def _mask(batch: Sequence[Unmasked]) -> list[Document]:
    documents = [each.document if each.is_remembered else each.document.masked() for each in batch]
    with _remembered_lock:
        for each, document in zip(batch, documents, strict=True):
            if not (each.is_remembered or document.attachment) and len(document.text) < REMEMBERED_CHARACTERS // 2:
                _remembered[each.key] = document
    return documents
