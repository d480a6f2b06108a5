"""A staged file as a unified diff."""

import difflib
import re

from gemini_wrapper.results import Staged


def diff(path: str, file: Staged) -> str:
    before, after = (re.findall(r".*\n|.+", text or "") for text in (file.original, file.text))
    names = "/dev/null" if file.original is None else f"a/{path}", "/dev/null" if file.text is None else f"b/{path}"
    lines = difflib.unified_diff(before, after, *names)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
