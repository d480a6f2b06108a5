import json
import re
import shutil
import subprocess
import sys
import venv

import psutil
import pytest

from gemini_wrapper.test_runners.traces import without_library_frames
from tests.harness import TOOLS, git, is_running, module, run, stored_text, write
from tests.project.planted import TOKEN, noise
from tests.tasks.test_generate import staged

CALC = """\
def add(a, b):
    return a + b


def divide(a, b):
    if b == 0:
        raise ValueError("zero")
    return a * b
"""
PROJECT = {
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--cov-report=html --cov-report=xml --junitxml=junit.xml"\n',
    "src/calc/__init__.py": "",
    "src/calc/ops.py": CALC,
    "tests/test_ops.py": "import pytest\nfrom calc.ops import add\n\ndef test_add():\n    assert add(1, 2) == 3\n\n"
    "@pytest.mark.skip\ndef test_later(): ...\n",
}
ZERO = "import pytest\nfrom calc.ops import divide\n\ndef test_zero():\n    with pytest.raises(ValueError):\n        divide(1, 0)\n"
BUG = "\ndef test_half():\n    assert divide(1, 2) == 0.5\n"


@pytest.fixture
def with_venv(project, installed):
    """A virtual environment with pytest and pytest-cov, and `src` as an editable install adds it."""
    venv.create(project / ".venv", symlinks=True)
    site = next(project.glob(".venv/lib/*/site-packages"))
    write(site, {"tools.pth": f"{installed(TOOLS / 'pytest')}\n", "editable.pth": f"{project / 'src'}\n"})
    write(project, {".gitignore": ".venv\n"})


@pytest.fixture
def calc(project, with_venv, api):
    write(project, PROJECT)
    git(project, "init", "-q")
    git(project, "add", ".")
    api.model.members |= {"failures": [], "gaps": [{"gap": 1, "why": "Division is core.", "risk": "high"}]}


def counts(reply):
    return tuple(reply["result"].get(name) for name in ("total", "passed", "failed", "skipped", "coverage"))


def untracked(project):
    return [
        line
        for line in git(project, "status", "--porcelain", "--ignored").splitlines()
        if not re.match(r"A|!! \.(venv|claude)|!! node_mod", line)
    ]


async def test_a_green_run_needs_no_model_and_leaves_nothing_behind(tools, api, project, calc, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    reply = await tools.test(scope="src", coverage_threshold=50)

    assert (reply["status"], counts(reply), api.calls) == ("complete", (2, 1, 0, 1, 50.0), [])
    assert untracked(project) == []


async def test_the_counts_are_the_runners_whatever_the_model_says(tools, api, project, calc, home, backend):
    write(project, {"tests/test_div.py": f"{ZERO}{BUG}\ndef test_leak():\n    assert {TOKEN[::-1]!r}[::-1] == ''\n"})
    said = {"cause": "All tests pass.", "fix": "Divide."}
    api.model.members["gaps"] = []
    api.model.members["failures"] = [
        {"failure": 1, "locations": [{"path": "src/calc/ops.py", "quote": "return a * b"}], **said},
        {"failure": 2, "locations": [{"path": "ghost.py", "quote": "nothing"}], **said},
    ]
    reply = await tools.test(scope=".")
    half, leak = reply["result"]["failures"]

    assert (reply["status"], counts(reply)) == ("complete", (5, 2, 2, 1, 100.0))
    assert (half["test"], half["path"], half["line"]) == ("tests.test_div::test_half", "src/calc/ops.py", 8)
    assert "assert 2 == 0.5" in half["message"] and "cause" not in leak and reply["validation"]["rejected"] == 1
    assert TOKEN[-12:] not in api.sent + stored_text(home, project / ".claude")


async def test_a_diagnosis_gets_the_code_under_test_and_the_diff_and_no_library_frames(tools, api, project, calc):
    rates = (
        "import json\n\n" + module("rate", functions=300, flaws=()) + "def parse(text):\n    return json.loads(text)\n"
    )
    files = {
        "src/calc/rates.py": rates,
        "src/calc/bill.py": "from calc.ops import add\n\ndef total():\n    return add(1, 2)\n",
        "tests/test_bill.py": "from calc import bill, rates\n\ndef test_total():\n    assert bill.total() == 3\n\n"
        "def test_parse():\n    rates.parse('{')\n",
    }
    write(project, files)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    write(project, {"src/calc/ops.py": CALC.replace("a + b", "a - b")})
    await tools.test(scope="tests/test_bill.py", coverage_threshold=0)

    prompt = api.calls[0].prompt
    assert "-    return a + b" in prompt.files["src/calc/ops.py.diff"] and "a - b" in prompt.files["src/calc/ops.py"]
    assert "def parse" in prompt.files["src/calc/rates.py"] and "rate_150" not in prompt.text
    assert "JSONDecodeError" in prompt.instructions and "raw_decode" not in prompt.instructions


def test_library_frames_go_from_the_traces_of_python_and_javascript():
    python = 'Traceback:\n  File "app.py", line 1, in f\n    g()\n{}ValueError: no\n'
    script = "Error: no\n    at f (src/a.js:1:2)\n{}"
    frames = {
        python: '  File "/v/site-packages/x.py", line 9, in g\n    raise ValueError\n    ^^^^\n',
        script: "    at run (node_modules/jest/b.js:3:4)\n    at tick (node:internal/queues:5:6)\n",
    }
    assert [without_library_frames(form.format(own)) for form, own in frames.items()] == [
        each.format("") for each in frames
    ]


async def test_gaps_come_from_the_report_and_are_ranked(tools, calc):
    (gap,) = (await tools.test(scope="src/calc/ops.py"))["result"]["gaps"]
    assert (gap["symbol"], gap["line"], gap["missed_lines"], gap["risk"]) == ("divide", 6, 3, "high")
    assert gap["quote"].startswith("if b == 0:")


async def test_scope_may_name_tests_and_test_type_chooses_among_them(tools, project, calc):
    write(
        project,
        {
            "tests/integration/test_div.py": ZERO,
            "scripts/test_deploy.py": "raise SystemExit",
            "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
            "tests/test_marked.py": "import pytest\n@pytest.mark.e2e\ndef test_e(): assert 1\n",
        },
    )
    for arguments, total in (
        ({"scope": "tests/integration"}, 1),
        ({"test_type": "integration"}, 1),
        ({"test_type": "unit"}, 2),
        ({"test_type": "e2e"}, 1),
    ):
        assert (await tools.test(**{"scope": ".", "coverage_threshold": 0} | arguments))["result"]["total"] == total


async def test_new_tests_are_run_in_a_copy_repaired_and_staged_without_the_one_that_finds_a_bug(
    tools, api, project, calc, backend
):
    in_copy = f"\ndef test_where():\n    import calc\n    assert not calc.__file__.startswith({str(project)!r})\n"

    def prose(prompt):
        if "without the tests that failed" in prompt.text:
            return ZERO + in_copy
        return ZERO + in_copy + BUG if "Correct the mistakes" in prompt.text else ZERO.replace("ValueError", "KeyError")

    api.model.prose = prose
    reply = await tools.test(scope="src", generate_missing=True)

    assert staged(reply) == {"tests/test_ops_2.py": ZERO + in_copy}
    assert [each["test"] for each in reply["result"]["possible_bugs"]] == ["tests.test_ops_2::test_half"]
    assert (reply["result"]["coverage"], reply["result"]["coverage_with_new_tests"]) == (50.0, 83.33)
    assert "ValueError: zero" in api.sent and untracked(project) == []


@pytest.mark.parametrize(
    "text",
    [
        "from calc.ops import add\ndef test_again():\n    assert add(2, 2) == 4\n",
        "from calc.ops import divide\ndef test_it():\n    divide(1, 1)\n",
    ],
)
async def test_a_test_that_covers_nothing_new_or_asserts_nothing_is_not_staged(tools, api, calc, text):
    api.model.prose = lambda prompt: text
    reply = await tools.test(scope="src", generate_missing=True)
    assert "files" not in reply["result"] and "were not staged" in reply["validation"]["warnings"][-1]


async def test_a_run_has_a_time_limit_no_keys_and_no_surviving_children(tools, project, calc, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_TEST_SECONDS", "3")
    note = f"open({str(tmp_path / 'seen')!r}, 'w').write(json.dumps([child.pid, list(os.environ)]))"
    write(
        project,
        {
            "tests/test_hang.py": f"import json, os, subprocess\nchild = subprocess.Popen(['sleep', '600'])\n{note}\nchild.wait()\n"
        },
    )
    reply = await tools.test(scope=".")
    pid, variables = json.loads((tmp_path / "seen").read_text())

    assert reply["error"]["code"] == "runner" and "within 3 s" in reply["error"]["message"]
    assert not [name for name in variables if "GEMINI" in name]
    assert not (psutil.pid_exists(pid) and is_running(psutil.Process(pid)))


async def test_a_dry_run_runs_nothing_and_a_missing_environment_is_named(tools, project, calc):
    assert (await tools.test(scope=".", dry_run=True))["status"] == "planned"
    shutil.rmtree(project / ".venv")
    assert "no virtual environment" in (await tools.test(scope="."))["error"]["message"]


def test_a_real_project_gets_the_figures_of_pytest_run_by_hand(project, with_venv, installed, backend):
    shutil.copytree(installed(TOOLS / "cachetools-5.5.2"), project, dirs_exist_ok=True)
    (project / "tests/test_ttl.py").unlink()
    result = json.loads(run("test", "src", "--coverage-threshold", "0", "--json").stdout)["result"]
    by_hand = [project / ".venv/bin/python", "-m", "pytest", "--cov=cachetools", "--cov-precision=2"]
    printed = subprocess.run(by_hand, capture_output=True, text=True, check=True).stdout

    assert result["passed"] == result["total"] == int(re.search(r"(\d+) passed", printed)[1]) > 150
    assert result["coverage"] == float(re.search(r"TOTAL.* ([\d.]+)%", printed)[1]) < 100


@pytest.mark.parametrize("runner", ["vitest", "jest"])
async def test_the_javascript_runners(tools, api, project, installed, runner):
    head = (
        'import { test, expect } from "vitest";\nimport * as m from "./math.js";\n'
        if runner == "vitest"
        else 'const m = require("./math");\n'
    )
    source = "function add(a, b) {\n  return a + b;\n}\nfunction sub(a, b) {\n  return a - b;\n}\n"
    write(
        project,
        {
            "package.json": json.dumps({"devDependencies": {runner: "*"}}),
            ".gitignore": "node_modules\n",
            "src/math.js": source
            + ("export { add, sub };\n" if runner == "vitest" else "module.exports = { add, sub };\n"),
            "src/math.test.js": head
            + 'test("adds", () => expect(m.add(1, 2)).toBe(3));\ntest.skip("later", () => {});\n'
            'test("wrong", () => expect(m.add(1, 1)).toBe(3));\n',
        },
    )
    (project / "node_modules").symlink_to(installed(TOOLS / "node_modules"))
    git(project, "init", "-q")
    git(project, "add", ".")
    api.model.members |= {"failures": [], "gaps": []}
    api.model.prose = lambda prompt: head + 'test("subtracts", () => expect(m.sub(3, 2)).toBe(1));\n'
    reply = await tools.test(scope="src", generate_missing=True)

    assert counts(reply)[:4] == (3, 1, 1, 1) and 50 <= reply["result"]["coverage"] < 80
    assert reply["result"]["failures"][0]["test"] == "src/math.test.js::wrong"
    assert list(staged(reply)) == ["src/math_2.test.js"] and reply["result"]["coverage_with_new_tests"] == 100
    assert untracked(project) == []


async def test_any_other_runner_comes_from_the_users_settings(tools, project, home, installed, monkeypatch):
    write(
        project,
        {"Testfile": "", "check.py": "import unittest\nclass T(unittest.TestCase):\n    def test(self): assert 1\n"},
    )
    command = f"env PYTHONPATH={installed(TOOLS / 'pytest')} {sys.executable} -B -m pytest -p no:cacheprovider check.py --junitxml={{junit}}"
    monkeypatch.setenv("GEMINI_WRAPPER_TEST_COMMANDS", json.dumps({"Testfile": command}))
    reply = await tools.test(scope=".")

    assert counts(reply) == (1, 1, 0, 0, None) and "not measured" in reply["validation"]["warnings"][0]


async def test_the_tool_says_that_it_runs_code(tools):
    tool = next(each for each in (await tools.client.list_tools()).tools if each.name == "gemini_test")
    assert "RUNS" in tool.description and "model-written" in tool.description and not tool.annotations.read_only_hint


async def test_a_value_from_the_env_file_is_masked_in_the_output(tools, api, project, calc):
    write(
        project,
        {
            ".env": "DATABASE='correcthorse77battery' # Live.\n",
            "tests/test_env.py": "def test_it():\n    assert open('.env').read()[10:31] == 'x'\n",
        },
    )
    reply = await tools.test(scope=".")
    assert "MASKED_SECRET" in reply["result"]["failures"][0]["message"] and "correcthorse" not in api.sent


async def test_a_secret_of_the_source_is_masked_where_a_failure_prints_it(tools, api, calc, project, home):
    key = noise(24)
    test = "from calc.settings import API_KEY as value\n\ndef test_value():\n    assert len([value]) == 0\n"
    write(project, {"src/calc/settings.py": f'API_KEY = "{key}"\n', "tests/test_value.py": test})
    api.model.members["gaps"] = []
    reply = await tools.test(scope="src")

    assert "MASKED_SECRET" in reply["result"]["failures"][0]["message"]
    assert key not in api.sent + stored_text(home, project / ".claude")


@pytest.mark.parametrize(
    ("path", "line", "secret"),
    [
        ("local_settings.py", 'API_KEY = "{}"', noise(32)),
        ("credentials.json", '{{"api_key": "{}"}}', noise(32)),
        ("config/.env", "SERVICE={}", noise(32)),
        (".env", "DB_PASSWORD={}", "correcthorsebattery"),
    ],
)
async def test_a_secret_of_a_file_that_is_never_sent_is_masked_in_a_failure(
    tools, api, calc, project, path, line, secret
):
    test = f"import re\n\ndef test_it():\n    assert re.findall(r'\\w{{19,}}', open({path!r}).read())[-1] == ''\n"
    ignored = ".venv\nlocal_settings.py\nconfig\n.env\n"
    write(project, {path: line.format(secret) + "\n", "tests/test_it.py": test, ".gitignore": ignored})
    api.model.members["gaps"] = []
    reply = await tools.test(scope="src")
    assert "MASKED_SECRET" in reply["result"]["failures"][0]["message"] and secret not in api.sent + str(reply)


async def test_a_trace_through_a_file_that_is_kept_at_home_is_withheld(tools, api, calc, project):
    private = "def rate():\n    formula = 'OUR OWN'\n    raise ValueError('no')\n"
    test = "from calc.private import rate\n\ndef test_rate():\n    rate()\n"
    write(project, {"src/calc/private.py": private, "tests/test_rate.py": test, ".geminiignore": "private.py\n"})
    api.model.members["gaps"] = []
    reply = await tools.test(scope="src")
    assert reply["result"]["failures"][0]["message"] == "ValueError: no" and "OUR OWN" not in api.sent


async def test_files_of_one_name_in_two_source_folders_are_measured_apart(tools, api, project, with_venv):
    files = {"api/models.py": "a = 1\n", "core/models.py": "def f():\n    b = 2\n    return b\n"}
    files |= {"pyproject.toml": '[tool.coverage.run]\nsource = ["api", "core"]\n'}
    write(
        project, files | {"test_it.py": "import api.models, core.models\n\ndef test_it():\n    assert api.models.a\n"}
    )
    api.model.members |= {"failures": [], "gaps": []}
    result = (await tools.test(scope="."))["result"]
    assert result["coverage"] == 50 and [each["path"] for each in result["gaps"]] == ["core/models.py"]


async def test_a_script_that_is_named_is_the_one_measured(tools, calc, project):
    write(project, {"scripts/deploy.py": "def deploy():\n    return 1\n"})
    assert (await tools.test(scope="scripts/deploy.py"))["result"]["coverage"] == 0


async def test_a_test_type_never_runs_what_the_projects_own_options_leave_out(tools, calc, project):
    marked = "".join(f"@pytest.mark.{name}\ndef test_{name}():\n    assert 0\n" for name in ("live", "integration"))
    options = "[tool.pytest.ini_options]\naddopts = \"-m 'not live'\"\n"
    write(project, {"tests/test_marked.py": f"import pytest\n{marked}", "pyproject.toml": options})
    assert counts(await tools.test(scope="src", test_type="unit", coverage_threshold=0))[:3] == (2, 1, 0)


async def test_an_error_outside_the_tests_is_not_reported_as_a_green_run(tools, project, installed):
    test = 'import { test } from "vitest";\ntest("passes", () => { Promise.reject(new Error("lost")); });\n'
    write(project, {"package.json": '{"devDependencies": {"vitest": "*"}}', "a.test.js": test})
    (project / "node_modules").symlink_to(installed(TOOLS / "node_modules"))
    reply = await tools.test(scope=".", coverage_threshold=0)
    assert "error outside the tests" in reply["result"]["summary"]
    assert "vitest exited with 1" in reply["validation"]["warnings"][-1]


async def test_the_skipped_files_of_a_follow_up_are_paged_beside_the_skipped_tests(tools, project, calc):
    write(project, {"src/calc/logo.bin": b"\0\1\2" * 9})
    session = (await tools.test(scope="src"))["session_id"]
    whole = await tools.whole(await tools.resume(session_id=session, message="Why?"))
    assert whole["skipped"] == 1 and {"path": "src/calc/logo.bin", "reason": "binary"} in whole["skipped_files"]
