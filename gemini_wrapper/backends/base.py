"""What the engine needs from any way of reaching a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gemini_wrapper.results import Access, Json, Tier

SYSTEM_PROMPT = (
    "You are doing one step of a job for a program that checks your answer. "
    "Call no tool unless the message tells you to, ask nothing back, and answer in exactly the form requested."
)
OWN_DEFAULT = "default"
"""As a model: whichever the CLI would choose."""


@dataclass(frozen=True)
class Request:
    prompt: str = field(repr=False)
    model: str
    schema: Json | None = None
    """Also in the prompt, for backends that cannot enforce one."""
    attachments: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    """MIME type and content."""
    access: Access = "none"
    workspace: Path | None = None
    """For `read` and `write`: the private copy that the agent must be confined to."""
    resume: str | None = None
    """The CLI's own session to go on with, if it still has it."""
    on_text: Callable[[str], None] = lambda _: None
    """Gets the answer as it arrives."""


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
    session_id: str | None = None


class Backend(ABC):
    name: str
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

    def model_for(self, tier: Tier) -> str:
        return OWN_DEFAULT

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
