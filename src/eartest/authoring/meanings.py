"""Refusing one recording under two labels, speakers or texts."""

from collections.abc import Container, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from eartest.audio.soundprint import Soundprint, is_distinctive
from eartest.authoring.making import file_mark
from eartest.bank.clips import Clip
from eartest.bank.codec import read_index
from eartest.bank.recordings import Recordings, same_recordings
from eartest.errors import EartestError
from eartest.ordering import grouped

_LEAST_SHARE_OF_LENGTH = 0.8  # A shorter cut may hold another thing, as thunder in rain.


def require_one_meaning_each(folder: Path, new: Mapping[Clip, Soundprint]) -> None:
    """Raise if a new clip has the file or the sound of one of another label, speaker or text."""
    replaced = {clip.id for clip in new}
    clips = [*(clip for clip in read_index(folder).values() if clip.id not in replaced), *new]
    for same_file in grouped(clips, file_mark).values():
        _require_agreement(same_file, new)

    prints = {clip.sha256: heard for clip, heard in new.items()}
    holders = grouped(clips, lambda clip: clip.sha256)
    for name, others in same_recordings(prints, Recordings(folder).prints() | prints).items():
        for other in sorted(others & holders.keys()):
            shorter, longer = sorted(holders[each][0].frames for each in (name, other))
            is_as_long = shorter >= _LEAST_SHARE_OF_LENGTH * longer
            if other == name or (is_as_long and is_distinctive(prints[name])):
                _require_agreement([*holders[other], *holders[name]], new)


def _require_agreement(clips: Sequence[Clip], new: Container[Clip]) -> None:
    """`clips` hold one recording. A conflict that the bank had already is let be."""
    by_meaning = {(clip.label, clip.speaker, clip.text): clip for clip in clips}
    for first, second in combinations(by_meaning.values(), 2):
        if (first in new or second in new) and (conflict := _conflict(first, second)):
            raise EartestError(f"{_named(first, second)} {conflict}. Nothing was added.")


def _conflict(first: Clip, second: Clip) -> str | None:
    if first.speaker and second.speaker:
        if first.speaker != second.speaker:
            return f"is listed under two speakers, {first.speaker} and {second.speaker}"
        if first.text and second.text and first.text != second.text:
            return f"is said to hold both {first.text!r} and {second.text!r}"
    elif first.label != second.label:
        return f"is labelled both {first.label or 'speech'} and {second.label or 'speech'}"
    return None


def _named(first: Clip, second: Clip) -> str:
    if first.source == second.source:
        return second.source
    return f"{second.source}, the same recording as {first.source},"
