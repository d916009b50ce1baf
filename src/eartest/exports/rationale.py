"""A reply that says what is heard in an item, and what follows from it, before it gives the answer.

It states only what the recipe and the bank record. The `described` control has words of its own,
which stored runs depend on and which therefore cannot be improved for training.
"""

from collections import Counter
from collections.abc import Sequence

from eartest.audio.effects import Change, Effect, Pitch, Reverse, Stretch, Truncate, Volume
from eartest.bank.clips import Clip
from eartest.bank.facts import Speaker
from eartest.bank.store import Bank
from eartest.datasets.describe import name_of, when
from eartest.datasets.recipes import as_recording, recordings_of
from eartest.items import Item, Track
from eartest.tasks.sentences import Fact
from eartest.tasks.stating import times

_OPENINGS = {"hear": "What matters in the audio", "know": "What is known"}
_CHILDREN = {"man": "boy", "woman": "girl"}
_SPOILS_THE_WORDS = (Change.TRUNCATED, Change.REVERSED)


def rationale(bank: Bank, item: Item, facts: Sequence[Fact]) -> str:
    """The question, each recording, the facts that settle it, and then the answer."""
    narrator = _Narrator(bank)
    recordings = (
        f"Recording {number}: {narrator.recording(tracks)}"
        for number, tracks in enumerate(recordings_of(item.tracks), start=1)
    )
    question = f'The question is: "{item.question}"'
    inference = [
        f"{opening}: {' '.join(fact.statement for fact in facts if fact.skill == skill)}"
        for skill, opening in _OPENINGS.items()
        if any(fact.skill == skill for fact in facts)
    ]
    # A plain "Answer:" could be read as the answer to a question that a speaker has just asked.
    return "\n".join([question, *recordings, *inference, f"Final answer: {item.answer.title()}"])


class _Narrator:
    """Tells of one item. It numbers voices and tunes, since a listener knows none of the names."""

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._voices: list[str] = []
        self._tunes: list[str] = []

    def recording(self, tracks: Sequence[Track]) -> str:
        recording = as_recording(self._bank, tracks)
        clips, scene, change = recording.clips, recording.scene, recording.change
        if recording.starts:
            sentences = [
                f"{when(*each)}: {self._clip(each[0], None)}" for each in recording.timed()
            ]
        elif len(clips) > 1 and all(clip.kind in ("sound", "scene") for clip in clips):
            sentences = self._run_of_sounds(clips)
        else:
            sentences = [self._clip(clip, change) for clip in clips]
        changes = (_change(effect) for track in tracks for effect in track.effects if effect.change)
        sentences += dict.fromkeys(changes)  # Each clip of a recording has the same change.
        if scene:
            sentences.append(f"In the background is the sound of {name_of(self._bank, scene)}.")
        return " ".join(sentences)

    def _run_of_sounds(self, clips: Sequence[Clip]) -> list[str]:
        if len(set(clips)) == 1:
            return [f"The sound of {name_of(self._bank, clips[0])} plays {times(len(clips))}."]
        names = [name_of(self._bank, clip) for clip in clips]
        sentences = [f"These sounds play in turn: {', '.join(names)}."]
        if all(clip.countable for clip in clips):  # Any other clip may hold several events.
            totals = (f"{name} {times(count)}" for name, count in Counter(names).items())
            sentences.append(f"That makes {', '.join(totals)}.")
        return sentences

    def _clip(self, clip: Clip, change: Change | None) -> str:
        if clip.kind == "tune":
            return f"Tune {_number_among(self._tunes, clip.label)} plays."
        if not clip.speaker:
            return f"The sound of {name_of(self._bank, clip)} plays."
        speaker = self._bank.speaker(clip)
        voice = f"Voice {_number_among(self._voices, clip.speaker)}, {_person(speaker)},"
        language = speaker.language.title()
        if clip.text and change not in _SPOILS_THE_WORDS:
            return f'{voice} says in {language}: "{clip.text}"'
        return f"{voice} speaks in {language}."


def _number_among(heard: list[str], name: str) -> int:
    if name not in heard:
        heard.append(name)
    return heard.index(name) + 1


def _person(speaker: Speaker) -> str:
    """It leaves out whatever the bank does not know of them."""
    if speaker.age == "child":
        person = f"a {_CHILDREN.get(speaker.gender, 'child')}"
    elif speaker.age:
        person = f"an {speaker.age} {speaker.gender or 'person'}"
    else:
        person = f"a {speaker.gender or 'person'}"
    return f"{person} whose accent is {speaker.accent}" if speaker.accent else person


def _change(effect: Effect) -> str:
    match effect:
        case Truncate(share=share):
            return f"It is cut off after {share:.0%} of its length."
        case Stretch(length=length):
            pace = "slowed down" if length > 1 else "sped up"
            return f"It is {pace} to {1 / length:.0%} of its speed."
        case Volume(decibels=decibels):
            return f"It is made {abs(decibels):g} dB {'louder' if decibels > 0 else 'quieter'}."
        case Pitch(semitones=semitones):
            size = f"{abs(semitones):g} semitone{'' if abs(semitones) == 1 else 's'}"
            return f"Its pitch is {'raised' if semitones > 0 else 'lowered'} by {size}."
        case Reverse():
            return "It is played backwards."
    raise TypeError(f"{effect!r} has no description")
