"""Where a literal ends, by the quoting rules of each syntax."""

import re
from typing import NamedTuple

from gemini_wrapper.project.secret_syntax import Source, Syntax


class Literal(NamedTuple):
    start: int
    end: int
    """In bytes, without the quotes."""
    quote: bytes = b""

    def text(self, source: Source) -> str:
        return source.data[self.start : self.end].decode(errors="replace")


def _quoted(*patterns: bytes) -> list[re.Pattern[bytes]]:
    return [re.compile(each + rb"(?!\w)") for each in patterns]


# In each, the first group is the quote and the second the value.
_TRIPLE = rb"(?s)(\"\"\"|''')\s*+(.{0,4000}?)\s*\1(?![\"'])"
_ESCAPING = rb"""(["'])((?:\\.|\1\1|(?!\1)[^\\\n])*+)\1"""
_DOUBLING = rb"""(["'])((?:'\\''|'"'"'|\1\1|(?!\1).)*+)\1"""
_IN_A_STRING = rb"""(\\")((?:\\\\\\.|\\\\|\\[^"]|[^"\\\n])*+)\1"""
_BACKTICKS = rb"(`)([^`\n]*+)`"
_ESCAPES_FIRST = _quoted(_TRIPLE, _ESCAPING, _DOUBLING, _IN_A_STRING, _BACKTICKS, rb'#+(")(.*?)"#+')
_RAW_FIRST = _quoted(_TRIPLE, _DOUBLING, _ESCAPING)
_PREFIX = re.compile(rb"""(?:[bBrRuUfF]{1,2}|[@$LNE]|u8)?(?=["'`]|\\"|#+")""")
_ENDS_WELL = re.compile(rb"[\s,;)\]}]|\.[a-z]|\Z")

_SHELL_WORD = re.compile(
    rb"""(?:\\[^\r\n]|'[^'\n]*+'|"(?:\\.|[^"\\\n])*+"|\$\([^)\n]*+\)|\{\{.*?\}\}|[^\s\\;&|<>()"'`])++"""
)
_RUN = re.compile(rb"\{\{.{0,200}?\}\}|<[\w ]+>|\S{1,256}+(?!\S)")
_TO_COMMENT = re.compile(rb"\S++(?:[ \t]++[^\s#]\S*+)*+")
_TO_LINE_END = re.compile(rb"(?:\\\r?\n|\S)++(?:[ \t]++(?![#;]\s)(?:\\\r?\n|\S)++)*+")
_IN_FLOW = re.compile(rb"\$?\{.*?\}+|[^\s,\]}]++(?: ++[^\s,\]}]++)*+")
_BLOCK = re.compile(rb"(?:[|>][-+\d]{0,2})?[ \t]*(?:#.*)?\r?\n(?:[ \t]*\r?\n)*([ \t]+)(?=\S)")
_NESTED = re.compile(rb"""-\s|#|\{|[\w"'./-]+:(?:\s|\Z)""")
_PROPERTY = re.compile(rb"(?:&[\w-]+[ \t]+|!!(?:str|binary)[ \t]+)*")
_IN_CONNECTION = re.compile(rb"\{(?:[^}\n]|\}\})++\}(?=;)|(?:&(?:amp|lt|gt|quot|apos);|[^;\r\n])++")
_IN_QUERY = re.compile(rb"""[^&\s"'<\\]++""")
_CONTENT = re.compile(rb"(?s)\s*+(?:<!\[CDATA\[(.{0,4000}?)\]\]>|([^<]{0,4000}[^<\s]))\s*</")


def quoted_at(source: Source, position: int, limit: int) -> Literal | None:
    prefix = _PREFIX.match(source.data, position, limit)
    if not prefix:
        return None
    syntax, start = source.syntax_at(position), prefix.end()
    is_single_raw = syntax is not Syntax.CODE or source.origin.endswith((".sql", ".toml"))
    is_raw = prefix[0] == b"@" or syntax is Syntax.MARKUP or (is_single_raw and source.data[start] == ord("'"))
    patterns = _RAW_FIRST if is_raw and source.data[start] in b"\"'" else _ESCAPES_FIRST
    first = None
    for pattern in patterns:
        if found := pattern.match(source.data, start, limit):
            literal = Literal(*found.span(2), prefix[0] + found[1])
            # Prose does not say how it escapes, so the reading that leaves no stray characters is taken.
            if syntax not in (Syntax.PROSE, Syntax.MIXED) or _ENDS_WELL.match(source.data, found.end(), limit):
                return literal
            first = first or literal
    return first


def word_at(source: Source, position: int, limit: int) -> Literal | None:
    """One argument of a command. A shell joins its quoted and unquoted parts."""
    quoted = quoted_at(source, position, limit)
    word = _SHELL_WORD.match(source.data, position, limit)
    if quoted and (not word or source.syntax_at(position) is not Syntax.SHELL or word.end() <= quoted.end + 2):
        return quoted
    return Literal(*word.span()) if word else None


def setting_at(source: Source, position: int, limit: int) -> Literal | None:
    """In a properties file a quote is a character like any other, so it counts only around the whole value."""
    rest = _bare(_TO_LINE_END, source, position, limit)
    quoted = quoted_at(source, position, limit)
    if quoted and rest and re.match(rb"""["'`]+[;,]?(?:\s+[#;]|\s*\Z)""", source.data[quoted.end : rest.end]):
        return quoted
    return rest


def scalar_at(source: Source, position: int, limit: int, *, column: int, in_flow: bool) -> Literal | None:
    """A YAML scalar in any style, whose key starts at `column`."""
    data = source.data
    if properties := _PROPERTY.match(data, position):
        position = properties.end()
    if block := _BLOCK.match(data, position):
        if len(block[1]) <= column or (data[position] not in b"|>" and _NESTED.match(data, block.end())):
            return None
        lines = re.compile(rb".*\S(?:\s*\n%b.*\S)*" % block[1])
        quoted = None if data[position] in b"|>" else quoted_at(source, block.end(), len(data))
        return quoted or _bare(lines, source, block.end(), len(data))
    if data[position : position + 1] in b"*!&[{#":
        return None
    return quoted_at(source, position, limit) or _bare(_IN_FLOW if in_flow else _TO_COMMENT, source, position, limit)


def plain_at(source: Source, position: int, limit: int) -> Literal | None:
    return _bare(_TO_COMMENT, source, position, limit)


def run_at(source: Source, position: int, limit: int) -> Literal | None:
    """Up to the next space, without the punctuation of the sentence around it."""
    found = _RUN.match(source.data, position, limit)
    if not found:
        return None
    run = re.split(rb"</\w+>" if source.syntax_at(position) is Syntax.PROSE else rb"</\w+>|\\[nr]", found[0])[0]
    return Literal(position, position + len(run.rstrip(b".,;")))


def field_at(source: Source, position: int, limit: int, *, separator: bytes) -> Literal | None:
    """A value in a connection string or a URL's query."""
    return _bare(_IN_CONNECTION if separator == b";" else _IN_QUERY, source, position, limit)


def content_at(source: Source, position: int) -> Literal | None:
    """The text of an XML element."""
    found = _CONTENT.match(source.data, position)
    return Literal(*found.span(found.lastindex or 0), b">") if found else None


def _bare(pattern: re.Pattern[bytes], source: Source, position: int, limit: int) -> Literal | None:
    found = pattern.match(source.data, position, limit)
    return Literal(*found.span()) if found else None
