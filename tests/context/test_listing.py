import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemini_wrapper.context.listing import list_files, walk
from tests.harness import git, write

NAMES = st.sampled_from(["a", "b", "build", ".hid", "x y"])
PATHS = st.builds(
    lambda folders, name: "/".join([*folders, name]),
    st.lists(NAMES, max_size=3),
    st.sampled_from(["f.py", "g.log", "a.txt", "#c", "[d]"]),
)
RULES = st.builds(
    lambda negation, root, parts, end: negation + root + "/".join(parts) + end,
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(
        NAMES | st.sampled_from(["*", "**", "*.log", "f.py", "?", "[ab]", "[!a]*", "\\#c", "\\[d]"]),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["", "", "/", "  "]),
)


@given(
    st.sets(PATHS, min_size=1, max_size=14),
    st.dictionaries(st.sampled_from(["", "a/", "a/b/"]), st.lists(RULES, max_size=6)),
)
def test_the_walk_lists_what_git_lists(tmp_path, paths, rules):
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    write(root, dict.fromkeys(paths, "") | {f"{folder}.gitignore": "\n".join(lines) for folder, lines in rules.items()})
    git(root, "init", "-q")
    assert sorted(walk(root, root)) == sorted(git(root, "ls-files", "-zo", "--exclude-standard").split("\0")[:-1])


@pytest.mark.parametrize("with_git", [True, False])
def test_rules_above_the_folder_apply_however_they_were_saved(project, with_git):
    rules = "\ufeffsrc/x.py\r\nbuild/  \r\n!build/keep.txt\r\n"
    write(project, {".gitignore": rules, "src/x.py": "", "src/y.py": "", "build/keep.txt": ""})
    if with_git:
        git(project, "init", "-q")

    assert list_files(project / "src", project) == ["y.py"]
    assert list_files(project, project) == [".gitignore", "src/y.py"]
    assert list_files(project / "build", project) == ["keep.txt"]


def test_submodules_nested_repositories_and_tracked_ignored_files_are_listed(project, tmp_path):
    write(tmp_path, {"lib/lib.py": ""})
    write(project, {".gitignore": "*.gen\n", "kept.gen": "", "lost.gen": "", "nested/n.py": ""})
    for folder in (tmp_path / "lib", project, project / "nested"):
        git(folder, "init", "-q")
    git(tmp_path / "lib", "add", ".")
    git(tmp_path / "lib", "commit", "-qm", "Start")
    git(project, "submodule", "add", "-q", str(tmp_path / "lib"), "vendor/lib")
    git(project, "add", "-f", "kept.gen")

    assert list_files(project, project) == [".gitignore", ".gitmodules", "kept.gen", "nested/n.py", "vendor/lib/lib.py"]


def test_a_repositorys_own_commands_do_not_run(project, tmp_path):
    write(project, {"a.py": ""})
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "config", "core.fsmonitor", f"touch {tmp_path}/ran")

    assert list_files(project, project) == ["a.py"] and not (tmp_path / "ran").exists()
    git(project, "ls-files", "--others")
    assert (tmp_path / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a folder away.")
def test_a_repository_of_another_user_is_listed_by_git(project):
    write(project, {".gitignore": "*.gen\n", "kept.gen": ""})
    git(project, "init", "-q")
    git(project, "add", "-f", "kept.gen")
    for path in (project, project / ".git"):
        os.chown(path, 12345, 12345)

    assert "kept.gen" in list_files(project, project)
