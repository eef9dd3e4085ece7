"""A scriptable OpenAI-compatible server on loopback.

    with FakeEndpoint(error(429), hang(), {"score": 3}, then=lambda request: "prose") as fake:
        fake.configure(monkeypatch)

Each request takes the next step of the script, and `then` answers the rest. A step is a `Response`, the
model's text, a dict that the model gives as JSON, or a function from the `Request` to any of these.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from adjudication.episodes.chat.endpoints import Endpoint

KEY = "fake-key-7f3a9c1e5b"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def format(self):
        return self.json.get("response_format", {"type": "text"})["type"]

    @property
    def parts(self):
        contents = (message["content"] for message in self.json["messages"])
        return [p for c in contents for p in ([{"type": "text", "text": c}] if isinstance(c, str) else c)]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def images(self):
        return [part["image_url"]["url"] for part in self.parts if part["type"] == "image_url"]


@dataclass
class Response:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hangs: bool = False


def reply(content, *, refusal=None, finish_reason="stop", usage=True, prompt_tokens=INPUT_TOKENS, **more):
    text = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text, "refusal": refusal}
    document = {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}], **more}
    if usage:
        document["usage"] = {"prompt_tokens": prompt_tokens, "completion_tokens": OUTPUT_TOKENS}
    return Response(json.dumps(document).encode())


def refuse(reason="I cannot help with that."):
    return reply(None, refusal=reason)


def error(status, message="Something went wrong.", *, headers=None, **fields):
    """`fields` are the error's `code`, `type` and `param`."""
    return Response(json.dumps({"error": {"message": message, **fields}}).encode(), status, headers or {})


def listed_error(status, message):
    """As Gemini sends it."""
    return Response(json.dumps([{"error": {"code": status, "message": message}}]).encode(), status)


def ollama(model, context=4096, **more):
    """Drops the oldest messages until the rest fits. `model` gets what is left of the request."""

    def tokens(messages):
        left = Request("", {}, json.dumps({"messages": messages}).encode())
        return len(left.text) // 4 + 768 * len(left.images)

    def answer(request):
        system, *rest = request.json["messages"]
        while len(rest) > 1 and tokens([system, *rest]) > context:
            del rest[0]
        left = Request(request.path, {}, json.dumps({"messages": [system, *rest]}).encode())
        return reply(model(left), prompt_tokens=min(context, tokens([system, *rest])), **more)

    return answer


def rubbish(body=b"<html>It works!</html>"):
    return Response(body)


def hang():
    """Never answers, so the client times out."""
    return Response(hangs=True)


class FakeEndpoint:
    def __init__(self, *script, then=None):
        self.script = list(script)
        self.then = error(410, "The script has run out.") if then is None else then
        self.requests = []
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def endpoint(self, **settings):
        return Endpoint(**{"name": "fake", "url": self.url, "key": KEY, "timeout": 30} | settings)

    def variables(self, name="fake", **settings):
        """The environment that names this endpoint. `settings` are `timeout` and `retries`."""
        values = {"url": self.url, "key": KEY, **settings}
        return {f"WORKUP_ENDPOINT_{name}_{part}".upper(): str(value) for part, value in values.items()}

    def configure(self, monkeypatch, name="fake", **settings):
        """Names it in this process's environment, and shortens the waits between retries."""
        monkeypatch.setattr("adjudication.episodes.chat.client.FIRST_WAIT", 0.001)
        for variable, value in self.variables(name, **settings).items():
            monkeypatch.setenv(variable, value)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            step = self.script.pop(0) if self.script else self.then
        step = step(request) if callable(step) else step
        response = step if isinstance(step, Response) else reply(step)
        if response.hangs:
            self._closing.wait()
        return response


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.fake.answer(Request(self.path, headers, body))
        # The client may have given up, or been killed.
        with suppress(OSError):
            self.send_response(response.status)
            usual = {"Content-Type": "application/json", "Content-Length": len(response.body)}
            for name, value in (usual | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(response.body)

    def log_message(self, *_):
        pass
