"""Any agent that speaks ACP, as the user names it in settings. What its own tools can reach is up to the agent."""

import re
from dataclasses import replace

from gemini_wrapper.domain.base import Access
from gemini_wrapper.errors import (
    AuthError,
    CrashError,
    OverloadError,
    QuotaError,
    RateLimitError,
    TooLargeError,
    WrapperError,
)
from gemini_wrapper.formatting import clip
from gemini_wrapper.models.backends.acp_agent import Agent, AgentError
from gemini_wrapper.models.backends.program import ProgramBackend
from gemini_wrapper.models.backends.warm import WarmAgent
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import AcpAgent, Settings


class AcpBackend(ProgramBackend):
    attachment_types = ()
    is_confined = False

    def __init__(self, settings: Settings, name: str, agent: AcpAgent) -> None:
        super().__init__(settings, agent.command[0])
        self.name = self.title = name
        self.login_variables = [each.upper() for each in agent.variables]
        self.max_prompt_tokens = agent.max_prompt_bytes // 4
        self._arguments = agent.command[1:]
        self._agent = WarmAgent(self._start)

    def offers(self, access: Access) -> bool:
        return access == "none"

    def prepare(self, access: Access) -> None:
        self._agent.prepare()

    async def complete(self, request: Request) -> Completion:
        try:
            async with self._agent.use(len(request.prompt)) as agent:
                session = await agent.open_session(self.empty_folder(), request.model)
                turn = await agent.prompt(session, request, silence_seconds=self.settings.silence_seconds)
        except AgentError as error:
            raise self._explain(error) from None
        if turn.response.get("stopReason") == "refusal":
            return replace(turn.completion(request.model), obstacle="filter", reason="refusal")
        return turn.completion(request.model)

    async def close(self) -> None:
        await self._agent.close()

    async def _start(self) -> Agent:
        return await Agent.start(
            self.name, [self.program, *self._arguments], cwd=self.empty_folder(), env=self.environment()
        )

    def _explain(self, error: AgentError) -> WrapperError:
        said = f"{self.name}: {clip(str(error), 400)}"
        if error.code in (-32000, 401, 403):
            return AuthError(f"{said} Run it once in a terminal to sign in.")
        if re.search(r"(?i)too (long|large)|token count.*exceeds|context (length|window)", said):
            return TooLargeError(said)
        if "quota" in said.lower() and "retry" not in said.lower():
            return QuotaError(said)
        if error.code in (503, 529):
            return OverloadError(said)
        return RateLimitError(said) if error.code == 429 else CrashError(said)


@register(rank=9)
def _configured_agents(settings: Settings) -> list[AcpBackend]:
    return [AcpBackend(settings, name, agent) for name, agent in settings.acp_agents.items()]
