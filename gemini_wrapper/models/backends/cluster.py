"""The workers on other hosts, as one more backend."""

import asyncio
import base64
import contextlib
import importlib.util
import time
import uuid
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gemini_wrapper.domain.base import Access, Tier
from gemini_wrapper.errors import CrashError, NoBackendError, QuotaError, StorageError, WrapperError
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.base import Backend, Completion, ModelChoice, Request
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import Settings

if TYPE_CHECKING:
    from streaq import Worker

    from gemini_wrapper.models.cluster.worker_registry import WorkerRegistry


LOOK_SECONDS = 1
KEPT_SECONDS = 86_400


@register(rank=5)
class Cluster(Backend):
    name = "cluster"
    is_confined = False

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._capacity, self._counted_at = 0, 0.0

    def missing(self) -> str | None:
        if not self._settings.redis_url:
            return "workers need REDIS_URL"
        return None if importlib.util.find_spec("streaq") else "workers need gemini-wrapper's extra, cluster"

    def offers(self, access: Access) -> bool:
        return access == "none"

    def default_models(self, tier: Tier) -> list[ModelChoice]:
        return [ModelChoice(tier)]  # Each worker decides what that means.

    async def capacity(self) -> int:
        if not self.missing() and time.monotonic() - self._counted_at > LOOK_SECONDS:
            with contextlib.suppress(NoBackendError, QuotaError, StorageError):  # The call that follows deals with it.
                await self._count_workers()
        return max(1, self._capacity)

    async def details(self) -> Json:
        settings = self._settings
        if settings.store != "redis" and self.name not in (settings.backend, *settings.fallback):
            return {}  # That Redis may be another application's, and nothing has asked us to connect to it.
        try:
            return {"concurrency": await self._count_workers()}
        except (NoBackendError, QuotaError) as error:
            return {"problem": str(error)}

    async def complete(self, request: Request) -> Completion:
        await asyncio.to_thread(importlib.import_module, "gemini_wrapper.models.cluster.queue")  # Slow, the first time.
        from gemini_wrapper.models.cluster import queue as wire

        task_id = uuid.uuid4().hex
        attachments = [(mime_type, base64.b64encode(data).decode()) for mime_type, data in request.attachments]
        call = wire.Call(
            id=task_id,
            prompt=request.prompt,
            model=request.model,
            enforced_schema=request.schema,
            attachments=attachments,
            thinking=request.thinking,
        )

        async def send_and_wait(queue: "Worker[Any]") -> Json:
            """After an outage this runs again, and the same id keeps the call from being made twice."""
            await self._count_workers()
            task = queue.enqueue_unsafe(wire.TASK, call.model_dump())
            task.id, task.parent.expire = task_id, KEPT_SECONDS
            result_key, started = queue.results_key + task_id, time.monotonic()
            if not await queue.redis.exists([result_key]):
                await task
            # `task.result` subscribes to a channel, and takes a tenth of a second to leave it.
            while not (stored := await queue.redis.get(result_key)):
                await asyncio.sleep(min(0.25, 0.005 + (time.monotonic() - started) / 50))
                if time.monotonic() - max(started, self._counted_at) > LOOK_SECONDS or not self._capacity:
                    await self._count_workers()
            done = await queue.deserialize(stored)
            if not done["s"]:
                raise CrashError(f"No worker finished the call: {done['r']}")
            return dict(done["r"])

        async def withdraw(queue: "Worker[Any]") -> None:
            await queue.abort_by_id(task_id, timeout=0)
            await queue.redis.delete([queue.task_key + task_id])

        try:
            return wire.from_reply(await wire.connected(self._settings, send_and_wait))
        except (asyncio.CancelledError, NoBackendError, QuotaError):
            with contextlib.suppress(WrapperError):
                await wire.connected(self._settings, withdraw, patient=False)
            raise

    async def close(self) -> None:
        if "_workers" in vars(self):
            await asyncio.to_thread(self._workers.close)

    @cached_property
    def _workers(self) -> "WorkerRegistry":
        from gemini_wrapper.models.cluster.worker_registry import WorkerRegistry

        return WorkerRegistry(self._settings)

    async def _count_workers(self) -> int:
        """The sum of their concurrency. Raises if that is nothing."""
        workers = await self._workers.present()
        total = sum(each.concurrency for each in workers if not each.resting)
        self._capacity, self._counted_at = total, time.monotonic()
        if not total and workers:
            raise QuotaError(f"Every worker is resting. {workers[0].resting}")
        if not total:
            namespace = self._settings.user_namespace
            raise NoBackendError(
                f"No worker is live in the namespace {namespace}. Start one with gemini-wrapper worker."
            )
        return total
