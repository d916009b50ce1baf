"""Voice services on loopback that do whatever a test scripts."""

import datetime
import ipaddress
import json
import logging
import ssl
import threading
import traceback
from contextlib import suppress
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from helpers import tone
from voice_sessions import GeminiSession, RealtimeSession
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

import eartest

_QUIET = logging.Logger("voice server", logging.CRITICAL)


class Refusal(NamedTuple):
    """An HTTP response in place of a socket."""

    status: int
    body: str = ""
    headers: tuple = ()


class AtOnce(NamedTuple):
    """Something that the server does before the session is set up."""

    act: object


class VoiceServer:
    """Each connection takes the next step of `plan`, and then `usual`.

    A step is a `Refusal`, an `AtOnce`, or a function that answers a session's question.
    """

    def __init__(self, tls=None):
        self.sessions, self.handshakes, self.violations = [], [], []
        self.usual = lambda session: session.say("Yes")
        self.listed = None
        self._steps = iter(())
        self._server = serve(
            self._handle,
            "127.0.0.1",
            0,
            ssl=tls,
            process_request=self._admit,
            logger=_QUIET,
            max_queue=None,  # Or unread audio would hold up a goodbye.
        )
        self.port = self._server.socket.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}{self.root}"

    def plan(self, *steps):
        self._steps = iter(steps)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def go_down(self):
        self._server.shutdown()

    def __exit__(self, *exception):
        self.go_down()
        assert not self.violations, self.violations[0]

    def _admit(self, connection, request):
        if request.path.partition("?")[0].endswith("/models"):
            listing = {"data": [{"id": "fake", "root": self.listed}]}
            return connection.respond(200 if self.listed else 404, json.dumps(listing))
        self.handshakes.append(request)
        connection.step = next(self._steps, self.usual)
        if isinstance(connection.step, Refusal):
            response = connection.respond(connection.step.status, connection.step.body)
            response.headers.update(connection.step.headers)
            return response
        return None

    def _handle(self, connection):
        session = self.session_class(connection)
        self.sessions.append(session)
        try:
            with suppress(ConnectionClosed):
                if isinstance(connection.step, AtOnce):
                    connection.step.act(session)
                else:
                    session.hear_question()
                    connection.step(session)
                for message in connection:
                    assert isinstance(connection.step, AtOnce), f"after the turn: {message[:99]}"
        except Exception:
            self.violations.append(traceback.format_exc())


class RealtimeServer(VoiceServer):
    model, root, rate, session_class = "realtime:fake", "/v1", 24_000, RealtimeSession
    key_header = "authorization"


class GeminiServer(VoiceServer):
    model, root, rate, session_class = "gemini-live:fake", "/v1beta", 16_000, GeminiSession
    key_header = "x-goog-api-key"


def connect(server, **options):
    return eartest.load_model(
        server.model, eartest.ModelOptions(**{"base_url": server.url} | options)
    )


def ask(server, request=None, **options):
    request = request or eartest.Request("Is it high?", tone(440, 0.2))
    return connect(server, **options).answer(request)


def _write_certificate(path):
    """One that is its own authority, with its key. Gemini's SDK opens only secure sockets."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(loopback, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)


@pytest.fixture
def tls(tmp_path_factory, monkeypatch):
    """A server's context. Clients trust nothing else, which also makes them quick to build."""
    path = tmp_path_factory.mktemp("tls") / "loopback.pem"
    _write_certificate(path)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    context.num_tickets = 0  # Sending them races with the thread that reads the socket.
    return context


@pytest.fixture
def realtime(tls):
    with RealtimeServer() as server:
        yield server


@pytest.fixture
def live(tls, monkeypatch):
    monkeypatch.setattr("eartest.models.voice.gemini_live._WAIT_FOR_MORE", 0.05)
    with GeminiServer(tls) as server:
        yield server


@pytest.fixture(params=["realtime", "live"])
def voice(request):
    return request.getfixturevalue(request.param)
