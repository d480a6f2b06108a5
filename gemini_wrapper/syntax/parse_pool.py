"""Parsing much text in processes of its own.

The parser holds Python's lock, so here it would use one core and, on a large file, stall every other call for seconds.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from gemini_wrapper.errors import ParserError

R = TypeVar("R")
Call = tuple[str, *tuple[Any, ...]]
"""It starts with the text to parse."""

# A process takes as long to start as this many characters take to parse.
FEWEST_CHARACTERS = 300_000
# One that is left behind by a kill ends with its batch, in about a second.
MAX_CHARACTERS = 8_000_000
MAX_PROCESSES = 8
_FILE_CHARACTERS = 300  # What parsing even an empty file costs.

# multiprocessing would put the project's own files on the import path, and its workers outlive a killed parent.
_WORKER = """
import pickle, sys
function, calls = pickle.load(sys.stdin.buffer)
sys.stdout.buffer.write(pickle.dumps(function(calls)))
"""


def parse_each(function: Callable[..., R], calls: Sequence[Call]) -> list[R]:
    """`function(*call)` for each call."""
    return parse_batches(partial(_each, function), calls)


def parse_batches(function: Callable[[Sequence[Any]], list[R]], calls: Sequence[Call]) -> list[R]:
    """For a function that takes many calls at once."""
    size = sum(len(call[0]) + _FILE_CHARACTERS for call in calls)
    if size < FEWEST_CHARACTERS:
        return function(calls)
    processes = min(os.cpu_count() or 1, MAX_PROCESSES, size // FEWEST_CHARACTERS)
    batches = min(len(calls), processes * (1 + size // (processes * MAX_CHARACTERS)))
    with ThreadPoolExecutor(processes) as pool:
        parts = list(pool.map(lambda first: _in_process(function, calls[first::batches]), range(batches)))
    return [parts[index % batches][index // batches] for index in range(len(calls))]


def _each(function: Callable[..., R], calls: Sequence[Call]) -> list[R]:
    return [function(*call) for call in calls]


def _in_process(function: Callable[[Sequence[Any]], list[R]], calls: Sequence[Call]) -> list[R]:
    command = [sys.executable, "-P", "-c", _WORKER]
    done = subprocess.run(command, input=pickle.dumps((function, calls)), capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise ParserError(f"The parser of source files failed ({cause}). If memory ran out, exclude the largest files.")
    results: list[R] = pickle.loads(done.stdout)
    return results
