"""The interface of a speech recogniser."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from eartest.audio.io import Samples

# Qwen3-ASR opens each stretch with `language English<asr_text>`. Whisper and SenseVoice have
# tokens such as `<|en|>` and `<|0.00|>`, which some servers leave in.
_TAG = re.compile(
    r"(?:language +(?P<name>\w+(?:, ?\w+){0,9})\s?)?<asr_text>"
    r"|<\|(?:(?P<code>[a-z]{2}|yue|haw)|[^|<>\s]{1,40})\|>"
)


class Transcript(NamedTuple):
    text: str
    language: str | None = None

    def untagged(self) -> "Transcript":
        """Without the recogniser's tags. The first language that they name becomes its language."""
        tags = list(_TAG.finditer(self.text))
        if not tags:
            return self
        named = ((tag["name"] or tag["code"] or "none").lower() for tag in tags)
        language = next((name for name in named if name != "none"), None)
        return Transcript(" ".join(_TAG.sub(" ", self.text).split()), self.language or language)


class Transcriber(Protocol):
    """It says what it is as a `Backend` does."""

    concurrency: int
    option_names: frozenset[str]

    def identity(self) -> dict[str, Any]: ...

    def whereabouts(self) -> dict[str, str]: ...

    def served_as(self) -> str | None: ...

    def cache_identity(self) -> dict[str, Any] | None:
        """All that decides a transcript, besides the audio. None if eartest cannot see it all."""

    def start(self) -> None: ...

    def transcribe(
        self, audios: Sequence[Samples], language: str | None = None
    ) -> list[Transcript]:
        """`language` is a code such as `en`. Without one, the recogniser detects it."""
