"""Keeping secrets on this machine: files that are never sent, and masks for the rest."""

import re
from collections.abc import Iterable, Iterator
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


@dataclass(frozen=True, slots=True)
class Secret:
    placeholder: str
    kind: str
    certain: bool
    """A vendor's known format, as opposed to a value that only looks random."""
    value: str = field(repr=False)

    @property
    def cover(self) -> str:
        return self.placeholder + "\n" * self.value.count("\n")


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
    between = list(mask_known(between, secrets.values()))
    masked = "".join(part + secrets[value].cover for part, value in zip(between, found, strict=False)) + between[-1]
    return masked, tuple(secrets.values())


def mask_known(texts: Iterable[str], secrets: Iterable[Secret]) -> Iterator[str]:
    """Each text with these secrets masked wherever they stand, except values that could be ordinary words."""
    known = list({each.value: each for each in secrets if is_distinctive(each.value)}.values())
    finder = AhoCorasick([each.value for each in known], matchkind=MatchKind.LeftmostLongest)
    for text in texts:
        parts, position = [], 0
        for index, start, end in finder.find_matches_as_indexes(text) if known else ():
            parts += [text[position:start], known[index].cover]
            position = end
        yield "".join([*parts, text[position:]]) if parts else text


def unmask(text: str, masked_original: str, original: str) -> str:
    """Put back the secrets that `masked_original` hides in `original`. Any other placeholder is an error."""
    if not PLACEHOLDER.search(text):
        return text
    # Laying the two side by side needs no scanner, so it also finds what was masked for standing in another file.
    between = [re.escape(part) for part in re.split(f"{PLACEHOLDER.pattern}\n*", masked_original)]
    hidden = re.fullmatch("(?s)" + "(.+?)".join(between), original)
    values = dict(zip(PLACEHOLDER.findall(masked_original), hidden.groups() if hidden else (), strict=False))

    def restore(match: re.Match[str]) -> str:
        name, line_ends = match[0].rstrip("\n"), match[0].count("\n")
        if name not in values:
            raise InputError(f"{name} stands for no secret of that file.")
        value = values[name].rstrip("\n")
        own = value.count("\n")
        return value + "\n" * (line_ends - own if line_ends >= own else min(line_ends, 1))

    return re.sub(f"{PLACEHOLDER.pattern}\n*", restore, text)
