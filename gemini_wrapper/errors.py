"""Expected failures. Each message names the cause and the next step; any other exception is a bug."""

from collections.abc import Iterable
from typing import ClassVar


class WrapperError(Exception):
    code: ClassVar[str]


class InputError(WrapperError):
    """The call's arguments cannot be acted on."""

    code = "invalid_input"


class SettingsError(WrapperError):
    code = "settings"


class StorageError(WrapperError):
    code = "storage"


class RunnerError(WrapperError):
    """The project's tests could not be run to their end."""

    code = "runner"


class ParserError(WrapperError):
    """A process that parses source files died."""

    code = "parser"


class StopError(WrapperError):
    """No further call can be made for now. Finished work is kept, and the job can be resumed."""


class NoBackendError(StopError):
    code = "no_backend"


class AuthError(StopError):
    code = "auth"


class IneligibleError(AuthError):
    """The login is valid, but this kind of account may not use the CLI."""


class RefusedError(StopError):
    """The service refuses the request itself, so sending it again cannot help."""

    code = "refused"


class QuotaError(StopError):
    code = "quota"


class RateLimitError(StopError):
    code = "rate_limit"

    def __init__(
        self, message: str, *, retry_after: float | None = None, tokens: int | None = None, calls: int | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.tokens = tokens
        self.calls = calls


class DeadlineError(StopError):
    code = "timeout"


class CrashError(StopError):
    """A server error, a dropped connection or a dead process: worth another try."""

    code = "crash"


class SilenceError(CrashError):
    code = "timeout"


class UnreadError(WrapperError):
    """This prompt got no usable answer. A smaller one may."""

    code = "unread"


class BlockedError(UnreadError):
    code = "blocked"


class TooLargeError(UnreadError):
    code = "overflow"


class InvalidAnswerError(UnreadError):
    """The answer was still wrong after repair."""

    code = "invalid"

    def __init__(
        self, message: str, *, checks: Iterable[str] = ("format",), answer: object = None, problems: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.checks = frozenset(checks)
        self.answer = answer
        self.problems = tuple(problems)


def innermost(error: BaseException) -> BaseException:
    """The first real error of any nested exception groups."""
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
