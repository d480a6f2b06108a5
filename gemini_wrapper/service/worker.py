"""A worker: it answers other hosts' prompts with this host's backend, and no tools."""

import asyncio
import base64
import contextlib
import json
import logging
import uuid
from typing import Any

from streaq import StreaqRetry, Worker

from gemini_wrapper.errors import (
    AuthError,
    InputError,
    NoBackendError,
    QuotaError,
    SettingsError,
    StorageError,
    WrapperError,
    innermost,
)
from gemini_wrapper.formatting import Json, compact
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.models.client import ModelClient
from gemini_wrapper.models.cluster import queue as wire
from gemini_wrapper.models.cluster.worker_registry import Presence, WorkerRegistry
from gemini_wrapper.models.monitor import Monitor
from gemini_wrapper.models.routing import Router
from gemini_wrapper.project.documents import estimate_tokens
from gemini_wrapper.redis_client import redis_failure
from gemini_wrapper.settings import APP, Settings
from gemini_wrapper.tasks.task import JobArguments

REST_SECONDS = 900
CALL_SECONDS = 3_600
RESULT_SECONDS = 300

log = logging.getLogger(__name__)


class ShardWorker:
    def __init__(self, settings: Settings, router: Router, backend: str | None) -> None:
        self._settings, self._router = settings, router
        self._backend = backend or ("auto" if settings.backend == "cluster" else settings.backend)
        self._name = uuid.uuid4().hex[:8]
        self._resting: str | None = None
        self._must_rest = asyncio.Event()

    async def run(self) -> None:
        """Until SIGINT or SIGTERM, which hand the calls under way back to the queue."""
        if not self._settings.redis_url:
            raise SettingsError("A worker needs REDIS_URL.")
        target = self._router.route(self._backend, "auto", "flash")[0]
        if not target.backend.is_confined:
            raise InputError(f"A worker cannot use {target.backend.name}, whose tools we cannot take away.")
        # So that a wrong REDIS_URL is said at once.
        await wire.connected(self._settings, lambda queue: queue.redis.ping(), patient=False)
        target.backend.prepare("none")
        log.info("Worker %s takes %d calls at once on %s.", self._name, self._settings.concurrency, target.backend.name)
        registry = WorkerRegistry(self._settings)
        announcing = asyncio.create_task(self._keep_announcing(registry))
        try:
            while not await self._serve():
                if self._resting:
                    log.warning("Resting for %d minutes. %s", REST_SECONDS // 60, self._resting)
                await asyncio.sleep(REST_SECONDS if self._resting else 0.5)
                self._resting = None
                self._must_rest.clear()
        finally:
            announcing.cancel()
            with contextlib.suppress(StorageError):
                await registry.leave(self._name)
            registry.close()

    async def _serve(self) -> bool:
        """True when a signal ended it, and False when it must rest or Redis failed."""
        queue: Worker[Any] = wire.open_queue(self._settings)
        queue.task(name=wire.TASK, max_tries=wire.MAX_DELIVERIES, ttl=RESULT_SECONDS, silent=True)(self._complete)
        serving = asyncio.create_task(queue.run_async())
        resting = asyncio.create_task(self._must_rest.wait())
        await asyncio.wait([serving, resting], return_when=asyncio.FIRST_COMPLETED)
        # streaq lets the calls under way finish.
        for task in (serving, resting):
            task.cancel()
        (outcome,) = await asyncio.gather(serving, return_exceptions=True)
        if isinstance(outcome, Exception):
            log.warning("%s", redis_failure(self._settings.redis_url or "", innermost(outcome)))
        return outcome is None and not self._resting

    async def _complete(self, message: Json) -> Json:
        call = wire.Call.model_validate(message)
        key = f"{APP}:{self._settings.user_namespace}:answered:{call.id}"
        try:
            if kept := await wire.connected(self._settings, lambda queue: queue.redis.get(key)):
                return dict(json.loads(kept))
            reply = wire.as_reply(await self._answer(call))
            # If Redis is away now, streaq loses the result and delivers the call again, to any worker.
            await wire.connected(self._settings, lambda queue: queue.redis.set(key, compact(reply), ex=RESULT_SECONDS))
            return reply
        except (QuotaError, AuthError, NoBackendError) as error:
            self._resting = str(error)
            self._must_rest.set()
            raise StreaqRetry(delay=0) from None
        except WrapperError as error:
            return wire.as_reply(error)

    async def _answer(self, call: wire.Call) -> Completion:
        model = JobArguments.model_validate({"model": call.model}).model
        route = [each for each in self._router.route(self._backend, model, "flash") if each.backend.is_confined]
        request = Request(
            # A prompt that starts with `/` or `$` would be a command to Gemini CLI.
            prompt=call.prompt if call.prompt[:1].isalpha() else f"Your task:\n{call.prompt}",
            schema=call.enforced_schema,
            attachments=tuple((mime_type, base64.b64decode(data)) for mime_type, data in call.attachments),
            thinking=call.thinking,
            tokens=estimate_tokens(call.prompt),
        )
        completion = await ModelClient(route, Monitor(), seconds=CALL_SECONDS).complete(request)
        log.info("Answered %d tokens with %s.", completion.input_tokens, completion.model)
        return completion

    async def _keep_announcing(self, registry: WorkerRegistry) -> None:
        while True:
            presence = Presence(concurrency=self._settings.concurrency, resting=self._resting)
            with contextlib.suppress(StorageError):
                await registry.announce(self._name, presence)
            await asyncio.sleep(min(1, self._settings.lease_seconds / 4))
