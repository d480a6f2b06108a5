"""A failure's trace without the frames of libraries and of the runtime, which say little and are most of it."""

import re

_LIBRARY = re.compile(
    r"(site-packages|dist-packages|node_modules)[/\\]|[/\\][Ll]ib[/\\]python3[\d.]*[/\\]|\bnode:|<frozen |/pkg/mod/"
)
_PYTEST_GAP = re.compile(r"(?m)^(?:_ )+_? *\n")
_PYTEST_PLACE = re.compile(r"(?m)^(\S.*?):\d+:(?: \w*)? *\n*\Z")
# A frame's first line, in Python's own form, pytest's short one or JavaScript's, with the source shown below it.
_FRAME = re.compile(r"""(?m)^(?: *(File ".*", line \d+.*)|(\S.*:\d+: in \S+))\n?(?: {4}.*\n?)*|^ +((?:at|❯) .*)\n?""")


def without_library_frames(trace: str) -> str:
    """The lines that state the error stay, wherever it was raised."""
    kept = []
    for frame in _PYTEST_GAP.split(trace):
        place = _PYTEST_PLACE.search(frame)
        is_library = place and _LIBRARY.search(place[1])
        kept.append("".join(re.findall(r"(?m)^E .*\n", frame)) + place[0] if place and is_library else frame)
    return _FRAME.sub(lambda frame: "" if _LIBRARY.search("".join(frame.groups(""))) else frame[0], "".join(kept))
