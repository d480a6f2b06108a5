"""OpenAI's Responses API."""

import json

from tests.standin.prompt import Prompt
from tests.standin.server import Call, StandIn


class OpenAiStandIn(StandIn):
    def handle(self, http, body, size):
        if not http.path.endswith("/responses"):
            return http.send_json(404, {})
        last = next(each for each in reversed(body["input"]) if each.get("role") == "user")
        call = Call(body["model"], body, size, Prompt(last["content"][-1].get("text", "")), dict(http.headers))
        step, reply, was_cut = self.answer(call)
        if step.status != 200:
            return http.send_json(step.status, {"error": {"message": step.message}})

        items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}]
        if self.pages and "web_search" in str(body.get("tools")):
            items.insert(
                0, {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "anything"}}
            )
        if step.tool:
            (namespace, _, name), given = step.tool[0].rpartition("."), step.tool[1]
            kind = (
                {"type": "custom_tool_call", "input": given}
                if isinstance(given, str)
                else {"type": "function_call", "arguments": json.dumps(given)}
            )
            items = [
                kind | {"call_id": f"call_{id(call)}", "name": name} | ({"namespace": namespace} if namespace else {})
            ]
        response = {
            "id": f"resp_{id(call)}",
            "usage": {"input_tokens": call.tokens, "output_tokens": 10, "total_tokens": call.tokens + 10},
        }
        ending = {"type": "response.completed", "response": response}
        if step.details:
            ending = {"type": "response.failed", "response": response | {"error": step.details[0]}}
        elif was_cut or step.blocked:
            reason = {"reason": "content_filter" if step.blocked else "max_output_tokens"}
            ending = {"type": "response.incomplete", "response": response | {"incomplete_details": reason}}
        events = [{"type": "response.created", "response": response}]
        events += [{"type": "response.output_item.done", "item": item} for item in items]
        return http.send_events(events + [ending] * (not step.drop), drop=step.drop)
