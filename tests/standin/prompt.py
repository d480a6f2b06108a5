"""A prompt, read the way a model would read it: from its text alone."""

import json
import re
from functools import cached_property


class Prompt:
    def __init__(self, text):
        self.text = text

    @cached_property
    def _blocks(self):
        delimiter = re.search(r'begins "(===\w+===) FILE"', self.text)
        if not delimiter:
            return []
        _, *blocks = re.split(rf"(?m)^{delimiter[1]} ", self.text)
        return [block.partition("\n")[::2] for block in blocks]

    @cached_property
    def files(self):
        files = {}
        for heading, text in self._blocks:
            if heading.startswith("FILE "):
                path = re.sub(r"( \[[^\]]{4,}\])+$", "", heading[5:]) + ".diff" * ("[diff" in heading)
                files[path] = files.get(path, "") + text
        return files

    @cached_property
    def receipts(self):
        return [heading for heading, _ in self._blocks if heading.startswith("RECEIPT-")]

    @cached_property
    def instructions(self):
        """What follows the files."""
        return self._blocks[-1][1] if self._blocks else self.text

    @cached_property
    def schema(self):
        found = re.search(r'(?m)^\{"type":"object".*$', self.instructions)
        return json.loads(found[0]) if found else None

    @cached_property
    def markers(self):
        found = re.search(r"Write the line (BEGIN-\w+),.* the line (END-\w+)", self.instructions)
        return found and found.groups()

    @cached_property
    def received(self):
        """The items that a continuation says have arrived, by list."""
        lists, name = {}, None
        for line in self.instructions.partition("\n# Continue\n")[2].split("\n"):
            if re.fullmatch(r"\w+:", line):
                name = line[:-1]
            elif name and line.startswith(("{", '"')):
                lists.setdefault(name, []).append(json.loads(line))
        return lists

    @cached_property
    def so_far(self):
        return self._tagged("so-far", "\n")

    @cached_property
    def anchor(self):
        return self._tagged("repeat", "")

    @cached_property
    def failed_items(self):
        found = re.findall(r"(?m)^(item_\d+): (.*)$", self.instructions)
        return {label: json.loads(item) for label, item in found}

    @property
    def is_correction(self):
        return "\n# Correct your answer\n" in self.instructions

    @cached_property
    def target(self):
        """The file or section that is to be written."""
        found = re.search(r'(?m)^Write (\S+)\.(?: It will be run.*)?$|Write the body of "(.*?)"', self.instructions)
        return found and (found[1] or found[2])

    def _tagged(self, name, end):
        found = re.search(rf"(?s)<({name}-\w+)>\n(.*){end}</\1>", self.instructions)
        return found and found[2]
