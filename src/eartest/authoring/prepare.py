"""Turning a recording into a bank clip: trim, level, encode, measure."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from eartest.audio.io import (
    SAMPLE_RATE,
    Decibels,
    Samples,
    Seconds,
    encode_vorbis,
    read_audio,
    to_frames,
)
from eartest.audio.level import count_onsets, fade, level, loopable, peak_db, rms_db, trim
from eartest.bank.clips import Clip, ClipKind, digest
from eartest.errors import EartestError
from eartest.files import write_file

_SILENT: Decibels = -60
_TELEPHONE_BAND = (300, 3400)
_LONGEST_SOUND: Seconds = 5
_LONGEST_EVENT: Seconds = 2.2  # Eight events and a question must fit in an item.
_LONGEST_SPEECH: Seconds = 12
_SCENE: tuple[Seconds, Seconds] = (2, 12)
_TUNE: Seconds = 5
# RMS and peak. A tune leaves room to be made 10 dB louder.
_LEVELS: dict[ClipKind, tuple[Decibels, Decibels]] = {"tune": (-27, -13), "scene": (-25, -4)}
_USUAL_LEVEL = (-22, -3)


def prepare(
    samples: Samples, kind: ClipKind, name: str, *, countable: bool = False, foreign: bool = False
) -> Samples:
    samples = samples - samples.mean()
    if peak_db(samples) < _SILENT:
        raise EartestError(f"{name} is silent.")
    samples = trim(_band_limited(samples) if foreign else samples)
    seconds = len(samples) / SAMPLE_RATE
    if kind == "scene":
        _require(
            seconds >= _SCENE[0], f"{name} lasts {seconds:.1f} s; a scene needs {_SCENE[0]:g} s."
        )
        samples = loopable(samples[: to_frames(_SCENE[1])])
    elif kind == "tune":
        _require(
            seconds >= _TUNE - 1, f"{name} lasts {seconds:.1f} s; a tune needs {_TUNE - 1:g} s."
        )
        samples = fade(samples[: to_frames(_TUNE)], 0.01, 0.05)
    elif kind == "sound":
        if countable:
            _require(
                seconds <= _LONGEST_EVENT,
                f"{name} lasts {seconds:.1f} s; an event may last {_LONGEST_EVENT} s.",
            )
            onsets = count_onsets(samples)
            _require(
                onsets == 1,
                f"{name} holds {onsets} events. Cut it to one, or make its kind `sound`.",
            )
        samples = fade(
            samples[: to_frames(_LONGEST_SOUND)], 0.003, 0.3 if seconds > _LONGEST_SOUND else 0.02
        )
    else:
        _require(
            seconds <= _LONGEST_SPEECH,
            f"{name} lasts {seconds:.0f} s; speech may last {_LONGEST_SPEECH:g} s.",
        )
        samples = fade(samples, 0.005, 0.01)
    return level(samples, *_LEVELS.get(kind, _USUAL_LEVEL))


def encode_clip(
    samples: Samples, clip_id: str, kind: ClipKind, **details: Any
) -> tuple[Clip, bytes]:
    """Encode prepared samples, and measure them as they will decode."""
    content = encode_vorbis(samples)
    decoded = read_audio(content)
    levels = round(rms_db(decoded), 2), round(peak_db(decoded), 2)
    return Clip(clip_id, kind, len(decoded), *levels, digest(content), **details), content


def store_clip(
    folder: Path, samples: Samples, clip_id: str, kind: ClipKind, **details: Any
) -> Clip:
    clip, content = encode_clip(samples, clip_id, kind, **details)
    write_file(folder / clip.file, content)
    return clip


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.casefold()).strip("_")[:40] or "clip"


def speech_id(speaker: str, text: str) -> str:
    return f"{slug(speaker)}-{digest(f'{speaker}:{text}'.encode())[:10]}"


def _band_limited(samples: Samples) -> Samples:
    """Some speakers were recorded for telephones; the rest must not differ from them."""
    from scipy.signal import butter, sosfiltfilt

    padded = np.pad(samples, 256)
    return np.asarray(
        sosfiltfilt(butter(8, _TELEPHONE_BAND, "band", fs=SAMPLE_RATE, output="sos"), padded),
        np.float32,
    )


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise EartestError(problem)
