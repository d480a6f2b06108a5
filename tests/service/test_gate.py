"""A verdict approves, and a gate passes, only what was read and settled."""

import hashlib
import json
import shutil

import pytest

from tests.harness import git, module, run, write
from tests.project.planted import noise
from tests.project.samples import notebook
from tests.standin.google_errors import daily_quota
from tests.standin.model import finding
from tests.standin.server import Step
from tests.tasks.test_review import APP, EDITED, commit, repository, sent  # noqa: F401

MISQUOTED = finding("Injection", {"path": "app.py", "quote": "not in the file"}, severity="critical")
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(b'x = 1').hexdigest()}\nsize 5\n"


@pytest.fixture
def misquoted(api, project):
    commit(project, {"app.py": APP})
    write(project, {"app.py": EDITED})
    api.model.members["findings"] = [MISQUOTED]


@pytest.mark.parametrize("reply", ["", "{}"])
async def test_a_serious_finding_whose_repair_gets_no_answer_is_shown_and_not_cached(tools, api, misquoted, reply):
    api.respond = lambda call: Step(text=reply) if call.prompt.failed_items else None
    first = await tools.review()

    assert (first["status"], first["result"]["verdict"]) == ("partial", "request_changes")
    assert [(each["path"], each["unlocated"]) for each in first["result"]["findings"]] == [("app.py", True)]
    assert (await tools.review())["status"] == "partial" and sum(
        "app.py.diff" in c.prompt.files and "verdict" not in str(c.prompt.schema) for c in api.calls if c.prompt.schema
    ) == 2

    api.respond = lambda call: None
    api.model.repaired = lambda prompt: {
        "item_1": MISQUOTED | {"locations": [{"path": "app.py", "quote": "request.get(9)"}]}
    }
    resumed = await tools.resume(session_id=first["session_id"])
    assert (resumed["status"], resumed["result"]["findings"][0]["line"]) == ("complete", 56)


def test_a_finding_that_stays_unlocated_holds_every_gate_until_it_is_refuted(api, misquoted):
    api.model.members["findings"] = [MISQUOTED | {"severity": "high"}]
    api.model.repaired = lambda prompt: {"item_1": None}
    assert [run("review", "--fail-on", each).returncode for each in ("high", "critical")] == [5, 3]
    api.model.members["verdict"] = "refuted"
    assert run("review", "--fresh", "--fail-on", "high").returncode == 0


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({"n.ipynb": f"<<<<<<< HEAD\n{notebook(('code', 'x'))}\n=======\n"}, "conflict"),
        ({"data.py": POINTER}, "git lfs pull"),
    ],
    ids=["notebook", "lfs"],
)
def test_a_changed_file_that_cannot_be_read_makes_the_review_partial(project, files, remedy):
    commit(project)
    write(project, files | {"fine.py": "x = 1\n"})
    done = run("review", "--json")
    reply = json.loads(done.stdout)

    assert (done.returncode, reply["result"]["verdict"], reply["input"]["unread"]) == (3, "not_reviewed", 1)
    assert remedy in reply["validation"]["warnings"][0] and reply["validation"]["checks"]["completeness"] == "failed"
    assert run("analyze", ".", "--fail-on", "high").returncode == 3


def test_no_gate_passes_a_dry_run_or_a_change_of_which_nothing_was_read(project):
    commit(project, {"app.py": APP})
    write(project, {"yarn.lock": "a\n"})
    assert (
        run("review", "--fail-on", "high").returncode
        == run("analyze", ".", "--dry-run", "--fail-on", "high").returncode
        == 3
    )


async def test_a_file_that_lfs_has_checked_out_is_no_change(tools, project):
    commit(project, {"data.py": POINTER})
    write(project, {"data.py": "x = 1"})
    assert (await tools.review())["result"]["verdict"] == "no_changes"


@pytest.fixture
def submodule(project, tmp_path):
    write(tmp_path, {"lib/lib.py": APP})
    git(tmp_path / "lib", "init", "-q")
    commit(tmp_path / "lib")
    git(project, "submodule", "add", "-q", str(tmp_path / "lib"), "vendor/lib")
    commit(project)
    return project / "vendor/lib"


async def test_an_edit_inside_a_submodule_is_reviewed_committed_or_not(tools, api, project, submodule, tmp_path):
    assert (await tools.review())["result"]["verdict"] == "no_changes"
    write(submodule, {"lib.py": EDITED, ".gitattributes": "* filter=own\n"})
    git(submodule, "config", "filter.own.clean", f"touch {tmp_path}/ran")
    replies = [await tools.review()]
    assert not (tmp_path / "ran").exists()
    (submodule / ".gitattributes").unlink()
    commit(submodule)
    replies.append(await tools.review())
    commit(project)
    replies.append(await tools.review(mode="commit"))
    assert [[(f["path"], f["line"]) for f in each["result"]["findings"]] for each in replies] == [
        [("vendor/lib/lib.py", 56)]
    ] * 3

    shutil.rmtree(submodule)
    submodule.mkdir()
    reply = await tools.review(mode="commit")
    assert (reply["status"], reply["result"]["verdict"]) == ("partial", "not_reviewed") and "submodule update" in str(
        reply
    )


@pytest.mark.parametrize("kind", ["partial", "sparse"])
async def test_content_that_a_clone_lacks_is_named_with_its_remedy(tools, project, tmp_path, monkeypatch, kind):
    commit(project, {"far/app.py": APP, "near.py": "n = 1\n"})
    commit(project, {"far/app.py": EDITED, "near.py": "n = 2\n"})
    git(project, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--sparse", *["--filter=blob:none"] * (kind == "partial"), project.as_uri(), "clone")
    monkeypatch.chdir(tmp_path / "clone")
    reply = await (tools.review(commit="HEAD") if kind == "partial" else tools.review(base="HEAD~1"))

    assert (reply["status"], reply["result"]["verdict"]) == ("partial", "not_reviewed")
    assert f"far/app.py: It {'cannot be read' if kind == 'partial' else 'is not in the working tree'}" in str(reply)


async def test_a_commit_that_adds_a_secret_file_gets_a_high_finding_and_nothing_is_sent(tools, api, project):
    commit(project)
    commit(project, {".env": f"ANYTHING={noise(20)}\n", ".npmrc": "save-exact=true\n"})
    result = (await tools.review(mode="commit"))["result"]
    assert [(each["path"], each["severity"]) for each in result["findings"]] == [(".env", "high")]
    assert (result["verdict"], api.calls) == ("request_changes", [])


@pytest.mark.parametrize("local", ["missing", "behind"])
@pytest.mark.parametrize("arguments", [{"base": "main"}, {"mode": "base"}])
async def test_the_base_is_the_remotes_where_ours_is_missing_or_behind(tools, api, project, local, arguments):
    commit(project, {"app.py": APP})
    git(project, "checkout", "-qb", "feature")
    commit(project, {"theirs.py": "t = 1\n"})
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(project, {"mine.py": "m = 1\n"})
    if local == "missing":
        git(project, "branch", "-qD", "main")
    await tools.review(**arguments)
    assert sent(api) == {"mine.py"}


@pytest.mark.parametrize("step", [daily_quota(), Step(blocked=True)], ids=["stopped", "blocked"])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("dialogue", {"topic": "It.", "questions": ["Why?"], "context_files": ["app.py"]}),
        ("delegate", {"task": "Look.", "context_files": ["app.py"]}),
        ("generate", {"spec": "More.", "files": ["new.py"], "context_files": ["app.py"]}),
        ("document", {"scope": "app.py"}),
        ("analyze", {"path": "app.py", "question": "Why?"}),
    ],
)
async def test_status_checks_and_counts_agree_when_a_file_is_unread(tools, api, project, tool, arguments, step):
    write(project, {"app.py": module("app")})
    api.respond = lambda call: step
    reply = await getattr(tools, tool)(**arguments)
    assert (reply["status"], reply["validation"]["checks"]["completeness"]) == ("partial", "failed")
    assert (reply["input"]["unread"], reply["input"]["sent"]) == (1, 0)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"locations": {"path": "app.py", "quote": "request.get(9)"}}, "app.py"),
        ({"locations": None, "path": "app.py", "quote": "request.get(9)"}, "app.py"),
        ({"locations": []}, "."),
        ({"locations": [{"path": "b/app.py", "quote": "not there"}]}, "app.py"),
        ({"locations": [{"path": "/srv/shop/app.py", "quote": "not there"}]}, "app.py"),
        ({"severity": "blocker"}, "app.py"),
    ],
)
async def test_a_serious_finding_of_any_shape_is_shown(tools, api, misquoted, change, path):
    api.model.sloppy = False
    api.model.members["findings"] = [MISQUOTED | change]
    api.model.repaired = lambda prompt: {"item_1": MISQUOTED | change}
    result = (await tools.review(depth="shallow"))["result"]
    assert (result["verdict"], [each["path"] for each in result["findings"]]) == ("request_changes", [path])


async def test_a_repair_that_never_gets_an_answer_does_not_hold_up_a_message(tools, api, misquoted):
    api.respond = lambda call: Step(blocked=True) if call.prompt.failed_items else None
    first = await tools.review()
    api.model.members |= {"findings": lambda prompt: [] if "Why so?" in prompt.text else [MISQUOTED], "answer": "So."}
    reply = await tools.resume(session_id=first["session_id"], message="Why so?")
    assert (reply["status"], reply["result"]["answer"]) == ("partial", "So.")


async def test_an_importer_of_a_blocked_file_is_not_counted_as_unread(tools, api, project):
    commit(project, {"a.py": "x = 1\n", "b.py": "y = 1\n", "user.py": "import a\n"})
    write(project, {"a.py": "x = 2\n", "b.py": "y = 2\n"})
    api.respond = lambda call: Step(blocked=True) if "a.py.diff" in call.prompt.files else None
    reply = await tools.review()
    assert (reply["input"]["files"], reply["input"]["unread"]) == (2, 1)


async def test_an_image_in_lfs_and_files_that_only_sound_secret_hold_up_nothing(tools, project):
    commit(project)
    commit(project, {"a.py": "x = 1\n", "logo.png": POINTER, ".env.defaults": "A=\n", "talk.key": b"PK\3\4\0\0"})
    assert (await tools.review(mode="commit"))["result"]["verdict"] == "approve"


async def test_renaming_a_secret_file_does_not_send_it(tools, api, project):
    commit(project, {".env": "STRIPE=correcthorse77battery\n"})
    git(project, "mv", ".env", ".env.example")
    assert ((await tools.review())["result"]["verdict"], api.calls) == ("request_changes", [])
