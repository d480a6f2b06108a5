"""gemini_test finds the project's own pytest, and obeys its `test` script."""

import json
import os
import venv

import pytest

from gemini_wrapper.test_runners.commands import Invocation
from gemini_wrapper.test_runners.javascript import JavaScript
from tests.harness import TOOLS, write
from tests.tasks.test_generate import staged
from tests.tasks.test_test import counts

PYTHON_PROJECT = {
    "pyproject.toml": "",
    "shop.py": "def total():\n    return 3\n",
    "test_shop.py": "import only_here, shop\n\ndef test_total():\n    assert shop.total() == 3\n",
}
GREEN = (1, 1, 0, 0, 100)


@pytest.fixture
def environment(project, installed):
    """Makes one with pytest, and with a module that the project's test needs unless it is the wrong one."""
    write(project, PYTHON_PROJECT)

    def make(prefix, *, is_right=True):
        venv.create(prefix, symlinks=True)
        site = next(prefix.glob("lib/*/site-packages"))
        write(site, {"tools.pth": f"{installed(TOOLS / 'pytest')}\n", "only_here.py" if is_right else "other.py": ""})
        return prefix

    return make


def program(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and ".claude" not in file.parts}


async def run_unchanged(tools, project, **arguments):
    before = contents(project)
    reply = await tools.test(**{"scope": ".", "coverage_threshold": 0} | arguments)
    assert "result" in reply and contents(project) == before, reply
    return reply


@pytest.mark.parametrize("kind", ["pipx", "shim", "launcher"])
async def test_pytest_that_is_only_on_path(tools, project, tmp_path, home, environment, kind):
    prefix, main = environment(tmp_path / "tool"), "import pytest\nraise SystemExit(pytest.console_main())\n"
    if kind == "pipx":
        program(home / ".local/bin/pytest", f"#!{prefix}/bin/python -E\n{main}")
    elif kind == "shim":
        program(tmp_path / "bin/pytest", f'#!/bin/sh\nexec {prefix}/bin/python -m pytest "$@"\n')
    else:
        next(prefix.glob("lib/*/site-packages/tools.pth")).unlink()
        added = f"import sys\nsys.path.append({str(TOOLS / 'pytest')!r})\n"
        program(tmp_path / "bin/pytest", f"#!{prefix}/bin/python\n{added}{main}")
    assert counts(await run_unchanged(tools, project)) == GREEN


async def test_the_environment_that_uv_is_told_to_use(tools, project, environment, monkeypatch):
    environment(project / "../elsewhere")
    environment(project / ".venv", is_right=False)
    write(project, {"uv.lock": "", ".gitignore": ".venv"})
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "../elsewhere")
    assert counts(await run_unchanged(tools, project)) == GREEN


@pytest.mark.parametrize(
    ("tool", "file", "question"), [("poetry", "poetry.lock", "env info --path"), ("pipenv", "Pipfile", "--venv")]
)
async def test_the_environment_that_a_tool_names_comes_before_an_active_one(
    tools, project, tmp_path, environment, monkeypatch, tool, file, question
):
    """The tool only says where the environment is, so a script stands in for it."""
    prefix = environment(tmp_path / "cache/shop-py3")
    program(tmp_path / "bin" / tool, f'#!/bin/sh\n[ "$*" = "{question}" ] && echo Note. >&2 && echo {prefix}\n')
    write(project, {file: ""})
    monkeypatch.setenv("VIRTUAL_ENV", str(environment(tmp_path / "active", is_right=False)))
    assert counts(await run_unchanged(tools, project)) == GREEN


@pytest.mark.parametrize("place", ["miniforge3/envs/shop", "registered/shop", "configured/shop"])
async def test_the_conda_environment_that_is_named_is_activated(tools, project, home, environment, place):
    state = json.dumps({"env_vars": {"A": "1"}})
    write(environment(home / place), {"conda-meta/state": state, "etc/conda/activate.d/b.sh": "export B=2"})
    write(home, {".conda/environments.txt": f"{home}/registered/shop\n", ".condarc": "envs_dirs: [~/configured]"})
    check = "    import os\n    assert os.environ['A'] + os.environ['B'] == '12'\n"
    write(project, {"environment.yml": "name: shop\n", "test_shop.py": PYTHON_PROJECT["test_shop.py"] + check})
    assert counts(await run_unchanged(tools, project)) == GREEN


async def test_an_environment_that_is_missing_is_not_made_and_the_error_says_how_to(tools, project):
    write(project, PYTHON_PROJECT | {"uv.lock": ""})
    assert "Run uv sync" in (await tools.test(scope="."))["error"]["message"] and not (project / ".venv").exists()


JEST = "node_modules/jest/bin/jest.js"
MODULES = "--experimental-vm-modules"
CHECK = 'test("adds", () => expect(add(1, 2) + process.env.LABEL + globalThis.ready).toBe("3a btrue"));\n'
ADD = "export function add(a, b) {\n  return a + b;\n}\n"


@pytest.fixture
def node_project(project, installed):
    """Its test passes only with the configuration, a variable and, under jest, Node's flag for modules."""

    def make(scripts):
        write(
            project,
            {
                "package.json": json.dumps({"type": "module", "scripts": scripts, "config": {"label": "a b"}}),
                "config/jest.json": json.dumps({"rootDir": "..", "transform": {}, "globals": {"ready": True}}),
                "config/vitest.config.js": 'export default { test: { setupFiles: [new URL("setup.js", import.meta.url).pathname] } };\n',
                "config/setup.js": "globalThis.ready = true;\n",
                "config/variables": "export LABEL='a b'\n",
                "scripts/test.sh": f'#!/bin/sh\nset -e\n. config/variables\n# Modules.\nexec node {MODULES} \\\n  {JEST} "$@"\n',
                "config/env.config.js": 'import { TestEnvironment } from "jest-environment-node";\n'
                "export default class extends TestEnvironment { async setup() { this.global.ready = true; } }\n",
                "src/math.js": ADD,
                "src/math.test.js": f'import {{ add }} from "./math.js";\n{CHECK}',
                ".gitignore": "node_modules\n",
            },
        )
        (project / "node_modules").symlink_to(installed(TOOLS / "node_modules"))

    return make


@pytest.mark.parametrize(
    "scripts",
    [
        {"test": f"LABEL='a b' NODE_OPTIONS={MODULES} jest --config config/jest.json --watchAll -u --coverage"},
        {"test": f'cross-env LABEL="a b" node {MODULES} {JEST} --env ./config/env.config.js --watch src 2>&1 | cat'},
        {
            "pretest": "touch built",
            "test": "export LABEL=$npm_package_config_label && npm run -s unit -- -c config/jest.json; touch done",
            "unit": f'NODE_OPTIONS="${{NODE_OPTIONS:-}} {MODULES}" npx jest --reporters default absent --bail',
        },
        {
            "test": "run-s 'check:*'",
            "check:lint": "touch linted",
            "check:unit": "LABEL='a b' yarn vitest watch --globals -c config/vitest.config.js",
        },
        {
            "test": "cd src && LABEL='a b' vitest -w --globals --config $PWD/../config/vitest.config.js --coverage --reporter verbose --environment node"
        },
        {"test": "sh scripts/test.sh -c config/jest.json"},
    ],
    ids=["variables", "node", "another-script", "run-s", "cd", "shell-file"],
)
async def test_the_options_of_the_test_script_apply_and_nothing_is_changed(tools, project, node_project, scripts):
    node_project(scripts)
    assert counts(await run_unchanged(tools, project, scope="src")) == GREEN


async def test_a_script_that_starts_the_runner_twice_gets_the_sum_and_each_run_keeps_its_files(
    tools, project, node_project
):
    jest = f"node {MODULES} {JEST} -c config/jest.json -i"
    node_project({"test": f"LABEL='a b' {jest} src/math && LABEL=c {jest} src/other"})
    other = 'test("label", () => expect(process.env.LABEL).toBe("c"));\n'
    write(project, {"src/other.test.js": other, "src/left_out.test.js": "throw 1;\n"})

    assert counts(await run_unchanged(tools, project, scope="src")) == (2, 2, 0, 0, 100)
    assert counts(await run_unchanged(tools, project, scope="src/other.test.js"))[:3] == (1, 1, 0)


async def test_the_parts_of_the_script_that_are_left_out_are_named(project, node_project, tmp_path):
    node_project({"pretest": "tsc -b", "test": "npm install jest && echo Start && jest || jest --onlyFailures"})
    plan = await JavaScript("jest", [project]).plan(Invocation(project, [], [], tmp_path, os.environ))
    assert len(plan.commands) == 1 and "test script: tsc, npm install." in plan.warnings[0]


async def test_new_tests_are_tried_with_the_scripts_options(tools, api, project, node_project):
    node_project({"test": f"LABEL='a b' node {MODULES} {JEST} -c config/jest.json"})
    write(project, {"src/math.js": ADD + ADD.replace("add", "sum")})
    api.model.members |= {"failures": [], "gaps": []}
    api.model.prose = lambda prompt: f'import {{ sum as add }} from "./math.js";\n{CHECK}'
    reply = await tools.test(scope="src", generate_missing=True)
    assert list(staged(reply)) == ["src/math_2.test.js"] and reply["result"]["coverage_with_new_tests"] == 100


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("LABEL=$(touch ran) jest", "$(touch ran), which is not run"),
        ("dotenv -- jest", "needs dotenv"),
        ("npm test", "Found no"),
    ],
)
async def test_a_script_that_cannot_be_followed_is_an_error_and_not_a_failed_test(
    tools, project, node_project, script, cause
):
    node_project({"test": script})
    assert cause in (await tools.test(scope="src"))["error"]["message"] and not (project / "ran").exists()
