"""Stand-ins that answer every tool, for every backend."""

import contextlib
import itertools
from pathlib import Path

from tests.harness import vendor_environment
from tests.redis_server import RedisServer
from tests.standin.anthropic import AnthropicStandIn
from tests.standin.openai import OpenAiStandIn
from tests.tasks.test_dialogue import converses


def answers_every_tool(stand_in):
    converses(stand_in)
    stand_in.pages, model = ["python.org"], stand_in.model
    fact = {"title": "Fact", "content": "A fact.", "sources": ["S1"]}
    model.prose = lambda prompt: "A fact (https://python.org/page).\n"
    model.members |= {"confidence": "low", "failures": [], "gaps": []}
    model.members["findings"] = lambda prompt: model.findings(prompt) if prompt.files else [fact]


@contextlib.contextmanager
def every_backend(rig):
    """The environment for each backend and store."""
    home = Path(rig.env["HOME"])
    with AnthropicStandIn() as anthropic, OpenAiStandIn() as openai, RedisServer(rig.project.parent) as redis:
        vendors = vendor_environment("claude", home, anthropic.url) | vendor_environment("codex", home, openai.url)
        for each in (rig.api, anthropic, openai):
            answers_every_tool(each)
        stores = {"files": {}, "Redis": {"REDIS_URL": redis.url}}
        yield {
            (backend, store): rig.on(backend, **vendors, **stores[store])
            for backend, store in itertools.product(("gemini-api", "gemini", "codex", "claude"), stores)
        }
