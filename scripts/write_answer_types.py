"""Writes gemini_wrapper/domain/answers.py from schemas/. A test checks that it is current."""

import json
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGET = ROOT / "gemini_wrapper/domain/answers.py"
HEADER = """\
\"""What models answer. scripts/write_answer_types.py writes this from schemas/, so edit those.\"""

from typing import ClassVar, Literal

from gemini_wrapper.domain.base import FrozenRecord


class ModelAnswer(FrozenRecord):
    schema_name: ClassVar[str]
"""
SCALARS = {"string": "str", "integer": "int", "boolean": "bool"}
DEFAULTS = {"array": " = []", "string": ' = ""', "boolean": " = False"}
# The schemas that only others refer to. A finding is a claim until its quotes have been checked.
PARTS = {"doubt": "Doubt", "finding": "Claim", "interface": "Interface", "location": "Location", "lookup": "Lookup"}


def source():
    classes = {}

    def load(name):
        return json.loads((ROOT / "schemas" / f"{name}.json").read_text())

    def annotation(schema, name):
        if "$ref" in schema:
            part = schema["$ref"].removesuffix(".json")
            return annotation(load(part), PARTS[part])
        if "enum" in schema:
            return f"Literal[{', '.join(map(json.dumps, schema['enum']))}]"
        if schema["type"] == "array":
            return f"list[{annotation(schema['items'], name)}]"
        return SCALARS.get(schema["type"]) or define(schema, name, "FrozenRecord", name, [])

    def define(schema, name, base, prefix, lines):
        for member, shape in schema["properties"].items():
            if member != "receipts":  # Checked as each reply arrives, and never kept.
                kind = annotation(shape, prefix + member.replace("ies", "y").removesuffix("s").title())
                default = "" if member in schema["required"] else DEFAULTS[shape.get("type")]
                lines.append(f"{member}: {kind}{default}")
        classes[name] = f"class {name}({base}):\n" + "".join(f"    {line}\n" for line in lines)
        return name

    for name in sorted({file.stem for file in (ROOT / "schemas").glob("*.json")} - {*PARTS, "receipts"}):
        prefix = "Question" if name == "answer" else name.title()
        define(load(name), f"{prefix}Answer", "ModelAnswer", prefix, [f'schema_name = "{name}"'])
    return "\n\n".join([HEADER, *classes.values()])


if __name__ == "__main__":
    TARGET.write_text(source())
