"""Speech recognition on any OpenAI-compatible server."""

import json
from collections.abc import Sequence
from typing import Any

import urllib3
from pybase64 import b64encode

from eartest.audio.io import Samples, encode_wav
from eartest.models.asr.transcriber import Transcript
from eartest.models.interface import RetryableError
from eartest.models.options import CONNECTION, ModelOptions
from eartest.models.served.http import DEFAULT_CONCURRENCY, Server

_PATH = "/audio/transcriptions"


class ServedTranscriber:
    def __init__(self, model: str, options: ModelOptions) -> None:
        self.concurrency = options.concurrency or DEFAULT_CONCURRENCY
        self.option_names = CONNECTION | {"asr_base_url" if options.asr_base_url else "base_url"}
        self._model = model
        base_url = options.asr_base_url or options.base_url
        self._server = Server(base_url, options, connections=self.concurrency)

    def identity(self) -> dict[str, Any]:
        return {"model": self._model}

    def whereabouts(self) -> dict[str, str]:
        return self._server.address.whereabouts()

    def served_as(self) -> str | None:
        return self._server.served_as(self._model)

    def cache_identity(self) -> None:
        """A server's weights may change unseen."""

    def start(self) -> None:
        self._server.connect()

    def transcribe(
        self, audios: Sequence[Samples], language: str | None = None
    ) -> list[Transcript]:
        fields = {"model": self._model} | ({"language": language} if language else {})
        return [self._transcribe(encode_wav(audio), fields) for audio in audios]

    def _transcribe(self, wav: bytes, fields: dict[str, str]) -> Transcript:
        takes_json = self._server.host == "openrouter.ai"
        content = self._post_json(wav, fields) if takes_json else self._post_form(wav, fields)
        record = self._server.parse(content)
        if not isinstance(record.get("text"), str):
            raise RetryableError(f"{self._server.url} answered without a transcript.")
        text = self._server.without_key(record["text"].strip())
        return Transcript(text=text, language=record.get("language")).untagged()

    def _post_json(self, wav: bytes, fields: dict[str, str]) -> bytes:
        audio = {"data": b64encode(wav).decode(), "format": "wav"}
        body = json.dumps({**fields, "input_audio": audio})
        return self._server.post(_PATH, body.encode())

    def _post_form(self, wav: bytes, fields: dict[str, str]) -> bytes:
        form: dict[str, str | tuple[str, bytes, str]] = {
            **fields,
            "response_format": "json",
            "file": ("clip.wav", wav, "audio/wav"),
        }
        body, content_type = urllib3.encode_multipart_formdata(form)
        return self._server.post(_PATH, body, content_type=content_type)
