"""A prompt, read the way a model would read it: from its text alone."""

import json
import re
from functools import cached_property


class Prompt:
    def __init__(self, text):
        self.text = text

    @cached_property
    def _blocks(self):
        """Each set of files names its delimiter, outside the sets before it."""
        found, rest = [], self.text
        while delimiter := re.search(r'begins "(===\w+===) FILE"', rest):
            _, *blocks = re.split(rf"(?m)^{delimiter[1]} ", rest)
            *own, (receipt, rest) = (block.partition("\n")[::2] for block in blocks)
            found += [*own, (receipt, re.split(r"(?m)^===\w+=== ", rest)[0])]
        return found

    @cached_property
    def files(self):
        return self._files(is_context=False)

    @cached_property
    def context(self):
        return self._files(is_context=True)

    def _files(self, *, is_context):
        files = {}
        for heading, text in self._blocks:
            if heading.startswith("FILE ") and (" [context" in heading) == is_context:
                path = re.sub(r"( \[[^\]]{4,}\])+$", "", heading[5:]) + ".diff" * ("[diff" in heading)
                files[path] = files.get(path, "") + text
        return files

    @cached_property
    def receipts(self):
        return [heading for heading, _ in self._blocks if heading.startswith("RECEIPT-")]

    @cached_property
    def instructions(self):
        """What follows the files."""
        return "".join(text for heading, text in self._blocks if heading.startswith("RECEIPT-")) or self.text

    @cached_property
    def lookups(self):
        """What each look-up found."""
        reports = self.instructions.partition("# What your look-ups found")[2]
        return dict(re.findall(r"(?m)^- ((?:definition|references|search|file) .*?): (.*)$", reports))

    @cached_property
    def numbered(self):
        """The topics, questions or findings, by number."""
        return {int(number): text for number, text in re.findall(r"(?m)^(\d+)\. (.*)$", self.instructions)}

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
