"""The Gemini API."""

import re
import time

from tests.standin.prompt import Prompt
from tests.standin.server import Call, StandIn, Step, in_chunks

RPC = "type.googleapis.com/google.rpc"


REDIRECT = "https://vertexaisearch.cloud.google.com/grounding-api-redirect"


class GeminiStandIn(StandIn):
    def handle(self, http, body, size):
        model, method = re.search(r"models/([^:]+):(\w+)", http.path).groups()
        if method == "countTokens":
            return http.send_json(200, {"totalTokens": size // 4})
        if method == "generateContent":  # How the CLI's search tool searches.
            found = {"content": {"role": "model", "parts": [{"text": "Results."}]}, "finishReason": "STOP"}
            return http.send_json(200, {"candidates": [found | self._grounding()]})
        tools = str(body.get("tools"))
        if self.pages and "google_web_search" in tools and len(body["contents"]) == 1:
            self.script(Step(tool=("google_web_search", {"query": "anything"})))
        texts = [part["text"] for content in body["contents"] for part in content["parts"] if "text" in part]
        text = next(
            each for each in reversed(texts) if not each.startswith(("<session_context>", "System:", "[System"))
        )
        call = Call(model, body, size, Prompt(text), dict(http.headers))
        step, reply, was_cut = self.answer(call)
        if step.status != 200:
            error = {"code": step.status, "message": step.message, "status": "ERROR", "details": step.details}
            return http.send_json(step.status, {"error": error})

        parts = [
            {"text": '**Reading**\nI should answer with {"summary": "soon"}.', "thought": True}
        ] * self.model.sloppy
        parts += [{"text": chunk} for chunk in in_chunks(reply)]
        if step.tool:
            parts.append({"functionCall": {"name": step.tool[0], "args": step.tool[1]}})
        events = [
            {"candidates": [{"content": {"role": "model", "parts": [part]}}], "modelVersion": model}
            for part in parts or [{"text": ""}]
        ]
        if not step.drop:
            reason = "SAFETY" if step.blocked else "MAX_TOKENS" if was_cut else "STOP"
            events[-1]["candidates"][0]["finishReason"] = reason
            events[-1]["usageMetadata"] = {"promptTokenCount": call.tokens, "candidatesTokenCount": len(reply) // 4}
        if self.pages and "googleSearch" in tools:
            events[-1]["candidates"][0] |= self._grounding()
        return http.send_events(events, drop=step.drop)

    def _grounding(self):
        chunks = [{"web": {"uri": f"{REDIRECT}/{site}", "title": site}} for site in self.pages]
        return {"groundingMetadata": {"webSearchQueries": ["anything"], "groundingChunks": chunks}}


def daily_quota():
    violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier", "quotaValue": "20"}
    details = [{"@type": f"{RPC}.QuotaFailure", "violations": [violation]}]
    return Step(status=429, message="You exceeded your current quota. Please retry in 7s.", details=details)


def rate_limit(seconds, *, tokens=None):
    metric = "generativelanguage.googleapis.com/generate_content_free_tier_input_token_count"
    stated = f"\n* Quota exceeded for metric: {metric}, limit: {tokens}, model: any" if tokens else ""
    message = f"You exceeded your current quota.{stated}\nPlease retry in {seconds:.3f}s."
    return Step(status=429, message=message, details=[{"@type": f"{RPC}.RetryInfo", "retryDelay": f"{seconds:.3f}s"}])


def limited(tokens, *, minute):
    """For `respond`: refuses what goes past `tokens` in any `minute` seconds."""
    accepted = []

    def respond(call):
        now, used = time.monotonic(), call.tokens
        for when, size in [*reversed(accepted), (now, tokens * (used > tokens))]:
            used += size * (when > now - minute)
            if used > tokens:
                return rate_limit(when + minute - now, tokens=tokens)
        accepted.append((now, call.tokens))
        return None

    return respond
