"""The Gemini API through google-genai: a key is all that it needs."""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gemini_wrapper.domain.base import Access
from gemini_wrapper.errors import CrashError, RefusedError, SilenceError
from gemini_wrapper.formatting import Json
from gemini_wrapper.gemini_key import find_key, is_well_formed
from gemini_wrapper.models.backends.gemini_base import GeminiBackend
from gemini_wrapper.models.base import SYSTEM_PROMPT, Completion, Obstacle, Request, Source
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import Settings

if TYPE_CHECKING:
    from google.genai import Client
    from google.genai.types import GenerateContentResponse, GroundingMetadata
    from httpx2 import AsyncClient

BASE_URL = "https://generativelanguage.googleapis.com"
# The SDK's default, v1, refuses system instructions, JSON mode, search and preview models.
API_VERSION = "v1beta"
_FILTERS = ("SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "LANGUAGE", "ESCALATION")
_OBSTACLES: dict[str, Obstacle] = {
    **dict.fromkeys(_FILTERS, "filter"),
    "RECITATION": "recitation",
    "PUP_LIMITED_DISABLED": "account",
}
_SCHEMA_KEYWORDS = ("type", "description", "enum", "required", "minItems", "maxItems", "minimum", "maximum")


@register(rank=2)
class GeminiApi(GeminiBackend):
    name = "gemini-api"
    _http: "AsyncClient"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._client: asyncio.Task[Client] | None = None

    def missing(self) -> str | None:
        if not (key := find_key()):
            return (
                "GEMINI_API_KEY is not set (get a key at https://aistudio.google.com/apikey, and export it or store "
                "it with gemini-wrapper key)"
            )
        return (
            None if is_well_formed(key) else "GEMINI_API_KEY holds quotes, spaces or other characters that no key has"
        )

    def prepare(self, access: Access) -> None:
        self._client = self._client or asyncio.create_task(asyncio.to_thread(self._connect))

    async def complete(self, request: Request) -> Completion:
        self.prepare(request.access)
        assert self._client
        client = await asyncio.shield(self._client)

        import httpx2
        from google.genai import errors

        try:
            completion = _join(await self._stream(client, request), request)
        except errors.APIError as error:
            raise self.explain(error.code, json.dumps(error.details), request) from None
        except TimeoutError:
            raise SilenceError(f"The Gemini API sent nothing for {self.settings.silence_seconds:g} s.") from None
        except (httpx2.HTTPError, errors.UnknownApiResponseError, OSError) as error:
            raise CrashError(f"The connection to the Gemini API failed: {error!r}") from None
        self.has_searched |= request.access == "search"
        return completion

    async def close(self) -> None:
        if self._client:
            with contextlib.suppress(RefusedError):
                client = await self._client
                await self._http.aclose()
                client.close()

    def _connect(self) -> "Client":
        import httpx2
        from google.genai import Client, types

        # The SDK builds these on first use, which would hold up the event loop.
        for shape in (types.GenerateContentConfig, types.Part, types.GenerateContentResponse, types.Candidate):
            shape.model_rebuild()
        try:
            # Left to itself, the SDK takes aiohttp wherever that is installed, whose errors are others.
            transport = httpx2.AsyncHTTPTransport(proxy=_proxy())
            self._http = httpx2.AsyncClient(timeout=None, follow_redirects=True, transport=transport)
            options = types.HttpOptions(
                api_version=API_VERSION,
                retry_options=types.HttpRetryOptions(attempts=1),
                httpx_async_client=self._http,
                client_args={"trust_env": False},  # Its other client is never used, and must not trip over a proxy.
            )
            return Client(api_key=find_key(), vertexai=False, http_options=options)
        except (ImportError, ValueError, OSError) as error:
            raise RefusedError(
                f"Cannot set up a connection. Check the certificate and proxy (HTTP or SOCKS 5) variables: {error}"
            ) from None

    async def _stream(self, client: "Client", request: Request) -> list["GenerateContentResponse"]:
        from google.genai import types

        # Gemini 2 has no levels, and refuses a request that names one.
        level = None if request.model.startswith("gemini-2") else request.thinking
        config = types.GenerateContentConfig(
            system_instruction=SYSTEM_PROMPT,
            response_mime_type="application/json" if request.schema else None,
            response_json_schema=request.schema and _supported_part(request.schema),
            tools=[types.Tool(google_search=types.GoogleSearch())] if request.access == "search" else None,
            # Thoughts show that a model which thinks for minutes is alive.
            thinking_config=types.ThinkingConfig(
                include_thoughts=True, thinking_level=types.ThinkingLevel(level.upper()) if level else None
            ),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        parts = [types.Part.from_bytes(data=data, mime_type=mime_type) for mime_type, data in request.attachments]
        contents = types.UserContent(parts=[types.Part(text=request.prompt), *parts])
        chunks = []
        async with asyncio.timeout(self.settings.silence_seconds) as silence:
            stream = await client.aio.models.generate_content_stream(
                model=request.model, contents=contents, config=config
            )
            async for chunk in stream:
                silence.reschedule(asyncio.get_running_loop().time() + self.settings.silence_seconds)
                chunks.append(chunk)
                request.monitor.hear(_text_of(chunk))
        return chunks


def _proxy() -> str | None:
    """httpx reads the same variables, but refuses all of them if one has a scheme that it does not know."""
    from urllib.request import getproxies, proxy_bypass

    url, proxies = urlsplit(os.environ.get("GOOGLE_GEMINI_BASE_URL") or BASE_URL), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc):
        return None
    return re.sub(r"(?i)^socks://", "socks5://", proxy if "://" in proxy else f"http://{proxy}")


def _supported_part(schema: Json) -> Json:
    """The API documents only some keywords. The answer is validated against all of them here."""
    kept = {name: schema[name] for name in _SCHEMA_KEYWORDS if name in schema}
    if "items" in schema:
        kept["items"] = _supported_part(schema["items"])
    if "properties" in schema:
        kept["properties"] = {name: _supported_part(member) for name, member in schema["properties"].items()}
    return kept


def _text_of(chunk: "GenerateContentResponse") -> str:
    return "".join(part.text or "" for part in chunk.parts or () if not part.thought)


def _join(chunks: list["GenerateContentResponse"], request: Request) -> Completion:
    candidates = [chunk.candidates[0] for chunk in chunks if chunk.candidates]
    text = "".join(map(_text_of, chunks))
    reason = next((each.finish_reason.name for each in reversed(candidates) if each.finish_reason), "")
    refusal = next((each.prompt_feedback.block_reason for each in chunks if each.prompt_feedback), None)
    usage = next((chunk.usage_metadata for chunk in reversed(chunks) if chunk.usage_metadata), None)
    written, thought = (usage.candidates_token_count or 0, usage.thoughts_token_count or 0) if usage else (0, 0)
    obstacle = "filter" if refusal else _OBSTACLES.get(reason)
    if reason == "MAX_TOKENS" and (not text.strip() or thought > 4 * written):
        obstacle = "thinking"
    grounding = [each.grounding_metadata for each in candidates if each.grounding_metadata]
    sources = tuple(source for each in grounding for source in _sources(each))
    return Completion(
        text=text,
        model=next((chunk.model_version for chunk in chunks if chunk.model_version), request.model),
        input_tokens=(usage.prompt_token_count or 0) if usage else 0,
        output_tokens=written + thought,
        finished=reason == "STOP",
        searches=sum(len(each.web_search_queries or ()) for each in grounding) or int(bool(sources)),
        sources=sources,
        obstacle=obstacle,
        reason=refusal.name if refusal else reason,
    )


def _sources(grounding: "GroundingMetadata") -> Iterator[Source]:
    for index, chunk in enumerate(grounding.grounding_chunks or ()):
        if chunk.web and chunk.web.uri:
            tied = [
                each.segment
                for each in grounding.grounding_supports or ()
                if index in (each.grounding_chunk_indices or ())
            ]
            supports = tuple(segment.text for segment in tied if segment and segment.text)
            yield Source(chunk.web.uri, chunk.web.domain or chunk.web.title or "", supports)
