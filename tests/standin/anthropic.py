"""Anthropic's Messages API."""

import json

from tests.standin.prompt import Prompt
from tests.standin.server import Call, StandIn, in_chunks


class AnthropicStandIn(StandIn):
    def handle(self, http, body, size):
        if not http.path.partition("?")[0].endswith("/messages"):
            return http.send_json(404, {})
        content = next(each["content"] for each in reversed(body["messages"]) if each["role"] == "user")
        texts = [content] if isinstance(content, str) else [block.get("text", "") for block in content]
        call = Call(body["model"], body, size, Prompt(texts[-1]), dict(http.headers))
        step, reply, was_cut = self.answer(call)
        if step.status != 200:
            return http.send_json(step.status, {"type": "error", "error": {"type": "error", "message": step.message}})

        if step.tool:
            block = {"type": "tool_use", "id": f"toolu_{len(self.calls)}", "name": step.tool[0], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(step.tool[1])}]
        else:
            block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in in_chunks(reply)]
        message = {"id": f"msg_{len(self.calls)}", "type": "message", "role": "assistant", "model": body["model"]}
        usage = {"input_tokens": call.tokens, "output_tokens": len(reply) // 4}
        reason = "tool_use" if step.tool else "max_tokens" if was_cut else "end_turn"
        events = [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
        return http.send_events(events[:-3] if step.drop else events, drop=step.drop)
