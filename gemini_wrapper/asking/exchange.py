"""The calls that make one answer, and what to do about each way in which a reply can fail."""

from collections import Counter
from dataclasses import replace

from gemini_wrapper.asking.prompts import Prompt
from gemini_wrapper.errors import BlockedError, InvalidAnswerError, RestrictedError, TooLargeError, UnreadError
from gemini_wrapper.models.base import Completer, Completion, Obstacle, Request

MAX_FRUITLESS_CUTS = 4
MAX_UNREAD_REPLIES = 1
EMPTY = (
    "The model's answer was empty twice. A filter may have blocked it, thinking may have used up the output, or the "
    "account may be restricted. The backend gemini-api can tell which."
)
NO_RECEIPTS = "The model did not return the receipts, so it may not have seen every file."
RECITED = (
    "Gemini stopped its answer twice for resembling published text (RECITATION), as happens with licences and "
    "well-known code. Exclude such files with pattern, or use another backend."
)
OVERTHOUGHT = "The model used up its output on thinking, even at a low level. Ask for less at a time."
RESTRICTED = (
    "Google has limited or disabled this account under its Prohibited Use Policy (PUP_LIMITED_DISABLED), so no model "
    "will answer. See https://aistudio.google.com for its notice and how to appeal, or use another backend."
)


class Exchange:
    """No request is sent twice: another try says what went wrong with the last."""

    def __init__(self, model: Completer, first: Prompt) -> None:
        self._model, self._first = model, first
        self.heard: list[Completion] = []
        self.first_key: str | None = None
        self._obstacles: set[Obstacle] = set()
        self._tries: Counter[str] = Counter()

    async def call(self, prompt: Prompt) -> Completion:
        """A reply with some text."""
        empty = 0
        while True:
            completion = await self._send(prompt)
            self._note_obstacle(completion)
            if completion.text.strip():
                return completion
            empty += not completion.obstacle
            if empty > MAX_UNREAD_REPLIES:
                raise UnreadError(EMPTY)

    async def _send(self, prompt: Prompt) -> Completion:
        self._tries[prompt.key] += 1
        if self._obstacles or self._tries[prompt.key] > 1:
            prompt = prompt.followed_by("again", obstacles=self._obstacles, attempt=self._tries[prompt.key])
        request = Request(
            prompt=prompt.text,
            schema=prompt.schema.enforced if prompt.schema else None,
            attachments=prompt.attachments,
            access=prompt.tools.access,
            workspace=prompt.tools.workspace,
            resume=prompt.tools.resume,
            thinking="low" if "thinking" in self._obstacles else None,
            tokens=prompt.tokens,
            key=prompt.key,
        )
        self.first_key = self.first_key or request.key
        if request.workspace and self.heard:  # The agent remembers the prompt, and must not do the work again.
            postscript = prompt.text.removeprefix(self._first.text.rstrip("\n")).lstrip()
            request = replace(request, prompt=postscript, resume=self.heard[-1].session_id)
        self.heard.append(await self._model.complete(request))
        return self.heard[-1]

    def _note_obstacle(self, completion: Completion) -> None:
        """Recitation and too much thinking each get one more try, in another way. Nothing helps with the others."""
        match completion.obstacle:
            case "account":
                raise RestrictedError(RESTRICTED)
            case "size":
                raise TooLargeError(completion.reason)
            case "filter":
                raise BlockedError(f"The service's filters blocked the answer ({completion.reason}).")
            case "recitation" if "recitation" in self._obstacles:
                raise BlockedError(RECITED)
            case "thinking" if "thinking" in self._obstacles and not completion.text.strip():
                raise UnreadError(OVERTHOUGHT)
            case "recitation" | "thinking" as obstacle:
                self._obstacles.add(obstacle)


class RetryBudget:
    """How many more replies an unfinished answer may take."""

    def __init__(self, *, cuts: int, meagre_cuts: int) -> None:
        self._cuts, self._meagre_cuts = cuts, meagre_cuts
        self._unread = self._fruitless = 0

    @property
    def is_spent(self) -> bool:
        return min(self._cuts, self._meagre_cuts) < 0

    def unread(self, error: UnreadError) -> None:
        self._unread += 1
        if self._unread > MAX_UNREAD_REPLIES:
            raise error

    def fruitless(self, why: str, completion: Completion) -> None:
        self._fruitless += 1
        self._charge(completion, is_meagre=False)
        if self._fruitless > MAX_FRUITLESS_CUTS:
            raise InvalidAnswerError(why)

    def progressed(self, completion: Completion, *, is_meagre: bool) -> None:
        """A real limit on output lets much through, so replies that bring little are a model that will never end."""
        self._unread = self._fruitless = 0
        self._charge(completion, is_meagre=is_meagre)

    def _charge(self, completion: Completion, *, is_meagre: bool) -> None:
        if not completion.is_cached:  # So a resumed job gets further.
            self._cuts -= 1
            self._meagre_cuts -= is_meagre
