"""Finding the passwords that their place gives away: in a URL, or after a program's own flag or directive."""

import re
from collections.abc import Iterable, Iterator

from gemini_wrapper.project.secret_literals import Literal, quoted_at, word_at
from gemini_wrapper.project.secret_syntax import Source, Syntax
from gemini_wrapper.project.secret_values import is_blank, is_label, is_reference

MAX_URL_BYTES = 600
MAX_COMMAND_BYTES = 800

_PARTS = {
    b"gap": rb"""(?:["']?,[ ]?|[ \t]+(?:\\\r?\n[ \t]*)?)""",
    b"word": rb"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"'|;&])++""",
    # The arguments of one command, as a line or as a list of strings.
    b"arguments": rb"""["']?,?[ ](?:(?:\\\r?\n|[^\n|;&]){0,300}?[\s"'])??""",
}
_FLAGS = {
    rb"mysql\w*|mariadb(?:-\w+)?|7z": rb"-p(?=[^\s,])(?!\d+:\d)(?![\"'][,\]\s])",
    rb"sshpass": rb"-p%(gap)b?",
    rb"(?:docker|podman|helm|oc|az|cf|skopeo|buildah)\W{1,4}(?:registry\W{1,4})?login|mongo\w*|cqlsh|cypher-shell": (
        rb"-p(?:%(gap)b|=)"
    ),
    rb"(?:redis|valkey)-\w+": rb"(?:-a|AUTH|auth)%(gap)b",
    rb"ldap[a-z]+|security[ ]add-\w+-password": rb"-w%(gap)b",
    rb"sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool": rb"-P%(gap)b",
    rb"ssh-keygen": rb"-[NP]%(gap)b",
    rb"openssl": rb"(?:-k%(gap)b|pass:)",
}
_FLAGS_WITH_USER = rb"""\b(?:curl%(arguments)b(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)|http%(arguments)b(?:-a|--auth)
    |lftp%(arguments)b-u|smbclient%(arguments)b-U)(?:%(gap)b|=)?"""
_ARGUMENTS = [
    re.compile(b"(?x)" + each % _PARTS)
    for each in (
        *(rb"\b(?:" + program + rb")%(arguments)b" + flag for program, flag in _FLAGS.items()),
        rb"\bhtpasswd(?=(?:[ ]+-\w+)*[ ]+-\w*n)(?=(?:[ ]+-\w+)*[ ]+-\w*b)(?:[ ]+-\w+(?:[ ]\d+)?)++[ ]+%(word)b[ ]+",
        rb"\bhtpasswd(?!(?:[ ]+-\w+)*[ ]+-\w*n)(?=(?:[ ]+-\w+)*[ ]+-\w*b)"
        rb"(?:[ ]+-\w+(?:[ ]\d+)?)++(?:[ ]+%(word)b){2}[ ]+",
        rb"\brabbitmqctl[ ]+(?:add_user|change_password)[ ]+%(word)b[ ]+",
        rb"(?:(?<![^\n])[ \t]*|--|(?i:set)[ ])masterauth[ ]+",
        rb"\bsentinel[ ]auth-pass[ ]\S+[ ]+",
        rb"\bstats[ ]auth[ ][^\s:]+:",
        rb"NEO4J_AUTH(?:=|:[ ])neo4j/",
        rb"\becho[ ](?:-n[ ])?(?=[^\n]{1,200}\|[^\n]*--password-stdin)",
    )
]
_WITH_USER = re.compile(rb"(?x)" + _FLAGS_WITH_USER % _PARTS + rb"|\becho[ ](?=[^\n]{1,200}\|[ ]*(?:sudo[ ])?chpasswd)")
_STRINGS = re.compile(
    rb"""(?x) (?i: identified[ ](?:with[ ]\S+[ ])?(?:by|as)[ ](?:password[ ])? | set[ ]password[ ]for[ ]\S+[ ]?=[ ]? )
      | \b (?: login | [aA]uth | \w*(?:Basic|Digest|Ntlm|Password)Auth(?:entication)?
           | (?:Network|\w*Password)Credentials? )
        [ ]?[=:]?[ ]? [(\[] (?: [\w.]+ | "[^"\n]*" | '[^'\n]*' ) ,[ ]?
        (?= (["']) (?:\\.|(?!\1).)*+ \1 (?:\.toCharArray\(\))? [)\]] )
      | \b (?: getConnection | mysqli_connect | PDO ) \( (?: (?:[\w.$]+ | "[^"\n]*" | '[^'\n]*') ,[ ]? ){2} (?=["'])"""
)
_ADDRESSES = re.compile(
    rb"""(?<![^\n])user \S+ on (?:\S+ )*?>(\S+)|"""
    rb"""(?:oracle:thin:|sqlplus (?:-\w+ )*)\w+/(\S{1,200})@|(?<![^\s"'`=])[\w.-]+:(\S{1,200})@(?:tcp|unix)\("""
)
_USER = re.compile(rb"""://[^\s:/"'`<>\[]{0,128}+:(?=\S{1,256}@)""")
_PASSWORD = re.compile(
    rb"""(?x) (?! (?:\d{1,5}|\$?\{[\w.]*\}|\$\w+|%[sd]) (?:/[\w@~.%-]*(?:[/?\s]|\Z)|/?\?\w+=|[,;"'<)]) )
    (?: ((?:(?!://)\S)+?) @ [\w.-]+ (?::\d+)? (?: /[\w/.-]*(?:\?\w+=|/@) | ["'],|,[\w.-]+:\d )
      | ((?:(?!://)\S)+) @ (?:[\w\[$%{/]|\Z) )"""
)


def url_passwords(source: Source) -> Iterator[Literal]:
    for user in _USER.finditer(source.data):
        string = source.string_at(user.start())
        limit = min(user.end() + MAX_URL_BYTES, len(source.data))
        # Outside code, a quote in the password does not end the URL.
        is_bounded = string and (source.syntax is Syntax.CODE or b"@" in source.data[user.end() : string.end])
        found = _PASSWORD.match(source.data, user.end(), min(limit, string.end) if string and is_bounded else limit)
        if found and _is_given(source, password := Literal(*found.span(found.lastindex or 0))):
            yield password


def command_secrets(source: Source, leads: Iterable[int]) -> Iterator[Literal]:
    """The patterns are slow, so they run only near the offsets at which the scanner saw a program's name."""
    windows: list[list[int]] = []
    for lead in sorted(leads):
        if windows and lead - MAX_COMMAND_BYTES <= windows[-1][1]:
            windows[-1][1] = lead + MAX_COMMAND_BYTES
        else:
            windows.append(
                [max(source.data.rfind(b"\n", 0, lead) + 1, lead - MAX_COMMAND_BYTES), lead + MAX_COMMAND_BYTES]
            )
    return (each for window in windows for each in _candidates(source, *window) if each and _is_given(source, each))


def _candidates(source: Source, start: int, end: int) -> Iterator[Literal | None]:
    data = source.data
    for pattern in _ARGUMENTS:
        yield from (_argument(source, found) for found in pattern.finditer(data, start, end))
    for found in _WITH_USER.finditer(data, start, end):
        pair = _argument(source, found)
        separators = rb"[^:]*:" if not found[0].startswith((b"lftp", b"smb")) else rb"[^,%]*[,%]"
        if pair and (user := re.compile(separators).match(data, pair.start, pair.end)):
            rest = quoted_at(source, user.end(), pair.end) if not pair.quote else None
            yield rest if rest and rest.end + 1 == pair.end else pair._replace(start=user.end())
    for found in _STRINGS.finditer(data, start, end):
        quoted = quoted_at(source, found.end(), _limit(source, found))
        # In a sentence, things are "identified by" their names.
        if found[0].lower().startswith(b"identified") and not found[0].isupper() and not _is_sql(data, found.start()):
            continue
        is_bare = not quoted and found[0].lower().startswith(b"identified")
        word = word_at(source, found.end(), _limit(source, found)) if is_bare else None
        if word and word.text(source).upper() not in ("RANDOM", "VALUES", "PASSWORD"):
            yield word
        elif quoted and quoted.quote != b"`" and not is_label(quoted.text(source), ""):
            yield quoted
    yield from (Literal(*found.span(found.lastindex or 0)) for found in _ADDRESSES.finditer(data, start, end))


def _is_sql(data: bytes, position: int) -> bool:
    before = data[max(0, position - 200) : position]
    return bool(re.search(rb"(?i)\b(?:(?:create|alter) (?:user|role)|grant)\b", before))


def _limit(source: Source, lead: re.Match[bytes]) -> int:
    string = source.string_at(lead.start())
    return string.end if string and string.end >= lead.end() else len(source.data)


def _argument(source: Source, lead: re.Match[bytes]) -> Literal | None:
    data, position = source.data, lead.end()
    string = source.string_at(position)
    is_item = string and string.start > lead.start() and lead[0][: string.start - lead.start()].rstrip().endswith(b",")
    if string and is_item:
        return Literal(position, string.end, data[string.end : string.end + 1])
    word = word_at(source, position, _limit(source, lead))
    if not word or word.quote:
        return word
    syntax = source.syntax_at(position)
    is_variable = lead[0].rstrip().endswith(b",") or (syntax is Syntax.CODE and not source.is_text_in_code(position))
    if is_variable or data[position : position + 1] == b"-":
        return None
    # A manual writes "pass -a to redis-cli", and names the flag's argument in capitals.
    value = word.text(source)
    is_wording = value in ("to", "and", "or", "is", "with", "option", "flag", "PASSWORD", "user:password")
    return None if is_wording else word


def _is_given(source: Source, literal: Literal) -> bool:
    value = literal.text(source)
    return not (is_blank(value) or is_reference(value, expands=source.expands(literal.quote)))
