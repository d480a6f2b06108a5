"""Reading and masking the selected files, and accounting for each."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import sizes_by_folder
from gemini_wrapper.project.reader import DocumentReader, Unmasked, decoded
from gemini_wrapper.project.reading import MAX_FILE_BYTES, SkippedError, read_bytes
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secret_spans import load_scanner
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets
from gemini_wrapper.project.selecting import Candidate, Selection, select
from gemini_wrapper.settings import variable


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


def gather(selection: Selection, roots: Roots, *, max_tokens: int, known: KnownSecrets = NO_SECRETS) -> Corpus:
    load_scanner()
    base, candidates = select(selection, roots)
    if (corpus := read_within(max_tokens, selection, base, candidates, known)) is None:
        raise too_large(_sizes(each for each in candidates if not each.skip), max_tokens)
    return corpus


def read_within(
    max_tokens: int, selection: Selection, base: Path, candidates: Iterable[Candidate], known: KnownSecrets
) -> Corpus | None:
    """None as soon as the files prove to hold more."""
    read: list[Unmasked] = []
    skipped, tokens = {}, 0
    for candidate in candidates:
        try:
            if candidate.skip or len(read) == selection.max_files:
                raise SkippedError(candidate.skip or "max_files")
            read.append(decoded(candidate.path, read_bytes(candidate.file), named=candidate.named))
        except SkippedError as skip:
            skipped[candidate.path] = skip.reason
            continue
        tokens += read[-1].document.tokens
        if tokens > max_tokens:
            return None
    if not read:
        reasons = ", ".join(f"{reason} ({count})" for reason, count in Counter(skipped.values()).items())
        raise InputError(f"Every file in {', '.join(selection.paths)} was skipped: {reasons}.")
    # Masking comes last so that the scanner's rules load while the files are decoded.
    return Corpus(selection, base, tuple(DocumentReader(known).masked(read)), skipped)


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
