"""Gemini CLI over ACP, with the user's login and nothing else of theirs or of the scanned project."""

import asyncio
from pathlib import Path

from gemini_wrapper.backends.acp_agent import Agent, AgentError, Turn
from gemini_wrapper.backends.base import Backend, Completion, Request, Source
from gemini_wrapper.backends.gemini_folders import CliFolders
from gemini_wrapper.backends.google_errors import classify
from gemini_wrapper.backends.warm import WarmAgent
from gemini_wrapper.errors import AuthError, CrashError, TooLargeError, WrapperError
from gemini_wrapper.processes import environment_for, find_program
from gemini_wrapper.results import Json, Tier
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
LOGIN_VARIABLES = ("GEMINI_API_KEY*", "GEMINI_CLI_HOME", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_*", "CLOUDSDK_*")


class GeminiCli(Backend):
    name = "gemini"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folders = CliFolders()
        self._agent = WarmAgent(self._start)

    def missing(self) -> str | None:
        if self._program():
            return None
        if self._settings.gemini_cmd:
            return f"GEMINI_CMD is {self._settings.gemini_cmd}, which is not a program"
        return "Gemini CLI is not installed (npm install -g @google/gemini-cli)"

    def details(self) -> Json:
        return {"path": str(self._program() or "")}

    def model_for(self, tier: Tier) -> str:
        return self._settings.model_for(tier) or tier

    def prepare(self) -> None:
        self._agent.prepare()

    async def complete(self, request: Request) -> Completion:
        size = len(request.prompt) + sum(len(data) for _, data in request.attachments)
        try:
            async with self._agent.use(size) as agent:
                session = await agent.open_session(self._folders.profile(request.access), request.model)
                try:
                    turn = await agent.prompt(session, request, silence_seconds=self._settings.silence_seconds)
                finally:
                    sources = await asyncio.to_thread(self._folders.take_traces, session, request.access)
        except AgentError as error:
            raise _explain(error) from None
        return _completion(turn, request, sources)

    async def close(self) -> None:
        await self._agent.close()

    def _program(self) -> Path | None:
        return find_program(self._settings.gemini_cmd or "gemini")

    async def _start(self) -> Agent:
        program = self._program()
        if program is None:
            raise CrashError(f"{self.missing()}.")
        try:
            self._folders.set_up()
        except OSError as error:
            raise CrashError(f"Cannot set up Gemini CLI's folder: {error}") from None
        env = environment_for(program, LOGIN_VARIABLES) | {
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SYSTEM_MD": str(self._folders.system_prompt),
            "TMPDIR": str(self._folders.temporary),
            "NO_COLOR": "1",
            "NO_BROWSER": "true",
        }
        return await Agent.start("Gemini CLI", [program, *ARGUMENTS], cwd=self._folders.profile("none"), env=env)


def _completion(turn: Turn, request: Request, sources: tuple[Source, ...]) -> Completion:
    # This stop reason is about the input. A cut answer is reported as an ordinary end.
    if turn.response.get("stopReason") == "max_tokens":
        raise TooLargeError("The prompt does not fit the model's window.")
    usage = turn.response.get("usage") or {}
    models = turn.response.get("_meta", {}).get("quota", {}).get("model_usage") or [{"model": request.model}]
    return Completion(
        text="".join(turn.chunks),
        model=models[-1]["model"],
        input_tokens=usage.get("inputTokens", 0),
        output_tokens=usage.get("outputTokens", 0) + usage.get("thoughtTokens", 0),
        finished=None,
        searches=turn.searches if request.access == "search" else 0,
        sources=sources,
    )


def _explain(error: AgentError) -> WrapperError:
    explained = classify(401 if error.code == -32000 else error.code, str(error))
    if error.code == 0 and not isinstance(explained, AuthError):
        return CrashError(f"Gemini CLI {error}")
    return explained
