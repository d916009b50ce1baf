"""Speech recognition, then a language model that reads the transcript."""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eartest.audio.io import Samples, to_pcm
from eartest.files import cache_folder
from eartest.models.asr.served import ServedTranscriber
from eartest.models.asr.transcriber import Transcriber, Transcript
from eartest.models.asr.whisper import Whisper
from eartest.models.interface import Backend, Decoding, Reply, Request
from eartest.models.options import ModelOptions
from eartest.records import write_json


def load_transcriber(name: str, options: ModelOptions) -> Transcriber:
    """`openai:NAME` is served. Any other name is a local Whisper."""
    if name.startswith("openai:"):
        return ServedTranscriber(name.removeprefix("openai:"), options)
    return Whisper(name.removeprefix("hf:"), options)


class Cascade(Backend):
    def __init__(self, name: str, transcriber: Transcriber, reader: Backend) -> None:
        self.name = name
        self.concurrency = max(transcriber.concurrency, reader.concurrency)
        self.batch_size = reader.batch_size if self.concurrency == 1 else 1
        self._transcriber = transcriber
        self._reader = reader
        self._transcriber_lock = lock_unless_concurrent(transcriber)
        self._reader_lock = lock_unless_concurrent(reader)
        self._cache_identity = b""  # Known once started.

    def identity(self) -> dict[str, Any]:
        return {"asr": self._transcriber.identity(), "llm": self._reader.identity()}

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        if "llm" in identity:
            self._reader.continue_from(identity["llm"])

    def check_decoding(self, decoding: Decoding) -> None:
        self._reader.check_decoding(decoding)

    def served_as(self) -> str | None:
        return self._reader.served_as()

    def start(self) -> None:
        self._reader.start()
        self._transcriber.start()
        identity = self._transcriber.cache_identity()
        self._cache_identity = json.dumps(identity, sort_keys=True).encode()

    def close(self) -> None:
        self._reader.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        if not self._cache_identity:
            self.start()
        audios = [audio for request in requests for audio in request.audios]
        transcripts = iter(self._transcribe(audios))
        written = [_write_out(request, transcripts) for request in requests]
        with self._reader_lock:
            answers = self._reader.answer_batch([each.request for each in written])
        return [
            [_keep_transcript(reply, each.transcript) for reply in replies]
            for each, replies in zip(written, answers, strict=True)
        ]

    def _transcribe(self, audios: Sequence[Samples]) -> list[Transcript]:
        """Transcripts are cached on disk, so each audio is heard once across runs."""
        paths = [self._cache_path(audio) for audio in audios]
        known: dict[Path, Transcript] = {}
        unheard: dict[Path, Samples] = {}
        for path, audio in zip(paths, audios, strict=True):
            if path.exists():
                text, language = json.loads(path.read_bytes())
                # Earlier versions cached the tags too.
                known[path] = Transcript(text=text, language=language).untagged()
            else:
                unheard[path] = audio
        if unheard:
            with self._transcriber_lock:
                transcripts = self._transcriber.transcribe(list(unheard.values()))
            for path, transcript in zip(unheard, transcripts, strict=True):
                write_json(path, [transcript.text, transcript.language])
                known[path] = transcript
        return [known[path] for path in paths]

    def _cache_path(self, audio: Samples) -> Path:
        key = hashlib.sha256(self._cache_identity + to_pcm(audio).tobytes()).hexdigest()
        return cache_folder() / "transcripts" / key[:2] / f"{key}.json"


def lock_unless_concurrent(half: Transcriber | Backend) -> AbstractContextManager[object]:
    """A local half takes one call at a time, though a served half beside it takes many."""
    return threading.Lock() if half.concurrency == 1 else nullcontext()


@dataclass(frozen=True)
class _WrittenRequest:
    request: Request
    """With transcripts in place of audio."""
    transcript: Transcript | None
    """Of the item's own audio, if it had any."""


def _write_out(request: Request, transcripts: Iterator[Transcript]) -> _WrittenRequest:
    """Takes one of `transcripts` for each of the request's audios."""
    example = request.example
    if example and example.audio is not None:
        example_prompt = _with_transcript(example.prompt, next(transcripts))
        example = replace(example, prompt=example_prompt, audio=None)
    prompt = request.prompt
    transcript = None
    if request.audio is not None:
        transcript = next(transcripts)
        prompt = _with_transcript(prompt, transcript)
    return _WrittenRequest(replace(request, prompt=prompt, audio=None, example=example), transcript)


def _with_transcript(prompt: str, transcript: Transcript) -> str:
    return f"{prompt}\n\nTranscript of the audio: {transcript.text}"


def _keep_transcript(reply: Reply, transcript: Transcript | None) -> Reply:
    if transcript is None:
        return reply
    details = {**reply.details, "transcript": transcript.text, "language": transcript.language}
    return replace(reply, details=details)
