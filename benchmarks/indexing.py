"""The index: building it beside semble, and a question's own time on one Django and on ten."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.peers import beside
from benchmarks.rig import command_seconds, commit_all, completed, peak_megabytes, timed
from gemini_wrapper.index.updating import SETTLED_NANOSECONDS
from tests.harness import COMMAND, DJANGO, TOOLS, on_stdio

QUESTIONS = [
    "Where is the DATA_UPLOAD_MAX_MEMORY_SIZE setting enforced?",
    "How does a migration decide that a field was renamed?",
    "What happens to a session when the user's password changes?",
    "Why can a queryset not be filtered after it is sliced?",
    "How are template tags found and loaded?",
]
# Its embedding model is replaced by one that costs nothing.
SEMBLE = """
import pathlib, numpy
from semble.index.create import create_index_from_path
from semble.types import ContentType
class Model:
    dim = 1
    def encode(self, texts, **_):
        return numpy.ones((len(texts), 1), numpy.float32)
create_index_from_path(pathlib.Path.cwd(), Model(), list(ContentType))
"""


def _usage(rig, *command):
    """Processor seconds, those of its children included, and the peak megabytes of its largest process."""
    process = subprocess.Popen(
        command, cwd=rig.project, env=rig.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _first_index(rig):
    shutil.rmtree(Path(rig.env["HOME"]) / ".cache", ignore_errors=True)
    return _usage(rig, *COMMAND, "pack", ".", "--question", QUESTIONS[0])


def _settle(rig):
    commit_all(rig.project)
    time.sleep(SETTLED_NANOSECONDS / 1e9)


async def _ask(tools, question):
    return await timed(completed(tools, tools.analyze(path=".", question=question, fresh=True)))


async def questions(rig):
    shutil.copytree(DJANGO, rig.project, dirs_exist_ok=True)
    _settle(rig)
    runs = [(_first_index(rig)[0], _usage(rig, TOOLS / "semble/bin/python", "-c", SEMBLE)[0]) for _ in range(3)]
    yield "Django: first index, processor time of the process; semble", beside(*map(min, zip(*runs, strict=True)), "s")
    env, edited = rig.on("gemini-api"), rig.project / "django/db/models/query.py"
    async with on_stdio(rig.project, env) as tools:
        await _ask(tools, "What is a middleware?")
        warm = [await _ask(tools, each) for each in QUESTIONS]
        after_edit = []
        for each in QUESTIONS:
            edited.write_text(edited.read_text() + "edited = True\n")
            after_edit.append((await _ask(tools, each))[0])
    commands = [await command_seconds(rig, env, "analyze", ".", "--fresh", "--question", each) for each in QUESTIONS]
    times = (statistics.median(each) for each in ([seconds for seconds, _ in warm], after_edit, commands))
    yield "A question: through MCP; after an edit; as a command", "; ".join(f"{each:.2f} s" for each in times)
    yield "Its tokens, the most of five", f"{max(reply['usage']['input_tokens'] for _, reply in warm):,}"


async def questions_on_ten_djangos(rig):
    for number in range(10):
        shutil.copytree(DJANGO, copy := rig.project / f"copy{number}")
        for file in filter(Path.is_file, copy.rglob("*")):  # Or the index would know nine of them already.
            file.write_bytes(file.read_bytes() + b"\n" * number)
    _settle(rig)
    seconds, megabytes = _first_index(rig)
    yield "Ten Djangos: first index, processor time; peak memory", f"{seconds:.0f} s; {megabytes:.0f} MB"
    async with on_stdio(rig.project, rig.on("gemini-api")) as tools:
        seconds = statistics.median([(await _ask(tools, each))[0] for each in QUESTIONS])
        yield "A question through MCP; peak memory", f"{seconds:.1f} s; {peak_megabytes(tools.process)} MB"


ALL = (questions, questions_on_ten_djangos)
