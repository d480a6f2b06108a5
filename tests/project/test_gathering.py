import base64
import os

import pytest

from tests.harness import git, module, places, stored_text, write
from tests.project.planted import noise
from tests.project.samples import notebook, pdf, png
from tests.standin.model import finding

TREE = dict.fromkeys(("top.py", "src/a.py", "src/api/b.ts", "src/api/c.tsx", "docs/d.md"), "x = 1\n")


async def scanned(tools, **arguments):
    reply = await tools.scan(include_content=False, **arguments)
    assert reply["status"] == "complete", reply
    return [each["path"] for each in reply["result"]["files"]]


@pytest.mark.parametrize(
    "path", ["src/api", "./src/api/", "src\\api", "@src/api", "~/../project/src/api", '["src/api"]']
)
async def test_a_path_means_what_the_caller_meant(tools, project, path):
    write(project, TREE)
    assert await scanned(tools, path=path) == ["src/api/b.ts", "src/api/c.tsx"]


@pytest.mark.parametrize(
    ("path", "pattern", "expected"),
    [
        (".", "*.py", "top.py src/a.py"),
        (".", "**/*.{ts,tsx}", "src/api/b.ts src/api/c.tsx"),
        (".", "./*.py", "top.py"),
        (".", ["src", "!api"], "src/a.py"),
        (".", '["!src/", "!*.py"]', "docs/d.md"),
        ("src", "api/*.ts", "src/api/b.ts"),
        ("src", "src/**/*.ts", "src/api/b.ts"),
        (["src", "src/api", "top.py"], "*.ts", "top.py src/api/b.ts"),
    ],
)
async def test_patterns_include_and_exclude(tools, project, path, pattern, expected):
    write(project, TREE)
    assert await scanned(tools, path=path, pattern=pattern) == expected.split()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "scr/api"}, "Did you mean src"),
        ({"path": "src/*.py"}, "wildcards as pattern"),
        ({"path": "src", "pattern": "*.rs"}, "Of 3 files in src, none fits pattern *.rs"),
        ({"path": "empty"}, "no files in empty"),
        ({"path": ".env"}, "skipped: secret_file"),
        ({"path": "."} | {"cwd": "top.py"}, "cwd must be a folder"),
    ],
)
async def test_nothing_to_read_is_an_error_before_any_call_and_leaves_no_session(tools, api, project, arguments, cause):
    write(project, TREE | {".env": "A=1\n"})
    (project / "empty").mkdir()
    reply = await tools.analyze(**arguments)

    assert (reply["status"], reply["error"]["code"], api.calls) == ("failed", "invalid_input", [])
    assert cause in reply["error"]["message"]
    assert (await tools.status())["result"].keys() == {"backends"}


@pytest.mark.parametrize("arguments", [{"path": "../outside"}, {"path": "link"}, {"path": ".", "cwd": ".."}])
async def test_a_path_outside_the_roots_is_refused_with_both_remedies(tools, project, tmp_path, arguments):
    write(tmp_path, {"outside/a.py": "x = 1\n"})
    (project / "link").symlink_to(tmp_path / "outside")
    message = (await tools.analyze(**arguments, focus="security"))["error"]["message"]

    assert "GEMINI_WRAPPER_ROOTS" in message and "gemini-wrapper analyze" in message and "--focus=security" in message


async def test_a_listed_root_is_allowed_and_the_reply_says_where_paths_start(tools, tmp_path, monkeypatch):
    write(tmp_path, {"outside/a.py": "x = 1\n"})
    monkeypatch.setenv("GEMINI_WRAPPER_ROOTS", f"/nowhere:{tmp_path}/outside")
    reply = await tools.scan(path="../outside", include_content=False)

    assert (reply["input"]["root"], reply["result"]["files"][0]["path"]) == (str(tmp_path / "outside"), "a.py")


async def test_the_home_folder_is_no_project(tools, home, monkeypatch):
    write(home, {"diary.txt": "Private.\n"})
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home))
    assert "not started in a project" in (await tools.analyze(path="."))["error"]["message"]


async def test_every_file_is_sent_or_skipped_with_its_reason(tools, api, project, tmp_path):
    write(tmp_path, {"outside/x.py": "OUTSIDE = 1\n"})
    write(project, {"app.py": "x = 1\n", ".geminiignore": "private/\n", "gone.py": "", "moved/x.py": ""})
    git(project, "init", "-q")
    git(project, "add", ".")
    skipped = {
        "private/notes.txt": ("geminiignore", "OUTSIDE"),
        "yarn.lock": ("lock_file", "OUTSIDE"),
        "a.min.js": ("minified", "OUTSIDE"),
        "id_rsa": ("secret_file", "OUTSIDE"),
        "blob.bin": ("binary", bytes(range(256)) * 4),
        "logo.png": ("image", png()),
        "scan.pdf": ("scanned_pdf", pdf([])),
        "bad.pdf": ("damaged", b"%PDF-1.4\n\0\0"),
        "bad.ipynb": ("damaged", "{"),
        "huge.txt": ("too_large", ""),
    }
    write(project, {path: content for path, (_, content) in skipped.items()})
    os.truncate(project / "huge.txt", 60_000_000)
    for path in ("gone.py", "moved/x.py"):
        (project / path).unlink()
    (project / "moved").rmdir()
    for link, target in {"out.py": tmp_path / "outside/x.py", "loop": "loop", "moved": tmp_path / "outside"}.items():
        (project / link).symlink_to(target)
    os.mkfifo(project / "pipe")
    reply = await tools.analyze(path=[".", "pipe"])

    assert {each["path"]: each["reason"] for each in (await tools.whole(reply))["skipped"]} == {
        **{path: reason for path, (reason, _) in skipped.items()},
        **dict.fromkeys(("out.py", "loop", "moved", "moved/x.py"), "symlink"),
        "gone.py": "deleted",
        "pipe": "not_a_file",
    }
    assert reply["input"]["files"] == reply["input"]["sent"] + sum(reply["input"]["skipped"].values()) == 18
    assert "OUTSIDE" not in api.sent


async def test_a_lock_file_is_sent_when_named(tools, project):
    write(project, {"yarn.lock": "x\n", "a.py": "x\n"})
    assert (
        await scanned(tools, path="yarn.lock")
        == await scanned(tools, path=".", pattern="**/yarn.lock")
        == ["yarn.lock"]
    )


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "ユーザーの入力をそのまま実行しています。確認してください。"),
        ("gbk", "这里直接执行了用户输入的内容，请务必检查。"),
        ("cp1252", "Exécute l’entrée de l’utilisateur sans vérification, déjà signalé"),
        ("utf-16", "führt die Eingabe aus"),
        ("utf-8-sig", "führt die Eingabe aus"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_file_gives_the_same_result_however_it_was_saved(tools, api, project, encoding, words, line_end):
    text = f"import os\n\nrun(x)  # FLAW {words}\n"
    write(project, {"app.py": text.replace("\n", line_end).encode(encoding)})
    (found,) = (await tools.analyze(path="."))["result"]["findings"]

    assert api.calls[0].prompt.files == {"app.py": text}
    assert (found["line"], found["quote"]) == (3, f"run(x)  # FLAW {words}")


async def test_any_file_name_can_be_read_and_cited(tools, project):
    names = {"é [x] y.py": "é [x] y.py", os.fsdecode(b"caf\xe9.py"): "caf\\xe9.py", "two\nlines.py": "two\\nlines.py"}
    write(project, {name: module(f"f{index}") for index, name in enumerate(names)})
    assert places((await tools.analyze(path="."))["result"]["findings"]) == {(name, 20) for name in names.values()}


async def test_a_notebook_goes_as_cells_and_is_cited_by_cell(tools, api, project):
    write(project, {"n.ipynb": notebook(("markdown", "import this prose"), ("code", "import os\neval(x)  # FLAW"))})
    (found,) = (await tools.analyze(path="."))["result"]["findings"]
    (facts,) = (await tools.scan(path=".", include_content=False))["result"]["files"]

    assert (found["cell"], found["line"]) == (2, 2) and "QUJD" not in api.sent
    assert (facts["type"], facts["lines"], facts["imports"]) == ("notebook", 3, ["os"])


async def test_a_pdf_goes_as_text_and_is_cited_by_page(tools, api, project):
    write(project, {"terms.pdf": pdf(["Welcome."], ["Fees apply.", "The FLAW is in clause 7."])})
    (found,) = (await tools.analyze(path="."))["result"]["findings"]

    assert (found["page"], found["line"], found["quote"]) == (2, 2, "The FLAW is in clause 7.")


async def test_an_image_is_attached_when_named_and_cannot_be_quoted(tools, api, project, backend):
    write(project, {"logo.png": png()})
    api.model.members["findings"] = [finding("Blurred", {"path": "logo.png", "quote": "ACME"})]
    (found,) = (await tools.analyze(path="logo.png", question="What is it?"))["result"]["findings"]

    (attached,) = [part["inlineData"] for part in api.calls[0].body["contents"][-1]["parts"] if "inlineData" in part]
    assert base64.urlsafe_b64decode(attached["data"]) == png() and found["unquoted"]


async def test_past_the_token_limit_the_largest_folders_are_named(tools, api, project, monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_MAX_INPUT_TOKENS", "5000")
    write(project, {"src/a.py": module("a"), "vendor/big.py": module("b", functions=4_000)})
    message = (await tools.analyze(path="."))["error"]["message"]

    assert "largest folders are vendor (0.4 MB)" in message and "GEMINI_WRAPPER_MAX_INPUT_TOKENS" in message
    assert not api.calls


@pytest.mark.parametrize("with_git", [True, False])
async def test_an_audit_of_a_subfolder_obeys_the_ignore_rules_above_it(tools, api, project, with_git):
    files = dict.fromkeys(("src/app.py", "src/x.py", "src/build/keep.txt"), "x = 1\n")
    write(project, files | {".gitignore": "src/x.py\nbuild/\n!src/build/keep.txt\n"})
    if with_git:
        git(project, "init", "-q")
    await tools.analyze(path="src")
    assert list(api.calls[0].prompt.files) == ["src/app.py"]


@pytest.mark.parametrize("name", ["{}.py", "keys/backup_{}.txt", "{}/a.py"])
async def test_a_token_in_a_files_name_is_masked(tools, api, project, home, name):
    tokens = ["ghp" + "_" + noise(36) for _ in range(2)]
    write(project, {name.format(each): module("app") for each in tokens})
    git(project, "init", "-q")
    replies = [await tools.analyze(path="."), await tools.review()]
    assert [(each["status"], each["input"]["sent"]) for each in replies] == [("complete", 2)] * 2
    assert not any(each in f"{api.sent} {replies} {stored_text(home)}" for each in tokens)


async def test_the_reply_names_a_file_whose_encoding_was_assumed(tools, project):
    write(project, {"a.py": "x = 1  # Проверка пароля пользователя\n".encode("cp1251"), "b.py": "é = 1\n"})
    assert (await tools.analyze(path="."))["validation"]["warnings"] == [
        "The encoding had to be assumed (1): a.py as cp1251."
    ]
