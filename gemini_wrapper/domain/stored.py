"""A result as it is stored, paged and shown, which is the same for every task."""

from dataclasses import dataclass
from typing import Self

from gemini_wrapper.domain.base import Record
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.formatting import Json


class Listing(Record):
    """A named list of a result, most important item first."""

    items: list[Json]
    brief: tuple[str, ...] = ()
    """The fields to keep of an item when the reply has no room for all of them."""
    shown: int | None = None
    """How many leading items belong in the reply; the others are only paged. None means all."""

    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.items for name in item))


class _Common(Record):
    staged: dict[str, Staged] = {}
    diagram: list[tuple[str, str, int]] = []
    """Who imports whom, and how often."""
    read: list[str] = []
    """The paths of the files that were gathered."""
    advice: str | None = None
    """A call worth making next."""


class StoredResult(_Common):
    head: Json = {}
    lists: dict[str, Listing] = {}
    memory: Json = {}

    def items(self, name: str) -> list[Json]:
        return self.lists[name].items if name in self.lists else []

    def with_lists(self, more: dict[str, Listing]) -> Self:
        return self.model_validate(dict(self) | {"lists": self.lists | more})

    def model_post_init(self, _: object) -> None:
        """A test run counts its `skipped` tests, and a follow-up on it lists the skipped files."""
        for name in self.head.keys() & self.lists.keys():
            self.lists[f"{name}_files"] = self.lists.pop(name)


@dataclass(frozen=True)
class Listed:
    """Marks a field of a `TaskResult` as a list that can be paged. See `Listing`."""

    brief: tuple[str, ...] = ()
    shown: int | None = None


class Remembered:
    """Marks a field of a `TaskResult` that a follow-up needs, and that is never shown."""


class TaskResult(_Common):
    shown: dict[str, int] | None = None
    """If set, the reply has only so many items of these lists, and none of the others."""

    def stored(self) -> StoredResult:
        stored = StoredResult(**{name: getattr(self, name) for name in _Common.model_fields})
        dumped = self.model_dump(mode="json", exclude_defaults=True, exclude=set(TaskResult.model_fields))
        for name, value in dumped.items():
            marks = type(self).model_fields[name].metadata
            if listed := next((each for each in marks if isinstance(each, Listed)), None):
                shown = listed.shown if self.shown is None else self.shown.get(name, 0)
                stored.lists[name] = Listing.model_construct(items=value, brief=listed.brief, shown=shown)
            else:
                (stored.memory if Remembered in marks else stored.head)[name] = value
        return stored

    @classmethod
    def from_stored(cls, stored: StoredResult) -> Self:
        common = {name: getattr(stored, name) for name in _Common.model_fields}
        lists = {name: listing.items for name, listing in stored.lists.items()}
        return cls.model_validate(lists | stored.head | stored.memory | common)
