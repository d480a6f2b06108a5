import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.harness import module, package, run, stored_text, write
from tests.project.planted import TOKEN, noise
from tests.standin.google_errors import daily_quota
from tests.standin.server import Step

SHOP = {
    "shop/cart.py": "from .tax import rate\n\n\ndef total(price):\n    return price * (1 + rate())\n",
    "shop/tax.py": "def rate():\n    return 0.2\n",
}


def writes(api, texts, *, first=None, exports=None):
    """The model writes `texts`, but `first` until it is told what is wrong."""

    def prose(prompt):
        was_told = prompt.is_correction or "Start from its text above" in prompt.instructions
        return texts[prompt.target] if was_told else (first or {}).get(prompt.target, texts[prompt.target])

    api.model.prose = prose
    api.model.members["files"] = [
        {"path": path, "exports": (exports or {}).get(path, []), "interface": f"Interface of {path}."} for path in texts
    ]
    return [{"path": path, "description": f"The {path} part."} for path in texts]


def staged(reply):
    folder = Path(reply["result"]["staged_dir"])
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


async def test_thirty_files_are_agreed_written_at_once_and_staged(tools, api, project, backend):
    texts = {
        f"app/m{n}.py": f"from .m{(n + 1) % 30} import f{(n + 1) % 30}_0\n\n\n" + module(f"f{n}") for n in range(30)
    }
    api.respond = lambda call: Step(delay=0.15)
    reply = await tools.generate(spec="A ring.", files=writes(api, texts, exports={"app/m1.py": ["f1_0"]}))

    assert reply["status"] == "complete" and staged(reply) == texts
    assert reply["result"]["files"][0] == {"path": "app/m0.py", "lines": 123, "change": "added", "valid": True}
    assert api.most_at_once > 1 and all("Interface of app/m7.py." in call.prompt.text for call in api.calls[1:])
    assert not (project / "app").exists() and "request.get" not in str(reply) and "gemini_apply" in reply["next"]
    assert reply["validation"]["checks"] == {
        "format": "passed",
        "scope": "passed",
        "completeness": "passed",
    } | dict.fromkeys(("citations", "patterns"), "skipped")


@pytest.mark.parametrize("seed", range(3))
async def test_three_thousand_lines_cut_five_times_are_staged_byte_for_byte(tools, api, backend, seed):
    api.model.seed = seed
    texts = {"big.py": module("é", functions=500)}
    api.script(*(Step(cut=cut) for cut in (9_001, 7_003, 8_017, 0.5, 0.7)))
    reply = await tools.generate(spec="Much.", files=writes(api, texts))

    assert texts["big.py"].count("\n") == 3_000 and staged(reply) == texts
    assert reply["status"] == "complete" and len(api.calls) in (6, 7)


@pytest.mark.parametrize(
    ("path", "wrong", "right", "error"),
    [
        ("a.py", "def f(:\n", "x = 1\n", "does not parse: line 1"),
        ("a.json", '{"a": 1,}\n', "{}\n", "does not parse"),
        ("a.toml", "a = \n", "a = 1\n", "does not parse"),
        ("a.ts", "function f() { return (1; }\n", "export const a = 1;\n", "missing )"),
        ("a.go", "package a\nfunc f() {\n", "package a\n", "does not parse"),
        ("a.py", "x = 1\n# ... rest of the code here\n", "x = 1\n", "rest of the code here"),
        ("a.js", "// ... existing code ...\n", "let a;\n", "existing code"),
        ("a.py", "key = 'MASKED_SECRET_abc123'\n", "x = 1\n", "not a.py's"),
        ("a.py", "from .nowhere import x\n", "x = 1\n", "names no file of the project"),
        (
            "a.py",
            "from lib import absent\n",
            "from lib import present\n",
            "lib.py has no absent to import. It has: present",
        ),
        ("a.ts", 'import { absent } from "./web";\n', 'import { present } from "./web";\n', "web.ts has no absent"),
        ("styled/a.py", "if x:\n\ty = 1\n", "x = 1\n", "indent with spaces"),
        ("styled/a.py", "if x:\n  y = 1\n", "x = 1\n", "indent by 4 spaces, not 2"),
        ("styled/a.py", "x = 1 \n", "x = 1\n", "end no line in whitespace"),
        ("styled/a.py", f"x = {'1' * 50}\n", "x = 1\n", "within 40 characters"),
    ],
)
async def test_a_failed_check_goes_back_with_its_exact_error(tools, api, project, path, wrong, right, error):
    style = (
        "[styled/**]\nindent_style = space\nindent_size = 4\ntrim_trailing_whitespace = true\nmax_line_length = 40\n"
    )
    write(project, {"lib.py": "present = 1\n", "web.ts": "export const present = 1;\n", ".editorconfig": style})
    reply = await tools.generate(spec="Small.", files=writes(api, {path: right}, first={path: wrong}))

    assert (reply["status"], staged(reply)) == ("complete", {path: right})
    assert error in api.calls[-1].prompt.instructions and error not in api.calls[0].prompt.instructions
    assert reply["validation"]["checks"]["patterns"] == ("passed" if "styled" in path else "skipped")


async def test_the_users_lint_command_is_obeyed(tools, api, home):
    write(
        home,
        {
            ".config/gemini-wrapper/config.toml": f'[lint_commands]\n"*.py" = "{sys.executable} -m ruff check --no-cache --select F {{file}}"\n'
        },
    )
    reply = await tools.generate(spec="Small.", files=writes(api, {"a.py": "x = 1\n"}, first={"a.py": "import os\n"}))

    assert "`os` imported but unused" in api.calls[-1].prompt.instructions
    assert (staged(reply), reply["validation"]["checks"]["patterns"]) == ({"a.py": "x = 1\n"}, "passed")


async def test_the_plan_must_hold_every_file_and_no_other_and_each_file_what_was_agreed(tools, api):
    files = writes(api, SHOP, first={"shop/tax.py": "def vat(): ...\n"}, exports={"shop/tax.py": ["rate"]})
    plan = api.model.members["files"]
    api.model.members["files"] = lambda prompt: (
        [*plan, plan[0] | {"path": "extra.py"}] if prompt.is_correction else plan[:1]
    )
    reply = await tools.generate(spec="A shop.", files=files)

    assert "There is no entry for shop/tax.py" in api.calls[1].prompt.text and "must export rate" in api.sent
    assert (staged(reply), reply["validation"]["rejected"]) == (SHOP, 1)


async def test_the_prompt_holds_the_conventions_the_context_and_the_file_that_exists(tools, api, project):
    given = {
        "AGENTS.md": "Use no globals.\n",
        "shop/claude.md": "Money is Decimal.\n",
        "shop/stock.py": module("stock"),
    }
    write(
        project,
        given
        | {
            "other/GEMINI.md": "Not here.\n",
            "notes.txt": "VAT is 20%.\n",
            "shop/tax.py": "def rate():\n    return 0\n",
        },
    )
    arguments = {"style_guide": "Short names.", "templates": {"head": "# Shop"}, "context_files": ["notes.txt"]}
    reply = await tools.generate(spec="A shop.", files=writes(api, SHOP), **arguments)
    prompts = {call.prompt.target: call.prompt for call in api.calls}

    assert prompts["shop/cart.py"].files.keys() == {*given, "notes.txt"}
    assert "return 0\n" in prompts["shop/tax.py"].files["shop/tax.py"]
    assert all(text in prompts["shop/cart.py"].text for text in ("Short names.", "# Shop", "The shop/tax.py part."))
    assert reply["result"]["files"][1] | {"lines": 2} == {
        "path": "shop/tax.py",
        "lines": 2,
        "change": "modified",
        "valid": True,
        "added": 1,
        "removed": 1,
    }
    assert "-    return 0\n+    return 0.2\n" in (await tools.whole(reply, path="shop/tax.py"))["diff"]


async def test_context_too_large_for_a_prompt_is_ranked_by_the_spec(tools, api, project, small_shards):
    write(project, package() | {"src/greeting.py": "def greet_visitor():\n    return 'Hello.'\n"})
    reply = await tools.generate(
        spec="Greet visitors.", files=writes(api, {"a.txt": "Hello.\n"}), context_files=["src"]
    )

    last = next(call.prompt for call in api.calls if call.prompt.target)
    assert list(last.files) == ["src/greeting.py"] and "a search ranked best" in last.text and len(api.calls) == 2
    assert (reply["input"]["sent"], reply["input"]["searched"]) == (1, 24)


async def test_context_that_the_model_needs_all_of_goes_as_notes_and_key_files(tools, api, project, small_shards):
    write(project, package() | {"src/key.txt": "KEY facts.\n"})
    api.model.members["choices"] = [{"topic": 1, "lookups": [], "needs_every_file": True}]
    reply = await tools.generate(spec="Small.", files=writes(api, {"a.txt": "Hello.\n"}), context_files=["src"])

    last = next(call.prompt for call in api.calls if call.prompt.target)
    assert list(last.files) == ["src/key.txt"] and "Read 3 files." in last.text
    assert reply["input"]["sent"] == 25


async def test_new_dependencies_are_read_from_the_imports(tools, api, project):
    write(project, {"requirements.txt": "Flask>=3\n"})
    texts = {
        "a.py": "import os, flask, httpx\n",
        "a.js": 'import "node:fs"; import "@scope/pad/left"; import "path";\n',
    }
    assert (await tools.generate(spec="Both.", files=writes(api, texts)))["result"]["dependencies_added"] == [
        "@scope/pad",
        "httpx",
    ]


async def test_a_file_that_stays_wrong_is_staged_as_invalid_and_a_message_mends_only_that(tools, api):
    files = writes(api, SHOP | {"shop/cart.py": "def total(:\n"})
    reply = await tools.generate(spec="A shop.", files=files)
    assert (reply["status"], reply["validation"]["checks"]["format"]) == ("invalid", "failed")
    assert [each["valid"] for each in reply["result"]["files"]] == [False, True]

    writes(api, {"shop/cart.py": SHOP["shop/cart.py"]})
    api.calls.clear()
    mended = await tools.resume(session_id=reply["session_id"], message="Close the bracket.")
    assert (mended["status"], staged(mended)) == ("complete", SHOP)
    assert {call.prompt.target for call in api.calls} == {None, "shop/cart.py"}
    assert (
        api.calls[1].prompt.files == {"shop/cart.py": "def total(:\n"}
        and "Close the bracket." in api.calls[1].prompt.text
    )


async def test_a_stopped_job_keeps_its_files_and_no_other_job_reuses_them(tools, api, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_CONCURRENCY", "1")
    api.model.sloppy = False
    api.script(Step(), Step(), daily_quota(), daily_quota())
    stopped = await tools.generate(spec="A shop.", files=writes(api, SHOP))
    assert (stopped["status"], len(staged(stopped))) == ("partial", 1)
    done = await tools.resume(session_id=stopped["session_id"])
    assert (staged(done), done["usage"]["calls"]) == (SHOP, 1)
    assert (await tools.generate(spec="A shop.", files=writes(api, SHOP)))["usage"]["calls"] == 3


@pytest.mark.parametrize(
    "path", ["../x.py", ".git/hooks/x", "a/.GIT/config", "link/x.py", ".env", "image.bin", "private/x.py", "folder"]
)
async def test_a_path_that_may_not_be_written_is_refused_before_any_call(tools, api, project, tmp_path, path):
    write(project, {"image.bin": bytes(range(256)), ".geminiignore": "private\n", "folder/a.py": ""})
    (project / "link").symlink_to(tmp_path)
    reply = await tools.generate(spec="Anything.", files=[{"path": path}])

    assert (reply["error"]["code"], api.calls) == ("invalid_input", [])


def test_the_command_line_generates_and_applies_with_secrets_kept_out_of_the_session(api, project, home, backend):
    write(project, {"config.py": f'TOKEN = "{TOKEN}"\n'})
    api.model.prose = lambda prompt: prompt.files["config.py"] + "DEBUG = False\n"
    done = run("generate", "Add DEBUG.", "--files", "config.py: the settings")
    assert TOKEN not in api.sent + stored_text(home, project / ".claude") and "config.py: the settings" in api.sent

    assert run(*done.stderr.partition("`gemini-wrapper ")[2].partition("`")[0].split()).returncode == 0
    assert (project / "config.py").read_text() == f'TOKEN = "{TOKEN}"\nDEBUG = False\n'


async def test_a_secret_of_the_file_to_change_is_masked_in_context_that_was_read_before_it(tools, api, project):
    key = noise(24)
    write(project, {"notes.md": f"Try it with {key}.\n", "a.py": f'api_key = "{key}"\n'})
    api.model.prose = lambda prompt: f"import os\n{prompt.files['a.py']}"
    reply = await tools.generate(spec="Import os.", files=["a.py"], context_files=["notes.md"])
    assert reply["status"] == "complete" and "Try it with" in api.sent and key not in api.sent


async def test_a_resumed_job_that_gets_nowhere_keeps_the_files_that_were_staged(tools, api, project):
    files = writes(api, {"a.txt": "a\n", "b.txt": "b\n"})
    api.respond = lambda call: replace(daily_quota(), delay=0.3) if call.prompt.target == "b.txt" else None
    first = await tools.generate(spec="Letters.", files=files)
    write(project, {"b.txt": "The plan must now be made again.\n"})
    api.respond = lambda call: daily_quota()
    reply = await tools.resume(session_id=first["session_id"])
    assert (reply["status"], staged(reply)) == ("partial", {"a.txt": "a\n"})


async def test_since_refuses_a_session_that_is_no_audit(tools, api, project):
    write(project, {"app.py": "x = 1\n"})
    written = await tools.generate(spec="A shop.", files=writes(api, SHOP))
    assert (await tools.analyze(path=".", since=written["session_id"]))["error"]["code"] == "invalid_input"


@pytest.mark.parametrize(
    "form",
    [
        "~~~markdown\n%s~~~\n",
        '```md title="README.md"\n%s```\n',
        "Here is the README:\n\n```markdown\n%s```\n\nLet me know if you need more.\n",
        "%s",
    ],
)
async def test_a_page_loses_its_wrapper_and_the_remarks_around_that(tools, api, form):
    page = "# Shop\n\n```\nmake\n```\n\nThat is all.\n"
    api.model.sloppy = False
    reply = await tools.generate(spec="A page.", files=writes(api, {"README.md": form % page}))
    assert staged(reply) == {"README.md": page}
