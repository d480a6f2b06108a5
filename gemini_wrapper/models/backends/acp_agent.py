"""One running agent, spoken to in the Agent Client Protocol."""

import asyncio
import base64
import contextlib
import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from gemini_wrapper.errors import CrashError, SilenceError
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.backends.acp_turn import REFUSAL, Turn
from gemini_wrapper.models.base import OWN_DEFAULT, Request
from gemini_wrapper.processes import Child, uninterrupted

START_SECONDS = 60


class AgentError(Exception):
    """A JSON-RPC error. What its code means depends on the agent."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Agent:
    def __init__(self, name: str, child: Child) -> None:
        from acp.connection import Connection

        self._name, self._child = name, child
        self._turns: dict[str, Turn] = {}
        self._folders: dict[str, Path] = {}
        # Gemini CLI takes a file lock for each new session and backs off: eight at once take 13 s, in turn 0.2 s.
        self._opening = asyncio.Lock()
        self._connection = Connection(self._handle, child.stdin, child.stdout)

    @classmethod
    async def start(cls, name: str, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str]) -> Self:
        try:
            child = await Child.start(command, cwd=cwd, env=env)
        except OSError as error:
            raise CrashError(f"Cannot start {command[0]}: {error}") from None
        async with contextlib.AsyncExitStack() as on_failure:
            on_failure.push_async_callback(child.stop)
            # The library takes nearly as long to import as the agent to start, so both happen at once.
            await asyncio.to_thread(importlib.import_module, "acp.connection")
            agent = cls(name, child)
            on_failure.push_async_callback(agent.stop)
            await agent._set_up("initialize", {"protocolVersion": 1})
            on_failure.pop_all()
        return agent

    async def open_session(self, cwd: Path, model: str, *, resume: str | None = None) -> str:
        """`resume` itself if the agent still has that session, else a new one."""
        place = {"cwd": str(cwd), "mcpServers": []}
        async with self._opening:
            if resume and self._folders.get(resume) != cwd:
                try:
                    await self._set_up("session/load", {"sessionId": resume, **place})
                except AgentError:
                    resume = None
            session: str = resume or (await self._set_up("session/new", place))["sessionId"]
        self._folders[session] = cwd
        if model != OWN_DEFAULT:
            await self._set_up("session/set_model", {"sessionId": session, "modelId": model})
        return session

    async def prompt(self, session: str, request: Request, *, silence_seconds: float) -> Turn:
        blocks = [{"type": "text", "text": request.prompt}]
        blocks += [
            {"type": "image", "mimeType": mime_type, "data": base64.b64encode(data).decode()}
            for mime_type, data in request.attachments
        ]
        try:
            async with asyncio.timeout(silence_seconds) as silence:
                turn = self._turns[session] = Turn(session, request, silence, silence_seconds)
                try:
                    turn.response = await self._call("session/prompt", {"sessionId": session, "prompt": blocks})
                except asyncio.CancelledError:
                    await self._cancel(session)
                    raise
                finally:
                    del self._turns[session]
        except TimeoutError:
            if turn.refusal:
                raise AgentError(*turn.refusal) from None
            raise SilenceError(f"{self._name} sent nothing for {silence_seconds:g} s.") from None
        return turn

    @property
    def is_alive(self) -> bool:
        return self._child.exit_code is None and not self._child.stdout.at_eof()

    async def stop(self) -> None:
        await uninterrupted(self._stop())

    async def _stop(self) -> None:
        await self._child.stop()
        with contextlib.suppress(ConnectionError):
            await self._connection.close()

    async def _cancel(self, session: str) -> None:
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(0.2):
                await self._connection.send_notification("session/cancel", {"sessionId": session})

    async def _set_up(self, method: str, params: Json) -> Json:
        try:
            async with asyncio.timeout(START_SECONDS):
                return await self._call(method, params)
        except TimeoutError:
            raise SilenceError(
                f"{self._name} did not answer {method} in {START_SECONDS} s. It may be waiting for a sign-in: "
                f"run it once in a terminal. {self._child.last_words}"
            ) from None

    async def _call(self, method: str, params: Json) -> Json:
        from acp import RequestError

        try:
            return await self._connection.send_request(method, params) or {}
        except RequestError as error:
            raise AgentError(error.code, f"{error} {error.data or ''}".strip()) from None
        except ConnectionError:
            await self._child.stop()
            raise AgentError(0, f"exited with code {self._child.exit_code}. {self._child.last_words}") from None

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        from acp import RequestError

        if method == "session/update" and (turn := self._turns.get(params["sessionId"])):
            turn.hear(params["update"])
        if is_notification:
            return None
        if method == "session/request_permission":
            turn = self._turns.get(params["sessionId"])
            return {"outcome": turn.decide(params) if turn else REFUSAL}
        raise RequestError.method_not_found(method)
