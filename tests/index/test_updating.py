import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from gemini_wrapper.index import store, updating
from gemini_wrapper.index.entries import Entry
from gemini_wrapper.index.shortlist import shortlist
from gemini_wrapper.index.store import IndexStore
from gemini_wrapper.project.packing import pack
from gemini_wrapper.project.reader import DocumentReader
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import NO_SECRETS
from gemini_wrapper.project.selecting import Selection, select
from gemini_wrapper.settings import Settings
from tests.harness import COMMAND, module, package, stored_text, write


@pytest.fixture
def database(home):
    return home / ".cache/gemini-wrapper/index.sqlite"


@pytest.fixture
def work(project, monkeypatch):
    """The files that were read, and how many were parsed."""
    write(project, package())
    done, read, parse = {"read": [], "parsed": 0}, updating.bytes_or_skip, updating.make_entries

    def parsing(files):
        done["parsed"] += len(files)
        return parse(files)

    monkeypatch.setattr(updating, "bytes_or_skip", lambda file: done["read"].append(file) or read(file))
    monkeypatch.setattr(updating, "make_entries", parsing)
    return done


def indexed(path="."):
    return updating.index_files(select(Selection((path,)), Roots.of(Settings()))[1], DocumentReader(NO_SECRETS))


def test_only_changed_files_are_read_and_only_new_content_is_parsed(project, work, monkeypatch):
    monkeypatch.setattr(updating, "SETTLED_NANOSECONDS", -(10**9))
    indexed()
    work.update(read=[], parsed=0)
    write(project, {"src/part0/module0.py": "def fresh(): ...\n"})
    (project / "src/part1").rename(project / "src/moved")
    (project / "src/part2/module2.py").unlink()
    index = indexed()

    assert (len(work["read"]), work["parsed"]) == (7, 1)
    found = [index.files_defining(name) for name in ("fresh", "f0_1", "f1_1", "f2_1")]
    assert found == [["src/part0/module0.py"], [], ["src/moved/module1.py"], []]


def test_an_edit_that_keeps_the_size_and_time_is_seen(project, work):
    file = project / "src/part0/module0.py"
    before = file.stat()
    indexed()
    file.write_text(file.read_text().replace("f0_1(", "g0_1("))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert indexed().files_defining("g0_1")


def test_what_else_was_indexed_changes_no_ranking(work, database):
    def first_call():
        return pack(shortlist(indexed("src/part1"), "What does f5_3 get from the request?", 1_000).shard).text

    alone = first_call()
    indexed()
    assert first_call() == alone


def test_it_is_private_and_holds_names_but_no_text(project, database):
    write(project, {"a.py": 'def fetch(url="plain-sentence"):\n    """Confidential remark."""\n\nLIMIT = "eleven"\n'})
    indexed()
    text = stored_text(database.parent).lower()
    assert "fetch" in text and not any(word in text for word in ("sentence", "confidential", "eleven"))
    assert database.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("damage", ["garbage", "cut", "flips", "other tables", "folder"])
def test_a_damaged_index_is_rebuilt(work, database, damage):
    expected = indexed().entries
    data = bytearray(database.read_bytes())
    for seed in range(20 if damage == "flips" else 1):
        flipped, chance = data.copy(), random.Random(seed)
        for place in chance.sample(range(100, len(data)), 40):
            flipped[place] ^= 1 << chance.randrange(8)
        database.write_bytes(
            {"garbage": b"x" * 9_000, "cut": data[: len(data) // 2], "flips": flipped}.get(damage, b"")
        )
        if damage == "other tables":
            with closing(sqlite3.connect(database)) as other:
                other.execute("CREATE TABLE stamps (x)")
        if damage == "folder":
            database.unlink()
            database.mkdir()
        assert indexed().entries == expected
    indexed()
    work["parsed"] = 0
    assert indexed().entries == expected and work["parsed"] == 24 * (damage == "folder")


def test_it_stays_within_its_size_by_dropping_what_was_used_longest_ago(tmp_path, monkeypatch):
    kept = IndexStore(Entry, file := tmp_path / "index", max_bytes=600_000)
    for day in range(20):
        monkeypatch.setattr(store, "_today", lambda day=day: day)
        kept.put({f"{day} {n}": Entry(terms=os.urandom(10_000)) for n in range(10)}, {})
        assert kept.get(["0 0"])
    assert file.stat().st_size < 900_000 and kept.get(["19 9"]) and not kept.get(["1 0"])


@pytest.mark.real
def test_several_processes_build_it_at_once_and_one_is_killed(project, database, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_SHARD_TOKENS", "2000")
    write(project, package(200) | {"one.py": module("one")})
    command = [*COMMAND, "pack", ".", "--question", "What does one_3 return?"]
    killed, *others = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=sys.stderr) for _ in range(3)]
    while killed.poll() is None and not database.exists():
        pass
    killed.kill()
    killed.communicate()
    first, second = (each.communicate(timeout=100)[0] for each in others)

    assert first == second and b"def one_3" in first
    with closing(sqlite3.connect(database)) as opened:
        assert opened.execute("SELECT count(*) FROM entries").fetchone() == (201,)
