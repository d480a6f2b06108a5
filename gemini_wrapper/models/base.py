"""What a job needs from any way of reaching a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from gemini_wrapper.domain.base import Access, Tier
from gemini_wrapper.domain.reply import Usage
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.monitor import Monitor

SYSTEM_PROMPT = (
    "You are doing one step of a job for a program that checks your answer. "
    "Call no tool unless the message tells you to, ask nothing back, and answer in exactly the form requested."
)
OWN_DEFAULT = "default"
"""As a model: whichever the CLI would choose."""

Thinking = Literal["low", "medium"]
Obstacle = Literal["filter", "recitation", "thinking", "account", "size"]
"""What ended an answer early: a content filter, likeness to published text, output used up by thinking, a restricted
account, or a prompt that had to be split."""


@dataclass(frozen=True)
class Request:
    prompt: str = field(repr=False)
    model: str = OWN_DEFAULT
    schema: Json | None = None
    """Also in the prompt, for backends that cannot enforce one."""
    attachments: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    """MIME type and content."""
    access: Access = "none"
    workspace: Path | None = None
    """For `read` and `write`: the private copy that the agent must be confined to."""
    resume: str | None = None
    """The CLI's own session to go on with, if it still has it."""
    thinking: Thinking | None = None
    """None leaves it to the model."""
    tokens: int = 0
    """Estimated."""
    key: str = ""
    """The same for requests that deserve the same answer."""
    monitor: Monitor = field(default_factory=Monitor, repr=False)


@dataclass(frozen=True)
class Source:
    """A page that the search engine returned."""

    url: str
    title: str
    supports: tuple[str, ...] = ()
    """The passages of the answer that the search engine ties to it."""


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    input_tokens: int
    output_tokens: int
    finished: bool | None
    """Whether the model ended by itself. None when the backend does not tell."""
    searches: int = 0
    sources: tuple[Source, ...] = ()
    session_id: str | None = None
    obstacle: Obstacle | None = None
    reason: str = ""
    """The service's own word for the obstacle."""
    backend: str = ""
    cache_slot: tuple[str, str] | None = None
    """The request's key and who was asked, if it may be stored."""
    is_cached: bool = False
    notes: tuple[str, ...] = ()
    """Why this model answered, and not the first choice."""

    @property
    def usage(self) -> Usage:
        if self.obstacle == "size":
            return Usage()
        source = Usage(backend=self.backend or None, models=[self.model])
        if self.is_cached:
            return source + Usage(cached_calls=1)
        return source + Usage(calls=1, input_tokens=self.input_tokens, output_tokens=self.output_tokens)


@dataclass(frozen=True)
class ModelChoice:
    id: str
    thinking: Thinking | None = None
    is_named: bool = False
    """By the user, who must hear that it is unknown rather than get another."""
    is_last_resort: bool = False
    """Too weak to take over from a model that has only run out for the day."""
    free_daily_calls: int | None = None


class Completer(Protocol):
    """A backend, or a wrapper around one."""

    async def complete(self, request: Request) -> Completion: ...


class Backend(ABC):
    name: str
    vendor: str | None = None
    """Backends of one vendor know the same model ids."""
    is_automatic = False
    """Whether `auto` may choose it. Code goes to another vendor than Google only when the user names it."""
    max_prompt_tokens = 1_000_000
    attachment_types: tuple[str, ...] = ("image/", "application/pdf")
    is_confined = True
    """Whether we decide which tools its model has."""

    @abstractmethod
    def missing(self) -> str | None:
        """Why this backend cannot be used, and how to get it. None when it can."""

    @abstractmethod
    async def complete(self, request: Request) -> Completion:
        """One call, never retried here. Raises a `StopError` or an `UnreadError`."""

    def offers(self, access: Access) -> bool:
        """`read` and `write` only where the agent is known to stay inside its workspace."""
        return access in ("none", "search")

    def default_models(self, tier: Tier) -> list[ModelChoice]:
        """The best first. Each gives way to the next."""
        return [ModelChoice(OWN_DEFAULT)]

    def named_model(self, model: str) -> ModelChoice:
        return ModelChoice(model, is_named=True)

    def seems_free(self) -> bool:
        """Whether its key was refused as a free one in the last day."""
        return False

    async def capacity(self) -> int | None:
        """How many calls it can take at once, if that is not for the settings to say."""
        return None

    def prepare(self, access: Access) -> None:  # noqa: B027
        """A call is coming: begin any slow start-up in the background."""

    async def login_problem(self) -> str | None:
        """As far as can be told without a call to a model, and with its remedy."""
        return None

    async def details(self) -> Json:
        """For the list of backends. Asked only if nothing is missing."""
        return {}

    async def close(self) -> None:  # noqa: B027
        """Stop whatever is kept between calls."""
