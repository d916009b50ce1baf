"""Voice services on loopback. They check each event, both ways, against the SDKs' own types."""

import base64
import datetime
import ipaddress
import json
import logging
import socket
import ssl
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from google.genai import types as gemini
from helpers import tone
from openai.types.realtime import RealtimeClientEvent, RealtimeServerEvent
from pydantic import BaseModel, TypeAdapter
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

import eartest
from eartest.audio.io import SAMPLE_RATE, resample, to_pcm

_QUIET = logging.Logger("voice server", logging.CRITICAL)


class Refusal(NamedTuple):
    """An HTTP response in place of a socket."""

    status: int
    body: str = ""
    headers: tuple = ()


class AtOnce(NamedTuple):
    """Something that the server does before the session is set up."""

    act: object


@dataclass
class Session:
    """One connection: what the client sent, and the means to answer it."""

    connection: object
    events: list = field(default_factory=list)
    audios: list = field(default_factory=list)
    """The samples of each finished turn, at the protocol's rate."""
    settings: dict = field(default_factory=dict)

    def close(self, code, reason=""):
        self.connection.close(code, reason)

    def drop(self):
        self.connection.socket.shutdown(socket.SHUT_RDWR)

    def stay_silent(self):
        pass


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


def as_pcm(speech, rate):
    return base64.b64encode(to_pcm(resample(speech, SAMPLE_RATE, rate)).tobytes()).decode()


def as_samples(pcm):
    return np.frombuffer(pcm, "<i2") / np.float32(32768)


@cache
def _adapter(union):
    return TypeAdapter(union)


def _checked(union, event):
    """OpenAI's types keep fields that they do not know, so those are looked for apart."""
    assert not (unknown := list(_unknown_fields(_adapter(union).validate_python(event)))), unknown
    return event


def _unknown_fields(value):
    if isinstance(value, BaseModel):
        yield from value.model_extra or ()
        value = [getattr(value, name) for name in value.model_fields_set]
    if isinstance(value, list):
        for inner in value:
            yield from _unknown_fields(inner)


class RealtimeSession(Session):
    def send(self, kind, **fields):
        event = {"type": kind, "event_id": "event", **fields}
        self.connection.send(json.dumps(_checked(RealtimeServerEvent, event)))

    def receive(self):
        self.events.append(_checked(RealtimeClientEvent, json.loads(self.connection.recv())))
        return self.events[-1]

    def set_up(self, **kept):
        """`kept` are settings in which the server ignores the client."""
        detecting = {"input": {"turn_detection": {"type": "server_vad"}}}
        self.send("session.created", session={"type": "realtime", "audio": detecting})
        update = self.receive()
        assert update["type"] == "session.update"
        self.settings = update["session"]
        self.send("session.updated", session={**self.settings, "model": "fake-1", **kept})

    def hear_question(self):
        self.set_up()
        buffer = b""
        while (event := self.receive())["type"] != "response.create":
            if event["type"] == "input_audio_buffer.append":
                buffer += base64.b64decode(event["audio"], validate=True)
            elif event["type"] == "input_audio_buffer.commit":
                self.audios.append(as_samples(buffer))
                buffer = b""
                self.send("input_audio_buffer.committed", item_id="heard")
            else:
                assert event["type"] == "conversation.item.create"
                self.send("conversation.item.added", item=event["item"])
        assert not buffer
        self.send("response.created", response={"status": "in_progress"})
        self.send("rate_limits.updated", rate_limits=[{"name": "tokens", "remaining": 9}])

    def begin(self, text, speech=None):
        place = {"response_id": "r", "item_id": "i", "output_index": 0, "content_index": 0}
        kind = "output_text" if speech is None else "output_audio_transcript"
        for piece in (text[:1], text[1:]):
            self.send(f"response.{kind}.delta", delta=piece, **place)
        if speech is not None:
            assert self.settings["output_modalities"] == ["audio"]
            for piece in np.array_split(speech, 2):
                self.send("response.output_audio.delta", delta=as_pcm(piece, 24_000), **place)

    def finish(self, status="completed", output=(), **details):
        usage = {
            "input_tokens": 100,
            "output_tokens": 5,
            "total_tokens": 105,
            "input_token_details": {"text_tokens": 20, "audio_tokens": 80},
        }
        response = {"status": status, "status_details": details or None, "usage": usage}
        self.send("response.done", response={**response, "output": list(output)})

    def say(self, text, speech=None):
        self.begin(text, speech)
        part = {"type": "output_text", "text": text}
        if speech is not None:
            part = {"type": "output_audio", "transcript": text}
        self.finish(output=[{"type": "message", "role": "assistant", "content": [part]}])

    def report(self, kind, code=None, message="It went wrong."):
        self.send("error", error={"type": kind, "code": code, "message": message})


class RealtimeServer(VoiceServer):
    model, root, rate, session_class = "realtime:fake", "/v1", 24_000, RealtimeSession
    key_header = "authorization"


GEMINI_USAGE = {
    "promptTokenCount": 100,
    "responseTokenCount": 3,
    "thoughtsTokenCount": 2,
    "promptTokensDetails": [
        {"modality": "TEXT", "tokenCount": 20},
        {"modality": "AUDIO", "tokenCount": 80},
    ],
}


class GeminiSession(Session):
    def send(self, **message):
        gemini.LiveServerMessage.model_validate_json(json.dumps(message))
        self.connection.send(json.dumps(message).encode())

    def receive(self):
        message = json.loads(self.connection.recv())
        # The SDK sends this field, and has a type for it, but leaves it out of `LiveClientSetup`.
        turns = message.get("setup", {}).pop("realtimeInputConfig", None)
        checked = gemini.LiveClientMessage.model_validate_json(json.dumps(message))
        self.events.append(checked.model_dump(exclude_none=True))
        if turns is not None:
            turns = gemini.RealtimeInputConfig.model_validate(turns).model_dump(exclude_none=True)
            self.events[-1]["setup"]["realtime_input_config"] = turns
        return self.events[-1]

    def hear_question(self):
        self.settings = self.receive()["setup"]
        self.send(setupComplete={})
        first = self.receive()
        if "client_content" in first:
            assert first["client_content"]["turn_complete"]
            return
        assert first == {"realtime_input": {"activity_start": {}}}
        buffer = b""
        while (piece := self.receive()["realtime_input"]) != {"activity_end": {}}:
            assert piece["audio"]["mime_type"] == "audio/pcm;rate=16000"
            buffer += piece["audio"]["data"]
        self.audios.append(as_samples(buffer))

    def begin(self, text, speech=None, rate=24_000):
        speech = np.zeros(160, np.float32) if speech is None else speech
        sound = {"mimeType": f"audio/pcm;rate={rate}", "data": as_pcm(speech, rate)}
        parts = [{"text": "No, wait.", "thought": True}, {"inlineData": sound}]
        self.send(serverContent={"modelTurn": {"parts": parts}})
        for piece in (text[:1], text[1:]):
            self.transcribe(piece)

    def transcribe(self, text, finished=False):
        self.send(serverContent={"outputTranscription": {"text": text, "finished": finished}})

    def finish(self, **content):
        self.send(serverContent={"turnComplete": True, **content}, usageMetadata=GEMINI_USAGE)

    def say(self, text, speech=None, rate=24_000):
        self.begin(text, speech, rate)
        self.transcribe("", finished=True)
        self.finish()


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
    monkeypatch.setattr("eartest.models.gemini_live._WAIT_FOR_MORE", 0.05)
    with GeminiServer(tls) as server:
        yield server


@pytest.fixture(params=["realtime", "live"])
def voice(request):
    return request.getfixturevalue(request.param)
