"""A written account of an item's evidence. It states what is heard and draws no conclusion.

The `described` control sends these words, so stored runs depend on them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from eartest.audio.effects import Effect, Pitch, Reverse, Stretch, Truncate, Volume
from eartest.audio.io import SAMPLE_RATE, Decibels, Seconds
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.datasets.recipes import evidence_of, recordings_of
from eartest.items import Item
from eartest.tasks import stating
from eartest.tasks.template import Evidence, Recording

UNTOLD = "?"
"""Begins the name of a voice or tune that may or may not be one of the others."""
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight"}


class _Letters(dict[str, str]):
    """Calls voices and tunes A, B, C as they come, since a listener does not know their names."""

    def __missing__(self, name: str) -> str:
        if name.startswith(UNTOLD):
            return UNTOLD
        return self.setdefault(name, chr(ord("A") + len(self)))


class Account(NamedTuple):
    """The evidence as its recipe states it, or as the reference system has heard it."""

    bank: Bank
    evidence: Evidence
    effects: Sequence[Sequence[Effect]]
    """For each recording, what was done to its clips."""

    @classmethod
    def of(cls, bank: Bank, item: Item) -> Self:
        recordings = recordings_of(item.tracks)
        effects = [[effect for track in each for effect in track.effects] for each in recordings]
        return cls(bank, evidence_of(bank, item.tracks), effects)

    def written(self) -> str:
        """One line for each recording, and one more for each clip that is timed."""
        letters = _Letters()
        told = zip(self.evidence, self.effects, strict=True)
        return "\n".join(
            f"Recording {number}: {_recording(self.bank, recording, effects, letters)}"
            for number, (recording, effects) in enumerate(told, 1)
        )


def describe(bank: Bank, item: Item) -> str:
    return Account.of(bank, item).written()


def in_place_of_audio(prompt: str, account: str) -> str:
    return f"{prompt}\n\nIn place of the audio, here is a written account of it.\n{account}"


def _recording(
    bank: Bank, recording: Recording, effects: Sequence[Effect], letters: _Letters
) -> str:
    if recording.starts:
        return _timed(bank, recording, letters)
    first = recording.clip
    changes = [_change(effect) for effect in effects if effect.change]
    if first.kind == "tune":
        account = f"tune {letters[first.label]}, {', '.join(changes) or 'as originally recorded'}."
    elif first.kind == "speech":
        turns = (f"voice {letters[clip.speaker]} {_speech(bank, clip)}" for clip in recording.clips)
        account = " Then ".join(turns)
        if changes:
            account += f" This recording is played {', '.join(changes)}."
    elif len(recording.clips) == 1:
        account = f"the sound of {name_of(bank, first)}."
    else:
        names = ", ".join(name_of(bank, clip) for clip in recording.clips)
        account = f"separate sounds, in this order: {names}."
    if recording.scene:
        account += f" In the background: {name_of(bank, recording.scene)}."
    return account


def _timed(bank: Bank, recording: Recording, letters: _Letters) -> str:
    lines = ["these events, with their times."]
    if recording.scene:
        lines[0] += f" In the background: {name_of(bank, recording.scene)}."
    for clip, start, gain in recording.timed():
        if clip.kind == "speech":
            what = f"voice {letters[clip.speaker]} {_speech(bank, clip)}"
        elif clip.kind == "tune":
            what = f"tune {letters[clip.label]}."
        else:
            what = f"the sound of {name_of(bank, clip)}."
        lines.append(f"{when(clip, start, gain)}: {what}")
    return "\n".join(lines)


def when(clip: Clip, start: Seconds, gain: Decibels) -> str:
    """The times of a timed clip, and its level if that stands out."""
    louder = f", {gain:.0f} dB louder than the quietest" if round(gain) else ""
    return f"From {start:.1f} to {start + clip.frames / SAMPLE_RATE:.1f} s{louder}"


def _change(effect: Effect) -> str:
    match effect:
        case Truncate(share=0.5):
            return "stopping halfway through"
        case Truncate(share=share):
            return f"stopping {share:.0%} of the way through"
        case Stretch(length=length):
            return f"at {1 / length:.0%} of its original speed"
        case Volume(decibels=decibels):
            return f"{abs(decibels):g} dB {_direction(decibels)} its original volume"
        case Pitch(semitones=semitones):
            size = abs(semitones)
            amount = _NUMBER_WORDS.get(int(size)) if size == int(size) else None
            return f"{amount or f'{size:g}'} semitones {_direction(semitones)} its original pitch"
        case Reverse():
            return "running from its end to its beginning"
    raise TypeError(f"{effect!r} has no description")


def _direction(amount: float) -> str:
    return "above" if amount > 0 else "below"


def _speech(bank: Bank, clip: Clip) -> str:
    speaker = bank.speaker(clip)
    traits = (
        speaker.gender,
        speaker.age,
        speaker.language and f"speaking {speaker.language.title()}",
        speaker.accent and f"{speaker.accent} accent",
    )
    return f'({", ".join(filter(None, traits))}) says: "{clip.text}"'


def name_of(bank: Bank, clip: Clip) -> str:
    return stating.name_of(bank.thing(clip), clip.label)
