"""Reading and masking the selected files, and accounting for each."""

import contextlib
import itertools
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from gemini_wrapper.context.documents import Document, secrets_of
from gemini_wrapper.context.layout import sizes_by_folder
from gemini_wrapper.context.reading import MAX_FILE_BYTES, SkippedError, read_bytes, to_document
from gemini_wrapper.context.roots import Roots
from gemini_wrapper.context.secret_spans import load_scanner
from gemini_wrapper.context.secrets import KnownSecrets
from gemini_wrapper.context.selecting import Candidate, Selection, select
from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest
from gemini_wrapper.settings import variable

REMEMBERED_CHARACTERS = 64_000_000
# The scanner runs outside Python's lock. More threads would only queue for the part that does not.
MASKING_THREADS = 2
BATCH = 64

# Keyed by content, since a quick edit can leave a file's size and time unchanged.
_remembered: LRUCache[str, Document] = LRUCache(REMEMBERED_CHARACTERS, lambda document: len(document.text) + 1_000)
_remembered_lock = threading.Lock()


@dataclass(frozen=True)
class Corpus:
    selection: Selection
    base: Path
    documents: tuple[Document, ...]
    skipped: dict[str, str]
    """The reason for each path."""

    @property
    def tokens(self) -> int:
        return sum(document.tokens for document in self.documents)


class _Read(NamedTuple):
    key: str
    document: Document
    is_masked: bool


def gather(selection: Selection, roots: Roots, *, max_tokens: int) -> Corpus:
    load_scanner()
    base, candidates = select(selection, roots)
    read: list[_Read] = []
    skipped, tokens = {}, 0
    for candidate in candidates:
        try:
            if candidate.skip or len(read) == selection.max_files:
                raise SkippedError(candidate.skip or "max_files")
            read.append(_read(candidate))
        except SkippedError as skip:
            skipped[candidate.path] = skip.reason
            continue
        tokens += read[-1].document.tokens
        if tokens > max_tokens:
            raise too_large(_sizes(each for each in candidates if not (each.skip or each.path in skipped)), max_tokens)
    if not read:
        reasons = ", ".join(f"{reason} ({count})" for reason, count in Counter(skipped.values()).items())
        raise InputError(f"Every file in {', '.join(selection.paths)} was skipped: {reasons}.")
    # Masking comes last so that the scanner's rules load while the files are decoded.
    with ThreadPoolExecutor(MASKING_THREADS) as pool:
        batches = pool.map(_mask_and_remember, (read[at : at + BATCH] for at in range(0, len(read), BATCH)))
        documents = list(itertools.chain.from_iterable(batches))
    known = KnownSecrets(secrets_of(documents))
    return Corpus(selection, base, tuple(each.without(known) for each in documents), skipped)


def _read(candidate: Candidate) -> _Read:
    data = read_bytes(candidate.file)
    content_hash = digest(data)
    key = f"{content_hash} {candidate.path}"
    with _remembered_lock:
        known = _remembered.get(key)
    document = known or replace(to_document(candidate.path, data, named=candidate.named), content_hash=content_hash)
    return _Read(key, document, is_masked=bool(known))


def _mask_and_remember(batch: list[_Read]) -> list[Document]:
    documents = [each.document if each.is_masked else each.document.masked() for each in batch]
    with _remembered_lock:
        for each, document in zip(batch, documents, strict=True):
            if not (each.is_masked or document.attachment) and len(document.text) < REMEMBERED_CHARACTERS // 2:
                _remembered[each.key] = document
    return documents


def _sizes(candidates: Iterable[Candidate]) -> Iterator[tuple[str, int]]:
    for candidate in candidates:
        with contextlib.suppress(OSError):
            yield candidate.path, Path(candidate.file).lstat().st_size


def too_large(sizes: Iterable[tuple[str, int]], max_tokens: int) -> InputError:
    largest = sizes_by_folder([each for each in sizes if each[1] <= MAX_FILE_BYTES], most=5)
    folders = ", ".join(f"{folder} ({size / 1e6:.1f} MB)" for folder, size in largest.items())
    return InputError(
        f"The files hold more than {max_tokens:,} tokens, the limit for one job. The largest folders are {folders}. "
        f'Narrow the path, exclude folders with a pattern such as "!vendor", or raise {variable("max_input_tokens")}.'
    )
