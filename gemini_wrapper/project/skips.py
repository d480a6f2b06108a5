"""Which reasons for skipping a file leave a gap in what was asked for, and how to close each."""

import re

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+(?:ext-.*\s+)*oid sha256:(\w{64})\s+size \d+\s*")
_ANNEX_POINTER = re.compile(rb"/annex/objects/\S+\s*")
_REMEDIES = {
    "unreadable": "It cannot be read. Check its permissions or, in a partial clone, fetch its content.",
    "too_large": "It is over the size limit. To leave it out on purpose, list it in .geminiignore.",
    "damaged": "It is damaged (conflict markers?) or locked (git-crypt?). Mend it, or list it in .geminiignore.",
    "encrypted": "It needs a password. To leave it out on purpose, list it in .geminiignore.",
    "pointer": "Git holds only a pointer to its content. Run git lfs pull or git annex get, and use the working tree.",
    "submodule": "This submodule lacks the commits to compare. Run git submodule update --init, and git fetch in it.",
    "not_checked_out": "It is not in the working tree, as in a sparse checkout. Check it out, or name a commit.",
}


def remedy_for(reason: str) -> str | None:
    """None for a file that is left out on purpose."""
    return _REMEDIES.get(reason)


def lfs_object(data: bytes) -> str | None:
    pointer = _LFS_POINTER.fullmatch(data) if len(data) < 1_024 else None
    return pointer[1].decode() if pointer else None


def is_pointer(data: bytes) -> bool:
    return len(data) < 1_024 and bool(lfs_object(data) or _ANNEX_POINTER.fullmatch(data))
