"""Measuring and setting loudness, and shaping the ends of a clip."""

import math

import numpy as np

from eartest.audio.io import Decibels, Samples, Seconds, to_frames

_FLOOR = 1e-10
_ENVELOPE_STEP = to_frames(0.01)


def amplitude(gain: Decibels) -> float:
    return math.pow(10, gain / 20)


def decibels(ratio: float) -> Decibels:
    return 20 * math.log10(max(ratio, _FLOOR))


def rms_db(samples: Samples) -> Decibels:
    return decibels(math.sqrt(float(np.square(samples).mean(dtype=np.float64))))


def peak_db(samples: Samples) -> Decibels:
    return decibels(float(max(samples.max(), -samples.min())))


def level(samples: Samples, rms: Decibels, peak: Decibels) -> Samples:
    """Bring a clip to `rms`, or as near as it gets without passing `peak`."""
    return samples * np.float32(amplitude(min(rms - rms_db(samples), peak - peak_db(samples))))


def fade(samples: Samples, start: Seconds, end: Seconds) -> Samples:
    faded = samples.copy()
    rising, falling = (min(to_frames(seconds), len(samples) // 2) for seconds in (start, end))
    faded[:rising] *= np.linspace(0, 1, rising, dtype=np.float32)
    faded[len(faded) - falling :] *= np.linspace(1, 0, falling, dtype=np.float32)
    return faded


def envelope_db(samples: Samples) -> Samples:
    """The level of every 10 ms, over a window of 40 ms, relative to the loudest."""
    padded = np.pad(samples, (0, -len(samples) % _ENVELOPE_STEP))
    power = np.square(padded).reshape(-1, _ENVELOPE_STEP).mean(axis=1)
    smooth = np.convolve(power, np.ones(4))[2 : 2 + len(power)] + _FLOOR**2
    return np.asarray(10 * np.log10(smooth / smooth.max()), dtype=np.float32)


def trim(samples: Samples, below_peak: Decibels = 45) -> Samples:
    """Cut the silence at both ends."""
    sounding = np.flatnonzero(envelope_db(samples) > -below_peak)
    return samples[max(sounding[0] - 2, 0) * _ENVELOPE_STEP : (sounding[-1] + 3) * _ENVELOPE_STEP]


def count_onsets(samples: Samples, rise: Decibels = 10, floor: Decibels = -20) -> int:
    """How often the level climbs by `rise`, to above `floor`, after having fallen as far."""
    onsets, sounding, extreme = 0, False, -math.inf
    for value in envelope_db(samples).tolist():
        extreme = max(extreme, value) if sounding else min(extreme, value)
        if sounding and value < extreme - rise:
            sounding, extreme = False, value
        elif not sounding and value > max(extreme + rise, floor):
            onsets, sounding, extreme = onsets + 1, True, value
    return onsets


def loopable(samples: Samples, overlap: Seconds = 0.25) -> Samples:
    """Cross-fade the end into the start, so that the clip repeats without a click."""
    count = to_frames(overlap)
    angle = np.linspace(0, np.pi / 2, count, dtype=np.float32)
    looped = samples[:-count].copy()
    looped[:count] = samples[:count] * np.sin(angle) + samples[-count:] * np.cos(angle)
    return looped
