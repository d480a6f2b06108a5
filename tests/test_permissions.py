"""What the user may not open is never taken for missing or empty."""

import ctypes
import json

import pytest

from tests.harness import git, module, run, write

DROP_CAPABILITY, IGNORE_PERMISSIONS = 24, (1, 2)


def as_a_user(*arguments):
    def give_up_roots_powers():
        for capability in IGNORE_PERMISSIONS:
            ctypes.CDLL(None).prctl(DROP_CAPABILITY, capability, 0, 0, 0)

    return json.loads(run(*arguments, "--json", preexec_fn=give_up_roots_powers).stdout)


@pytest.fixture(autouse=True)
def repository(project):
    write(project, {"src/app.py": module("app", flaws=()), "src/old/tax.py": module("tax", flaws=())})
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")


def test_an_unreadable_geminiignore_stops_everything(project, api):
    write(project, {".geminiignore": "old/\n"})
    (project / ".geminiignore").chmod(0)
    assert ".geminiignore cannot be read" in as_a_user("analyze", ".")["error"]["message"] and not api.calls


def test_an_untracked_folder_that_cannot_be_opened_is_accounted_for(project):
    write(project, {"src/new/cart.py": module("cart")})
    (project / "src/new").chmod(0)
    assert as_a_user("analyze", "src")["input"]["skipped"] == {"unreadable": 1}
    assert "may not open" in as_a_user("analyze", "src/new/cart.py")["error"]["message"]


@pytest.mark.parametrize("shut", ["src/old", "src/old/tax.py"])
def test_a_change_that_cannot_be_read_is_not_approved(project, api, shut):
    write(project, {"src/app.py": "x = 1\n", "src/old/tax.py": "y = 2\n"})
    (project / shut).chmod(0)
    reply = as_a_user("review")
    assert reply["result"]["verdict"] == "not_reviewed" and reply["status"] == "partial" and reply["input"]["unread"]
    assert (
        "tax.py" not in api.calls[0].prompt.files and "deleted" not in api.calls[0].prompt.text.partition("tax.py")[2]
    )
