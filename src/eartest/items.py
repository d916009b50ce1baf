"""An item, and the recipe from which its audio is mixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from eartest.audio.changes import Change
from eartest.audio.io import Decibels, Seconds

Answer = Literal["yes", "no"]
Role = Literal["question", "speech", "sound", "scene"]

MAX_SECONDS: Seconds = 30
_NO_SLOTS: Mapping[str, Any] = {}  # Shared, because runs hold many thousands of items.


class Track(NamedTuple):
    """One clip, placed. Times are in frames at 16 kHz; `recording` is 0 for the question, then 1, 2, ..."""

    clip: str
    role: Role
    recording: int
    start: int
    frames: int
    gain: Decibels = 0.0
    change: Change | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """A spoken question with its evidence. Items that were not generated here have no tracks."""

    id: str
    task: str
    template: str
    question: str
    answer: Answer
    slots: Mapping[str, Any] = field(default_factory=lambda: _NO_SLOTS)
    pair_id: str | None = None
    four_id: str | None = None
    transcript: str | None = None
    frames: int | None = None
    tracks: Sequence[Track] = ()

    @property
    def family(self) -> str:
        """Items of one pair or four share evidence, so they are never independent."""
        return self.four_id or self.pair_id or self.id

    @property
    def identity(self) -> tuple[str, tuple[tuple[str, Change | None], ...]]:
        """What makes a generated item distinct. Gaps and gains do not count."""
        return self.question, tuple((track.clip, track.change) for track in self.tracks)
