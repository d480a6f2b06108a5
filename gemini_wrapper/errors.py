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


class RestrictedError(AuthError):
    """The vendor has limited or disabled the account."""


class RefusedError(StopError):
    """The service refuses the request itself, so sending it again cannot help."""

    code = "refused"


class ModelUnavailableError(RefusedError):
    """This login cannot have the model at all. Waiting cures nothing."""

    def __init__(self, message: str, *, why: str) -> None:
        super().__init__(message)
        self.why = why


class NoSearchError(RefusedError):
    """This login may not search the web, with any model."""


class QuotaError(StopError):
    code = "quota"

    def __init__(
        self, message: str, *, daily_calls: int | None = None, is_free: bool = False, is_for_all_models: bool = False
    ) -> None:
        super().__init__(message)
        self.daily_calls = daily_calls
        self.is_free = is_free
        self.is_for_all_models = is_for_all_models


class JobStoppedError(StopError):
    """What a call raises once something else has stopped its job."""

    code = "interrupted"


class TooManyCallsError(StopError):
    """The job needs more calls than the key gets in a day."""

    code = "quota"


class BusyError(StopError):
    """A refusal that passes, and so is waited out until the job's deadline."""

    cause: str
    """What `progress` says that the job waits on."""
    retry_after: float | None = None


class OverloadError(BusyError):
    code = "overloaded"
    cause = "overloaded service"


class RateLimitError(BusyError):
    code = "rate_limit"
    cause = "rate limit"

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        tokens: int | None = None,
        calls: int | None = None,
        is_free: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.tokens = tokens
        self.calls = calls
        self.is_free = is_free


class SpendingRateError(RateLimitError):
    cause = "spending limit"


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
    call_key: str | None = None
    """Of the prompt's first call, under which to remember that it was split."""


class BlockedError(UnreadError):
    code = "blocked"


class TooLargeError(UnreadError):
    code = "overflow"


class UnfinishedError(UnreadError):
    """The answer went on for too many calls. A resumed job carries it further."""

    def __init__(self, message: str, *, answer: object = None) -> None:
        super().__init__(message)
        self.answer = answer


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


def may_concern_one_call(error: WrapperError) -> bool:
    """Whether other calls could succeed where this one was stopped."""
    return isinstance(error, CrashError) or type(error) is RefusedError


def innermost(error: BaseException) -> BaseException:
    """The first real error of any nested exception groups."""
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
