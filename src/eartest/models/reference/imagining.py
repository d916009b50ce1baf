"""Clips that stand for what was heard, so that a template's rule can be run on it.

They have no audio, and nothing of a real clip: only a label, or a speaker and their words.
"""

from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import cycle, product

from eartest.audio.io import to_frames
from eartest.bank.accents import ACCENTS
from eartest.bank.clips import Clip, ClipKind
from eartest.bank.facts import GENDERS, Facts, Speaker
from eartest.bank.store import Bank
from eartest.models.reference.hearing import AGES
from eartest.models.reference.sounds import is_audible

_FRAMES = to_frames(3)
_TUNES = _OF_EACH = 3


class Imagination:
    """It gives the very same clip for the same description, as a bank does."""

    def __init__(self, facts: Facts) -> None:
        self._facts = copy(facts)  # The copy keeps what the facts have worked out already.
        self._facts.speakers = {}
        self._clips: dict[tuple[object, ...], Clip] = {}

    def bank(self) -> Bank:
        """All the clips that were imagined so far."""
        return Bank({clip.id: clip for clip in self._clips.values()}, self._facts, {})

    def sound(self, label: str, kind: ClipKind = "sound") -> Clip:
        thing = self._facts.things.get(label)
        return self._clip(kind, _FRAMES, label=label, countable=bool(thing and thing.events))

    def speech(self, speaker: Speaker, text: str) -> Clip:
        """`speaker` is named for their voice. With other traits, they are someone else."""
        self._facts.speakers[speaker.speaker] = speaker
        return self._clip("speech", _FRAMES, speaker=speaker.speaker, text=text)

    def lasting(self, clip: Clip, frames: int) -> Clip:
        """The same, with another length."""
        return self._clip(clip.kind, frames, clip.label, clip.countable, clip.speaker, clip.text)

    def _clip(
        self,
        kind: ClipKind,
        frames: int,
        label: str = "",
        countable: bool = False,
        speaker: str = "",
        text: str = "",
    ) -> Clip:
        key = kind, frames, label, speaker, text
        if key not in self._clips:
            self._clips[key] = Clip(
                str(len(self._clips)), kind, frames, 0, 0, "", label, countable, speaker, text
            )
        return self._clips[key]


@lru_cache(maxsize=10_000)
def person(voice: object, language: str, gender: str, accent: str, age: str) -> Speaker:
    """Two are the same speaker only if all of this is the same."""
    name = f"{voice} {(language, gender, accent, age)}"
    return Speaker(name, "evidence", gender, age, accent, language)


def accents_of(facts: Facts) -> list[str]:
    return sorted({*ACCENTS, *(speaker.accent for speaker in facts.speakers.values())} - {""})


def bank_of_everything(facts: Facts) -> Bank:
    """A clip of each thing, and a few speakers who say every line, so every template has items."""
    imagined = Imagination(facts)
    for label, thing in facts.things.items():
        if is_audible(facts, label):
            imagined.sound(label)
        if thing.where:
            imagined.sound(label, "scene")
    for number in range(_TUNES):
        imagined.sound(f"tune {number}", "tune")
    script = [line.text for line in facts.lines.values() if line.use != "foreign"]
    people = zip(product(GENDERS, range(2)), cycle(["American", "British"]), cycle(AGES))
    for (gender, voice), accent, age in people:
        for text in script:
            imagined.speech(person(voice, "english", gender, accent, age), text)
    for accent in accents_of(facts):
        imagined.speech(replace(person(0, "english", "", accent, ""), use="accent"), "")
    foreign = [c.language for c in facts.countries.values() if c.well_known and c.language]
    for language, number in product(foreign[:5], range(_OF_EACH)):
        imagined.speech(person(0, language, "", "", ""), f"sentence {number}")
    return imagined.bank()
