"""An item, and the recipe from which its audio is mixed."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from eartest.audio.effects import Change, Effect
from eartest.audio.io import Decibels, Seconds
from eartest.audio.mix import Ducking
from eartest.errors import EartestError

Answer = Literal["yes", "no"]
Role = Literal["question", "speech", "sound", "scene"]
Facets: TypeAlias = Mapping[str, tuple[str, ...]]

MAX_SECONDS: Seconds = 30
DIFFERENT_WORDS: Mapping[str, str] = {"twin_words": "different"}
"""The slot of twins whose speakers had no words in common. A slot is kept by every export."""
NOTHING: Mapping[str, Any] = {}  # Shared, because runs hold many thousands of items.


@dataclass(frozen=True, slots=True)
class Track:
    """One clip, placed in an item. It holds every amount that mixing needs.

    The clip goes through `effects` in order, is looped or cut to `frames`, is ducked, and is added
    at `start` with `gain`. Times are in frames at 16 kHz. `recording` is 0 for the question, and
    counts the recordings of the evidence from 1. A track `is_timed` if its template chose its
    start and its level, which a question may then ask about.
    """

    clip: str
    role: Role
    recording: int
    start: int
    frames: int
    gain: Decibels = 0.0
    effects: tuple[Effect, ...] = ()
    ducking: Ducking | None = None
    is_timed: bool = False

    @property
    def end(self) -> int:
        return self.start + self.frames

    @property
    def change(self) -> Change | None:
        """The effect that a question may ask about, by name."""
        for effect in self.effects:
            if effect.change:
                return effect.change
        return None


@dataclass(frozen=True, slots=True)
class Item:
    """A spoken yes/no question with its evidence.

    Args:
        id: Unique within its dataset.
        task: The task's code, such as `sr`.
        template: The template's id, such as `sr_7`.
        question: The words of the spoken question. A model hears them, and is sent the text only
            where a prompt has `{question}`.
        answer: The label, `yes` or `no`.
        slots: What was filled into the template's question. `twin_words` is added, as
            `different`, where its twin would share its words but the speakers had none in common.
        pair_id: Shared with its twin, if it has one.
        four_id: Shared with the three others of its crossed four, if it is in one.
        transcript: Every word spoken, the question included, if that is known.
        frames: Its length at 16 kHz, if it has a recipe.
        tracks: Its recipe. Items that were imported have none.
        facets: What is heard in it, such as `{"voice": ("cori", "john")}`. A facet that does not
            apply is left out. An imported item's facets are its slots.
        part_of: For a part, the id of each item that it is a part of, with the number of parts
            that this item has.
    """

    id: str
    task: str
    template: str
    question: str
    answer: Answer
    slots: Mapping[str, Any] = field(default_factory=lambda: NOTHING)
    pair_id: str | None = None
    four_id: str | None = None
    transcript: str | None = None
    frames: int | None = None
    tracks: Sequence[Track] = ()
    facets: Facets = field(default_factory=lambda: NOTHING, compare=False)
    part_of: Mapping[str, int] = field(default_factory=lambda: NOTHING)

    @property
    def family(self) -> str:
        """The id of its four, or else its pair. They share evidence, so are never independent."""
        return self.four_id or self.pair_id or self.id

    @property
    def has_other_words_than_twin(self) -> bool:
        """Whether it is marked as a twin whose speakers had no words in common."""
        return DIFFERENT_WORDS.items() <= self.slots.items()

    @property
    def evidence_tracks(self) -> list[Track]:
        """Its tracks without the spoken question."""
        return [track for track in self.tracks if track.role != "question"]

    @property
    def identity(self) -> Hashable:
        """What makes a generated item distinct. Gaps and amounts count only if they were timed."""
        return self.question, evidence_identity(self.evidence_tracks)


def evidence_identity(tracks: Sequence[Track]) -> Hashable:
    origin = next((track for track in tracks if track.is_timed), None)
    return tuple(
        (track.clip, track.change, track.start - origin.start, round(track.gain - origin.gain))
        if origin and track.is_timed
        else (track.clip, track.change)
        for track in tracks
    )


def transcript_of(texts: Iterable[str]) -> str:
    """From the text of each track's clip."""
    return " ".join(filter(None, texts))


def checked_answer(value: object, item_id: str) -> Answer:
    """A label as a file gives it, in any letter case."""
    match value.strip().casefold() if isinstance(value, str) else value:
        case "yes":
            return "yes"
        case "no":
            return "no"
    raise EartestError(f"The item {item_id} has the answer {value!r}; it must be yes or no.")


def slot_values(item: Item, *prefixes: str) -> list[str]:
    """The values of the slots whose names begin with one of `prefixes`, in the order of names."""
    return [str(value) for key, value in sorted(item.slots.items()) if key.startswith(prefixes)]


def other_words_notice(items: Iterable[Item]) -> str | None:
    """What a set and its audit say of twins that could not share their words."""
    counts = Counter(item.task for item in items if item.has_other_words_than_twin)
    if not counts:
        return None
    where = ", ".join(f"{count:,} of {task}" for task, count in counts.items())
    return (
        f"Some items ({where}) have twins that say other words, because their speakers have no "
        "sentence in common. A system that only reads the words is not held to 50% on them. "
        "Their slot `twin_words` marks them."
    )
