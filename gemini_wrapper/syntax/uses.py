"""The names that code uses, found without a syntax tree, which would take several times as long to walk."""

import re
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_TRIPLE = r'"""(?s:.*?)"""|' + r"'''(?s:.*?)'''|"
_C_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)|"
_NOT_CODE = {
    "python": f"#.*|{_TRIPLE}{_QUOTED}",
    **dict.fromkeys(("ruby", "bash", "elixir"), f"#.*|{_QUOTED}"),
    **dict.fromkeys(("lua", "haskell"), f"--.*|{_QUOTED}"),
    "go": f"{_C_COMMENT}`[^`]*+`|{_QUOTED}",
    "rust": _C_COMMENT + r""""(?:[^"\\]|\\(?s:.))*+"|'\\?.'""",  # A lone ' starts a lifetime.
}
_INTERPOLATED = re.compile(r"\{([^{}\n\"']*)")
_CHAIN = re.compile(r"(?:\.\s*+)?(?<![\w$])(?:[^\W\d]|\$)[\w$]*+(?:(?:\??\.|::|->)[^\W\d][\w$]*+)*+\(?")
_SEPARATOR = re.compile(r"\??\.|::|->")
_DECLARED = re.compile(
    r"""(?x) (?<![\w$]) (?:
        (?P<type>[A-Z]\w*+) (?:<[^;(){}\n]*>)? [ ] (?P<name>[a-z_]\w*+) (?=[ ]*+[=;,):])
      | (?P<variable>[a-z_]\w*+) [ ]*+ [:=] [ ]*+ (?:new[ ])? (?:(?P<module>[a-z_]\w*+)\.)* (?P<made>[A-Z]\w*+)
    )"""
)
UNKNOWN = "?"


class Use(NamedTuple):
    qualifier: str
    """The name before the dot, `UNKNOWN` for any other expression, or empty."""
    name: str
    is_call: bool


def code_only(text: str, language: str | None) -> str:
    """Without comments and strings, but for what those interpolate. Lines keep their numbers."""

    def blank(match: re.Match[str]) -> str:
        found = match[0]
        is_template = "{" in found and found[0] in "\"'" and (language != "python" or text[match.start() - 1] == "f")
        return " ".join(["", *(_INTERPOLATED.findall(found) if is_template else ()), ""]) + "\n" * found.count("\n")

    return _not_code(language).sub(blank, text)


def uses_in(code: str) -> list[Use]:
    """Each once, in order. `code` has been through `code_only`."""
    return list(
        dict.fromkeys(chain.from_iterable(map(_links, dict.fromkeys(_CHAIN.findall(code.replace("...", " "))))))
    )


def declared_types(code: str) -> dict[str, list[Use]]:
    """For each variable, the classes that it is declared with or made from anywhere in the code."""
    types: dict[str, list[Use]] = {}
    for before, name, variable, module, made in dict.fromkeys(_DECLARED.findall(code)):
        types.setdefault(name or variable, []).append(Use(module, before or made, False))
    return types


@lru_cache(maxsize=50_000)
def _links(text: str) -> list[Use]:
    names = _SEPARATOR.split("".join(text.removesuffix("(").split()))
    uses = [Use(qualifier, name, False) for qualifier, name in pairwise(names if names[0] == "" else ["", *names])]
    uses[0] = uses[0]._replace(qualifier=UNKNOWN if names[0] == "" else "")
    return [*uses[:-1], uses[-1]._replace(is_call=text.endswith("("))]


@cache
def _not_code(language: str | None) -> re.Pattern[str]:
    return re.compile(_NOT_CODE.get(language or "", _C_COMMENT + _TRIPLE + _QUOTED))
