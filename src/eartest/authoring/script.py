"""What is still to be spoken in a bank, and by whom."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from eartest.audio.io import to_frames
from eartest.authoring.editing import create_bank
from eartest.authoring.prepare import speech_id
from eartest.authoring.sources import ASKER, COLUMNS
from eartest.bank.clips import Clip
from eartest.bank.facts import GENDERS, Facts, Speaker
from eartest.bank.store import Bank, open_bank
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.generation.pairing import has_items
from eartest.tables import as_label, format_table
from eartest.tasks.registry import all_templates

_STAND_INS = ("woman_1:woman", "woman_2:woman", "man_1:man", "man_2:man")
_USUAL_LINE = to_frames(3)


class Cue(NamedTuple):
    kind: Literal["question", "speech"]
    speaker: Speaker
    text: str


def missing_lines(bank: Bank) -> list[Cue]:
    """Twins need the same words from several people, so every English speaker records every line."""
    wanted = [(speaker, line) for speaker in bank.speakers() for line in bank.facts.lines.values()]
    wanted += [
        (speaker, line) for speaker in bank.speakers("accent") for line in bank.lines("neutral")
    ]
    return [
        Cue("speech", speaker, line.text)
        for speaker, line in wanted
        if bank.said(speaker, line) is None
    ]


def missing_questions(bank: Bank) -> list[str]:
    """The questions that have evidence for both answers, but no recording."""
    return list(
        dict.fromkeys(
            question.text
            for template in all_templates().values()
            for question in template.questions(bank)
            if bank.question(question.text) is None and has_items(bank, template, question)
        )
    )


def bank_script(bank: PathLike, *, speakers: Iterable[str] = (), replace: bool = False) -> str:
    """The missing lines and questions as CSV for `add_to_bank`. `speakers` are newcomers, as NAME:GENDER."""
    create_bank(Path(bank), replace)
    opened = open_bank(bank)
    newcomers = [
        _newcomer(entry) for entry in speakers or (() if opened.speakers() else _STAND_INS)
    ]
    facts = Facts(speakers={speaker.speaker: speaker for speaker in newcomers}).extended_by(
        opened.facts
    )
    cues = [
        cue
        for cue in missing_lines(Bank(opened.clips, facts, opened.folders))
        if not cue.speaker.voice
    ]
    # Which questions are needed depends on the evidence, so suppose that these lines are recorded.
    supposed = [
        Clip(
            speech_id(who.speaker, text),
            kind,
            _USUAL_LINE,
            0,
            0,
            "",
            speaker=who.speaker,
            text=text,
        )
        for kind, who, text in cues
    ]
    filled = Bank(opened.clips | {clip.id: clip for clip in supposed}, facts, opened.folders)
    asker = next((s for s in opened.speakers("questions") if not s.voice), Speaker(ASKER))
    cues += [Cue("question", asker, text) for text in missing_questions(filled)]
    rows = (
        [
            f"{speech_id(who.speaker, text)}.wav",
            "",
            kind,
            text,
            who.speaker,
            who.gender,
            who.age,
            who.accent,
            who.language,
            "",
            "",
        ]
        for kind, who, text in cues
    )
    return format_table(COLUMNS, rows)


def _newcomer(entry: str) -> Speaker:
    name, _, gender = entry.partition(":")
    if not name.strip() or gender.lower() not in GENDERS:
        raise EartestError(f"Name a speaker as NAME:woman or NAME:man, not {entry!r}.")
    return Speaker(as_label(name), gender=gender.lower())
