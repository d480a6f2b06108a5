import os
import random
import re

import pytest

from gemini_wrapper.errors import InputError
from gemini_wrapper.project.listing import list_files, walk
from gemini_wrapper.project.patterns import IgnoreFiles, Patterns
from tests.harness import git, write

# Few names, each both a file and a folder, so that most rules match something and contradict each other.
TREE = ["f.py", "x y", "a/b/a", "a/b/f.py", "a/b/b/g.log", "a/a", "a/g.log", "b/a/b", "b/a/f.py", "b/b", "b/.hid/a"]
SEGMENTS = ["a", "a", "b", "b", "*", "*", "**", "**", "*.log", "f.py", "?", "[ab]", "[!a]*", ".hid", "x y"]
ODD_NAMES = [*"az1A-]![^\\ é&~:\t", "[a", "a ", "a\\", "#c", "a\nb", "d/a", "d/e/a", "d-a", "n\nl/a"]
ODD_RULES = [
    *("[a", "[", "[]", "[!]", "[]]", "[!]]", "[]-a]", "[z-a]", "[a-]", "[--1]", "[a-c-z]", "[[]", "[^a]", "[a^]"),
    *("[\\]]", "[a\\-z]", "[\\\\]", "[a&&~~]", "d[!x]a", "d[/]a", "d[+-9]a", "[a/]", "?", "??", "[é]", "é", "a?b"),
    *("[[:nope:]]", "[[:alpha:]", "[[:alpha]]", "[:alpha:]", "[![:digit:]a]", "[[:digit:]-z]", "[[::]]"),
    *(f"[[:{name}:]]" for name in ("alnum", "alpha", "blank", "cntrl", "digit", "graph")),
    *(f"[[:{name}:]]" for name in ("lower", "print", "punct", "space", "upper", "xdigit")),
    *("a\\", "\\", "a\\\\", "a\\\\ ", "a\\ ", "a\\  ", "\\a", "\\#c", "#c", "\\!", "!", "\t", "d\\/a", "d\\/", "{a,z}"),
    *("**", "**/", "/**", "***", "d/**", "d/**/", "d/***/a", "**/**/a", "d/**/**", "**a", "d/**a", "a**", "*/"),
    *("/", "//", "//a", "d//a", "d//", "./a", "d/../a", "a"),
]


def random_rules(rng):
    def rule():
        body = "/".join(rng.choices(SEGMENTS, k=rng.choice([1, 1, 2, 3])))
        return rng.choice(["", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "/", "  "])

    return {
        folder: [rule() for _ in range(rng.randint(0, count))] for folder, count in (("", 6), ("a/", 2), ("a/b/", 1))
    }


def differences_from_git(root, paths, rule_sets):
    """Each rule set has a folder of its own, so that one run of git answers for all."""
    for number, rules in enumerate(rule_sets):
        ignore_files = {f"{folder}.gitignore": "\n".join(lines) for folder, lines in rules.items() if lines}
        write(root / str(number), dict.fromkeys(paths, "") | ignore_files)
    git(root, "init", "-q")
    differing = set(walk(root, root)) ^ set(git(root, "ls-files", "-zo", "--exclude-standard").split("\0")[:-1])
    return [rule_sets[number] for number in sorted({int(path.partition("/")[0]) for path in differing})]


def test_the_walk_lists_what_git_lists(project):
    rng = random.Random(0)
    assert differences_from_git(project, TREE, [random_rules(rng) for _ in range(300)]) == []


def test_odd_rules_mean_what_they_mean_to_git(project):
    assert differences_from_git(project, ODD_NAMES, [{"": [rule]} for rule in ODD_RULES]) == []


@pytest.mark.parametrize(
    ("rule", "cause"), [("[a", "never closed"), ("a\\", "backslash"), ("[[:no:]]", "[:no:] is not")]
)
def test_a_broken_rule_of_our_own_ignore_file_is_an_error(project, rule, cause):
    write(project, {".geminiignore": rule})
    with pytest.raises(InputError, match=re.escape(cause)):
        IgnoreFiles(project, ".geminiignore").ignores("a")


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*.{py,md}", ["a.py", "é.md", "src/b.py"]),
        ("./*.py", ["a.py"]),
        ("src", ["src/b.py", "src/[id]/7.ts"]),
        ("src\\**\\[[:digit:]].ts", ["src/[id]/7.ts"]),
        ("[[]id]/", ["src/[id]/7.ts"]),
        ("{?.md,src/*.py}", ["é.md", "src/b.py"]),
        ("{1..1000}.ts", ["src/[id]/7.ts"]),
        ("{a.py", []),
    ],
)
def test_a_callers_pattern_has_braces_and_takes_in_folders(pattern, matched):
    paths = ["a.py", "é.md", "src/b.py", "src/[id]/7.ts"]
    assert list(filter(Patterns([pattern]).includes, paths)) == matched
    assert list(filter(Patterns([f"!{pattern}"]).excludes, paths)) == matched


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        (["src/[a"], "never closed"),
        (["a\0"], "NUL"),
        (["{1..1001}"], "1,000 globs"),
        (["{1..600}a", "{1..600}b"], "1,000 globs"),
        (["{a,b}" * 40], "1,000 globs"),
    ],
)
def test_a_pattern_that_cannot_be_used_is_refused_with_the_cause(patterns, cause):
    with pytest.raises(InputError, match=cause):
        Patterns(patterns)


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
