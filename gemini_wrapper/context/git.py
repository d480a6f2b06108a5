"""Running git in a repository whose configuration we do not trust."""

import os
import subprocess
from pathlib import Path

from gemini_wrapper.processes import find_program

# With the monitor and every transport off, nothing that a repository configures can run,
# which is also why a repository owned by another user is safe to read.
_OVERRIDES = ("core.fsmonitor=false", "protocol.allow=never", "safe.directory=*")
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def git(folder: Path, *arguments: str) -> bytes | None:
    """What git printed, or None if it failed or is not installed."""
    program = find_program("git")
    if program is None:
        return None
    # Inside a git hook, GIT_DIR and its kin would point at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _USERS_OWN}
    options = [word for override in _OVERRIDES for word in ("-c", override)]
    done = subprocess.run(
        [program, "-C", folder, *options, *arguments],
        env=env | {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return done.stdout if done.returncode == 0 else None
