"""The eight changes that a tune can undergo. Each alters one property and keeps the others."""

from enum import StrEnum

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, resample
from eartest.audio.level import amplitude, fade, level, peak_db, rms_db

SPEED_FACTOR = 1.5
PITCH_FACTOR = 2 ** (5 / 12)
LOUDNESS_STEP: Decibels = 10
PEAK_GROWTH: Decibels = 1  # The most that a change of speed or pitch adds to the peak.

_WINDOW = 1024
_SEARCH = 256


class Change(StrEnum):
    TRUNCATED = "truncated"
    FASTER = "faster"
    SLOWER = "slower"
    LOUDER = "louder"
    QUIETER = "quieter"
    REVERSED = "reversed"
    HIGHER = "higher"
    LOWER = "lower"


INVERSES = {
    Change.FASTER: Change.SLOWER,
    Change.SLOWER: Change.FASTER,
    Change.LOUDER: Change.QUIETER,
    Change.QUIETER: Change.LOUDER,
    Change.HIGHER: Change.LOWER,
    Change.LOWER: Change.HIGHER,
    Change.REVERSED: Change.REVERSED,
}
_LENGTHS: dict[Change | None, float] = {
    Change.TRUNCATED: 0.5,
    Change.FASTER: 1 / SPEED_FACTOR,
    Change.SLOWER: SPEED_FACTOR,
}
_GAINS: dict[Change | None, Decibels] = {
    Change.LOUDER: LOUDNESS_STEP,
    Change.QUIETER: -LOUDNESS_STEP,
}


def changed_frames(frames: int, change: Change | None) -> int:
    return round(frames * _LENGTHS.get(change, 1))


def change_gain(change: Change | None) -> Decibels:
    return _GAINS.get(change, 0)


def apply_change(samples: Samples, change: Change) -> Samples:
    frames = changed_frames(len(samples), change)
    match change:
        case Change.TRUNCATED:
            return fade(samples[:frames], 0, 0.02)
        case Change.REVERSED:
            return samples[::-1].copy()
        case Change.LOUDER | Change.QUIETER:
            return samples * np.float32(amplitude(change_gain(change)))
        case Change.FASTER | Change.SLOWER:
            changed = _stretch(samples, frames)
        case Change.HIGHER | Change.LOWER:
            factor = PITCH_FACTOR if change is Change.HIGHER else 1 / PITCH_FACTOR
            stretched = _stretch(samples, round(frames * factor) + 2)
            changed = resample(stretched, SAMPLE_RATE * factor, SAMPLE_RATE)[:frames]
    return level(fade(changed, 0.005, 0.02), rms_db(samples), peak_db(samples) + PEAK_GROWTH)


def _stretch(samples: Samples, frames: int) -> Samples:
    """Change length and keep pitch, by waveform-similarity overlap-add."""
    hop = _WINDOW // 2
    window = np.hanning(_WINDOW + 1)[:-1]
    # Whole numbers make each correlation exact, so every machine picks the same windows.
    padded = np.rint(
        np.pad(samples, (hop + _SEARCH, 3 * _WINDOW + _SEARCH)).astype(np.float64) * 32768
    )
    output = np.zeros(frames + 2 * _WINDOW)
    position = _SEARCH
    for start in range(0, frames + hop, hop):
        if start:
            earliest = start * len(samples) // frames
            natural = padded[position + hop : position + hop + _WINDOW]
            position = earliest + int(
                np.correlate(padded[earliest : earliest + _WINDOW + 2 * _SEARCH], natural).argmax()
            )
        output[start : start + _WINDOW] += window * padded[position : position + _WINDOW]
    return (output[hop : hop + frames] / 32768).astype(np.float32)
