"""Where a researched claim comes from, and whether the caller allowed that."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from gemini_wrapper.models.base import Source

_URL = re.compile(r"https?://(?:[^\s<>\"'`()\[\]]|\([^\s()]*\))+(?<![.,;:!?*])")
# Google's results are redirects through this host, whose title is the real site's domain.
_REDIRECT = "vertexaisearch.cloud.google.com"


@dataclass(frozen=True)
class WebSource:
    url: str
    domain: str
    origin: Literal["search", "model"]
    allowed: bool
    supports: tuple[str, ...] = ()


def domain_of(url: str) -> str:
    with contextlib.suppress(ValueError):
        return (urlsplit(url.strip()).hostname or "").removeprefix("www.")
    return ""


def catalogue(notes: Sequence[str], returned: Sequence[Source], domains: Sequence[str]) -> dict[str, WebSource]:
    """By short name: the pages that the search engine returned, then the URLs that stand only in the model's notes."""
    sources: dict[str, WebSource] = {}
    for page in returned:
        is_redirect = domain_of(page.url) == _REDIRECT
        domain = domain_of(f"//{page.title}" if is_redirect else page.url)
        allowed = _is_within(domain, domains) or (is_redirect and any(_is_within(each, [domain]) for each in domains))
        sources.setdefault(page.url, WebSource(page.url, domain, "search", allowed, page.supports))
    for url in (url for note in notes for url in _URL.findall(note)):
        sources.setdefault(url, WebSource(url, domain_of(url), "model", _is_within(domain_of(url), domains)))
    return {f"S{number}": source for number, source in enumerate(sources.values(), 1)}


def _is_within(domain: str, domains: Sequence[str]) -> bool:
    return not domains or any(f".{domain}".endswith(f".{each}") for each in domains)
