"""A clip: one short audio file of a bank, with what is known about it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eartest.audio.io import Decibels

ClipKind = Literal["question", "speech", "sound", "scene", "tune"]

BUNDLED = Path(__file__).parent / "data"

TEST = "test"
TRAIN = "train"
SPLITS = (TEST, TRAIN)
RETIRED = "retired"  # In neither split, and kept only because a frozen edition uses it.
AFTER_CORPUS = "--"  # No id that `bank add` makes has two hyphens in a row.


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """One audio file of a bank.

    Attributes:
        id: Its name, unique in the bank.
        kind: What it holds.
        frames: Its length in samples, at 16 kHz.
        rms: Its level once decoded, in dBFS.
        peak: Its peak once decoded, in dBFS.
        sha256: The checksum of its file.
        label: The thing, scene or tune that is heard. Empty for speech.
        countable: Whether it is a sound of exactly one event.
        speaker: Who speaks, as named in speakers.csv.
        text: The words that are spoken.
        heard: The words that Whisper heard.
        heard_language: The language that Whisper heard. Empty for English speakers.
        checked_by: The Whisper model that listened. Empty until one has.
        source: Where the audio came from.
        author: Whom to credit.
        licence: The terms on which it may be shared.
        split: `test`, `train` or `retired`. Empty for questions and for a user's recordings.
        take_of: The source recording, which several clips may be cut from.
        tagged: What a sound tagger heard.
        loudness: Its A-weighted level in dBFS, where that was measured.
    """

    id: str
    kind: ClipKind
    frames: int
    rms: Decibels
    peak: Decibels
    sha256: str
    label: str = ""
    countable: bool = False
    speaker: str = ""
    text: str = ""
    heard: str = ""
    heard_language: str = ""
    checked_by: str = ""
    source: str = ""
    author: str = ""
    licence: str = ""
    split: str = ""
    take_of: str = ""
    tagged: str = ""
    loudness: Decibels | None = None

    @property
    def heard_level(self) -> Decibels:
        """A rumble has a high RMS and is hardly heard. Older banks have measured only the RMS."""
        return self.rms if self.loudness is None else self.loudness

    @property
    def file(self) -> str:
        """Its path within the bank's folder."""
        # Named by content, so that a new take never overwrites one that the index still lists.
        return f"clips/{self.kind}/{self.id}-{self.sha256[:8]}.ogg"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def corpus_of(clip: Clip) -> str:
    """The layout from which a clip was imported. Empty for every other clip."""
    corpus, is_imported, _ = clip.id.partition(AFTER_CORPUS)
    return corpus if is_imported else ""
