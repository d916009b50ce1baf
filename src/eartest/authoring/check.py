"""Keeping only speech that Whisper hears correctly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eartest.authoring.editing import editing
from eartest.bank.clips import Clip
from eartest.bank.store import Bank, open_bank
from eartest.files import PathLike
from eartest.models.whisper import Whisper
from eartest.progress import progress

_BATCH = 8


@dataclass
class CheckResult:
    kept: int = 0
    rejected: list[Clip] = field(default_factory=list)
    """Out of the bank now, with what was heard instead."""


def check_bank(
    bank: PathLike, *, model: str = "openai/whisper-base", show_progress: bool = False
) -> CheckResult:
    """Listen to each unchecked clip: for its words if English, for its language if not. Resumable."""
    result, whisper = CheckResult(), Whisper(model)
    with editing(Path(bank)) as editor:
        opened = open_bank(bank)
        unchecked = [clip for clip in editor.clips.values() if clip.speaker and not clip.checked_by]
        with progress("Checking speech", len(unchecked), show_progress) as advance:
            for english in (False, True):
                clips = [
                    clip
                    for clip in unchecked
                    if (opened.speaker(clip).language == "english") == english
                ]
                clips.sort(key=lambda clip: clip.frames)
                for start in range(0, len(clips), _BATCH):
                    heard = _listen(opened, whisper, clips[start : start + _BATCH], english)
                    kept = [clip for clip in heard if _is_right(opened, whisper, clip)]
                    rejected = [clip for clip in heard if clip not in kept]
                    editor.update(kept, rejected)
                    result.kept += len(kept)
                    result.rejected += rejected
                    advance(len(heard))
    return result


def _listen(bank: Bank, whisper: Whisper, clips: Sequence[Clip], english: bool) -> list[Clip]:
    transcripts = whisper.transcribe(
        [bank.samples(clip) for clip in clips], "english" if english else None
    )
    return [
        replace(
            clip,
            heard=text,
            heard_language="" if english else language or "",
            checked_by=Path(whisper.repo).name,
        )
        for clip, (text, language) in zip(clips, transcripts, strict=True)
    ]


def _is_right(bank: Bank, whisper: Whisper, clip: Clip) -> bool:
    if (language := bank.speaker(clip).language) != "english":
        return clip.heard_language == language
    # "Sand castle" and "sandcastle" are the same words.
    return whisper.normalise(clip.heard).replace(" ", "") == whisper.normalise(clip.text).replace(
        " ", ""
    )
