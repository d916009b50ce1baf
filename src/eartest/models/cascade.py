"""Speech recognition, then a language model that reads the transcript."""

import hashlib
import json
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from eartest.audio.io import Samples, to_pcm
from eartest.files import cache_folder, write_json
from eartest.models.interface import Backend, Reply, Request
from eartest.models.whisper import Transcriber, Transcript


class Cascade(Backend):
    def __init__(self, name: str, transcriber: Transcriber, reader: Backend) -> None:
        self.name = name
        self._transcriber, self._reader = transcriber, reader
        self.concurrency = max(transcriber.concurrency, reader.concurrency)
        self.batch_size = reader.batch_size if self.concurrency == 1 else 1
        self._turns: list[AbstractContextManager[object]] = [
            threading.Lock() if half.concurrency == 1 else nullcontext()
            for half in (transcriber, reader)
        ]
        self._settings: bytes | None = None

    def identity(self) -> dict[str, Any]:
        return {"asr": self._transcriber.identity(), "llm": self._reader.identity()}

    def served_as(self) -> str | None:
        return self._reader.served_as()

    def start(self) -> None:
        self._reader.start()
        self._transcriber.start()
        self._settings = json.dumps(self._transcriber.cache_identity(), sort_keys=True).encode()

    def close(self) -> None:
        self._reader.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        if self._settings is None:
            self.start()
        transcripts = iter(
            self._transcribe([clip for request in requests for clip in request.clips])
        )
        written, details = [], []
        for request in requests:
            example = request.example
            if example and example.audio is not None:
                example = replace(
                    example, prompt=_with_transcript(example.prompt, next(transcripts)), audio=None
                )
            heard = None if request.audio is None else next(transcripts)
            prompt = _with_transcript(request.prompt, heard) if heard else request.prompt
            written.append(replace(request, prompt=prompt, audio=None, example=example))
            details.append({"transcript": heard.text, "language": heard.language} if heard else {})
        with self._turns[1]:
            answers = self._reader.answer_batch(written)
        return [
            [replace(reply, details={**reply.details, **heard}) for reply in replies]
            for replies, heard in zip(answers, details, strict=True)
        ]

    def _transcribe(self, clips: Sequence[Samples]) -> list[Transcript]:
        keys = [
            hashlib.sha256((self._settings or b"") + to_pcm(clip).tobytes()).hexdigest()
            for clip in clips
        ]
        paths = {key: cache_folder() / "transcripts" / key[:2] / f"{key}.json" for key in keys}
        known = {
            key: Transcript(*json.loads(path.read_bytes()))
            for key, path in paths.items()
            if path.exists()
        }
        if new := {key: clip for key, clip in zip(keys, clips, strict=True) if key not in known}:
            with self._turns[0]:
                known.update(
                    zip(new, self._transcriber.transcribe(list(new.values())), strict=True)
                )
            for key in new:
                write_json(paths[key], known[key])
        return [known[key] for key in keys]


def _with_transcript(prompt: str, transcript: Transcript) -> str:
    return f"{prompt}\n\nTranscript of the audio: {transcript.text}"
