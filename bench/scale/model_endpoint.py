"""A stand-in for a language model, on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from bench.servers import HOST


@contextmanager
def model_endpoint() -> Iterator[str]:
    """The address of a model that fills in whatever schema it is sent."""
    with ThreadingHTTPServer((HOST, 0), _Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/v1"
        server.shutdown()


class _Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = json.dumps(_filled(asked["response_format"]["json_schema"]["schema"]))
        self.send_response(200)
        self.end_headers()
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _filled(schema: dict[str, Any]) -> object:
    match schema:
        case {"enum": options}:
            return options[-1]
        case {"anyOf": [first, *_]}:
            return _filled(first)
        case {"properties": properties}:
            return {name: _filled(each) for name, each in properties.items()}
        case {"items": items}:
            return [_filled(items)]
    return {"boolean": True, "number": 1, "integer": 1}.get(str(schema["type"]), "Glioma")
