import asyncio
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gemini_wrapper.transaction import replace_all
from tests.harness import git, in_process, write
from tests.project.planted import PRIVATE_KEY, TOKEN, noise
from tests.tasks.test_generate import SHOP, writes


async def generated(tools, api, texts):
    return {"session_id": (await tools.generate(spec="A shop.", files=writes(api, texts)))["session_id"]}


def changes(reply):
    return [each["change"] for each in reply["result"]["files"]]


async def test_applying_writes_the_files_and_applying_twice_is_harmless(tools, api, project):
    session = await generated(tools, api, SHOP | {"run.sh": "#!/bin/sh\necho\n"})
    assert changes(await tools.apply(**session)) == ["added"] * 3
    assert {path: (project / path).read_text() for path in SHOP} == SHOP
    assert (project / "run.sh").stat().st_mode & stat.S_IXUSR
    assert changes(await tools.apply(**session)) == ["already applied"] * 3
    assert sorted(file.name for file in (project / "shop").iterdir()) == ["cart.py", "tax.py"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "shift_jis"])
async def test_a_file_keeps_its_encoding_line_ends_and_mode(tools, api, project, encoding):
    words = (
        "ユーザーの入力をそのまま実行しています。"
        if encoding == "shift_jis"
        else "Exécute l’entrée déjà vérifiée à côté"
    )
    before = "\ufeff" * (encoding == "utf-16-be") + f"# {words}\r\na = 1\nb = 2\r\n"
    write(project, {"a.py": before.encode(encoding)})
    (project / "a.py").chmod(0o750)
    await tools.apply(**await generated(tools, api, {"a.py": f"# {words}\na = 1\nb = 2\nc = 3\n"}))

    assert (project / "a.py").read_bytes() == f"{before}c = 3\r\n".encode(encoding)
    assert stat.S_IMODE((project / "a.py").stat().st_mode) == 0o750


async def test_a_new_file_follows_editorconfig(tools, api, project):
    write(project, {".editorconfig": "\ufeff[*]\r\nEnd_Of_Line = CRLF\r\ncharset = utf-8-bom\r\n"})
    await tools.apply(**await generated(tools, api, {"a.py": "x = 1\n"}))
    assert (project / "a.py").read_bytes() == b"\xef\xbb\xbfx = 1\r\n"


async def test_secrets_go_back_where_their_placeholders_now_are(tools, api, project):
    write(project, {"a.py": (before := f'KEY = """\n{PRIVATE_KEY}\n"""\nTOKEN = "{TOKEN}"\n')})
    api.model.prose = lambda prompt: f"import os\n{prompt.files['a.py']}"
    reply = await tools.generate(spec="Import os.", files=["a.py"])
    await tools.apply(session_id=reply["session_id"])
    assert (project / "a.py").read_text() == f"import os\n{before}"


@pytest.mark.parametrize("meddling", ["edit", "create", "delete", "link"])
async def test_nothing_is_written_if_one_file_is_not_as_it_was_read(tools, api, project, tmp_path, meddling):
    write(project, {"shop/tax.py": "def rate():\n    return 1\n"} if meddling != "create" else {})
    session = await generated(tools, api, {"first.py": "x = 1\n"} | SHOP)
    if meddling == "link":
        (project / "shop").rename(tmp_path / "shop")
        (project / "shop").symlink_to(tmp_path / "shop")
    elif meddling == "delete":
        (project / "shop/tax.py").unlink()
    else:
        write(project, {"shop/tax.py": "mine = 1\n"})
    reply = await tools.apply(**session)

    assert ("outside the project" if meddling == "link" else "shop/tax.py has changed") in reply["error"]["message"]
    assert not (project / "first.py").exists() and not (project / "shop/cart.py").exists()


async def test_the_valid_files_of_an_invalid_session_can_be_applied_with_a_warning(tools, api, project):
    session = await generated(tools, api, SHOP | {"shop/tax.py": SHOP["shop/tax.py"] + "def (\n"})
    assert "shop/tax.py failed validation" in (await tools.apply(**session))["error"]["message"]
    assert "is not staged" in (await tools.apply(**session, paths=["other.py"]))["error"]["message"]
    reply = await tools.apply(**session, paths=["./shop/cart.py"])

    assert reply["validation"]["warnings"] == ["shop/cart.py imports shop/tax.py, which was left out."]
    assert [file.name for file in (project / "shop").iterdir()] == ["cart.py"]


async def test_a_correction_after_applying_builds_on_the_users_edits(tools, api, project):
    session = await generated(tools, api, {"a.py": "x = 1\n"})
    await tools.apply(**session)
    write(project, {"a.py": "x = 1\nmine = 2\n"})
    api.model.prose = lambda prompt: prompt.files["a.py"] + "y = 3\n"
    await tools.resume(**session, message="Add y.")

    assert changes(await tools.apply(**session)) == ["modified"]
    assert (project / "a.py").read_text() == "x = 1\nmine = 2\ny = 3\n"


def test_a_failure_midway_undoes_everything(project, monkeypatch):
    write(project, before := {"old.txt": "old", "gone.txt": "gone", "last.txt": "last"})
    rename = Path.replace

    def fail_on_last(source, target):
        if target.name == "last.txt":
            raise OSError("No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", fail_on_last)
    contents = {"old.txt": b"new", "gone.txt": None, "deep/er/new.txt": b"new", "last.txt": b"new"}
    with pytest.raises(OSError, match="No space"):
        replace_all({project / path: data for path, data in contents.items()})
    assert {file.name: file.read_text() for file in project.iterdir()} == before


async def test_secrets_on_consecutive_lines_each_go_back_whole(tools, api, project):
    first, second = noise(24), noise(24)
    before = f'token = "{first}"\nsecret = "{second}"\nBOTH = """\n{first}\n{second}\n"""\n'
    write(project, {"a.py": before})
    api.model.prose = lambda prompt: f"import os\n{prompt.files['a.py']}"
    reply = await tools.generate(spec="Import os.", files=["a.py"])
    await tools.apply(session_id=reply["session_id"])
    assert first not in api.sent and (project / "a.py").read_text() == f"import os\n{before}"


@pytest.mark.parametrize("existing", [["@types"], ["@types", "types"], []])
async def test_a_folder_whose_name_starts_with_an_at_sign_keeps_it(tools, api, project, existing):
    for name in existing:
        (project / name).mkdir()
    session = await generated(tools, api, {"@types/x.txt": "x\n"})
    (project / "types").mkdir(exist_ok=True)
    await tools.apply(**session)
    assert list(project.rglob("x.txt")) == [project / "@types/x.txt"]


async def test_files_that_failed_to_be_written_still_wait_to_be_applied(tools, api, project):
    session = await generated(tools, api, {"a.txt": "a\n", "deep/b.txt": "b\n"})
    write(project, {"deep": "A file is in the way.\n"})
    assert (await tools.apply(**session))["error"]["code"] == "storage"
    await tools.apply(**session, paths=["a.txt"])
    assert (await tools.status())["result"]["sessions"][0]["unapplied"] == 1


@pytest.mark.parametrize("servers", [1, 2])
async def test_of_two_sessions_applied_at_once_to_one_file_the_second_is_refused(
    tools, api, project, servers, monkeypatch
):
    write(project, {"a.txt": "start\n"})
    sessions = [await generated(tools, api, {"a.txt": f"start\n{name}\n"}) for name in ("one", "two")]
    fsync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (time.sleep(0.2), fsync(descriptor)))
    async with in_process() as other:
        replies = await asyncio.gather(tools.apply(**sessions[0]), (tools, other)[servers - 1].apply(**sessions[1]))

    assert sorted(each["status"] for each in replies) == ["complete", "failed"] and "has changed" in str(replies)
    assert (project / "a.txt").read_text() == f"start\n{'one' if replies[0]['status'] == 'complete' else 'two'}\n"


KILLED = """
import os, signal, sys
from gemini_wrapper import transaction
from gemini_wrapper.__main__ import main
step, calls = getattr(transaction, sys.argv.pop(1)), []
def dying(*arguments):
    if calls:
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(step(*arguments))
setattr(transaction, step.__name__, dying)
main()
"""


@pytest.mark.real
@pytest.mark.parametrize(("step", "is_finished"), [("_prepare", False), ("_commit", True)])
async def test_a_kill_in_mid_apply_leaves_nothing_for_git_and_the_next_call_settles_it(
    tools, api, project, step, is_finished
):
    before = {".gitignore": "local.py\n", "local.py": f'token = "{TOKEN}"\n', "b.py": "b = 1\n"}
    write(project, before)
    git(project, "init", "-q")
    git(project, "add", "-A")
    api.model.prose = lambda prompt: f"{prompt.files[prompt.target]}more = 2\n"
    api.model.members["files"] = [{"path": path, "exports": [], "interface": "As is."} for path in ("local.py", "b.py")]
    session = {"session_id": (await tools.generate(spec="More.", files=["local.py", "b.py"]))["session_id"]}
    assert (
        subprocess.run([sys.executable, "-c", KILLED, step, "apply", session["session_id"]], check=False).returncode
        == -9
    )

    assert list(project.glob(".gemini-*")) and git(project, "add", "-A", "--dry-run") == ""
    await tools.status()
    assert not list(project.glob(".gemini-*"))
    assert [(project / path).read_text() for path in ("local.py", "b.py")] == [
        before[path] + "more = 2\n" * is_finished for path in ("local.py", "b.py")
    ]
    assert changes(await tools.apply(**session)) == ["already applied" if is_finished else "modified"] * 2
