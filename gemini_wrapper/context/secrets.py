"""Keeping secrets on this machine: files that are never sent, and masks for the rest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ahocorasick_rs import AhoCorasick, MatchKind

from gemini_wrapper.context.secret_spans import PLACEHOLDER, is_distinctive, secret_spans
from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest

_SECRET_FILE = re.compile(
    r"""(?ix) (?:^|/) (?:
        \.env (?: [._-] (?! (?:.*\.)? (?:example|sample|template|dist)$ ) [^/]* )? | [^/]+\.env | \.envrc | \.dev\.vars
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate(?:\.backup)?)
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault-token | oauth_creds\.json
      | \.?credentials(?:\.json)? | client_secret[^/]*\.json | \.docker/config\.json | \.kube/config
      | \.(?:git|ssh|gnupg)/.*
    )$"""
)
_COVER = re.compile(f"{PLACEHOLDER.pattern}\n*")


@dataclass(frozen=True, slots=True)
class Secret:
    placeholder: str
    kind: str
    certain: bool
    """A vendor's known format, as opposed to a value that only looks random."""
    value: str = field(repr=False)
    everywhere: bool = False
    """Masked wherever it stands, even if it looks like ordinary words."""

    @property
    def cover(self) -> str:
        return self.placeholder + "\n" * self.value.count("\n")


class KnownSecrets:
    """Secrets to mask wherever else they stand, except values that could be ordinary words."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        by_value: dict[str, Secret] = {}
        for secret in secrets:
            by_value.setdefault(secret.value, secret)
        self._secrets = [each for each in by_value.values() if each.everywhere or is_distinctive(each.value)]
        self._finder = AhoCorasick([each.value for each in self._secrets], matchkind=MatchKind.LeftmostLongest)

    def and_also(self, secrets: Iterable[Secret]) -> "KnownSecrets":
        more = list(secrets)
        return KnownSecrets([*self._secrets, *more]) if more else self

    def mask(self, text: str) -> str:
        parts, position = [], 0
        for index, start, end in self._finder.find_matches_as_indexes(text) if self._secrets else ():
            parts += [text[position:start], self._secrets[index].cover]
            position = end
        return "".join([*parts, text[position:]]) if parts else text


NO_SECRETS = KnownSecrets()


def is_secret_file(path: str) -> bool:
    return bool(_SECRET_FILE.search(path))


def placeholder(origin: str, number: int) -> str:
    """Never derived from the value, which a hash would help to guess."""
    return f"MASKED_SECRET_{digest(origin, str(number))[:6]}"


def mask(text: str, origin: str) -> tuple[str, tuple[Secret, ...]]:
    """Replace each secret with a placeholder of its own, keeping the line count."""
    data = text.encode(errors="replace")
    spans = secret_spans(data)
    if not spans:
        return text, ()
    secrets: dict[str, Secret] = {}
    between, found, position = [], [], 0
    for start, end, kind, certain in spans:
        value = data[start:end].decode(errors="replace")
        if value not in secrets:
            secrets[value] = Secret(placeholder(origin, len(secrets)), kind, certain, value)
        between.append(data[position:start].decode(errors="replace"))
        found.append(value)
        position = end
    between.append(data[position:].decode(errors="replace"))

    # A value recognised by the name beside it may also stand elsewhere with no name.
    between = list(map(KnownSecrets(secrets.values()).mask, between))
    masked = "".join(part + secrets[value].cover for part, value in zip(between, found, strict=False)) + between[-1]
    return masked, tuple(secrets.values())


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
