"""An OpenAI-shaped server on loopback that does whatever a test scripts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(*texts, finish="stop", model="fake", **message):
    choices = [
        {
            "index": n,
            "message": {"role": "assistant", "content": text, **message},
            "finish_reason": finish,
        }
        for n, text in enumerate(texts)
    ]
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": len(texts),
        "total_tokens": 100 + len(texts),
    }
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": choices,
        "usage": usage,
    }


class FakeServer(ThreadingHTTPServer):
    """`respond(body)` returns a JSON object, or a tuple of status, content and perhaps headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.respond = lambda body: completion(*["Yes"] * body.get("n", 1))
        self.listing = lambda: {"data": [{"id": "fake"}]}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # Clients are killed on purpose.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send(self.server.listing())

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw) if "json" in self.headers["Content-Type"] else {"form": raw}
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        self.send(self.server.respond(body))

    def send(self, response):
        status, content, headers = (
            (*response, {})[:3] if isinstance(response, tuple) else (200, response, {})
        )
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
