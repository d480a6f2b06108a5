"""Gemini CLI over ACP, with the user's login and nothing else of theirs or of the scanned project."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import get_args

from gemini_wrapper.domain.base import Access
from gemini_wrapper.errors import AuthError, CrashError, ModelUnavailableError, QuotaError, TooLargeError, WrapperError
from gemini_wrapper.gemini_key import find_key, key_in_environment
from gemini_wrapper.models.backends.acp_agent import Agent, AgentError
from gemini_wrapper.models.backends.gemini_base import GeminiBackend
from gemini_wrapper.models.backends.gemini_folders import CliFolders
from gemini_wrapper.models.backends.gemini_models import FLASH, LITE, PRO
from gemini_wrapper.models.backends.gemini_traces import take_traces
from gemini_wrapper.models.backends.program import ProgramBackend
from gemini_wrapper.models.backends.warm import WarmAgent
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import Settings

# Without -m, every prompt first goes whole to a router model.
ARGUMENTS = (
    "--acp",
    "-m",
    "flash",
    "-e",
    "none",
    "--allowed-mcp-server-names",
    "__none__",
    "--approval-mode",
    "default",
)


@register(rank=1)
class GeminiCli(GeminiBackend, ProgramBackend):
    name = "gemini"
    title = "Gemini CLI"
    package = "@google/gemini-cli"
    login_variables = ("GEMINI_API_KEY*", "GEMINI_CLI_HOME", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_*", "CLOUDSDK_*")
    # The CLI knows which of each kind a Code Assist login may have.
    aliases = {PRO.id: "pro", FLASH.id: "flash", LITE.id: "flash-lite"}

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.gemini_cmd)
        self._folders = CliFolders()
        # A new session takes its settings from its own folder, but a resumed one from the process's.
        self._agents: dict[Access, WarmAgent] = {
            access: WarmAgent(partial(self._start, access)) for access in get_args(Access)
        }
        self._agents["search"] = self._agents["none"]

    def offers(self, access: Access) -> bool:
        return super().offers(access) or not self._folders.user_adds_folders()

    def prepare(self, access: Access) -> None:
        self._agents[access if self.offers(access) else "none"].prepare()

    async def login_problem(self) -> str | None:
        try:
            async with self._agents["none"].use(0) as agent:
                await agent.open_session(self._folders.locked_down("none"), "flash")
        except (AgentError, WrapperError) as error:
            return str(self._explain(error, Request("", "flash")) if isinstance(error, AgentError) else error)
        return None

    async def complete(self, request: Request) -> Completion:
        size = len(request.prompt) + sum(len(data) for _, data in request.attachments)
        try:
            async with self._agents[request.access].use(size) as agent:
                folder = self._folders.locked_down(request.access, request.workspace)
                session = await agent.open_session(folder, request.model, resume=request.resume)
                try:
                    turn = await agent.prompt(session, request, silence_seconds=self.settings.silence_seconds)
                finally:
                    sources = await asyncio.to_thread(take_traces, session, request.access, self._folders)
        except AgentError as error:
            raise self._explain(error, request) from None
        # This stop reason is about the input.
        if turn.response.get("stopReason") == "max_tokens":
            raise TooLargeError("The prompt does not fit the model's window.")
        models = turn.response.get("_meta", {}).get("quota", {}).get("model_usage") or [{"model": request.model}]
        answered = models[-1]["model"]
        if request.model.startswith("gemini-") and not answered.startswith(request.model):
            why = f"Gemini CLI puts {answered} in its place"
            raise ModelUnavailableError(f"{request.model} cannot be used: {why}. Pass backend gemini-api.", why=why)
        self.has_searched |= bool(turn.searches)
        return replace(turn.completion(answered), sources=sources)

    async def close(self) -> None:
        await asyncio.gather(*(agent.close() for agent in set(self._agents.values())))

    async def _start(self, access: Access) -> Agent:
        folder = self._folders.locked_down(access)
        env = self.environment() | {
            "GEMINI_CLI_HOME": str(self._folders.home()),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SYSTEM_MD": str(self._folders.system_prompt),
            "TMPDIR": str(self._folders.temporary),
            "NO_COLOR": "1",
            "NO_BROWSER": "true",
        }
        if not key_in_environment() and (stored := find_key()):
            env["GEMINI_API_KEY"] = stored
        return await Agent.start(self.title, [self.program, *ARGUMENTS], cwd=folder, env=env)

    def _explain(self, error: AgentError, request: Request) -> WrapperError:
        explained = self.explain(401 if error.code == -32000 else error.code, str(error), request)
        if error.code == 0 and not isinstance(explained, AuthError | QuotaError):
            return CrashError(f"Gemini CLI {error}")
        return explained
