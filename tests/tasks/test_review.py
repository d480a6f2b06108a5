import pytest

from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.documents import Document
from tests.harness import git, module, places, run, stored_text, write
from tests.project.planted import TOKEN, noise
from tests.project.samples import notebook
from tests.standin.model import finding

APP = module("app", flaws=())
EDITED = APP.replace("request.get(9)", "request.get(9)  # FLAW")


def commit(project, files=()):
    write(project, dict(files))
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Change", "--allow-empty")


@pytest.fixture(autouse=True)
def repository(project, api):
    git(project, "init", "-qb", "main")
    api.model.flaw = r"(?m)^(?![-+]).*\bFLAW\b"


def sent(api):
    return {path for call in api.calls for path in call.prompt.files}


async def test_uncommitted_holds_staged_unstaged_and_untracked_work_with_its_callers(tools, api, project, backend):
    commit(
        project,
        {
            "app.py": APP,
            "staged.py": "a = 1\n",
            "user.py": "import app\napp.app_9(None)\n",
            "other.py": "import app\napp.app_8(None)\n",
            "touched.py": "t = 1\n",
        },
    )
    write(project, {"staged.py": "a = 2\n"})
    git(project, "add", ".")
    write(project, {"app.py": EDITED, "new.py": "n = 1\n", "touched.py": "t = 1\n"})
    reply = await tools.review(prompt="Mind the requests.")

    (call,) = api.calls
    assert call.prompt.files.keys() == {"app.py.diff", "app.py", "staged.py.diff", "staged.py", "new.py", "user.py"}
    assert call.prompt.files["app.py"] == EDITED and call.prompt.files["staged.py.diff"] == "@@\n-a = 1\n+a = 2\n"
    assert "Mind the requests." in call.prompt.instructions and "Look for flaws" in call.prompt.instructions
    assert [(each["line"], each["in_change"]) for each in reply["result"]["findings"]] == [(56, True)]
    assert reply["result"]["verdict"] == "comment"


async def test_a_finding_may_quote_a_diff_removed_lines_or_code_outside_the_change(tools, api, project):
    commit(
        project,
        {
            "a.py": "def f(user):\n    check(user)\n    return read()\n\n\ndef g(user):\n    pass\n    pass\n    check(user)\n",
            "b.py": "import a\na.f(None)\n",
        },
    )
    write(
        project, {"a.py": "def f(user):\n    return read(1)\n\n\ndef g(user):\n    pass\n    pass\n    check(user)\n"}
    )
    quotes = {
        "Removed": ("a.py", "-    check(user)"),
        "Signed": ("a.py", "-    return read()\n+    return read(1)"),
        "Caller": ("b.py", "a.f(None)"),
        "Ghost": ("a.py", "-    gone()"),
    }
    api.model.members["findings"] = [
        finding(title, {"path": path, "quote": quote}) for title, (path, quote) in quotes.items()
    ]
    reply = await tools.review()

    found = {
        each["title"]: (each["line"], each["in_change"], each.get("removed")) for each in reply["result"]["findings"]
    }
    assert found == {"Removed": (2, True, True), "Signed": (2, True, None), "Caller": (2, False, None)}
    assert reply["validation"]["rejected"] == 1


async def test_base_reviews_from_the_merge_base_and_commit_at_that_revision(tools, api, project):
    commit(project, {"app.py": APP, "user.py": "from app import app_9  # then\n"})
    git(project, "checkout", "-qb", "work")
    commit(project, {"app.py": EDITED})
    commit(project, {"app.py": "# A new first line.\n" + EDITED, "user.py": "import app  # now\n"})
    git(project, "checkout", "-q", "main")
    commit(project, {"theirs.py": "x = 1\n"})
    git(project, "checkout", "-q", "work")

    assert places((await tools.review(mode="base"))["result"]["findings"]) == {
        ("app.py", 57)
    } and "theirs.py" not in sent(api)
    assert places((await tools.review(mode="commit", commit="HEAD~1"))["result"]["findings"]) == {("app.py", 56)}
    assert api.calls[-1].prompt.files["user.py"] == "from app import app_9  # then\n"

    git(project, "checkout", "-q", "main")
    git(project, "merge", "-q", "--no-edit", "work")
    api.calls.clear()
    await tools.review(mode="commit", prompt="Again.")
    assert {"app.py.diff", "user.py.diff"} <= sent(api) and "theirs.py" not in sent(api)


async def test_no_commits_yet_a_root_commit_and_an_empty_diff(tools, api, project, monkeypatch):
    write(project, {"app.py": EDITED})
    assert places((await tools.review())["result"]["findings"]) == {("app.py", 56)}
    commit(project)
    assert places((await tools.review(mode="commit"))["result"]["findings"]) == {("app.py", 56)}
    api.calls.clear()
    reply = await tools.review()
    assert (reply["status"], reply["result"]["verdict"], api.calls) == ("complete", "no_changes", [])


async def test_renames_deletions_and_files_that_cannot_be_read(tools, api, project):
    commit(
        project,
        {
            "app.py": APP,
            "moved.py": module("moved", flaws=()),
            "gone.py": "g = 1\n",
            "user.py": "import gone\n",
            "a.bin": bytes(range(256)),
        },
    )
    git(project, "mv", "app.py", "main.py")
    (project / "moved.py").rename(project / "é moved.py")
    (project / "gone.py").unlink()
    (project / "link").symlink_to("main.py")
    write(project, {"main.py": EDITED, "a.bin": bytes(range(255)), "yarn.lock": "x\n"})
    reply = await tools.review()
    text = api.calls[0].prompt.text

    assert all(
        each in text
        for each in (
            "main.py [diff; was app.py]",
            "é moved.py [diff; was moved.py]",
            "gone.py [diff; deleted]",
            "user.py [uses changed code]",
        )
    )
    assert reply["input"]["skipped"] == {"binary": 1, "lock_file": 1}
    assert api.calls[0].prompt.files["link"] == "A symbolic link to main.py\n"


async def test_secrets_in_a_diff_are_masked_and_a_new_one_is_reported(tools, api, project, home):
    other = TOKEN[:4] + TOKEN[4:][::-1]
    commit(project, {"app.py": f'old = "{TOKEN}"\n', ".env": "A=BEFORE\n"})
    write(project, {"app.py": f'new = "{other}"\n', ".env": "A=AFTER\n"})
    reply = await tools.review()

    everything = api.sent + stored_text(home, project / ".claude")
    assert not any(secret in everything for secret in (TOKEN, other, "BEFORE", "AFTER"))
    assert reply["result"]["verdict"] == "request_changes" and places(reply["result"]["findings"]) == {
        ("app.py", 1),
        (".env", None),
    }


async def test_no_command_that_the_repository_configures_runs(tools, api, project, tmp_path):
    commit(project, {"app.py": APP, "same.py": "import app\n", ".gitattributes": "*.py diff=x filter=x=y\n"})
    for key in (
        "diff.x.command",
        "diff.x.textconv",
        "diff.external",
        "core.fsmonitor",
        "filter.x=y.clean",
        "filter.x=y.process",
    ):
        git(project, "config", key, f"touch {tmp_path}/ran; cat")
    write(project, {"app.py": EDITED, "same.py": "import app\n"})

    assert (await tools.review())["status"] == "complete" and not (tmp_path / "ran").exists()


@pytest.mark.real
async def test_a_huge_change_is_sharded_with_each_diff_beside_its_file(tools, api, project):
    commit(project, {f"old/m{n}.py": module(f"f{n}", functions=200, flaws=()) for n in range(30)})
    write(
        project,
        {
            f"{folder}/m{n}.py": module(f"f{n}", functions=200)
            for folder, count in (("old", 30), ("new", 100))
            for n in range(count)
        },
    )
    reply = await tools.review()

    assert reply["input"]["shards"] > 4 and len((await tools.whole(reply))["findings"]) == 130
    assert all(
        path[:-5] in call.prompt.files for call in api.calls for path in call.prompt.files if path.endswith(".diff")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"base": "--output=x"}, "not the name of a commit"),
        ({"commit": "nope"}, "no commit nope"),
        ({"mode": "custom"}, "needs a prompt"),
    ],
)
async def test_wrong_arguments_are_refused(tools, project, arguments, cause):
    commit(project, {"app.py": APP})
    assert cause in (await tools.review(**arguments))["error"]["message"] and not (project / "x").exists()


def test_the_command_reviews_a_subfolder_only_for_the_prompt(api, project):
    commit(project, {"sub/app.py": APP, "top.py": "x = 1\n"})
    write(project, {"sub/app.py": EDITED, "top.py": "x = 2\n"})
    done = run("review", "--mode", "custom", "--prompt", "Spelling.", cwd=project / "sub")

    assert "app.py:56" in done.stdout and sent(api) == {"app.py", "app.py.diff"} and "Look for flaws" not in api.sent


async def test_a_secret_that_one_changed_file_names_is_masked_in_every_file_sent(tools, api, project):
    key = noise(24)
    commit(project, {"b.py": "b = 1\n", "user.py": f'from b import b\nconnect("{key}")\n'})
    write(project, {"a.py": f'api_key = "{key}"\n', "b.py": f'b = 2\nconnect("{key}")\n'})
    await tools.review()
    assert sent(api) == {"a.py", "b.py.diff", "b.py", "user.py"} and key not in api.sent


async def test_a_secret_added_to_a_notebook_is_reported(tools, project):
    commit(project, {"n.ipynb": notebook(("code", "a = 1\nb = 2\n"), ("code", "c = 3\n"))})
    write(project, {"n.ipynb": notebook(("code", "a = 1\nb = 2\n"), ("code", f'connect("{TOKEN}")\nc = 3\n'))})
    (found,) = (await tools.review())["result"]["findings"]
    assert (found["source"], found["cell"], found["line"]) == ("scanner", 2, 1)


async def test_a_severe_finding_in_a_follow_up_changes_the_verdict_and_is_unconfirmed(tools, api, project):
    commit(project, {"app.py": "a = 1\n"})
    write(project, {"app.py": "a = 2\n"})
    first = await tools.review()
    api.model.members["findings"] = [finding("Wrong", {"path": "app.py", "quote": "a = 2"}, severity="critical")]
    result = (await tools.resume(session_id=first["session_id"], message="Look again."))["result"]

    assert (first["result"]["verdict"], result["verdict"]) == ("approve", "request_changes")
    assert result["findings"][0]["status"] == "unconfirmed"


async def test_a_follow_up_reads_an_unchanged_file_that_a_finding_quotes(tools, api, project):
    commit(project, {"app.py": "a = 1\n", "user.py": "from app import a  # FLAW\n"})
    write(project, {"app.py": "a = 2\n"})
    reply = await tools.resume(session_id=(await tools.review())["session_id"], message="Why?")
    assert "user.py" in api.calls[-1].prompt.files and "warnings" not in reply["validation"]


async def test_removing_a_file_of_secrets_is_no_finding(tools, project):
    commit(project, {".env": "A=1\n", "app.py": "a = 1\n"})
    (project / ".env").unlink()
    write(project, {"app.py": "a = 2\n"})
    assert (await tools.review())["result"]["verdict"] == "approve"


def test_a_long_file_with_every_second_line_changed_gets_its_exact_diff():
    rows = [f"{n},{n * 7}\n" for n in range(60_000)]
    edited = [f"x{row}" if n % 2 else row for n, row in enumerate(rows)]
    change = Change(Document("a.csv", "".join(rows)), Document("a.csv", "".join(edited)))
    assert change.touched_lines == change.removed_lines == set(range(2, 60_001, 2))
