"""Keeping out of a test run's output what the tests can read and a model must not."""

import codecs
import contextlib
import json
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from gemini_wrapper.project.layout import folders_above
from gemini_wrapper.project.reading import SkippedError, read_bytes, to_document
from gemini_wrapper.project.secret_names import Evidence, evidence_of
from gemini_wrapper.project.secret_values import is_blank, is_reference, looks_random
from gemini_wrapper.project.secrets import Secret, is_env_file, mask, placeholder
from gemini_wrapper.project.tree import Tree

MAX_SEARCHED_BYTES = 1_000_000
_SETTING = re.compile(
    r"""(?m)^(?:export )?([^#=\n]+?)(?:=|:[ \t])[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?\s*?$)"""
)
_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:key|pin|salt|pepper|auth|otp|code|credentials?)\d*\s*$")
_NO_WORD = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*+?]).{4,}")
_WIDE_TEXT = re.compile(r"(?<!\w)(?:[^\0]\0){3,}")


class OutputFilter:
    def __init__(self, tree: Tree, folder: Path) -> None:
        """The runner starts in `folder`. The tree learns the secrets that are found here."""
        found: list[Secret] = []
        settings: list[Secret] = []
        for file in sorted({*_readable_by_tests(tree), *map(str, folder.glob("*env*"))}):
            with contextlib.suppress(SkippedError):
                path = os.path.relpath(file, tree.base)
                data = read_bytes(os.path.realpath(file), MAX_SEARCHED_BYTES)
                is_env = is_env_file(path)
                # A NUL would have the file skipped as binary, though tests can still read its values.
                document = to_document(path, _without_nuls(data) if is_env else data, named=False)
                found += (secrets := document.masked().secrets)
                if is_env:
                    settings += (form for each in (*secrets, *_settings(document.text, path)) for form in _shown(each))
        tree.reader.learn(found)
        self._known = tree.reader.known.and_also(settings)
        self._private = [Path(os.path.relpath(tree.base / path, folder)).as_posix() for path in tree.private]

    def masked(self, output: str) -> str:
        output = _WIDE_TEXT.sub(lambda utf16: utf16[0][::2], output) if "\0" in output else output
        return self._known.mask(mask(output, "tests")[0])

    def trace(self, output: str) -> str:
        """A trace quotes the source of the files that it passes through."""
        private = next((path for path in self._private if path in output), None)
        return f"(Withheld, as .geminiignore lists {private}.)" if private else self.masked(output)


def _readable_by_tests(tree: Tree) -> Iterator[str]:
    """All files in the project's folders, ignored or not, and the `.env` files of ignored folders among them."""
    for folder in {"", *(each for path in tree.paths for each in folders_above(path))}:
        with contextlib.suppress(OSError), os.scandir(posixpath.join(tree.base, folder)) as entries:
            for entry in entries:
                yield from map(str, Path(entry).glob(".env*")) if entry.is_dir() else [entry.path]


def _settings(text: str, path: str) -> Iterator[Secret]:
    """Tests print these with no telling name beside them."""
    for number, (name, *forms) in enumerate(_SETTING.findall(text)):
        value, evidence = "".join(forms), evidence_of(name)
        if is_blank(value) or is_reference(value, expands=False) or value in ("0", "1"):
            continue
        is_sure = evidence > Evidence.WEAK or bool(_SECRET_NAME.search(name))
        if is_sure or _NO_WORD.fullmatch(value) or looks_random(value) or (evidence and len(value) > 3):
            yield Secret(placeholder(f"{path} settings", number), "setting", is_sure, value)


def _shown(secret: Secret) -> Iterator[Secret]:
    """A failure shows a string as its language writes it, and a URL's password decoded."""
    for value in {secret.value, repr(secret.value)[1:-1], json.dumps(secret.value)[1:-1], unquote(secret.value)}:
        yield replace(secret, value=value, everywhere=True)


def _without_nuls(data: bytes) -> bytes:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data if is_utf16 else re.sub(rb"\0(?=\w\w+=)", b"\n", data).replace(b"\0", b"")
