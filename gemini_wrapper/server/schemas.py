"""A tool's input schema, as small as it can be: every byte is in the orchestrator's context all session long."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gemini_wrapper.formatting import Json
from gemini_wrapper.service.tools import SHARED_ARGUMENTS, TASKS, Tool

_DROPPED = ("title", "additionalProperties", "minItems")


class _Lean(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def input_schema(tool: Tool) -> Json:
    schema = tool.arguments.model_json_schema(schema_generator=_Lean)
    definitions = schema.get("$defs", {})

    def lean(node: Json) -> Json:
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        kept: dict[str, Any] = {
            key: value
            for key, value in node.items()
            if key not in _DROPPED and not (key == "default" and value in (None, False, [], {}))
        }
        if "items" in kept:
            kept["items"] = lean(kept["items"])
        if "properties" in kept:
            kept["properties"] = {name: lean(member) for name, member in kept["properties"].items()}
        return kept

    members = {name: lean(member) for name, member in schema["properties"].items()}
    # The server's instructions explain the shared arguments once.
    shared = {name: {"type": members.pop(name)["type"]} for name in SHARED_ARGUMENTS if tool.name in TASKS}
    return {
        "type": "object",
        "properties": members | shared,
        **({"required": schema["required"]} if "required" in schema else {}),
    }
