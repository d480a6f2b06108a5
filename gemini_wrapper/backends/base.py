"""What the engine needs from any way of reaching a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from gemini_wrapper.results import Access, Json, Tier

SYSTEM_PROMPT = (
    "You are doing one step of a job for a program that checks your answer. All that you need is in the message. "
    "Call no tool unless the message tells you to, ask nothing back, and answer in exactly the form requested."
)


@dataclass(frozen=True)
class Request:
    prompt: str = field(repr=False)
    model: str
    schema: Json | None = None
    """Also in the prompt, for backends that cannot enforce one."""
    attachments: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    """MIME type and content."""
    access: Access = "none"


@dataclass(frozen=True)
class Source:
    """A page that the search engine returned."""

    url: str
    title: str
    supports: tuple[str, ...] = ()
    """The passages of the answer that the engine ties to it."""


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


class Backend(ABC):
    name: str
    max_prompt_tokens = 1_000_000

    @abstractmethod
    def missing(self) -> str | None:
        """Why this backend cannot be used, and how to get it. None when it can."""

    @abstractmethod
    def model_for(self, tier: Tier) -> str: ...

    @abstractmethod
    async def complete(self, request: Request) -> Completion:
        """One stateless call, never retried here. Raises a `StopError` or an `UnreadError`."""

    @abstractmethod
    def prepare(self) -> None:
        """A call is coming: begin any slow start-up in the background."""

    @abstractmethod
    async def close(self) -> None: ...

    def details(self) -> Json:
        return {}
