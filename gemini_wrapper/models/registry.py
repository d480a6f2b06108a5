"""Every backend, by name."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from typing import TypeVar

from gemini_wrapper.errors import SettingsError
from gemini_wrapper.models import backends
from gemini_wrapper.models.base import Backend
from gemini_wrapper.settings import Settings

Factory = Callable[[Settings], Backend | Iterable[Backend]]
F = TypeVar("F", bound=Factory)

_factories: list[tuple[int, Factory]] = []


def register(*, rank: int) -> Callable[[F], F]:
    """For a backend's class, or a function that makes several. `rank` orders the list that users see."""

    def add(factory: F) -> F:
        _factories.append((rank, factory))
        return factory

    return add


def registered_backends(settings: Settings) -> list[Backend]:
    for module in pkgutil.iter_modules(backends.__path__):
        importlib.import_module(f"{backends.__name__}.{module.name}")
    made = (factory(settings) for _, factory in sorted(_factories, key=lambda each: each[0]))
    found = [backend for each in made for backend in ([each] if isinstance(each, Backend) else each)]
    names = ["auto", *(each.name for each in found)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise SettingsError(f"An ACP agent cannot be called {taken}, as that name is taken.")
    return found
