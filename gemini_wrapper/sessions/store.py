"""What a place to keep sessions must do. It sees only names and bytes."""

from collections.abc import Sequence
from typing import Protocol


class Lease(Protocol):
    """The sole right to write one session. It ends with its process, or soon after."""

    def write(self, part: str, data: bytes) -> None: ...

    def cache(self, key: str, data: bytes) -> None:
        """Add to the answer cache, remembering that this session did."""

    def pin(self, pinned: bool) -> None:
        """A pinned session never expires."""

    def renew(self) -> bool:
        """Called several times a second. False means that someone asked for the job to stop, or the lease is lost."""

    def release(self) -> None: ...


class Store(Protocol):
    """One project's sessions, each a set of named parts, and the user's answer cache.

    Methods block, and raise `StorageError`.
    """

    def ids(self) -> list[str]: ...

    def read(self, session_id: str, part: str) -> bytes | None: ...

    def read_each(self, session_ids: Sequence[str], part: str) -> list[bytes | None]: ...

    def acquire(self, session_id: str) -> Lease | None:
        """None while another lease is held."""

    def is_owned(self, session_id: str) -> bool: ...

    def request_stop(self, session_id: str) -> None: ...

    def delete(self, session_id: str, *, with_cached: bool) -> None: ...

    def expired(self) -> list[str]:
        """Those that are past the retention and not pinned, if the store does not drop them by itself."""

    def close(self) -> None: ...

    def cached(self, key: str) -> bytes | None: ...
