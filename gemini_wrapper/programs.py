"""Finding other programs, and what of our environment and of a project they may see."""

import os
import re
import shutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

# Desktop clients start us with a bare PATH. Relative entries are below the home folder.
INSTALL_FOLDERS = (
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    ".volta/bin",
    ".bun/bin",
    ".npm-global/bin",
    ".local/share/pnpm",
    ".local/bin",
    "AppData/Roaming/npm",
    "/opt/homebrew/bin",
    "/usr/local/bin",
)

# What any program needs to find its files, its login and the network.
BASIC_VARIABLES = (
    *("HOME", "PATH", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*", "DBUS_SESSION_BUS_ADDRESS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"),
)
_AGENT_CONFIGURATION = re.compile(
    r"(?i)(^|/)(\.(gemini|claude|codex|agents|git)(/|$)|(\.mcp\.json|\.env|(agents|claude|gemini)(\.\w+)?\.md)$)"
)


def is_agent_configuration(path: str) -> bool:
    """Whether a CLI that is started in a folder would load or obey this file of it."""
    return bool(_AGENT_CONFIGURATION.search(path))


def find_program(name: str) -> Path | None:
    """`name` as a path, else on PATH, else in the usual install folders, the newest version first."""
    found = shutil.which(Path(name).expanduser()) or shutil.which(name, path=os.pathsep.join(_install_folders()))
    return Path(found).absolute() if found else None


def _install_folders() -> list[str]:
    def version(folder: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", str(folder))]

    home = Path.home()
    return [
        str(folder)
        for entry in INSTALL_FOLDERS
        for folder in (sorted(home.glob(entry), key=version, reverse=True) if "*" in entry else [home / entry])
    ]


def environment_for(program: Path, allowed: Sequence[str] = ()) -> dict[str, str]:
    """Our environment cut down to the basics and `allowed`, with a PATH on which an npm program finds node."""
    patterns = (*BASIC_VARIABLES, *allowed)
    kept = {name: value for name, value in os.environ.items() if any(fnmatchcase(name.upper(), p) for p in patterns)}
    node = shutil.which("node", path=program.parent) or find_program("node")
    folders = [str(Path(node).parent)] if node else []
    return kept | {"PATH": os.pathsep.join([*folders, kept.get("PATH", os.defpath)])}
