"""Running git in a repository whose configuration we do not trust."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from gemini_wrapper.programs import find_program

# With the monitor and every transport off, nothing that a repository configures can run,
# which is also why a repository owned by another user is safe to read.
_OVERRIDES = ("core.fsmonitor=false", "protocol.allow=never", "safe.directory=*")
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def git(folder: Path, *arguments: str, stdin: bytes = b"", config: Mapping[str, str] = {}) -> bytes | None:
    """What git printed, or None if it failed or is not installed."""
    done = _run(folder, arguments, stdin, config)
    return done.stdout if done else None


def ls_files(folder: Path, *options: str) -> list[str] | None:
    """Untracked files too, and the folders that git could not open, which it only warns of."""
    done = _run(folder, ("ls-files", "-z", "--others", "--exclude-standard", *options), b"", {})
    if done is None:
        return None
    shut = re.findall(rb"(?m)^warning: could not open directory '(.+)/': ", done.stderr)
    prefix = (git(folder, "rev-parse", "--show-prefix") or b"").removesuffix(b"\n") if shut else b""
    return names(done.stdout) + [os.fsdecode(each.removeprefix(prefix)) for each in shut]


def _run(
    folder: Path, arguments: Sequence[str], stdin: bytes, config: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes] | None:
    program = find_program("git")
    if program is None:
        return None
    # Inside a git hook, GIT_DIR and its kin would point at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _USERS_OWN}
    options = [word for override in _OVERRIDES for word in ("-c", override)]
    done = subprocess.run(
        [program, "-C", folder, *options, *arguments],
        env=env | _as_variables(config) | {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"},
        input=stdin,
        capture_output=True,
        check=False,
    )
    return done if done.returncode == 0 else None


def without_filters(folder: Path) -> dict[str, str]:
    """Settings that turn off the repository's clean filters, which git runs to compare a file with its index."""
    keys = names(git(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\."))
    return {key: "false" if key.endswith(".required") else "" for key in keys}


def names(output: bytes | None) -> list[str]:
    """From what a command prints with `-z`."""
    return [os.fsdecode(name) for name in (output or b"").split(b"\0") if name]


def _as_variables(config: Mapping[str, str]) -> dict[str, str]:
    """Unlike `-c`, these take a key with `=` in it."""
    variables = {"GIT_CONFIG_COUNT": str(len(config))}
    for number, (key, value) in enumerate(config.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
