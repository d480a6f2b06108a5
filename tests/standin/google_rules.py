"""What the Gemini API refuses of any account: a wrong version, model or field."""

import re

from tests.standin.google_errors import invalid, unknown_model
from tests.standin.server import Step

HYDROGEN, PRO, FLASH, LITE = "gemini-4-hydrogen", "gemini-3.1-pro-preview", "gemini-3.8-flash", "gemini-3.5-flash-lite"
CLI_SEARCH = "gemini-3-flash-preview"
_LEVELS = ("LOW", "MEDIUM", "HIGH")
# Dollars for a million tokens in and out, and the thinking levels.
MODELS = {
    HYDROGEN: (1.5, 7.5, (*_LEVELS, "XHIGH")),
    "gemini-4-carbon": (4, 20, _LEVELS),
    PRO: (2, 12, _LEVELS),
    f"{PRO}-customtools": (2, 12, _LEVELS),
    FLASH: (1.5, 7.5, _LEVELS),
    LITE: (0.3, 2.5, ("MINIMAL", *_LEVELS)),
    CLI_SEARCH: (0.5, 3, _LEVELS),
    "gemini-2.5-pro": (1.25, 10, ()),
}
WINDOW = 1_048_576

_CONTENT = {
    "role": None,
    "parts": {
        **dict.fromkeys(("text", "thought", "thoughtSignature", "functionCall", "functionResponse")),
        "inlineData": dict.fromkeys(("mimeType", "data")),
    },
}
# None takes any value.
_FIELDS = {
    "contents": _CONTENT,
    "systemInstruction": _CONTENT,
    "tools": {
        "googleSearch": {},
        "functionDeclarations": dict.fromkeys(("name", "description", "parameters", "parametersJsonSchema")),
    },
    "toolConfig": None,
    "safetySettings": dict.fromkeys(("category", "threshold")),
    "generationConfig": {
        **dict.fromkeys(("temperature", "topP", "topK", "maxOutputTokens", "responseMimeType", "responseJsonSchema")),
        "thinkingConfig": dict.fromkeys(("includeThoughts", "thinkingLevel", "thinkingBudget")),
    },
}
_KEYWORDS = "$id $defs $ref $anchor type format title description enum items prefixItems minItems maxItems minimum maximum anyOf oneOf properties additionalProperties required propertyOrdering"


def refusal(version, call, unknown=()):
    if "x-goog-api-key" not in map(str.lower, call.headers):
        return Step(status=403, message="Method doesn't allow unregistered callers. Please use API Key.")
    if call.model not in MODELS or call.model in unknown or (version != "v1beta" and "preview" in call.model):
        return unknown_model(call.model, version)
    return next(map(invalid, _faults(version, call)), None)


def _faults(version, call):
    body = call.body
    for name, place in _unknown_fields(body, _FIELDS, ""):
        yield f'Invalid JSON payload received. Unknown name "{name}"{place and f" at {place[1:]!r}"}: Cannot find field.'
    config = body.get("generationConfig", {})
    thinking = {_camel(name): value for name, value in config.get("thinkingConfig", {}).items()}
    features = {
        "Developer instruction": "systemInstruction" in body,
        "JSON mode": "responseMimeType" in config,
        "Search as tool": call.searches,
        "Thinking": thinking,
    }
    yield from (
        f"{name} is not enabled for api version {version}"
        for name, is_used in features.items()
        if is_used and version != "v1beta"
    )
    if (level := thinking.get("thinkingLevel")) and level.upper() not in MODELS[call.model][2]:
        yield f"Thinking level {level} is not supported for this model"
    if "thinkingBudget" in thinking and call.model.startswith("gemini-4"):
        yield "Thinking budget is not supported for this model. Use thinking level instead."
    if "responseJsonSchema" in config and config.get("responseMimeType") != "application/json":
        yield "Response_schema with a response mime type 'text/plain' is unsupported."
    # The service is said to ignore these. Nothing that we send should rest on that.
    yield from (
        f"The schema keyword {each} is not supported."
        for each in _keywords(config.get("responseJsonSchema", {}))
        if each not in _KEYWORDS.split()
    )
    if any(each.get("functionDeclarations") == [] for each in body.get("tools", ())):
        yield "* GenerateContentRequest.tools[0].tool_type: required one_of 'tool_type' must have one initialized field"
    if call.tokens > WINDOW:
        yield f"The input token count ({call.tokens}) exceeds the maximum number of tokens allowed ({WINDOW})."


def _camel(name):
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)


def _unknown_fields(value, known, place):
    for each in value if isinstance(value, list) else [value]:
        for name, member in each.items():
            if _camel(name) not in known:
                yield name, place
            elif known[_camel(name)] is not None:
                yield from _unknown_fields(member, known[_camel(name)], f"{place}.{name}")


def _keywords(schema):
    yield from schema
    for member in (*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else ())):
        yield from _keywords(member)
