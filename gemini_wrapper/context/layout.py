"""A coarse picture of the tree."""

import posixpath
from collections.abc import Iterable


def folders_above(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return [posixpath.join(*parts[:depth]) for depth in range(1, len(parts) + 1)]


def main_folders(paths: Iterable[str], *, most: int) -> list[str]:
    """At most `most` folders, opening those with the fewest subfolders first, level by level."""
    children: dict[str, set[str]] = {}
    for folder in {posixpath.dirname(path) for path in paths} - {""}:
        for each in folders_above(f"{folder}/"):
            children.setdefault(posixpath.dirname(each), set()).add(each)
    chosen: list[str] = []
    level = [""]
    while level:
        opened: list[str] = []
        for parent in sorted(level, key=lambda folder: (len(children.get(folder, ())), folder)):
            if len(chosen) + len(opened) + len(children.get(parent, ())) <= most:
                opened += children.get(parent, ())
        chosen += opened
        level = opened
    return sorted(chosen)
