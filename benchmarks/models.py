"""Stand-ins that answer every tool, for every backend."""

import contextlib
import itertools
from pathlib import Path

from benchmarks.rig import Rig, rig
from tests.harness import vendor_environment
from tests.redis_server import RedisServer
from tests.standin.anthropic import AnthropicStandIn
from tests.standin.openai import OpenAiStandIn
from tests.tasks.test_dialogue import converses

VENDORS = {"codex": OpenAiStandIn, "claude": AnthropicStandIn}
EVERYWHERE = list(itertools.product(("gemini-api", "gemini", *VENDORS), ("files", "Redis")))


def answers_every_tool(stand_in):
    converses(stand_in)
    stand_in.pages, model = ["python.org"], stand_in.model
    fact = {"title": "Fact", "content": "A fact.", "sources": ["S1"]}
    model.prose = lambda prompt: "A fact (https://python.org/page).\n"
    model.members |= {"confidence": "low", "failures": [], "gaps": []}
    model.members["findings"] = lambda prompt: model.findings(prompt) if prompt.files else [fact]


def able_to_search(rig):
    """The arguments for it. Only some of Codex's models can."""
    return {"model": "gpt-5.5"} if rig.env["GEMINI_WRAPPER_BACKEND"] == "codex" else {}


@contextlib.contextmanager
def rig_on(backend, store):
    """A rig whose `env` chooses these, and whose `api` is that backend's stand-in."""
    with rig() as plain, contextlib.ExitStack() as stack:
        api, more = plain.api, {}
        if backend in VENDORS:
            api = stack.enter_context(VENDORS[backend]())
            more |= vendor_environment(backend, Path(plain.env["HOME"]), api.url)
        if store == "Redis":
            more["GEMINI_WRAPPER_STORE"] = "redis"
            more["REDIS_URL"] = stack.enter_context(RedisServer(plain.project.parent)).url
        yield Rig(api, plain.project, plain.on(backend, **more))
