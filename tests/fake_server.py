"""An OpenAI-shaped server on loopback that does whatever a test scripts."""

import json
import socket
import threading
import time
from contextlib import suppress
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


def stream(*chunks, done=True):
    events = [json.dumps(chunk) for chunk in chunks] + ["[DONE]"] * done
    return 200, "".join(f"data: {event}\n\n" for event in events).encode()


def in_turn(*responses):
    """A `respond` that gives these responses, and then says yes."""
    remaining = iter(responses)
    return lambda body: next(remaining, None) or completion(*["Yes"] * body.get("n", 1))


class FakeServer(ThreadingHTTPServer):
    """`respond(body)` returns a JSON object, or a tuple of status, content and perhaps headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.paths = [], [], []
        self._connections = []
        self.respond = lambda body: completion(*["Yes"] * body.get("n", 1))
        self.listing = lambda: {"data": [{"id": "fake"}]}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def process_request(self, request, client_address):
        self._connections.append(request)
        super().process_request(request, client_address)

    def go_down(self):
        """Refuse new connections and cut the open ones, as a killed server does."""
        self.shutdown()
        self.socket.close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def restart(self, seconds):
        self.go_down()
        time.sleep(seconds)
        self.socket = socket.create_server(self.server_address, backlog=self.request_queue_size)
        self.__enter__()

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
        self.server.paths.append(self.path)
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
