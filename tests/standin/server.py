"""The part that every vendor's stand-in shares: a loopback server that records calls and follows a script."""

import contextlib
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.standin.model import Model
from tests.standin.prompt import Prompt


@dataclass
class Step:
    """How to answer one call. By default the model answers it."""

    text: str | None = None
    cut: int | float | None = None
    """Where the output runs out: after so many bytes, or that share of them."""
    blocked: bool = False
    finish: str | None = None
    """Gemini's finish reason. With MAX_TOKENS, thinking has used all that the text has not."""
    drop: bool = False
    status: int = 200
    message: str = "The stand-in was told to fail."
    details: list = field(default_factory=list)
    delay: float = 0
    hold: threading.Event | None = None
    tool: tuple[str, dict] | None = None


@dataclass
class Call:
    model: str
    body: dict
    size: int
    prompt: Prompt
    headers: dict
    status: int = 200

    @property
    def tool_results(self):
        """What the CLI's tools gave back, as far as the request shows."""
        return json.dumps(self.body.get("contents") or self.body.get("messages") or self.body["input"]).replace(
            json.dumps(self.prompt.text), ""
        )

    @property
    def searches(self):
        return any("googleSearch" in each for each in self.body.get("tools", ()))

    @property
    def tokens(self):
        return len(self.prompt.text.encode()) // 4


class StandIn:
    """Subclasses speak one wire format, in `handle`."""

    pages = ()
    """The sites that a search returns. With none, the model never searches."""

    def __init__(self, model=None):
        self.model = model or Model()
        self.calls = []
        self.respond = lambda call: None
        """Chooses the step when the script is empty."""
        self.most_at_once = self._at_once = 0
        self._script = deque()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps):
        self._script.extend(steps)

    @property
    def sent(self):
        return "\n".join(json.dumps(call.body, ensure_ascii=False) for call in self.calls)

    @property
    def shard_calls(self):
        return [call for call in self.calls if call.prompt.files]

    def handle(self, http, body, size):
        raise NotImplementedError

    def answer(self, call, refusal=None):
        """The step for this call and the text to send, once the step's wait is over."""
        with self._lock:
            self.calls.append(call)
            step = refusal or (self._script.popleft() if self._script else self.respond(call)) or Step()
            call.status = step.status
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        started = time.monotonic()
        speaks = step.text is None and step.status == 200 and not (step.blocked or step.tool)
        text = self.model.reply(call.prompt) if speaks else step.text or ""
        self._closed.wait(max(0, step.delay - (time.monotonic() - started)))
        while step.hold and not (step.hold.wait(0.02) or self._closed.is_set()):
            pass
        with self._lock:
            self._at_once -= 1
        data = text.encode()
        limit = int(len(data) * step.cut) if isinstance(step.cut, float) else step.cut
        return step, data[:limit].decode(errors="ignore"), limit is not None and limit < len(data)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_json(404, {})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.stand_in.handle(self, json.loads(raw or "{}"), len(raw))

    def send_json(self, status, body, headers=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def send_events(self, events, *, drop=False):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def in_chunks(text):
    size = max(1, len(text) // 3 + 1)
    return [text[start : start + size] for start in range(0, len(text), size)]
