"""The script from which people record what a bank lacks."""

from collections.abc import Iterable
from pathlib import Path

from eartest.audio.io import to_frames
from eartest.authoring.editing import create_bank
from eartest.authoring.making import speech_id
from eartest.authoring.missing import Cue, missing_lines, missing_questions
from eartest.authoring.sources import ASKER, COLUMNS
from eartest.bank.clips import Clip
from eartest.bank.facts import GENDERS, Facts, Speaker
from eartest.bank.store import Bank, open_bank
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.tables import as_label, format_table

_STAND_INS = ("woman_1:woman", "woman_2:woman", "man_1:man", "man_2:man")
_USUAL_LINE_FRAMES = to_frames(3)


def bank_script(bank: PathLike, *, speakers: Iterable[str] = (), replace: bool = False) -> str:
    """List the lines and questions that people have yet to record, making the bank if it is new.

    The lines are the bank's own and those of one split: test, unless the bank's speakers have
    recorded more of the train split's.

    Args:
        bank: The bank's folder.
        speakers: Newcomers who will record, each as `NAME:woman` or `NAME:man`. A bank with no
            speakers, or only those of corpora, is given two women and two men to stand in.
        replace: Whether a new bank replaces the bundled audio instead of extending it.

    Returns:
        CSV with a row for each recording, which `add_to_bank` takes once the files are there.

    Raises:
        EartestError: If the folder holds something other than a bank, or a speaker is not
            written as `NAME:GENDER`.
    """
    create_bank(Path(bank), replaces=replace)
    opened = open_bank(bank)
    entries = list(speakers)
    if not entries and all(speaker.corpus for speaker in opened.speakers()):
        entries = list(_STAND_INS)
    opened = _with_speakers(opened, [_newcomer(entry) for entry in entries])

    lines = [cue for cue in missing_lines(opened) if not cue.speaker.voice]
    # Which questions are needed depends on the evidence, so suppose that the lines are recorded.
    texts = missing_questions(_as_if_recorded(opened, lines))
    asker = _human_asker(opened)
    questions = [Cue(kind="question", speaker=asker, text=text) for text in texts]
    return format_table(COLUMNS, [_row(cue) for cue in (*lines, *questions)])


def _newcomer(entry: str) -> Speaker:
    name, _, gender = entry.partition(":")
    if not name.strip() or gender.lower() not in GENDERS:
        raise EartestError(f"Name a speaker as NAME:woman or NAME:man, not {entry!r}.")
    return Speaker(speaker=as_label(name), gender=gender.lower())


def _with_speakers(bank: Bank, newcomers: Iterable[Speaker]) -> Bank:
    """Someone whom the bank knows already stays as they are."""
    added = Facts(speakers={speaker.speaker: speaker for speaker in newcomers})
    return Bank(bank.clips, added.extended_by(bank.facts), bank.folders)


def _as_if_recorded(bank: Bank, cues: Iterable[Cue]) -> Bank:
    clips = dict(bank.clips)
    for cue in cues:
        clip_id = speech_id(cue.speaker.speaker, cue.text)
        clips[clip_id] = Clip(
            id=clip_id,
            kind=cue.kind,
            frames=_USUAL_LINE_FRAMES,
            rms=0,
            peak=0,
            sha256="",
            speaker=cue.speaker.speaker,
            text=cue.text,
        )
    return Bank(clips, bank.facts, bank.folders)


def _human_asker(bank: Bank) -> Speaker:
    people = [speaker for speaker in bank.speakers("questions") if not speaker.voice]
    return people[0] if people else Speaker(speaker=ASKER)


def _row(cue: Cue) -> list[str]:
    cells = {
        "file": f"{speech_id(cue.speaker.speaker, cue.text)}.wav",
        "kind": cue.kind,
        "text": cue.text,
        "speaker": cue.speaker.speaker,
        "gender": cue.speaker.gender,
        "age": cue.speaker.age,
        "accent": cue.speaker.accent,
        "language": cue.speaker.language,
    }
    return [cells.get(column, "") for column in COLUMNS]
