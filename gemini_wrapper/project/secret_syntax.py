"""What a text's origin and quotes say about a place in it: whether an unquoted word there is data or code."""

import bisect
import re
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

MAX_WRITTEN_LINE = 500


class Syntax(Enum):
    CODE = auto()
    """Every literal is quoted."""
    SHELL = auto()
    YAML = auto()
    SETTINGS = auto()
    """A value runs to the end of its line, as in properties and INI files."""
    MARKUP = auto()
    PROSE = auto()
    """Sentences, with bits of settings and code among them."""
    MIXED = auto()
    """Code as likely as not, such as a prompt's frame."""


class Quoted(NamedTuple):
    start: int
    end: int
    """The offsets of the opening and the closing quote."""


_EXTENSIONS = {
    Syntax.CODE: """py pyi pyx python ipynb js mjs cjs jsx javascript ts mts cts tsx typescript vue svelte astro java kt
        kts kotlin scala sbt groovy gradle jenkinsfile go rs rust c h cc cpp cxx hh hpp m mm cs csharp fs vb swift dart
        rb ruby rake gemfile vagrantfile php pl pm perl lua r jl ex exs erl hs ml clj elm zig nim sol sql tf tfvars hcl
        terraform bicep nix toml json jsonc json5 jsonl jsonnet map proto graphql gql prisma css scss less ps1 psm1 pp
        bzl star cue pycon coffee cr d pas v sv thrift""",
    Syntax.SHELL: """sh bash zsh fish ksh shell console bat cmd dockerfile containerfile makefile mk procfile bashrc
        zshrc profile bash_profile envrc service crontab""",
    Syntax.YAML: "yml yaml sls",
    Syntax.SETTINGS: "properties ini cfg conf cnf env dotenv netrc npmrc pypirc gitconfig s3cfg muttrc msmtprc ovpn",
    Syntax.MARKUP: "xml config csproj props plist xsd wsdl svg html htm xhtml jsp resx xaml pubxml",
    Syntax.MIXED: "prompt tests lint diff patch",
}
_SYNTAXES = {name: syntax for syntax, names in _EXTENSIONS.items() for name in names.split()}
_WITHOUT_VARIABLES = (".properties", ".py", ".java", ".js", ".ts", ".go", ".rs", ".cs", ".xml", ".sql")
_WRAPPERS = frozenset({"example", "sample", "template", "tmpl", "tpl", "dist", "j2", "jinja", "erb", "in", "bak"})
_TRANSLATION = re.compile(
    r"""(?ix) (?:^|/) (?: (?:locales?|_locales|i18n|l10n|langs?|languages|translations?) [/.]
      | (?:messages|labels|strings)(?:[._-][\w-]+)?\.(?:properties|xml|json|ya?ml)
      | (?:en|de|fr|es|it|pt|nl|ru|ja|zh|ko|pl|tr|sv)(?:[_-][a-z]{2})?\.(?:json|ya?ml) )
      | \.(?:arb|xlf|xliff|ftl|strings|resx)\b"""
)
_JOINED_CODE = re.compile(rb"\s*[+.,%&]\s.*\s[+.,&]\s*|\+[\w.()]+\+|\.\$\w+\.")
_FENCE = re.compile(rb"(?ms)^[ \t]*(```+)[ \t]*(\w*)[^\n]*\n.*?(?:^[ \t]*\1|\Z)")
# A quote after a word is an apostrophe, unless the word is a string's prefix.
_STRING = re.compile(
    rb"""(?x) "(?<!\\") (?:[^"\\\n]|\\.)*+ " | ` [^`\n]*+ `
      | ' (?:(?<![\w\\]')|(?<=\b[bfruEN]')|(?<=\b[rbf][rbf]')) (?:[^'\\\n]|\\.)*+ '"""
)
_LONG_TEXT = re.compile(
    rb"""(?sx) (?P<text> \"\"\".*?\"\"\" | '''.*?''' | `[^`]*+` | /\*.*?(?:\*/|\Z) | (?<!\S)(?:\#|//|--)[ ][^\n]*+
        | <<[-~<]?["']?(?P<mark>[A-Z]{2,})["']?\n.*?(?:\n[ \t]*(?P=mark)\b|\Z) )
      | \\. | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'"""
)


def syntax_of(origin: str) -> Syntax:
    if origin.startswith("arguments.") and "/" not in origin and origin[10:] not in _SYNTAXES:
        return Syntax.PROSE
    name = origin.rpartition("/")[2].lower()
    parts = name.split(".")
    while len(parts) > 1 and parts[-1] in _WRAPPERS:
        parts.pop()
    if parts[-1] in _SYNTAXES:
        return _SYNTAXES[parts[-1]]
    if parts[0] in ("dockerfile", "containerfile"):
        return Syntax.SHELL
    return Syntax.SETTINGS if "env" in parts or name.startswith((".env", ".dev.vars")) else Syntax.PROSE


class Source:
    """A text in UTF-8. Each question costs little, as it is asked only where a secret may stand."""

    def __init__(self, data: bytes, origin: str) -> None:
        self.data = data
        self.origin = origin.removesuffix(" before")  # The old side of a change.
        self._is_notebook = self.origin.endswith(".ipynb")
        self._line = range(0)
        self._strings: list[Quoted] = []

    @cached_property
    def syntax(self) -> Syntax:
        syntax = syntax_of(self.origin)
        if syntax is Syntax.PROSE and (program := re.match(rb"#![^\n]*?([a-z]+)[\d.]*(?: -\w+)?\r?\n", self.data)):
            return Syntax.SHELL if program[1].endswith(b"sh") else Syntax.CODE
        return syntax

    @cached_property
    def is_translation(self) -> bool:
        return bool(_TRANSLATION.search(self.origin))

    def expands(self, quote: bytes) -> bool:
        """Whether `$name` is a variable inside such quotes."""
        return quote != b"'" and not self.origin.endswith(_WITHOUT_VARIABLES)

    def syntax_at(self, position: int) -> Syntax:
        """In prose, a fenced block has the syntax of its language."""
        if self._is_notebook:
            return self._syntax_in_notebook(position)
        if self.syntax is not Syntax.PROSE:
            return self.syntax
        index = bisect.bisect(self._fences, position, key=re.Match.start)
        if index and position < (fence := self._fences[index - 1]).end():
            return _SYNTAXES.get(fence[2].decode().lower(), Syntax.PROSE)
        return Syntax.PROSE

    def line_at(self, position: int) -> range:
        if position not in self._line:
            start, end = self.data.rfind(b"\n", 0, position) + 1, self.data.find(b"\n", position)
            self._line = range(start, len(self.data) if end < 0 else end)
            strings = _STRING.finditer(self.data, start, self._line.stop)
            self._strings = [Quoted(each.start(), each.end() - 1) for each in strings]
        return self._line

    def string_at(self, position: int) -> Quoted | None:
        """The string, opened and closed on one line, that `position` is inside."""
        self.line_at(position)
        index = bisect.bisect_left(self._strings, (position,))
        return self._strings[index - 1] if index and position <= self._strings[index - 1].end else None

    def is_minified_at(self, position: int) -> bool:
        return (
            self.syntax_at(position) in (Syntax.CODE, Syntax.MIXED) and len(self.line_at(position)) > MAX_WRITTEN_LINE
        )

    def is_between_strings(self, start: int, end: int) -> bool:
        """Whether the quotes around a value close one string and open the next, so that it is code."""
        # In minified code, one regular expression with a quote in it inverts all the strings that follow.
        is_inverted = self.data[start] in b"+,.:;)]}" and self.is_minified_at(start)
        return is_inverted or bool(_JOINED_CODE.fullmatch(self.data, start, end))

    def is_text_in_code(self, position: int) -> bool:
        """Whether a string or comment holds `position`."""
        if self.string_at(position):
            return True
        index = bisect.bisect(self._long_texts, position, key=re.Match.start)
        return index > 0 and position < self._long_texts[index - 1].end()

    def _syntax_in_notebook(self, position: int) -> Syntax:
        index = bisect.bisect(self._cells, position, key=re.Match.start)
        if index and self._cells[index - 1][1] != b"code":
            return Syntax.PROSE
        return Syntax.SHELL if self.data.startswith((b"!", b"%env"), self.line_at(position).start) else Syntax.CODE

    @cached_property
    def _cells(self) -> list[re.Match[bytes]]:
        return list(re.finditer(rb"(?im)^\W*cell \d+ \((\w+)\)", self.data))

    @cached_property
    def _fences(self) -> list[re.Match[bytes]]:
        return list(_FENCE.finditer(self.data)) if b"```" in self.data else []

    @cached_property
    def _long_texts(self) -> list[re.Match[bytes]]:
        return [each for each in _LONG_TEXT.finditer(self.data) if each["text"]]
