"""The server's side of each voice protocol. Every event is checked against the SDK's types."""

import base64
import json
import socket
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from google.genai import types as gemini
from openai.types.realtime import RealtimeClientEvent, RealtimeServerEvent
from pydantic import BaseModel, TypeAdapter

from eartest.audio.io import SAMPLE_RATE, resample, to_pcm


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
