"""Every backend, by name."""

from gemini_wrapper.backends.acp_backend import AcpBackend
from gemini_wrapper.backends.base import Backend
from gemini_wrapper.backends.claude import Claude
from gemini_wrapper.backends.cluster import Cluster
from gemini_wrapper.backends.codex import Codex
from gemini_wrapper.backends.gemini_api import GeminiApi
from gemini_wrapper.backends.gemini_cli import GeminiCli
from gemini_wrapper.errors import SettingsError
from gemini_wrapper.settings import Settings

AUTOMATIC = (GeminiCli.name, GeminiApi.name)
"""What `auto` tries, in order. Code goes to another vendor only when the user names it."""


def all_backends(settings: Settings) -> dict[str, Backend]:
    backends: dict[str, Backend] = {
        each.name: each(settings) for each in (GeminiCli, GeminiApi, Codex, Claude, Cluster)
    }
    for name, agent in settings.acp_agents.items():
        if name in (*backends, "auto"):
            raise SettingsError(f"An ACP agent cannot be called {name}, as that name is taken.")
        backends[name] = AcpBackend(settings, name, agent)
    return backends
