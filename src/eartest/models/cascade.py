"""A speech recogniser or the reference system's ears, then a model that reads what they wrote."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eartest.audio.io import Samples, to_pcm
from eartest.datasets.describe import in_place_of_audio
from eartest.errors import EartestError
from eartest.files import cache_folder
from eartest.models.asr.transcriber import Transcript
from eartest.models.asr.with_recogniser import (
    WithRecogniser,
    lock_unless_concurrent,
    recogniser_named,
)
from eartest.models.interface import ACCOUNT_DETAIL, Reply, Request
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
        kind, _, whisper = asr.partition(":")
        self._has_ears = kind == "reference"
        self.keeps_seconds, self.max_clips = options.keeps_seconds, options.max_clips
        if self._has_ears:
            from eartest.models.reference.model import Ears

            ears = Ears(whisper, options)
            super().__init__(reader, ears)
            halves = f"{asr}{ears.name_ending}+{llm}"
            self.keeps_seconds = options.keeps_seconds or ears.keeps_seconds
        else:
            super().__init__(reader, recogniser_named(asr, options))
        self.name = f"cascade:{without_keys(halves)}"
        self.option_names = self.recogniser.option_names | reader.option_names | AUDIO_LIMITS
        self.concurrency = max(self.recogniser.concurrency, reader.concurrency)
        self.batch_size = reader.batch_size if self.concurrency == 1 else 1
        self._reader_lock = lock_unless_concurrent(reader)
        self._cache: _TranscriptCache | None = None

    def adopt_limits(self) -> None:
        """The reader gets no audio, so its limits are not the cascade's."""

    def identity(self) -> dict[str, Any]:
        first_half = "ears" if self._has_ears else "asr"
        return {first_half: self.recogniser.identity(), "llm": self.inner.identity()}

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
        written = [_write_out(request, transcripts, self._prompt_with) for request in requests]
        with self._reader_lock:
            answers = self.inner.answer_batch([each.request for each in written])
        return [
            [self._keeping(reply, each.transcript) for reply in replies]
            for each, replies in zip(written, answers, strict=True)
        ]

    def _prompt_with(self, prompt: str, transcript: Transcript) -> str:
        if self._has_ears:
            return in_place_of_audio(prompt, transcript.text)
        return f"{prompt}\n\nTranscript of the audio: {transcript.text}"

    def _keeping(self, reply: Reply, transcript: Transcript | None) -> Reply:
        if transcript is None:
            return reply
        heard = {"transcript": transcript.text, "language": transcript.language}
        kept = {ACCOUNT_DETAIL: transcript.text} if self._has_ears else heard
        return replace(reply, details={**reply.details, **kept})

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


def _write_out(
    request: Request,
    transcripts: Iterator[Transcript],
    prompt_with: Callable[[str, Transcript], str],
) -> _WrittenRequest:
    """Takes one of `transcripts` for each of the request's audios."""
    example = request.example
    if example and example.audio is not None:
        example_prompt = prompt_with(example.prompt, next(transcripts))
        example = replace(example, prompt=example_prompt, audio=None)
    prompt = request.prompt
    transcript = None
    if request.audio is not None:
        transcript = next(transcripts)
        prompt = prompt_with(prompt, transcript)
    return _WrittenRequest(replace(request, prompt=prompt, audio=None, example=example), transcript)
