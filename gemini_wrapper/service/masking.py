"""Masking what the caller passed, before it is stored."""

import asyncio
from collections.abc import Callable
from typing import Any

from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets, Secret, mask


async def masked(value: Any, known: KnownSecrets = NO_SECRETS) -> tuple[Any, KnownSecrets]:
    """A secret that one argument names is masked in the others too, and is added to those that are `known`."""
    found: list[Secret] = []

    def own(text: str, origin: str) -> str:
        text, secrets = mask(text, origin)
        found.extend(secrets)
        return text

    def both_passes() -> tuple[Any, KnownSecrets]:
        once = _each_text(value, "arguments", own)
        more = known.and_also(found)
        return _each_text(once, "", lambda text, _: more.mask(text)), more

    return await asyncio.to_thread(both_passes)


def _each_text(node: Any, origin: str, change: Callable[[str, str], str]) -> Any:
    if isinstance(node, dict):
        return {name: _each_text(member, f"{origin}.{name}", change) for name, member in node.items()}
    if isinstance(node, list):
        return [_each_text(item, f"{origin}.{index}", change) for index, item in enumerate(node)]
    return change(node, origin) if isinstance(node, str) else node
