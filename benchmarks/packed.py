"""The prompts that a job would send, and which lines they hold."""

import contextlib
import os
from functools import cache

from benchmarks.rig import rig
from gemini_wrapper.service.job_service import JobService
from tests.standin.prompt import Prompt


@contextlib.contextmanager
def isolated():
    """This process, in an environment from which no model can be reached."""
    before = dict(os.environ)
    with rig() as fresh:
        os.environ.clear()
        os.environ.update(fresh.on("gemini-api", GEMINI_WRAPPER_MAX_INPUT_TOKENS="100000000"))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


async def packed(root, **arguments):
    """The prompts of an analysis of `root`, and its dry run's reply."""
    texts = []
    with contextlib.chdir(root):
        async with JobService() as service:
            reply = await service.pack("gemini_analyze", {"path": ".", **arguments}, texts.append)
    assert reply.status == "planned", reply.error
    return list(map(Prompt, texts)), reply


def has_line(files, root, path, line):
    """Whether it is among `files` with two of its neighbours, so that a like line elsewhere does not count."""
    if path not in files:
        return False
    lines = _lines(root / path)
    index = min(max(line, 1), len(lines)) - 1
    windows = ("\n".join(lines[max(0, start) : start + 3]) for start in range(index - 2, index + 1))
    return any(window.strip() and f"\n{window}" in f"\n{files[path]}" for window in windows)


def share_a_prompt(prompts, root, places, *, with_context=True):
    """Whether one prompt holds all the places, each a path and a line."""
    return any(
        all(has_line(each.files, root, *at) or (with_context and has_line(each.context, root, *at)) for at in places)
        for each in prompts
    )


@cache
def _lines(file):
    return file.read_text(errors="replace").split("\n")
