"""Making a clip of a recording: trim it, check it, level it, encode it and name it."""

import re
from typing import Any, NamedTuple

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds, decode_vorbis, encode_vorbis
from eartest.audio.level import (
    amplitude,
    count_onsets,
    fade,
    fullest_stretch,
    level,
    loopable,
    loudness_db,
    peak_db,
    rms_db,
    strongest_stretch,
    swings,
    trim,
    trim_room_noise,
)
from eartest.bank.clips import Clip, ClipKind, digest
from eartest.errors import EartestError

LONGEST_SOUND: Seconds = 5
_LONGEST_EVENT: Seconds = 2.2  # Eight events and a question must fit in an item.
LONGEST_SPEECH: Seconds = 12
_LONGEST_SCENE: Seconds = 12
_LONGEST_TUNE: Seconds = 5
SHORTEST: dict[ClipKind, Seconds] = {"scene": 2, "tune": 4}
_SILENT: Decibels = -60
_STILL_SOUNDING: Decibels = -30  # Against the loudest moment.
_FEWEST_MILLISECONDS = 10
_TELEPHONE_BAND_HZ = (300, 3400)
_MARK_LENGTH = 10
# A clip's source ends with the mark of the user's file: "one.mp3 (e6d24ee628)".
_MARK_IN_SOURCE = re.compile(r"\(([0-9a-f]{10})\)$")


class _Level(NamedTuple):
    rms: Decibels
    peak: Decibels


_USUAL_LEVEL = _Level(rms=-22, peak=-3)
_LEVELS = {
    "scene": _Level(rms=-25, peak=-4),
    "tune": _Level(rms=-27, peak=-13),  # Leaves room to be made 10 dB louder.
}


class NewClip(NamedTuple):
    """A clip that is not in a bank yet, and the content of its file."""

    clip: Clip
    content: bytes


def encode_clip(prepared: Samples, kind: ClipKind, **described: Any) -> NewClip:
    """`described` holds the fields of `Clip` that cannot be measured, such as its id and label."""
    content = encode_vorbis(prepared)
    decoded = decode_vorbis(content)  # Encoding changes the level, so measure what is heard.
    clip = Clip(
        kind=kind,
        frames=len(decoded),
        rms=round(rms_db(decoded), 2),
        peak=round(peak_db(decoded), 2),
        sha256=digest(content),
        loudness=None if kind == "question" else round(loudness_db(decoded), 2),
        **described,
    )
    return NewClip(clip, content)


def prepare(
    samples: Samples, kind: ClipKind, name: str, *, countable: bool = False, foreign: bool = False
) -> Samples:
    """`name` is for errors. A `countable` sound is one event; `foreign` speech is not English."""
    samples = samples - samples.mean()
    _require_sound(samples, name)
    if foreign:
        samples = _band_limited(samples)
    samples = trim(samples)
    if kind != "scene":  # A scene may be nothing but a steady noise.
        samples = trim_room_noise(samples)
    if countable:
        _require_one_event(samples, name)
    samples = _cut_and_faded(samples, kind, name)
    target = _LEVELS.get(kind, _USUAL_LEVEL)
    return level(samples, rms=target.rms, peak=target.peak)


def _require_sound(samples: Samples, name: str) -> None:
    """Levelling would turn silence into hiss, and fading would leave nothing of a click."""
    by_millisecond = swings(samples)
    widest = by_millisecond.max()
    if widest < amplitude(_SILENT):
        raise EartestError(f"{name} is silent.")
    milliseconds = np.count_nonzero(by_millisecond > widest * amplitude(_STILL_SOUNDING))
    if milliseconds < _FEWEST_MILLISECONDS:
        raise EartestError(
            f"{name} holds only {milliseconds} ms of sound, which is too short to be recognised."
        )


def _cut_and_faded(samples: Samples, kind: ClipKind, name: str) -> Samples:
    seconds = _seconds(samples)
    if seconds < SHORTEST.get(kind, 0):
        raise EartestError(f"{name} lasts {seconds:.1f} s; a {kind} needs {SHORTEST[kind]:g} s.")
    match kind:
        case "scene":
            return loopable(fullest_stretch(samples, _LONGEST_SCENE))
        case "tune":
            return fade(fullest_stretch(samples, _LONGEST_TUNE), start=0.01, end=0.05)
        case "sound" if seconds <= LONGEST_SOUND:
            return fade(samples, start=0.003, end=0.02)
        case "sound":
            stretch = strongest_stretch(samples, LONGEST_SOUND)
            return fade(trim_room_noise(trim(stretch)), start=0.003, end=0.3)
    if seconds > LONGEST_SPEECH:
        raise EartestError(f"{name} lasts {seconds:.0f} s; speech may last {LONGEST_SPEECH:g} s.")
    return fade(samples, start=0.005, end=0.01)


def _require_one_event(samples: Samples, name: str) -> None:
    seconds = _seconds(samples)
    if seconds > _LONGEST_EVENT:
        raise EartestError(f"{name} lasts {seconds:.1f} s; an event may last {_LONGEST_EVENT} s.")
    onsets = count_onsets(samples)
    if onsets != 1:
        raise EartestError(
            f"{name} holds {onsets} events. Cut it to one, or make its kind `sound`."
        )


def _band_limited(samples: Samples) -> Samples:
    """Some speakers were recorded for telephones; the rest must not differ from them."""
    from scipy.signal import butter, sosfiltfilt

    band_pass = butter(8, _TELEPHONE_BAND_HZ, "band", fs=SAMPLE_RATE, output="sos")
    return np.asarray(sosfiltfilt(band_pass, np.pad(samples, 256)), np.float32)


def _seconds(samples: Samples) -> Seconds:
    return len(samples) / SAMPLE_RATE


def mark_of(content: bytes) -> str:
    """Ten hexadecimal digits by which the same content is known again."""
    return digest(content)[:_MARK_LENGTH]


def file_mark(clip: Clip) -> str:
    """The mark of the file that a clip was made from, or else its id."""
    mark = _MARK_IN_SOURCE.search(clip.source)
    return mark[1] if mark else clip.id


def sound_id(label: str, mark: str) -> str:
    return f"{_id_prefix(label)}-{mark}"


def speech_id(speaker: str, text: str) -> str:
    """The same for every take of a speaker's line, so that a new take replaces the old."""
    return f"{_id_prefix(speaker)}-{mark_of(f'{speaker}:{text}'.encode())}"


def _id_prefix(name: str) -> str:
    """As much of a name as is safe in a file name everywhere."""
    return re.sub(r"[^a-z0-9]+", "_", name.casefold()).strip("_")[:40] or "clip"
