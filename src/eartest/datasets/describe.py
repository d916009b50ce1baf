"""A written account of what an item's evidence sounds like. It states what is heard and draws no conclusion."""

from eartest.audio.changes import Change
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.generation.layout import evidence_of
from eartest.items import Item
from eartest.tasks.template import Recording

_CHANGES = {
    None: "as originally recorded",
    Change.TRUNCATED: "stopping halfway through",
    Change.FASTER: "at 150% of its original speed",
    Change.SLOWER: "at 67% of its original speed",
    Change.LOUDER: "10 dB above its original volume",
    Change.QUIETER: "10 dB below its original volume",
    Change.REVERSED: "running from its end to its beginning",
    Change.HIGHER: "five semitones above its original pitch",
    Change.LOWER: "five semitones below its original pitch",
}


def describe(bank: Bank, item: Item) -> str:
    evidence = evidence_of(bank, item.tracks)
    letters: dict[str, str] = {}
    return "\n".join(
        f"Recording {n}: {_recording(bank, r, letters)}" for n, r in enumerate(evidence, 1)
    )


def _recording(bank: Bank, recording: Recording, letters: dict[str, str]) -> str:
    def letter(identity: str) -> str:
        return letters.setdefault(identity, chr(ord("A") + len(letters)))

    first = recording.clip
    if first.kind == "tune":
        account = f"tune {letter(first.label)}, {_CHANGES[recording.change]}."
    elif first.kind == "speech":
        account = " Then ".join(
            f"voice {letter(clip.speaker)} {_speech(bank, clip)}" for clip in recording.clips
        )
    elif len(recording.clips) == 1:
        account = f"the sound of {_name(bank, first)}."
    else:
        account = f"separate sounds, in this order: {', '.join(_name(bank, clip) for clip in recording.clips)}."
    return (
        f"{account} In the background: {_name(bank, recording.scene)}."
        if recording.scene
        else account
    )


def _speech(bank: Bank, clip: Clip) -> str:
    speaker = bank.speaker(clip)
    traits = (
        speaker.gender,
        speaker.age,
        f"speaking {speaker.language.title()}",
        speaker.accent and f"{speaker.accent} accent",
    )
    return f'({", ".join(filter(None, traits))}) says: "{clip.text}"'


def _name(bank: Bank, clip: Clip) -> str:
    return bank.thing(clip).name or clip.label.replace("_", " ")
