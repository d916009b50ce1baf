"""Turning prepared samples into a clip: name it, encode it and measure it."""

import re
from typing import NamedTuple

from eartest.audio.io import Samples, decode_vorbis, encode_vorbis
from eartest.audio.level import loudness_db, peak_db, rms_db
from eartest.bank.clips import Clip, ClipKind, digest

_MARK_LENGTH = 10


class Credit(NamedTuple):
    source: str
    author: str
    licence: str


class NewClip(NamedTuple):
    """A clip that is not in a bank yet, and the content of its file."""

    clip: Clip
    content: bytes


def encode_clip(
    samples: Samples,
    *,
    clip_id: str,
    kind: ClipKind,
    credit: Credit,
    label: str = "",
    countable: bool = False,
    speaker: str = "",
    text: str = "",
    split: str = "",
) -> NewClip:
    content = encode_vorbis(samples)
    decoded = decode_vorbis(content)  # Encoding changes the level, so measure what is heard.
    clip = Clip(
        id=clip_id,
        kind=kind,
        frames=len(decoded),
        rms=round(rms_db(decoded), 2),
        peak=round(peak_db(decoded), 2),
        sha256=digest(content),
        label=label,
        countable=countable,
        speaker=speaker,
        text=text,
        source=credit.source,
        author=credit.author,
        licence=credit.licence,
        split=split,
        loudness=round(loudness_db(decoded), 2) if kind == "scene" else None,
    )
    return NewClip(clip, content)


def mark_of(content: bytes) -> str:
    """Ten hexadecimal digits by which the same content is known again."""
    return digest(content)[:_MARK_LENGTH]


def sound_id(label: str, mark: str) -> str:
    return f"{_id_prefix(label)}-{mark}"


def speech_id(speaker: str, text: str) -> str:
    """The same for every take of a speaker's line, so that a new take replaces the old."""
    return f"{_id_prefix(speaker)}-{mark_of(f'{speaker}:{text}'.encode())}"


def _id_prefix(name: str) -> str:
    """As much of a name as is safe in a file name everywhere."""
    return re.sub(r"[^a-z0-9]+", "_", name.casefold()).strip("_")[:40] or "clip"
