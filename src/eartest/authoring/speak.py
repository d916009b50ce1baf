"""Synthesising the lines and questions that a bank lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from eartest.authoring.editing import BankEditor, editing
from eartest.authoring.prepare import prepare, speech_id, store_clip
from eartest.authoring.script import Cue, missing_lines, missing_questions
from eartest.authoring.voices import load_voice
from eartest.bank.facts import Facts, Speaker, add_records
from eartest.bank.store import Bank, open_bank
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.progress import progress
from eartest.tables import as_label

_SAVE_EVERY = 10


def speak_bank(bank: PathLike, *, voice: str | None = None, show_progress: bool = False) -> int:
    """Voice what is missing, with `voice` asking the questions if given. Resumable. Returns the number of clips."""
    folder = Path(bank)
    with editing(folder) as editor:
        lines = [cue for cue in missing_lines(open_bank(folder)) if cue.speaker.voice]
        _record(editor, lines, "Speaking lines", show_progress)
        filled = open_bank(
            folder
        )  # Which questions have evidence depends on the lines just spoken.
        questions = missing_questions(filled)
        if questions:
            asker = _asker(folder, filled, voice)
            _record(
                editor,
                [Cue("question", asker, text) for text in questions],
                "Speaking questions",
                show_progress,
            )
    return len(lines) + len(questions)


def _asker(folder: Path, bank: Bank, voice: str | None) -> Speaker:
    usual = next(
        s for s in (*bank.speakers("questions"), *open_bank().speakers("questions")) if s.voice
    )
    asker = usual
    if voice is not None and voice.removeprefix("piper:") != usual.voice.removeprefix("piper:"):
        name = Path(voice.removeprefix("piper:")).name.removesuffix(".onnx")
        if any(s.voice.removeprefix("piper:") == name for s in bank.speakers()):
            raise EartestError(
                f"The voice {name} speaks evidence in this bank, so it cannot ask the questions."
            )
        load_voice(voice)
        asker = replace(
            usual,
            speaker=as_label(name),
            gender="",
            accent="",
            voice=voice,
            author=f"voice {name}",
            licence="",
        )
    if asker.speaker not in bank.facts.speakers:
        add_records(
            folder / "speakers.csv", Speaker, Facts.read(folder).speakers, {asker.speaker: asker}
        )
    return asker


def _record(editor: BankEditor, cues: Sequence[Cue], title: str, show_progress: bool) -> None:
    voice_of = lru_cache(maxsize=1)(load_voice)
    with progress(title, len(cues), show_progress) as advance:
        for start in range(0, len(cues), _SAVE_EVERY):
            clips = [
                store_clip(
                    editor.folder,
                    prepare(voice_of(speaker.voice)(text), kind, repr(text)),
                    speech_id(speaker.speaker, text),
                    kind,
                    speaker=speaker.speaker,
                    text=text,
                    source=f"synthesised with {Path(speaker.voice).name}",
                    author=speaker.author,
                    licence=speaker.licence,
                )
                for kind, speaker, text in cues[start : start + _SAVE_EVERY]
            ]
            editor.update(clips)
            advance(len(clips))
