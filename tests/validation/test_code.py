"""Ordinary, correct code must pass, or it could never be applied."""

import pytest

from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.settings import Settings
from gemini_wrapper.syntax.comments import with_comments
from gemini_wrapper.validation.code import code_problems
from gemini_wrapper.validation.examples import example_problems
from gemini_wrapper.validation.imports import ImportChecker
from tests.harness import write
from tests.syntax.test_outline import CASES

VALID = {name: f"{source}\n" for name, (source, _, _) in CASES.items()} | {
    "b.css": "a { color: red; }\n",
    "today.css": "@media (width >= 600px) { a { background: url(../img/a.png) } }\n@keyframes k { 33.3% { top: 0 } }\n",
    "base.sh": "echo $((10#$x + 1))\n",
    "b.d.ts": "interface A<in out T, out U> {}\nexport default function (): void;\ndeclare module 'm' {\n  global {}\n}\n",
    "overloads.ts": "interface A {\n  <T>(a: T): T\n  <T, U>(a: T, b: U): U\n  from: string\n  in_reply_to: string\n}\n",
    "variance.ts": "interface A<\n  /** Shape. */\n  out T,\n> {}\nfor (const k /* key */ in B) {}\n",
    "words.js": "const a = 1;\nexport { a as null, a as void };\n",
    "tsconfig.base.json": '{\n  "strict": true, /* All checks. */\n}\n',
    "a.nix": "{ a = 1; }\n",
    "a.tf": 'a "b" {\n  c = 1\n}\n',
    "a.yml": "a:\n  - b\n",
    "chart.yaml": "a: {{ .Values.a }}\n{{- if .b }}\nb: 1\n{{- end }}\n",
    "a.tsx": 'const a = <a href="/x?a=1&b=2">Terms & Conditions</a>;\n',
    "b.ts": 'await original<typeof import("x")>();\nexport type * from "y";\nsql<{ a: number }>`b`;\n',
    "tsconfig.json": '{\n  // Strict.\n  "a": [1,],\n}\n',
    "b.h": '#ifdef __cplusplus\nextern "C" {\n#endif\nAPI int f(void) NOTHROW;\n#ifdef __cplusplus\n}\n#endif\n',
    "new.py": "type A = int\n\n\ndef f[T](a: T): ...\n",
    "notes.py": "# Other tests\n# Code here runs once\n# existing file is left unchanged\nx = ...\n",
}


@pytest.mark.parametrize("name", VALID)
def test_valid_code_has_no_problem(name):
    assert list(code_problems(name, VALID[name], None)) == []


@pytest.mark.parametrize(
    ("name", "text"), [("a.c", "int f() { if (1) {\n}\n"), ("a.css", "a { color: red\n"), ("a.tsx", "<a>;\n")]
)
def test_broken_code_has_one(name, text):
    assert [problem.check for problem in code_problems(name, text, None)] == ["format"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("app/cache.py", "from redis import Redis"),
        ("app/jobs.py", "from celery import Celery"),
        ("pkg/a.py", "from ._version import v\nfrom .b import Inside, os"),
        ("web/a.ts", 'import { c } from "./generated/client";\nimport { T } from "./types.js";'),
    ],
)
def test_a_correct_import_passes(project, path, source):
    files = dict.fromkeys(
        ("app/services/redis.py", "tests/celery/__init__.py", "pkg/__init__.py", "pkg/_version.py"), ""
    )
    files |= {"pkg/b.py": "import os\nwith x:\n    class Inside: ...\n", ".gitignore": "_version.py\ngenerated\n"}
    write(
        project,
        files
        | {"web/generated/client.ts": "", "web/types.js": "export {};\n", "web/types.d.ts": "export type T = 1;\n"},
    )
    checker = ImportChecker(Tree(Roots.of(Settings())), {})
    assert list(checker.problems(Document(path, source))) == []


def test_a_command_with_a_placeholder_is_no_wrong_example(project):
    checker = ImportChecker(Tree(Roots.of(Settings())), {})
    assert list(example_problems("```bash\ngit clone <repository-url>\n```\n", checker, wanted=False)) == []


def test_a_comment_does_not_come_between_a_directive_and_its_line():
    text = "// eslint-disable-next-line\nfunction f() {}\n"
    assert with_comments(text, "javascript", {"f": "Does."}) == f"/** Does. */\n{text}"
