"""Nothing disappears from a file unless its writer says so."""

import pytest

from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.validation.removals import removed_from
from tests.harness import module, write
from tests.project.planted import noise
from tests.standin.server import Step
from tests.tasks.test_generate import staged, writes

HUNDRED = module("f", functions=100)
CLASS = "class Cart:\n    def total(self):\n        return 1\n\n    def clear(self):\n        self.items = []\n"
TABLE, ROUTE = "CREATE TABLE %s (\n  id int\n);\n", "app.get('/%s', show);\n"
SUITE, CASE = "describe('x', () => {\n%s});\n", "  it('%s', () => {\n    check();\n  });\n"


def blocks(form, names):
    return "".join(form % name for name in names)


@pytest.mark.parametrize(
    ("path", "before", "after", "removed"),
    [
        ("a.py", CLASS, CLASS + "\n\nRATE = 2\n", []),
        ("a.py", CLASS, CLASS.replace("return 1", "return 2"), []),
        ("a.py", CLASS, CLASS.partition("\n\n")[0], ["Cart.clear"]),
        ("a.py", CLASS, "RATE = 2\n", ["Cart"]),
        ("a.py", CLASS, CLASS.replace("self.items = []", "...  # wie zuvor"), ["Cart.clear"]),
        ("a.py", "__all__ = ['a', 'b']\na = b = 1\n", "__all__ = ['a']\na = b = 1\n", ["b"]),
        ("p/__init__.py", "from .x import a, b\n", "from .x import a\n", ["b"]),
        (
            "a.ts",
            "export const a = 1;\nexport function b() { return 1 }\n",
            "export const a = 1;\nfunction b() { return 1 }\n",
            ["b"],
        ),
        ("a.js", "function a() { run() }\n", "function a() { /* as it was */ }\n", ["a"]),
        (
            "a.go",
            "package a\nfunc (A) S() int { return 1 }\nfunc (B) S() int { return 2 }\n",
            "package a\nfunc (A) S() int { return 1 }\n",
            ["S"],
        ),
        ("package.json", '{"scripts": {"a": 1, "b": 2}}', '{"scripts": {"a": 1}}', ["scripts.b"]),
        ("README.md", "# Shop\n\n## Use\n\nSo.\n", "# Shop\n", ["Use"]),
        ("README.md", "# Shop\n\n## Instalation\n", "# Shop\n\n## Installation\n", []),
        ("a.txt", "".join(f"Line {n}.\n" for n in range(60)), "Line 0.\nAnd so on.\n", ["most lines"]),
        ("a.py", CLASS, CLASS.replace("self.items = []", "# As before.\n        return None"), ["Cart.clear"]),
        ("a.py", "A = 'MASKED_SECRET_3fa9c1'\n", "A = 'x'  # MASKED_SECRET_3fa9c1\n", ["MASKED_SECRET_3fa9c1"]),
        ("a.sql", blocks(TABLE, "abc"), blocks(TABLE, "a") + "-- so on\n", ["CREATE TABLE b (", "CREATE TABLE c ("]),
        ("a.sql", blocks(TABLE, "abc"), blocks(TABLE, "cabd").replace("CREATE TABLE", "create table"), []),
        ("a.js", blocks(ROUTE, "ab"), blocks(ROUTE, "a"), ["app.get('/b' show);"]),
        ("a.js", SUITE % blocks(CASE, "ab"), SUITE % blocks(CASE, "b"), ["it('a' () => {"]),
        ("a.css", "#a { top: 0 }\n#b { top: 0 }\n", "#a { top: 1px }\n", ["#b { top: 0 }"]),
        ("a.ini", "[a]\nx = 1\n[b]\n", "; Ours.\n[a]\nx = 2\n", ["[b]"]),
        ("a.yml", "kind: A\n---\nkind: B\n", "kind: A\n", ["kind: B"]),
        ("a.yml", "a:\n  b:\n    c: 1\nd: 1\n", "d: 1\n", ["a"]),
        ("a.ts", "export * from './a';\nexport * from './b';\n", "export * from './a';\n", ["export * from './b';"]),
        ("a.py", "import os\n# Old.\nrun()\n", "def main():\n    run()\n", []),
        ("a.py", "def f():\n    if debug:\n        log()\n    go()\n", "def f():\n    go()\n", []),
    ],
)
def test_what_is_gone_is_judged_by_the_code(path, before, after, removed):
    assert removed_from(path, before, after) == removed


async def test_a_gutted_file_is_invalid_and_cannot_be_applied(tools, api, project):
    write(project, {"a.py": HUNDRED})
    gutted = f"{module('f', functions=1)}# ... (the others as before)\n"
    reply = await tools.generate(spec="Tidy.", files=writes(api, {"a.py": gutted}))

    assert reply["status"] == "invalid" and "has lost: f_1, f_2" in api.calls[-1].prompt.text
    assert (await tools.apply(session_id=reply["session_id"]))["status"] == "failed"
    assert (project / "a.py").read_text() == HUNDRED


def declaring(api, names):
    api.model.sloppy = False
    api.respond = lambda call: Step(text=f"REMOVED: {names(call.prompt)}\n{api.model.reply(call.prompt)}")


async def test_a_declared_removal_is_valid_listed_and_remembered_by_a_follow_up(tools, api, project):
    write(project, {"a.py": HUNDRED})
    files = writes(api, texts := {"a.py": module("f", functions=98)})
    declaring(api, lambda prompt: "f_98")
    assert (await tools.generate(spec="Drop two.", files=files))["status"] == "invalid"

    declaring(api, lambda prompt: "`f_98`, f_99()")
    reply = await tools.generate(spec="Drop two.", files=files)
    assert staged(reply) == texts and reply["result"]["files"][0]["removed_names"] == ["f_98", "f_99"]
    api.respond = lambda call: None
    assert (await tools.resume(session_id=reply["session_id"], message="Again."))["status"] == "complete"


@pytest.mark.parametrize(
    ("names", "status"), [("orders", "invalid"), ("orders, user", "invalid"), ("orders, users", "complete")]
)
async def test_a_block_is_declared_by_a_part_of_its_first_line(tools, api, project, names, status):
    write(project, {"a.sql": blocks(TABLE, ["items", "orders", "users"])})
    files = writes(api, {"a.sql": blocks(TABLE, ["items"])})
    declaring(api, lambda prompt: names)
    assert (await tools.generate(spec="Drop two.", files=files))["status"] == status


async def test_a_secret_is_overwritten_only_if_that_is_declared_and_then_the_reply_says_so(tools, api, project):
    write(project, {".gitignore": "local.py\n", "local.py": f'API_KEY = "{noise(32)}"\n'})
    files = writes(api, {"local.py": 'API_KEY = "changeme"\n'})
    assert (await tools.generate(spec="Tidy.", files=files))["status"] == "invalid"

    declaring(api, lambda prompt: PLACEHOLDER.search(prompt.files["local.py"])[0])
    reply = await tools.generate(spec="Remove the key.", files=files)
    assert reply["status"] == "complete" and "removes a secret" in reply["validation"]["warnings"][0]


@pytest.mark.parametrize(("said", "status"), [("Done.", "invalid"), ("REMOVED: a.py: Cart.clear", "complete")])
async def test_an_agent_must_declare_its_removals_too(tools, api, project, gemini_cli, said, status):
    write(project, {"a.py": CLASS})
    api.model.prose = lambda prompt: f"{said}\n"
    api.script(Step(tool=("write_file", {"file_path": "a.py", "content": CLASS.partition("\n\n")[0] + "\n"})))
    assert (await tools.delegate(task="Tidy.", access="write"))["status"] == status
