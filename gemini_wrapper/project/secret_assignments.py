"""Finding the literals that telling names hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gemini_wrapper.project import secret_literals as literals
from gemini_wrapper.project import secret_values as values
from gemini_wrapper.project.secret_literals import Literal
from gemini_wrapper.project.secret_names import Evidence, evidence_of, words_of
from gemini_wrapper.project.secret_syntax import MAX_WRITTEN_LINE, Source, Syntax

MAX_LOOK_BACK = 120

# Most mentions are in sentences and calls, and end here. `re` is fast only where a pattern starts with fixed letters.
_REST = rb"""[\w.-]{0,60}+(?=[\\"'\]>\[?]|</(?:name|key)|,\s*value|\([bu]?["']|(?:,[ ]?[\w.$]+){1,8}+[)\]]?[ ]?:?=
    |\)?[ \t]*+(?:[=:|?!{]|<-)(?![ ]?(?:self\.|none\b))|\r?\n\s*(?:value:|-[ ]value:|\Z)
    |[ \t]++(?:[@bne]?["'`]|(?:is|or|as|string|to|value)\b|\S++[ \t\r]*+(?:\n|\Z|[-\#\\]|\w+[ ]\S+\r?$)))"""
_MENTIONS = [
    re.compile(b"(?xm)" + word + _REST)
    for word in (
        b"p(?:ass|w|sk|swd)",
        rb"cre(?:t(?<=secret)|dential)",
        rb"k(?:en(?<=token)|ey(?<=[ietsgrhdpcn_.-]key)(?<!foreignkey))",
    )
]
_NAME_BACKWARDS = re.compile(rb"[\w.-]*")
_CLOSERS = re.compile(rb"""(?:\\?["'])?\]?""")
_LINK = re.compile(
    rb"""(?x) (?: \[\w*\] | \)(?=\s*(?:\|\||\?[?:]|or\b)) )?
    (?: (?: \??[ ]?:[ ]?[&A-Za-z][\w&'\[\]<>|?. ]{0,40}? (?:\[(?:[^\[\]\n]|\[\w*\]){0,200}\])?
          | [ ]+(?:string|As[ ]String|\{[ ]?get;[^}]*\}) )
        (?=[ ]*=[ ]*[^\s=]*["'`(]) (?P<type>) )?
    (?P<gap>[ \t]*) (?P<sign> [=!]==?(?=[ ]|["']) | => | :=(?!=) | (?:\?|\|\||\?\?)= | <- | \|\| | \?[?:] | or\b
                  | [:=] ) (?P<after>[ \t]*)"""
)
_PLAIN_LINK = re.compile(rb"(?P<gap>[ \t]*)(?P<sign>[:?]=(?=[ ])|[:=])(?P<after>[ \t]*)")
_LOOK_UP = rb"(?i:env|get|put|set|define|fetch|config|default|property|setting|value|variable|string|else)\(\s*"
_ARGUMENT_PART = rb"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|\([^()]{0,200}\)|\[[^\[\]]{0,200}\]|[^"'()\[\]])"""
_TO_DEFAULT = _ARGUMENT_PART + rb"{0,300}?\bdefault(?:[ ]?[=:]|_factory=lambda:)\s*"
# What may stand between the sign and the literal in code: a conversion, or a call whose default it is.
_WRAPPER = re.compile(
    rb"""(?x) \s*+ (?:[\w.:]++\(%b)? (?: (?:(?:pydantic\.)?Field|typer\.Option)\(\s* )?
    (?: (?:new[ ])? (?:[\w.]*Secret\w*(?:::new)? | String(?:::from)? | Some | \[\]byte
                     | Buffer\.from | str | ConvertTo-SecureString[ ]) (?:\(\s*)? | \(\s*
      | [\w.:]*?%b ["'][\w.-]+["'] (?: ,\s* | \)\s*(?:\|\||\?[?:]|or|\{)\s* )
      | (?:process\.env\.\w+|ENV\[["']\w+["']\]) \s* (?:\|\||\?\?) \s* )?"""
    % (_TO_DEFAULT, _LOOK_UP)
)
_IS_LOOKED_UP = re.compile(_LOOK_UP + rb"""\\?["']\Z""")
_SETTERS = frozenset({"set", "with", "check", "make", "hash", "verify", "password", "secret", "api"})
_IS_A_KEY = re.compile(rb"""(?i)(?:(?:name|key|id)\\?["']?\s*[:=>]\s*|variable )\\?["']?\Z""")
_PAIRED_VALUE = re.compile(
    rb"""(?xi) (?: \s*\{ (?:[^{}]|\{[^{}]*\}){0,400}? \sdefault
                 | (?:\s+[\w:-]+="[^"]*")*? ,? \s* \\?["']? (?:Parameter)?value \\?["']? ) [ \t]*[:=][ \t]*
      | (?: \s* </[\w:-]+> \s* <(?:[\w-]*value|string) | (?:\s+[\w:-]+="[^"]*")* \s* (?:>\s*<value)? ) (?P<tag>>)"""
)
_VALUE_FIRST = re.compile(
    rb"""value["']?\s*[:=]\s*(["']?)((?<=")(?:\\.|[^"\\\n])+|(?<=')[^'\n]+|[^\s"'\\][^\s}]*)\1,?\s+["']?(?:name|key)\W+\Z"""
)
_NESTED_VALUE = re.compile(rb":[ \t]*\r?\n[ \t]+(?:value|default):[ \t]+")
_NEXT_ITEM = re.compile(rb"""["']?[ \t]*\r?\n[ \t]*- +(?![\w.-]+:\s)""")
_DEFAULT_ARGUMENT = re.compile(_TO_DEFAULT)
_EARLIER_TARGETS = re.compile(rb"[ \t]*(?:(?:var|let|const|local|my) )?[(\[]?((?:[\w.$]+, ?)*)\$?")
_LATER_TARGETS = re.compile(rb"((?:, ?[\w.$]+)*)[)\]]? ?:?= ?[(\[]?")
_TUPLE_ITEM = rb"\s*+((?:(?![,=;#\n]|//)%b){1,200}+)" % _ARGUMENT_PART
_UNION = re.compile(rb"""["']\s*\|\s*(?:["']|null\b|undefined\b)""")
_FAIL_KEY = re.compile(rb"""(?i)\bfail["']?[ ]?(?:=>|[:=])[ ]?["']""")
_ROUTE = re.compile(rb"""\b(?:get|post|put|patch|delete|match)[ (]["'][\w/:]*\Z""")
_ELEMENT = re.compile(rb"""(?:\s+[\w:-]+="[^"]*")*?(?:\s*(?P<tag>>)|\s+[vV]alue=)""")
_DEFAULT = re.compile(rb"\$\{[\w.-]+(?::[-=]|:(?![?+])|-)(.+)\}")
_ADJACENT = re.compile(rb"\s+(?=[\"'])")
_NUMBER = re.compile(rb"\d{4,}(?=[ \t]*[,;})\r\n])")
_SPACE = re.compile(rb"[ \t]+(?:(?P<verb>is|to):?[ \t]+)?")
_DIRECTIVE = re.compile(
    rb"(?:(?:^|\n)[ \t]*(?:(?:ENV|setenv|setx|set -g?x|(?:aws configure )?set|#) +)?"
    rb"|\b(?:login|user(?:name)?) +\S+ +)\Z"
)
_STATEMENT = re.compile(rb"(?i)\b(?:with|encrypted|login|define|(?:role|user) \w+) +\Z")
_EXPRESSION = re.compile(r"""[*&!$@:]?[A-Za-z_][\w.:>?-]*(?:[(\[<{].*|[!?]?[)\]},;:`"'?]*)|[(\[{<"'`\\].*|\W+""")
_SETTING_SYNTAXES = (Syntax.SHELL, Syntax.YAML, Syntax.SETTINGS)


def assigned_secrets(source: Source) -> Iterator[Literal]:
    data = source.data
    lowered = data.lower()
    read_to = 0
    for end in sorted({found.end() for pattern in _MENTIONS for found in pattern.finditer(lowered)}):
        if end < read_to:
            continue
        backwards = _NAME_BACKWARDS.match(data[max(0, end - MAX_LOOK_BACK) : end][::-1])
        start = end - (backwards.end() if backwards else 0)
        if evidence := evidence_of(name := data[start:end].decode()):
            mention = _Mention(source, name, start, end, evidence)
            for literal in mention.literals():
                if is_secret := mention.is_secret(literal):
                    yield literal
                # Reading a long value again for each name inside it would take quadratic time.
                if is_secret or literal.end - literal.start > MAX_WRITTEN_LINE:
                    read_to = literal.end


@dataclass(slots=True)
class _Mention:
    """A telling name, at one place in a text."""

    source: Source
    name: str
    start: int
    end: int
    evidence: Evidence
    _syntax: Syntax = field(init=False)
    _before: bytes = field(init=False)

    def __post_init__(self) -> None:
        self._syntax = self.source.syntax_at(self.start)
        self._before = self.source.data[max(0, self.start - MAX_LOOK_BACK) : self.start]

    def literals(self) -> Iterator[Literal]:
        for literal in self._held():
            if literal and (default := _DEFAULT.fullmatch(self.source.data, literal.start, literal.end)):
                literal = Literal(*default.span(1), b"{")
            if literal:
                yield literal

    def _limit(self, position: int) -> int:
        """A value ends with the string that holds its name, so the closing quote of `"Password: "` opens nothing."""
        string = self.source.string_at(self.start)
        return string.end if string and string.end >= position else len(self.source.data)

    def _held(self) -> Iterator[Literal | None]:
        data, before = self.source.data, self._before
        closed = _end_of(_CLOSERS, data, self.end) if before[-1:] in (b'"', b"'", b"[", b":") else self.end
        is_setting = self._syntax in _SETTING_SYNTAXES
        if before.endswith(b"${"):
            yield self._default()
        elif (
            before.endswith((b" :", b"\t:", b"v-model:", b"v-bind:", b" @")) and data[self.end : self.end + 2] == b'="'
        ):
            return
        elif (
            before.endswith((b"<", b":"))
            and re.search(rb"<(?:\w+:)?\Z", before)
            and (element := _ELEMENT.match(data, self.end))
        ):
            yield self._paired(element)
        elif not is_setting and (item := self._tuple_item()):
            yield self._in_code(item)
        elif link := (_PLAIN_LINK if is_setting else _LINK).match(data, closed):
            yield from self._linked(link)
        elif data[closed : closed + 1] == b"," and (self.name.startswith("--") or _IS_LOOKED_UP.search(before[-24:])):
            yield self._next_argument(closed + 1)
        elif data[self.end : self.end + 1] == b"(":
            if words_of(self.name.rpartition(".")[2] or "_x")[0] in _SETTERS:
                yield self._in_code(self.end + 1)
        elif self._syntax is Syntax.CODE and data.startswith(b'{"', self.end):
            yield self._in_code(self.end + 1)
        elif _IS_A_KEY.search(before[-20:]):
            yield from self._of_pair(closed)
        elif closed == self.end and (space := _SPACE.match(data, self.end)):
            yield self._after_space(space)

    def _tuple_item(self) -> int | None:
        """Where the name's own value starts in `user, password = "a", "b"`."""
        later = _LATER_TARGETS.match(self.source.data, self.end)
        above, _, line = self._before.rpartition(b"\n")
        is_in_call = above.rstrip().endswith((b"(", b",")) and not above.endswith(b"var (")
        earlier = later and not is_in_call and _EARLIER_TARGETS.fullmatch(line.rpartition(b"; ")[2])
        if not (later and earlier and (commas := (earlier[1] + later[1]).count(b","))):
            return None
        items = re.compile(b",".join([_TUPLE_ITEM] * (commas + 1)) + b"(?!=)").match(self.source.data, later.end())
        return items.start(earlier[1].count(b",") + 1) if items else None

    def _next_argument(self, position: int) -> Literal | None:
        if default := _DEFAULT_ARGUMENT.match(self.source.data, position):
            return self._in_code(default.end())
        item = self._in_code(position)
        return item if item and self.source.data[item.start] != ord("-") and not _is_declared(self._before) else None

    def _default(self) -> Literal | None:
        end = self.source.data.find(b"}", self.end, self.end + 200)
        found = _DEFAULT.fullmatch(self.source.data, self.start - 2, end + 1)
        return Literal(*found.span(1), b"{") if found else None

    def _of_pair(self, position: int) -> Iterator[Literal | None]:
        """The name is itself a value, as in `name="password" value="..."`."""
        if pair := _PAIRED_VALUE.match(self.source.data, position):
            yield self._paired(pair)
        elif first := _VALUE_FIRST.search(self.source.data, max(0, self.start - MAX_LOOK_BACK), self.start):
            yield Literal(*first.span(2), first[1])

    def _paired(self, link: re.Match[bytes]) -> Literal | None:
        if link["tag"]:
            return literals.content_at(self.source, link.end())
        if self._syntax is Syntax.YAML:
            return self._scalar(link.end(), column=link.end() - self.source.line_at(link.end() - 1).start - 7)
        return literals.quoted_at(self.source, link.end(), len(self.source.data)) or self._unquoted(link.end())

    def _linked(self, link: re.Match[bytes]) -> Iterator[Literal | None]:
        source, position, syntax = self.source, link.end(), self._syntax
        limit = self._limit(position)
        is_tight = link[0] == b"="
        if is_tight and (separator := self._separator(position, limit)):
            unquoted = literals.field_at(source, position, limit, separator=separator)
            yield literals.quoted_at(source, position, limit) or unquoted
        elif syntax is Syntax.YAML and link["sign"] == b":" and limit == len(source.data):
            nested = _NESTED_VALUE.match(source.data, link.start())
            if self.name.lower().endswith(("passwords", "keys", "tokens")):
                yield from self._yaml_items(position)
            if nested or link["after"] or source.data[position : position + 1] in b'\r\n"':
                yield self._scalar(nested.end() if nested else position, self.start - source.line_at(self.start).start)
        elif syntax in _SETTING_SYNTAXES:
            yield self._in_settings(position, limit, is_tight=is_tight)
        else:
            yield from self._linked_in_code(link)

    def _linked_in_code(self, link: re.Match[bytes]) -> Iterator[Literal | None]:
        source, position, syntax = self.source, link.end(), self._syntax
        if link["sign"] == b":" and re.search(rb"""(?:\?|\bcase|[=!]=|\bin)\s*["']?\Z""", self._before[-12:]):
            return  # A branch of a condition, not a key.
        if link["sign"] == b"=>" and _ROUTE.search(self._before[-40:]):
            return
        if self.name.lower().endswith("s") and source.data[position : position + 1] == b"[":
            yield from self._items(position + 1)
        elif literal := self._in_code(position):
            if _UNION.match(source.data, literal.end):
                return  # A type.
            yield literal
            while (gap := _ADJACENT.match(source.data, literal.end + 1)) and source.data[position] == ord("("):
                if not (literal := self._in_code(gap.end())):
                    break
                yield literal
        elif syntax is Syntax.CODE and (number := _NUMBER.match(source.data, position)):
            yield Literal(*number.span()) if self.evidence is Evidence.STRONG and "pass" in self.name.lower() else None
        elif link["sign"] in (b"=", b":"):
            position += 3 * source.data.startswith(b"** ", position)  # Markdown's bold label.
            yield self._unquoted(position, is_tight=link[0] == b"=")

    def _separator(self, position: int, limit: int) -> bytes:
        """What parts the fields, if the name is in a connection string or a query."""
        before = self._before.rpartition(b"\n")[2]
        if b"=" not in before and b"?" not in before and limit == len(self.source.data):
            return b""
        if self._syntax is Syntax.CODE and limit == len(self.source.data):
            return b""
        if re.search(rb"(?:\w\?|=\S*&(?:amp;)?)\Z", before):
            return b"&"
        is_later = re.search(rb"(?i)\b(?:server|host|source|id|uid|user|\w*name|database|catalog)=[^\n]*; ?\Z", before)
        is_first = before[-1:] in b"\"'" and re.match(rb"[^;\n]+; ?[\w ]+=", self.source.data[position : position + 99])
        is_code = self._syntax is Syntax.MIXED and limit == len(self.source.data)
        return b";" if (is_later or is_first) and not is_code else b""

    def _scalar(self, position: int, column: int) -> Literal | None:
        line = self.source.data[max(0, position - MAX_LOOK_BACK) : position].rpartition(b"\n")[2]
        in_flow = bool(re.search(rb"""(?:[:-] +|^ *)[\[{](?!\{)[^}\]]*\Z""", line))
        if re.search(rb"[A-Za-z] +[\w.-]+: +\Z", line) and not in_flow:
            return self._in_code(position) or self._unquoted(position)
        return literals.scalar_at(self.source, position, len(self.source.data), column=column, in_flow=in_flow)

    def _is_in_a_sentence(self) -> bool:
        return bool(re.search(rb"[A-Za-z] +\Z", self._before[-8:]))

    def _in_settings(self, position: int, limit: int, *, is_tight: bool) -> Literal | None:
        source, syntax = self.source, self._syntax
        before = self._before.rpartition(b"\n")[2]
        opens_string = limit < len(source.data) and source.string_at(self.start - 1) is None
        is_header = before.endswith((b'-H "', b"-H '", b'--header "', b"--header '"))
        if opens_string and (is_tight or is_header) and syntax is not Syntax.SETTINGS:
            return literals.quoted_at(source, position, limit) or Literal(
                position, limit, source.data[limit : limit + 1]
            )
        if syntax is Syntax.SETTINGS and re.fullmatch(rb"[\s#;\"']*(?:export |set )?[\w.$/:\[\]-]*(?: \w+ )?", before):
            return literals.setting_at(source, position, len(source.data))
        if is_tight and syntax is Syntax.YAML and before.strip() == b"-":
            return literals.plain_at(source, position, limit)
        if is_tight and not before.endswith((b"(", b", ")):
            return literals.word_at(source, position, limit)
        if not before.strip() and syntax is Syntax.SHELL and position > self.end + 1:
            return literals.setting_at(source, position, limit)
        return literals.quoted_at(source, position, limit) or self._unquoted(position)

    def _in_code(self, position: int) -> Literal | None:
        data, limit = self.source.data, self._limit(position)
        start = _end_of(_WRAPPER, data, position)
        literal = literals.quoted_at(self.source, start, limit) if start < limit else None
        if not literal:
            return None
        # After a colon, the next line may hold a docstring or another key.
        if b"\n" in data[position:start] and (
            len(literal.quote) >= 3 or data[literal.end + 1 : literal.end + 2] == b":"
        ):
            return None
        if (
            literal.quote == b"`"
            and self._syntax is not Syntax.CODE
            and values.reads_as_a_name(literal.text(self.source))
        ):
            return literal if literal.text(self.source).isalpha() and self._syntax is Syntax.PROSE else None
        return literal

    def _items(self, position: int) -> Iterator[Literal]:
        while item := self._in_code(position):
            yield item
            position = item.end + 2
            if self.source.data[position - 1 : position] != b",":
                return

    def _yaml_items(self, position: int) -> Iterator[Literal]:
        while (dash := _NEXT_ITEM.match(self.source.data, position)) and (item := self._scalar(dash.end(), 0)):
            yield item
            position = item.end

    def _after_space(self, space: re.Match[bytes]) -> Literal | None:
        """A flag, a directive, SQL or a sentence."""
        source, position, syntax = self.source, space.end(), self._syntax
        limit = self._limit(position)
        if self.name.startswith("-") and not space["verb"]:
            if source.data[position : position + 1] in (b"-", b"#"):
                return None
            word = literals.word_at(source, position, limit)
            return (
                word
                if syntax in _SETTING_SYNTAXES or (word and word.quote)
                else self._unquoted(position, is_tight=True)
            )
        is_directive = not space["verb"] and _DIRECTIVE.search(self._before)
        if self._before.endswith(b"# ") and not re.fullmatch(r"[a-z_-]+(?:pass|pw|password)", self.name):
            is_directive = False  # A comment, unless it keeps a directive that is no English word.
        if is_directive and syntax is Syntax.SETTINGS:
            is_netrc = self._is_in_a_sentence()
            return (literals.word_at if is_netrc else literals.setting_at)(source, position, limit)
        if is_directive and syntax is Syntax.SHELL and self._is_in_a_sentence():
            return literals.setting_at(source, position, limit)
        if quoted := literals.quoted_at(source, position, limit):
            is_call = is_directive and quoted.quote != b"`" and self.name.lower() not in ("pass", "token")
            is_statement = is_call or _STATEMENT.search(self._before) or self.name == "PASSWORD"
            is_said = "passw" in self.name.lower() and quoted.quote != b"`" and syntax is Syntax.PROSE
            return quoted if is_statement or is_said or values.looks_like_a_password(quoted.text(source)) else None
        if not (space["verb"] or is_directive or "passw" in self.name.lower()):
            return None
        is_netrc = bool(is_directive and re.search(rb"(?:machine|default) [^\n]*\s+login +\S+\s+\Z", self._before))
        return self._unquoted(position, is_tight=is_netrc, is_loose=not is_netrc)

    def _unquoted(self, position: int, *, is_tight: bool = False, is_loose: bool = False) -> Literal | None:
        """Among sentences and code, only a value that no programmer would have chosen as a name."""
        source, syntax = self.source, self._syntax
        literal = literals.run_at(source, position, self._limit(position))
        if not literal or literal.end == position or source.is_minified_at(position):
            return None
        value = literal.text(source)
        is_code = syntax in (Syntax.CODE, Syntax.MIXED, Syntax.MARKUP)
        if values.looks_like_a_password(value) and not is_code:
            is_secret = not re.fullmatch(r"[A-Za-z_][\w.]*(?:[(\[].*[)\]]|\(|\)+|[(\[][\w\"']+)|[:`(].*[`)]", value)
        elif values.could_be_code(value.rstrip("!").replace("-", "_")):
            is_secret = self._is_a_word_given_as_data(literal, is_tight=is_tight, is_loose=is_loose)
        elif syntax is Syntax.MIXED or (is_code and not source.string_at(position)):
            is_secret = not _EXPRESSION.fullmatch(value) and _has_no_place_in_code(value)
        else:
            is_secret = values.looks_like_a_password(value) or (is_tight and not _EXPRESSION.fullmatch(value))
        return literal if is_secret and (syntax is not Syntax.CODE or source.is_text_in_code(position)) else None

    def _is_a_word_given_as_data(self, literal: Literal, *, is_tight: bool, is_loose: bool) -> bool:
        source, syntax = self.source, self._syntax
        value, after = literal.text(source), source.data[literal.end : literal.end + 2]
        is_in_call = bool(re.search(rb"(?:\(|,)\s*\Z", self._before)) and syntax is not Syntax.PROSE
        if is_in_call or (syntax is not Syntax.PROSE and after[:1] in (b",", b";")):
            return False
        is_variable = is_tight and (self.name.isupper() or self.name.startswith("-"))
        if values.looks_like_a_password(value):
            is_plain_code = syntax is Syntax.MIXED or (syntax is Syntax.MARKUP and not source.string_at(literal.start))
            return not is_plain_code or (
                is_tight and not values.looks_random(value) and bool(re.search(r"\d\d", value))
            )
        if (
            is_loose
            or not value.replace("-", "").replace("_", "" if is_variable else "_").isalnum()
            or values.speaks_of_code(value)
            or value.isupper()
        ):
            return False
        if syntax is Syntax.PROSE:
            is_last = after[:1] in b"\r\n" and source.data[self.end : self.end + 1] == b":"
            return (is_tight and after != b",\n") or (is_last and not self._is_in_a_sentence())
        return syntax is not Syntax.MIXED and (is_variable or (is_tight and bool(source.string_at(literal.start))))

    def is_secret(self, literal: Literal) -> bool:
        value, syntax = literal.text(self.source), self._syntax
        is_formatted = literal.quote[:-1].lower() in (b"f", b"rf", b"fr", b"$") and "{" in value
        if values.is_blank(value) or is_formatted or self.source.is_between_strings(literal.start, literal.end):
            return False
        if len(value) == 1 and self.name.lower() == "accesskey":  # HTML's keyboard shortcut.
            return False
        if values.is_reference(value, expands=self.source.expands(literal.quote)) or values.is_label(value, self.name):
            return False
        is_manual = syntax is Syntax.MIXED and values.speaks_of_code(value) and not re.search(r"\d", value)
        if not literal.quote and (is_manual or values.is_an_expression(value)):
            return False
        if literal.quote == b"`" and (syntax is Syntax.SHELL or (syntax is not Syntax.CODE and " " in value)):
            return False
        is_setting = syntax in _SETTING_SYNTAXES or self.name.isupper()
        is_weak = self.evidence is Evidence.WEAK or (self.evidence is Evidence.SETTING and not is_setting)
        # A frame may quote a translation, which its own file's name kept from being masked.
        may_be_label = (
            syntax is Syntax.MIXED and not re.match(r"[a-z]", value) and not re.search(r"[\d_@#$%^&*]", value)
        )
        is_outcome = self.name.lower() == "pass" and _FAIL_KEY.search(
            self.source.data, self.start - len(self._before), literal.end + MAX_LOOK_BACK
        )
        if is_weak or may_be_label or is_outcome or self.source.is_translation:
            return values.looks_like_a_password(value)
        return bool(literal.quote) or value not in ("0", "1", "read", "write", "inherit")


def _is_declared(before: bytes) -> bool:
    """In `option("--password", "help")`, a flag is defined and not given."""
    return (before[-2:-1] == b"(" and not _IS_LOOKED_UP.search(before)) or bool(
        re.search(rb"""\(["']-\w["'], .\Z""", before)
    )


def _has_no_place_in_code(value: str) -> bool:
    """Minified code is one long run too, but it closes brackets and joins words with operators."""
    return values.looks_like_a_password(value) and bool(re.search(r"(?<![\w$.])\d+[A-Za-z]{2}|\w[@#!~]\w", value))


def _end_of(pattern: re.Pattern[bytes], data: bytes, position: int) -> int:
    found = pattern.match(data, position)
    return found.end() if found else position
