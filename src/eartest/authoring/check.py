"""Keeping only speech that Whisper hears correctly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eartest.authoring.editing import editing
from eartest.authoring.missing import unchecked_speech
from eartest.bank.clips import Clip
from eartest.bank.store import Bank, open_bank
from eartest.files import PathLike
from eartest.languages import language_named
from eartest.models.asr.whisper import Whisper
from eartest.ordering import grouped
from eartest.progress import progress

_BATCH_SIZE = 8
_HOMOPHONES = {
    "their": "there",
    "kiev": "kyiv",
    "symbol": "cymbal",
    "check": "czech",
    "cache": "cash",
    "herd": "heard",
    "finish": "finnish",
    "too": "to",
    "kg": "kilograms",
    "kilogram": "kilograms",
}


@dataclass
class CheckResult:
    """How many clips passed, and those that are out of the bank now, with what was heard."""

    kept: int = 0
    rejected: list[Clip] = field(default_factory=list)


def check_bank(
    bank: PathLike, *, model: str = "openai/whisper-base", show_progress: bool = False
) -> CheckResult:
    """Listen to each unchecked spoken clip, and drop it from the bank if it is misheard.

    English is kept if every word is heard, and other speech if its language is named. A check
    that is interrupted goes on where it stopped. Speech from a corpus is not checked.

    Args:
        bank: The bank's folder.
        model: A Whisper model: its name on the hub, or its folder.
        show_progress: Whether to draw a progress bar on stderr.

    Returns:
        The number of clips `kept`, and those `rejected`, each with what was `heard` instead.

    Raises:
        EartestError: If the folder is not a bank, another process is changing it, or the model
            cannot be loaded.
    """
    result = CheckResult()
    whisper = Whisper(model)
    with editing(Path(bank)) as editor:
        opened = open_bank(bank)
        unchecked = unchecked_speech(opened, editor.clips.values())
        with progress("Checking speech", len(unchecked), show_progress) as advance:
            for batch in _batches(opened, unchecked):
                heard = _listen(opened, whisper, batch)
                kept = [clip for clip in heard if _is_right(opened, whisper, clip)]
                rejected = [clip for clip in heard if clip not in kept]
                editor.update(added=kept, removed=rejected)
                result.kept += len(kept)
                result.rejected += rejected
                advance(len(batch))
    return result


def _batches(bank: Bank, clips: Sequence[Clip]) -> Iterator[list[Clip]]:
    """Clips of like length, which decode in like time. A batch is all English, or has none."""
    by_length = sorted(clips, key=lambda clip: clip.frames)
    for group in grouped(by_length, lambda clip: bank.speaker(clip).is_foreign).values():
        for start in range(0, len(group), _BATCH_SIZE):
            yield group[start : start + _BATCH_SIZE]


def _listen(bank: Bank, whisper: Whisper, batch: Sequence[Clip]) -> list[Clip]:
    """The clips, with what Whisper heard. It is told the language only if that is English."""
    is_foreign = bank.speaker(batch[0]).is_foreign
    audio = [bank.samples(clip) for clip in batch]
    transcripts = whisper.transcribe(audio, None if is_foreign else "english")
    return [
        replace(
            clip,
            heard=transcript.text,
            heard_language=(transcript.language or "") if is_foreign else "",
            checked_by=Path(whisper.repo).name,
        )
        for clip, transcript in zip(batch, transcripts, strict=True)
    ]


def _is_right(bank: Bank, whisper: Whisper, clip: Clip) -> bool:
    if bank.speaker(clip).is_foreign:
        return language_named(clip.heard_language) == bank.speaker(clip).language
    return _as_it_sounds(whisper, clip.heard) == _as_it_sounds(whisper, clip.text)


def _as_it_sounds(whisper: Whisper, text: str) -> str:
    """No ear can tell "sand castle" from "sandcastle", or "their" from "there"."""
    spelt_alike = (_HOMOPHONES.get(word, word) for word in whisper.normalise(text).split())
    return "".join(spelt_alike)
