"""Speech recognition, then a language model that reads the transcript."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eartest.audio.io import Samples, to_pcm
from eartest.errors import EartestError
from eartest.files import cache_folder
from eartest.models.asr.transcriber import Transcript
from eartest.models.asr.with_recogniser import WithRecogniser, lock_unless_concurrent
from eartest.models.interface import Reply, Request
from eartest.models.loading import build_text_model
from eartest.models.options import AUDIO_LIMITS, ModelOptions
from eartest.models.workers.redaction import without_keys
from eartest.records import as_record, read_json, write_json


class Cascade(WithRecogniser):
    def __init__(self, halves: str, options: ModelOptions) -> None:
        asr, _, llm = halves.partition("+")
        if not asr or not llm:
            raise EartestError(
                "A cascade names two models, as in cascade:openai/whisper-tiny+google/flan-t5-base."
            )
        reader = build_text_model(llm, options)
        super().__init__(reader, asr, options)
        self.name = f"cascade:{without_keys(halves)}"
        self.option_names = self.recogniser.option_names | reader.option_names | AUDIO_LIMITS
        self.concurrency = max(self.recogniser.concurrency, reader.concurrency)
        self.batch_size = reader.batch_size if self.concurrency == 1 else 1
        self.keeps_seconds, self.max_clips = options.keeps_seconds, options.max_clips
        self._reader_lock = lock_unless_concurrent(reader)
        self._cache: _TranscriptCache | None = None

    def adopt_limits(self) -> None:
        """The reader gets no audio, so its limits are not the cascade's."""

    def identity(self) -> dict[str, Any]:
        return {"asr": self.recogniser.identity(), "llm": self.inner.identity()}

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        if "llm" in identity:
            self.inner.continue_from(identity["llm"])

    def start(self) -> None:
        super().start()
        self._cache = self._cache or _TranscriptCache(self.recogniser.cache_identity())

    def close(self) -> None:
        super().close()
        self._cache = None

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        audios = [audio for request in requests for audio in request.audios]
        transcripts = iter(self._transcribe(audios))
        written = [_write_out(request, transcripts) for request in requests]
        with self._reader_lock:
            answers = self.inner.answer_batch([each.request for each in written])
        return [
            [_keep_transcript(reply, each.transcript) for reply in replies]
            for each, replies in zip(written, answers, strict=True)
        ]

    def _transcribe(self, audios: Sequence[Samples]) -> list[Transcript]:
        if self._cache is None:
            self.start()
        cache = self._cache
        assert cache is not None
        keys = [cache.key(audio) for audio in audios]
        unheard = {
            key: audio for key, audio in zip(keys, audios, strict=True) if not cache.has(key)
        }
        if unheard:
            with self.recogniser_lock:
                transcripts = self.recogniser.transcribe(list(unheard.values()))
            for key, transcript in zip(unheard, transcripts, strict=True):
                cache.put(key, transcript)
        return [cache.get(key) for key in keys]


class _TranscriptCache:
    """Transcripts outlast the run, on disk, only if the recogniser's `identity` is known."""

    def __init__(self, identity: Mapping[str, Any] | None) -> None:
        self._salt = json.dumps(identity, sort_keys=True).encode()
        self._on_disk = identity is not None
        self._in_memory: dict[Path, Transcript] = {}

    def key(self, audio: Samples) -> Path:
        name = hashlib.sha256(self._salt + to_pcm(audio).tobytes()).hexdigest()
        return cache_folder() / "transcripts" / name[:2] / f"{name}.json"

    def has(self, key: Path) -> bool:
        return key.exists() if self._on_disk else key in self._in_memory

    def get(self, key: Path) -> Transcript:
        return as_record(Transcript, read_json(key), key) if self._on_disk else self._in_memory[key]

    def put(self, key: Path, transcript: Transcript) -> None:
        if self._on_disk:
            write_json(key, transcript)
        else:
            self._in_memory[key] = transcript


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
