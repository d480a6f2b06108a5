"""Past each limit of docs/limits.md comes a quick, clear refusal."""

import json
import os
import resource
import time

import pytest

from gemini_wrapper.project import selecting
from tests.harness import module, package, run, write
from tests.standin.server import Step


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    started = time.monotonic()
    reply = json.loads(run(*arguments, "--json", preexec_fn=cap).stdout)
    assert time.monotonic() - started < 20
    return reply


def test_a_huge_file_is_skipped_unopened(project):
    write(project, {"app.py": module("app"), "dump.sql": "select 1;\n"})
    os.truncate(project / "dump.sql", 2**36)
    assert capped("analyze", ".")["input"]["skipped"] == {"too_large": 1}


def test_a_tree_larger_than_memory_is_refused_with_its_largest_folder(project, api):
    write(project, {"app.py": module("app"), "vendor/0.py": module("vendor") * 500})
    for number in range(1, 4_000):
        (project / f"vendor/{number}.py").hardlink_to(project / "vendor/0.py")
    message = capped("analyze", ".")["error"]["message"]
    assert "10,000,000 tokens" in message and "largest folders are vendor (4" in message and not api.calls


def test_one_endless_line_of_definitions_is_scanned_quickly(project):
    write(project, {"app.js": "".join(f"export var name{n} = {n};" for n in range(100_000))})
    assert capped("scan", ".", "--no-include-content")["status"] == "complete"


async def test_too_many_files_are_refused(tools, project, monkeypatch):
    monkeypatch.setattr(selecting, "MAX_FILES", 20)
    write(project, package(21))
    assert "more than 20 files" in (await tools.analyze(path="."))["error"]["message"]


@pytest.mark.parametrize(("depth", "status"), [(60, "complete"), (300, "invalid"), (100_000, "invalid")])
async def test_an_answer_may_not_nest_without_end(tools, api, depth, status):
    api.respond = lambda call: Step(text=f'{{"data": {"[" * depth}{"]" * depth}}}')
    reply = await tools.delegate(task="Nest.", output_schema={"type": "array"})
    assert reply["status"] == status and ("more than 64 deep" in json.dumps(reply)) == (status == "invalid")


@pytest.mark.parametrize("name", ["gemini", "gemini-api", "claude"])
async def test_a_reply_without_end_is_stopped(tools, connect, name):
    stand_in = connect(name)
    stand_in.script(Step(text="And so on, and so forth.\n" * 700_000))
    reply = await tools.delegate(task="Go on.", backend=name)
    assert reply["status"] == "failed" and "10,000,000 characters" in reply["error"]["message"]
    assert (await tools.resume(session_id=reply["session_id"]))["status"] == "complete"
