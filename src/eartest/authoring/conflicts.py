"""Refusing a recording that is said to hold two things, since no ear could tell which."""

import re
from collections.abc import Container, Sequence
from itertools import combinations

from eartest.audio.io import Samples, decode_vorbis
from eartest.authoring.encode import NewClip
from eartest.bank.clips import Clip, digest
from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.ordering import grouped

# A clip's source ends with the mark of the user's file: "one.mp3 (e6d24ee628)".
_MARK_IN_SOURCE = re.compile(r"\(([0-9a-f]{10})\)$")


def require_one_meaning_each(bank: Bank, new_clips: Sequence[NewClip]) -> None:
    """Raise if a new clip shares its recording with one of another label, speaker or text.

    A recording is known by its file's bytes, or by its samples where it was saved twice.
    """
    contents = {new.clip: new.content for new in new_clips}
    replaced = {clip.id for clip in contents}
    clips = [*(clip for clip in bank.clips.values() if clip.id not in replaced), *contents]

    def samples_of(clip: Clip) -> Samples:
        return decode_vorbis(contents[clip]) if clip in contents else bank.samples(clip)

    for same_file in grouped(clips, file_mark).values():
        _require_agreement(same_file, new=contents)
    # Few clips measure the same, so few have to be decoded.
    for alike in grouped(clips, lambda clip: (clip.frames, clip.rms, clip.peak)).values():
        if len(alike) > 1 and alike[-1] in contents:
            for same in grouped(alike, lambda clip: digest(samples_of(clip).tobytes())).values():
                _require_agreement(same, new=contents)


def _require_agreement(clips: Sequence[Clip], new: Container[Clip]) -> None:
    """`clips` hold one recording. A conflict that the bank had already is let be."""
    by_meaning = {(clip.label, clip.speaker, clip.text): clip for clip in clips}
    for first, second in combinations(by_meaning.values(), 2):
        if (first in new or second in new) and (conflict := _conflict(first, second)):
            raise EartestError(f"{_named(first, second)} {conflict}. Nothing was added.")


def file_mark(clip: Clip) -> str:
    mark = _MARK_IN_SOURCE.search(clip.source)
    return mark[1] if mark else clip.id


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
