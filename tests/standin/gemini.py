"""The Gemini API."""

import re

from tests.standin import google_rules
from tests.standin.google_accounts import Unlimited
from tests.standin.google_errors import STATUS_NAMES
from tests.standin.prompt import Prompt
from tests.standin.server import Call, StandIn, Step, in_chunks

REDIRECT = "https://vertexaisearch.cloud.google.com/grounding-api-redirect"
MAX_OUTPUT_TOKENS = 65_536


class GeminiStandIn(StandIn):
    account = Unlimited()
    unknown_models = ()
    """Those that the service has withdrawn, or does not offer here."""

    def handle(self, http, body, size):
        version, model, method = re.fullmatch(r"/(\w+)/models/([^:]+):(\w+)(?:\?alt=sse)?", http.path).groups()
        if method == "countTokens":
            return http.send_json(200, {"totalTokens": size // 4})
        if self.pages and "google_web_search" in str(body.get("tools")) and len(body["contents"]) == 1:
            self.script(Step(tool=("google_web_search", {"query": "anything"})))
        texts = [part["text"] for content in body["contents"] for part in content["parts"] if "text" in part]
        text = next(
            each for each in reversed(texts) if not each.startswith(("<session_context>", "System:", "[System"))
        )
        call = Call(model, body, size, Prompt(text), dict(http.headers))
        with self._lock:
            refusal = google_rules.refusal(version, call, self.unknown_models) or self.account.refusal(call)
        if method == "generateContent" and call.searches and not refusal:  # How the CLI's search tool searches.
            found = {"content": {"role": "model", "parts": [{"text": "Results."}]}, "finishReason": "STOP"}
            return http.send_json(200, {"candidates": [found | self._grounding()]})
        step, reply, was_cut = self.answer(call, refusal)
        if step.status != 200:
            error = {"code": step.status, "message": step.message, "status": STATUS_NAMES[step.status]}
            return http.send_json(step.status, {"error": error | ({"details": step.details} if step.details else {})})
        return http.send_events(self._events(call, step, reply, was_cut), drop=step.drop)

    def _events(self, call, step, reply, was_cut):
        parts = [
            {"text": '**Reading**\nI should answer with {"summary": "soon"}.', "thought": True}
        ] * self.model.sloppy
        parts += [{"text": chunk} for chunk in in_chunks(reply)]
        if step.tool:
            parts.append({"functionCall": {"name": step.tool[0], "args": step.tool[1]}})
        events = [
            {"candidates": [{"content": {"role": "model", "parts": [part]}}], "modelVersion": call.model}
            for part in parts or [{"text": ""}]
        ]
        if not step.drop:
            reason = step.finish or ("SAFETY" if step.blocked else "MAX_TOKENS" if was_cut else "STOP")
            usage = {"promptTokenCount": call.tokens, "candidatesTokenCount": len(reply) // 4}
            if step.finish == "MAX_TOKENS":
                usage["thoughtsTokenCount"] = MAX_OUTPUT_TOKENS - len(reply) // 4
            events[-1]["candidates"][0]["finishReason"], events[-1]["usageMetadata"] = reason, usage
        if self.pages and call.searches:
            events[-1]["candidates"][0] |= self._grounding()
        return events

    def _grounding(self):
        chunks = [{"web": {"uri": f"{REDIRECT}/{site}", "title": site}} for site in self.pages]
        return {"groundingMetadata": {"webSearchQueries": ["anything"], "groundingChunks": chunks}}
