"""Anthropic's Messages API."""

import json

from tests.standin.prompt import Prompt
from tests.standin.server import Call, StandIn, Step, in_chunks


class AnthropicStandIn(StandIn):
    def handle(self, http, body, size):
        if not http.path.partition("?")[0].endswith("/messages"):
            return http.send_json(404, {})
        blocks = [each["content"] for each in body["messages"] if each["role"] == "user"]
        texts = [
            text
            for each in blocks
            for text in ([each] if isinstance(each, str) else [b.get("text") for b in each])
            if text
        ]
        text = next(each for each in reversed(texts) if not each.startswith(("<system-reminder>", "[Your previous")))
        call = Call(body["model"], body, size, Prompt(text), dict(http.headers))
        if "web_search_2" in str(body.get("tools")):  # How the CLI's search tool searches.
            results = [
                {"type": "web_search_result", "url": f"https://{site}/page", "title": site} for site in self.pages
            ]
            block = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": results}
            return http.send_events(_events(call, block, [], "end_turn"))
        if self.pages and "WebSearch" in str(body.get("tools")) and "tool_result" not in call.tool_results:
            self.script(Step(tool=("WebSearch", {"query": "anything"})))
        step, reply, was_cut = self.answer(call)
        if step.status != 200:
            return http.send_json(step.status, {"type": "error", "error": {"type": "error", "message": step.message}})

        if step.tool:
            block = {"type": "tool_use", "id": f"toolu_{len(self.calls)}", "name": step.tool[0], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(step.tool[1])}]
        else:
            block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in in_chunks(reply)]
        reason = "tool_use" if step.tool else "refusal" if step.blocked else "max_tokens" if was_cut else "end_turn"
        events = _events(call, block, deltas, reason)
        return http.send_events(events[:-3] if step.drop else events, drop=step.drop)


def _events(call, block, deltas, reason):
    message = {"id": f"msg_{id(call)}", "type": "message", "role": "assistant", "model": call.model, "content": []}
    usage = {"input_tokens": call.tokens, "output_tokens": 10}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]
