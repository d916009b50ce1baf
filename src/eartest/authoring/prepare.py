"""Making a recording fit for a bank: trim it, check its length, fade it and level it."""

from typing import NamedTuple

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds
from eartest.audio.level import (
    amplitude,
    count_onsets,
    fade,
    fullest_stretch,
    level,
    loopable,
    strongest_stretch,
    swings,
    trim,
    trim_room_noise,
)
from eartest.bank.clips import ClipKind
from eartest.errors import EartestError

LONGEST_SOUND: Seconds = 5
_LONGEST_EVENT: Seconds = 2.2  # Eight events and a question must fit in an item.
LONGEST_SPEECH: Seconds = 12
_SHORTEST_SCENE: Seconds = 2
_LONGEST_SCENE: Seconds = 12
_SHORTEST_TUNE: Seconds = 4
_LONGEST_TUNE: Seconds = 5
SHORTEST: dict[ClipKind, Seconds] = {"scene": _SHORTEST_SCENE, "tune": _SHORTEST_TUNE}
_SILENT: Decibels = -60
_STILL_SOUNDING: Decibels = -30  # Against the loudest moment.
_FEWEST_MILLISECONDS = 10
_TELEPHONE_BAND_HZ = (300, 3400)


class _Level(NamedTuple):
    rms: Decibels
    peak: Decibels


_USUAL_LEVEL = _Level(rms=-22, peak=-3)
_LEVELS = {
    "scene": _Level(rms=-25, peak=-4),
    "tune": _Level(rms=-27, peak=-13),  # Leaves room to be made 10 dB louder.
}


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
    match kind:
        case "scene":
            samples = _as_scene(samples, name)
        case "tune":
            samples = _as_tune(samples, name)
        case "sound":
            samples = _as_sound(samples)
        case "speech" | "question":
            samples = _as_speech(samples, name)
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


def _as_scene(samples: Samples, name: str) -> Samples:
    seconds = _seconds(samples)
    if seconds < _SHORTEST_SCENE:
        raise EartestError(f"{name} lasts {seconds:.1f} s; a scene needs {_SHORTEST_SCENE:g} s.")
    return loopable(fullest_stretch(samples, _LONGEST_SCENE))


def _as_tune(samples: Samples, name: str) -> Samples:
    seconds = _seconds(samples)
    if seconds < _SHORTEST_TUNE:
        raise EartestError(f"{name} lasts {seconds:.1f} s; a tune needs {_SHORTEST_TUNE:g} s.")
    return fade(fullest_stretch(samples, _LONGEST_TUNE), start=0.01, end=0.05)


def _as_sound(samples: Samples) -> Samples:
    if _seconds(samples) <= LONGEST_SOUND:
        return fade(samples, start=0.003, end=0.02)
    stretch = strongest_stretch(samples, LONGEST_SOUND)
    return fade(trim_room_noise(trim(stretch)), start=0.003, end=0.3)


def _as_speech(samples: Samples, name: str) -> Samples:
    seconds = _seconds(samples)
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
