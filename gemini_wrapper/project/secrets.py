"""Keeping secrets on this machine: files that are never sent, and masks for the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import count

from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.secret_search import StringSet
from gemini_wrapper.project.secret_spans import secret_spans
from gemini_wrapper.project.secret_values import PLACEHOLDER, could_be_code, looks_like_a_password, looks_random

_ENV_FILE = re.compile(
    r"""(?ix) (?:^|/)
    (?! (?:[^/]*[._-])? (?:example|sample|template|tm?pl) (?:\.env)? $
      | [^/]* (?: [._-]dist | \.(?:j2|[cm]?[jt]sx?|pyi?|rb|php|go|java|kt|swift|dart) ) $ )
    (?: \.env (?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.dev\.vars ) $"""
)
_SECRET_FILE = re.compile(
    r"""(?ix) (?:^|/) (?:
        id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate(?:\.backup)?)
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault-token | oauth_creds\.json
      | \.?credentials(?:\.json)? | client_secret[^/]*\.json | \.docker/config\.json | \.kube/config
      | \.(?:git|ssh|gnupg)/.*
    )$"""
)
_COVER = re.compile(f"{PLACEHOLDER.pattern}\n*")
# An escape such as `\n` or `\x00` ends in a letter or digit, but is no part of the next word.
_INSIDE_A_WORD = re.compile(rb"(?<=\w)(?<!\\[nrt0])(?<!\\x0.)(?<!\\u000.)\w")
MIN_SPREAD_LENGTH = 8
MIN_KEY_LENGTH = 16


@dataclass(frozen=True, slots=True)
class Secret:
    placeholder: str
    kind: str
    certain: bool
    """A vendor's known format, as opposed to a value that only looks random."""
    value: str = field(repr=False)
    everywhere: bool = False
    """Masked wherever it stands as a whole word, even an ordinary one."""

    @property
    def cover(self) -> str:
        return self.placeholder + "\n" * self.value.count("\n")


class KnownSecrets:
    """Secrets to mask wherever else they stand, as far as that cannot hit a name in code or an ordinary word."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._secrets: dict[bytes, Secret] = {}
        for secret in secrets:
            if secret.everywhere or _reach(secret.value, secret.certain):
                known = self._secrets.setdefault(key := _encoded(secret.value), secret)
                if secret.everywhere and not known.everywhere:
                    self._secrets[key] = replace(known, everywhere=True)

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._secrets.values())

    def and_also(self, secrets: Iterable[Secret]) -> "KnownSecrets":
        more = [each for each in secrets if self._is_new(each)]
        return KnownSecrets([*self._secrets.values(), *more]) if more else self

    def mask(self, text: str) -> str:
        if not self._secrets:
            return text
        data, parts, position = _encoded(text), [], 0
        for start, end in self._values.find_all(data):
            secret = self._secrets[data[start:end]]
            if start >= position and _is_within_reach(secret, data, start, end):
                parts += [data[position:start], secret.cover.encode()]
                position = end
        return b"".join([*parts, data[position:]]).decode(errors="surrogatepass") if parts else text

    @cached_property
    def fingerprint(self) -> str:
        return digest(*(f"{each!r} {each.value!r}" for each in self._secrets.values()))

    def _is_new(self, secret: Secret) -> bool:
        """Each prompt brings its files' secrets again, which must not cost a new index."""
        return secret.everywhere or (
            _encoded(secret.value) not in self._secrets and bool(_reach(secret.value, secret.certain))
        )

    @cached_property
    def _values(self) -> StringSet:
        return StringSet(self._secrets)


class _Reach(IntEnum):
    NOWHERE = 0
    WHOLE_STRING = 1
    WHOLE_WORD = 2
    ANYWHERE = 3


@lru_cache(maxsize=65_536)
def _reach(value: str, is_certain: bool) -> _Reach:
    if len(value) >= MIN_KEY_LENGTH and (is_certain or "\n" in value or " " not in value) and looks_random(value):
        return _Reach.ANYWHERE
    if len(value) < MIN_SPREAD_LENGTH or not (looks_like_a_password(value) or (is_certain and re.search(r"\d", value))):
        return _Reach.NOWHERE
    is_a_possible_name = could_be_code(value.replace("-", "_")) and not (is_certain and len(value) >= MIN_KEY_LENGTH)
    return _Reach.WHOLE_STRING if is_a_possible_name else _Reach.WHOLE_WORD


def _is_within_reach(secret: Secret, data: bytes, start: int, end: int) -> bool:
    reach = _reach(secret.value, secret.certain)
    if reach is _Reach.ANYWHERE:
        return True
    if reach is _Reach.WHOLE_WORD or secret.everywhere:
        return not (_INSIDE_A_WORD.match(data, start) or _INSIDE_A_WORD.match(data, end))
    return data[start - 1 : start] + data[end : end + 1] in (b'""', b"''", b'"\\', b":@")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


NO_SECRETS = KnownSecrets()


def is_env_file(path: str) -> bool:
    """A template or a source file is none, whatever the rest of its name."""
    return bool(_ENV_FILE.search(path))


def is_secret_file(path: str) -> bool:
    return is_env_file(path) or bool(_SECRET_FILE.search(path))


def placeholder(origin: str, number: int) -> str:
    """Never derived from the value, which a hash would help to guess."""
    return f"MASKED_SECRET_{digest(origin, str(number))[:6]}"


def mask(text: str, origin: str) -> tuple[str, tuple[Secret, ...]]:
    """Replace each secret with a placeholder of its own, keeping the line count."""
    data = text.encode(errors="replace")
    spans = secret_spans(data, origin)
    if not spans:
        return text, ()
    secrets: dict[str, Secret] = {}
    names = _unused_placeholders(origin, text)
    between, found, position = [], [], 0
    for start, end, kind, certain in spans:
        value = data[start:end].decode(errors="replace")
        if value not in secrets:
            secrets[value] = Secret(next(names), kind, certain, value)
        between.append(data[position:start].decode(errors="replace"))
        found.append(value)
        position = end
    between.append(data[position:].decode(errors="replace"))

    # A value recognised by the name beside it may also stand elsewhere with no name.
    between = list(map(KnownSecrets(secrets.values()).mask, between))
    masked = "".join(part + secrets[value].cover for part, value in zip(between, found, strict=False)) + between[-1]
    return masked, tuple(secrets.values())


def _unused_placeholders(origin: str, text: str) -> Iterator[str]:
    """Six digits collide among a few thousand secrets, which could then not be put back."""
    taken = set(PLACEHOLDER.findall(text))
    for number in count():
        if (name := placeholder(origin, number)) not in taken:
            taken.add(name)
            yield name


def unmask(text: str, masked_original: str, original: str) -> str:
    """Put back the secrets that `masked_original` hides in `original`. Any other placeholder is an error."""
    if not PLACEHOLDER.search(text):
        return text
    values = _hidden_values(masked_original, original)

    def restore(match: re.Match[str]) -> str:
        name, line_ends = match[0].rstrip("\n"), match[0].count("\n")
        if name not in values:
            raise InputError(f"{name} stands for no secret of that file.")
        value = values[name].rstrip("\n")
        own = value.count("\n")
        return value + "\n" * (line_ends - own if line_ends >= own else min(line_ends, 1))

    if _COVER.sub(restore, masked_original) != original:
        raise InputError("The secrets of a file cannot be told apart, so they cannot be put back.")
    return _COVER.sub(restore, text)


def _hidden_values(masked: str, original: str) -> dict[str, str]:
    """Laying the two side by side needs no scanner, so it also finds what was masked for standing in another file."""
    covers = _COVER.findall(masked)
    # What a placeholder hides has as many line ends as follow it.
    groups = [rf"((?:.*\n){{{ends}}}.*?)" if (ends := cover.count("\n")) else "(.+?)" for cover in covers]
    pattern = "".join(re.escape(part) + group for part, group in zip(_COVER.split(masked), [*groups, ""], strict=True))
    found = re.fullmatch(pattern, original)
    return dict(zip(PLACEHOLDER.findall(masked), found.groups() if found else (), strict=False))
