"""The interface of a cascade's first half."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from eartest.audio.io import Samples


class Transcript(NamedTuple):
    text: str
    language: str | None = None


class Transcriber(Protocol):
    concurrency: int

    def identity(self) -> dict[str, Any]:
        """Its part of a run's identity."""

    def cache_identity(self) -> dict[str, Any]:
        """All that decides a transcript, besides the audio."""

    def start(self) -> None: ...

    def transcribe(self, audios: Sequence[Samples]) -> list[Transcript]: ...
