"""Every backend, by name."""

from gemini_wrapper.backends.base import Backend
from gemini_wrapper.backends.gemini_api import GeminiApi
from gemini_wrapper.backends.gemini_cli import GeminiCli
from gemini_wrapper.settings import Settings

AUTOMATIC = (GeminiCli.name, GeminiApi.name)
"""What `auto` tries, in order. Code goes to another vendor only when the user names it."""


def all_backends(settings: Settings) -> dict[str, Backend]:
    return {backend.name: backend for backend in (GeminiCli(settings), GeminiApi(settings))}
