"""Each sample has a definition marked with a comment that says `meant`, a namesake, and a use in the file `user`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemini_wrapper.index.code_index import Lines
from gemini_wrapper.index.entries import chunk_boundaries
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.related import RelatedCode
from gemini_wrapper.index.updating import index_documents
from gemini_wrapper.project.documents import Document
from gemini_wrapper.syntax.outline import outline

PY, JS = "def save(): ...", "export function save() {}"
SAMPLES = {
    "python alias": {"a/db.py": f"{PY} # meant", "b/db.py": PY, "user.py": "from a.db import save as keep\nkeep()"},
    "python module": {"a/db.py": f"{PY} # meant", "b/db.py": PY, "user.py": "import a.db as store\nstore.save()"},
    "python forwarded": {
        "a/__init__.py": "from .db import *",
        "a/db.py": f"{PY} # meant",
        "b/db.py": PY,
        "user.py": "import a\nprint(f'{a.save()}')",
    },
    "python inherited": {
        "a.py": f"class Base:\n    {PY} # meant",
        "b.py": f"class Other:\n    {PY}",
        "user.py": "from a import Base\nclass Mine(Base):\n    def run(self):\n        self.save()",
    },
    "python overridden": {
        "a.py": f"class Base:\n    {PY} # meant",
        "b.py": f"class Other:\n    {PY}",
        "user.py": f"import a\nclass Mine(a.Base):\n    {PY}",
    },
    "python rare method": {"a.py": f"class Base:\n    {PY} # meant", "b.py": PY, "user.py": "def f(x):\n    x.save()"},
    "python variable": {
        "a.py": f"class Base:\n    {PY} # meant",
        "b.py": "".join(f"class Other{n}:\n    {PY}\n" for n in range(4)),
        "user.py": "import a, b\nthing = a.Base()\nthing.save()",
    },
    "java variable": {
        "src/main/a/Store.java": "class Store {\n void save() {} // meant\n}",
        "src/main/a/More.java": "".join(f"class More{n} {{ void save() {{}} }}\n" for n in range(4)),
        "src/test/a/user.java": "class User { void run(Store it) { it.save(); } }",
    },
    "typescript barrel": {
        "a/index.ts": "export { save as keep } from './db'",
        "a/db.ts": f"{JS} // meant",
        "b/db.ts": JS,
        "user.ts": "import * as store from './a'\nstore.keep()",
    },
    "typescript default": {
        "db.ts": "export default function save() {} // meant",
        "other.ts": JS,
        "user.tsx": "import keep from './db.js'\nkeep()",
    },
    "commonjs": {
        "a.js": "function save() {} // meant\nmodule.exports = { save }",
        "b.js": JS,
        "user.js": "const { save: keep } = require('./a')\nkeep()",
    },
    "commonjs assigned": {
        "a.js": "exports.save = async (row) => {} // meant",
        "b.js": JS,
        "user.js": "const db = require('./a')\ndb.save()",
    },
    "commonjs object": {
        "a.js": "module.exports = {\n  save(row) {}, // meant\n}",
        "b.js": JS,
        "user.js": "const db = require('./a')\ndb.save()",
    },
    "go package": {
        "a/db.go": "package a\nfunc save() {} // meant",
        "b/db.go": "package b\nfunc save() {}",
        "a/user.go": "package a\nfunc run() { save() }",
    },
    "go import": {
        "a/db.go": "package a\nfunc Save() {} // meant",
        "b/db.go": "package b\nfunc Save() {}",
        "user.go": 'package main\nimport store "example.com/m/a"\nfunc run() { store.Save() }',
    },
    "java package": {
        "a/Store.java": "public class Store {\n static void save() {} // meant\n}",
        "b/Store.java": "public class Store {\n static void save() {}\n}",
        "a/user.java": "class User { void run() { Store.save(); } }",
    },
    "java static import": {
        "org/a/Store.java": "public class Store {\n static void save() {} // meant\n}",
        "org/b/Store.java": "public class Store {\n static void save() {}\n}",
        "user.java": "import static org.a.Store.save;\nclass User { void run() { save(); } }",
    },
    "rust": {
        "src/db.rs": "pub fn save() {} // meant",
        "src/b.rs": "fn load() {}",
        "src/user.rs": "use crate::db;\nfn run<'a>() { db::save(); }",
    },
    "c": {"db.c": "void save(void) {} // meant", "user.c": "int main() { save(); }"},
    "ruby": {"db.rb": "class Db\n  def save # meant\n  end\nend", "user.rb": "db.save(1)"},
    "php": {"Db.php": "<?php class Db {\nfunction save() {} // meant\n}", "user.php": "<?php $db->save();"},
    "kotlin": {"Db.kt": "fun save() {} // meant", "user.kt": "fun run() { save() }"},
    "csharp": {
        "Db.cs": "class Db {\npublic void Save() {} // meant\n}",
        "user.cs": "class U { void Run() { db.Save(); } }",
    },
    "swift": {"Db.swift": "func save() {} // meant", "user.swift": "func run() { save() }"},
    "scala": {
        "Db.scala": "object Db {\ndef save() = 1 // meant\n}",
        "user.scala": "object U { def run() = Db.save() }",
    },
    "lua": {"db.lua": "function M.save() end -- meant", "user.lua": "local db = require('db')\ndb.save()"},
    "bash": {"db.sh": "save() { :; } # meant", "user.sh": "source db.sh\nsave now"},
    "dart": {"db.dart": "void save() {} // meant", "user.dart": "import 'db.dart';\nvoid run() { save(); }"},
    "haskell": {"Db.hs": "save x = x -- meant", "user.hs": "import Db\nrun = save 1"},
    "solidity": {
        "Db.sol": "contract Db {\nfunction save() public {} // meant\n}",
        "user.sol": "contract U { function r() public { db.save(); } }",
    },
    "zig": {
        "db.zig": "pub fn save() void {} // meant",
        "user.zig": 'const db = @import("db.zig");\nfn run() void { db.save(); }',
    },
}


def related_in(files):
    return RelatedCode(index_documents([Document(path, f"{text}\n") for path, text in files.items()]))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_use_leads_to_its_definition_and_back(name):
    related, files = related_in(SAMPLES[name]), SAMPLES[name]
    user = next(path for path in files if "user" in path)
    used = [
        each
        for each in related.used_by(Lines(user))
        if each.path != user and each.definition.short_name.lower() == "save"
    ]

    assert ["meant" in files[each.path].split("\n")[each.definition.first_line - 1] for each in used] == [True]
    assert user in [each.path for each in related.callers(used[0])]


def test_comments_strings_locals_and_other_packages_mean_nothing():
    user = "import json\n# save()\ndef run(save):\n    'save()'\n    save()\n    json.dumps(1)\n"
    related = related_in({"db.py": f"{PY}\nclass Coder:\n    def dumps(self): ...", "user.py": user})
    assert {each.path for each in related.used_by(Lines("user.py"))} <= {"user.py"}


@given(
    st.lists(
        st.sampled_from(["def f():", "class C:", "    x = 1", "    def g(): ...", "", "@d", "y" * 3_000]), min_size=1
    )
)
def test_chunks_hold_every_line_once(lines):
    boundaries = chunk_boundaries(lines, outline("\n".join(lines), "python").definitions)
    assert boundaries == sorted(set(boundaries)) and (boundaries[0], boundaries[-1]) == (0, len(lines))


@given(st.lists(st.tuples(st.integers(-3, 45), st.integers(0, 15)), max_size=12), st.integers(0, 200))
def test_excerpts_hold_what_fitted_once_and_within_their_room(wanted, room):
    index = index_documents([Document("a.txt", "".join(f"line {n}\n" for n in range(1, 41)))])
    excerpts = Excerpts(index, room)
    fitted = [
        range(first, first + more + 1) for first, more in wanted if excerpts.add(Lines("a.txt", first, first + more))
    ]
    shown = [int(word) for piece in excerpts.shard().pieces for word in piece.text.split()[1::2]]
    assert shown == sorted({*shown, *(n for each in fitted for n in each if 1 <= n <= 40)})
    assert excerpts.shard().tokens <= room
