"""Which backend and model a job's calls go to, and where they go when that one gives out."""

import asyncio
import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from gemini_wrapper.domain.base import Access, Tier
from gemini_wrapper.errors import InputError, NoBackendError
from gemini_wrapper.formatting import Json, without_empty
from gemini_wrapper.models.base import Backend, ModelChoice
from gemini_wrapper.models.pacing import Pacer
from gemini_wrapper.models.registry import registered_backends
from gemini_wrapper.settings import Settings, variable


@dataclass(frozen=True)
class Target:
    backend: Backend
    pacer: Pacer
    model: ModelChoice
    only_if_ineligible: bool = False
    """The API stands in for a CLI that the account may not use. It is no way round a spent quota."""
    obstacle: str | None = None
    """Why no call can be made. A dry run, or a job that turns out to need no model, goes ahead regardless."""

    def __str__(self) -> str:
        return f"{self.model.id} on {self.backend.name}"


class Router:
    """A process's backends, each with the pacer that all jobs share."""

    def __init__(self, settings: Settings, backends: Sequence[Backend] | None = None) -> None:
        self._settings = settings
        self._backends = {each.name: each for each in backends or registered_backends(settings)}
        self._pacers = {
            name: Pacer(concurrency=settings.concurrency, tokens_per_minute=settings.tokens_per_minute)
            for name in self._backends
        }

    def route(
        self, backend: str | None, model: str, tier: Tier, *, access: Access = "none", must_be_usable: bool = True
    ) -> list[Target]:
        """The targets to use in turn. `tier` is what the model `auto` means for this task."""
        chosen = backend or self._settings.backend
        automatic = [each for each in self._backends.values() if each.is_automatic] or list(self._backends.values())
        wanted = automatic if chosen == "auto" else [self.backend(chosen)]
        usable = [each for each in wanted if not self._obstacle(each, access)]
        if not usable and must_be_usable:
            reasons = dict.fromkeys(str(self._obstacle(each, access)) for each in wanted)
            raise NoBackendError(f"No model can be reached: {'; '.join(reasons)}.")
        first, *stand_ins = usable or wanted[:1]
        fallbacks = [each for each in map(self.backend, self._settings.fallback) if not self._obstacle(each, access)]
        targets = self._targets(first, model, tier, obstacle=self._obstacle(first, access))
        for each in stand_ins:
            targets += self._targets(each, model, tier, only_if_ineligible=each not in fallbacks)
        for each in fallbacks:
            has_model = model in ("auto", "flash", "pro") or (each.vendor and each.vendor == first.vendor)
            if has_model and each is not first and each not in stand_ins:
                targets += self._targets(each, model, tier)
        return targets

    async def describe(self, name: str | None = None) -> list[Json]:
        async def described(backend: Backend) -> Json:
            missing = backend.missing()
            state = {
                "enabled": backend.name not in (*self._settings.disabled, self._settings.client),
                "installed": not missing,
            }
            details = {} if missing else await backend.details()
            return without_empty({"name": backend.name, **state, "problem": self._ban(backend) or missing, **details})

        return await asyncio.gather(*map(described, [self.backend(name)] if name else self._backends.values()))

    async def close(self) -> None:
        await asyncio.gather(*(backend.close() for backend in self._backends.values()))

    def backend(self, name: str) -> Backend:
        if name not in self._backends:
            known = ["auto", *self._backends]
            closest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise InputError(f"There is no backend {name}. The closest is {closest}, of: {', '.join(known)}.")
        return self._backends[name]

    def _obstacle(self, backend: Backend, access: Access) -> str | None:
        unable = None if backend.offers(access) else f"{backend.name} cannot {access}"
        return self._ban(backend) or backend.missing() or unable

    def _ban(self, backend: Backend) -> str | None:
        if self._settings.depth >= self._settings.max_depth:
            return f"this is a delegate's own call, {self._settings.depth} deep, which {variable('max_depth')} forbids"
        if backend.name in self._settings.disabled:
            return f"{backend.name} is listed in {variable('disabled')}"
        if backend.name == self._settings.client:
            return f"{backend.name} is the client itself, as {variable('client')} says"
        return None

    def _targets(
        self, backend: Backend, model: str, tier: Tier, *, only_if_ineligible: bool = False, obstacle: str | None = None
    ) -> list[Target]:
        tiers: dict[str, Tier] = {"auto": tier, "flash": "flash", "pro": "pro"}
        models = backend.default_models(tiers[model]) if model in tiers else [backend.named_model(model)]
        return [Target(backend, self._pacers[backend.name], each, only_if_ineligible, obstacle) for each in models]
