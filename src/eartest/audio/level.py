"""Measuring and setting loudness, and shaping the ends of a clip."""

import math
from typing import SupportsInt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds, to_frames

_FLOOR = 1e-10
_ENVELOPE_STEP = to_frames(0.01)
_SHORTEST_NOISE_STEPS = 50
_MARGIN_STEPS = 20
_NOISE_SWING: Decibels = 8  # How far the level of room noise may wander.
_LOUDEST_NOISE: Decibels = -15  # Against the peak. A last word may be as steady as any noise.
_ENERGY_KEPT = 0.9
_CLEARLY_LOUDER: Decibels = 6


def amplitude(gain: Decibels) -> float:
    return math.pow(10, gain / 20)


def decibels(ratio: float) -> Decibels:
    return 20 * math.log10(max(ratio, _FLOOR))


def rms_db(samples: Samples) -> Decibels:
    return decibels(math.sqrt(float(np.square(samples).mean(dtype=np.float64))))


def peak_db(samples: Samples) -> Decibels:
    return decibels(float(max(samples.max(), -samples.min())))


def loudness_db(samples: Samples) -> Decibels:
    """The A-weighted level, which rumble and hiss add little to. At 1 kHz it equals `rms_db`."""
    hertz = np.fft.rfftfreq(len(samples), d=1 / SAMPLE_RATE).astype(np.float64)
    gains = _a_curve(hertz) / _a_curve(np.array([1000.0]))
    weighted = np.fft.irfft(np.fft.rfft(samples) * gains, n=len(samples))
    return rms_db(weighted.astype(np.float32))


def _a_curve(hertz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The A-weighting's gain, up to a constant factor. The numbers are its poles, in hertz."""
    squared = hertz**2
    lowest = squared + 20.6**2
    middle = np.sqrt((squared + 107.7**2) * (squared + 737.9**2))
    highest = squared + 12194.0**2
    return np.asarray(squared**2 / (lowest * middle * highest), np.float64)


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


def trim_room_noise(samples: Samples) -> Samples:
    """Cut the steady noise at either end, if what lies between holds nearly all of the energy.

    Otherwise the steady part may itself be the sound, as rain is around one loud drop.
    """
    envelope = envelope_db(samples)
    start = _steady_steps(envelope) * _ENVELOPE_STEP
    end = (len(envelope) - _steady_steps(envelope[::-1])) * _ENVELOPE_STEP
    between = samples[start:end]
    return between if between @ between >= _ENERGY_KEPT * (samples @ samples) else samples


def _steady_steps(envelope: Samples) -> int:
    """How many steps pass before anything rises above the opening level, less a margin."""
    opening = np.median(envelope[:_SHORTEST_NOISE_STEPS])
    if opening > _LOUDEST_NOISE:
        return 0
    first_rise = int(np.argmax(envelope > opening + _NOISE_SWING))
    return first_rise - _MARGIN_STEPS if first_rise >= _SHORTEST_NOISE_STEPS else 0


def strongest_stretch(samples: Samples, seconds: Seconds) -> Samples:
    """The first `seconds`, unless a later stretch has more than twice their energy."""
    energy = np.power(np.float32(10), envelope_db(samples) / 10)
    means = _means_over(energy, seconds)
    return _stretch(samples, means.argmax() if means.max() > 2 * means[0] else 0, seconds)


def fullest_stretch(samples: Samples, seconds: Seconds) -> Samples:
    """The first `seconds`, unless a later stretch is clearly louder for most of its length."""
    means = _means_over(envelope_db(samples), seconds)  # In decibels, a bang counts for little.
    is_fuller = means.max() > means[0] + _CLEARLY_LOUDER
    return _stretch(samples, means.argmax() if is_fuller else 0, seconds)


def _means_over(values: Samples, seconds: Seconds) -> Samples:
    steps = min(to_frames(seconds) // _ENVELOPE_STEP, len(values))
    return np.asarray(sliding_window_view(values, steps).mean(axis=1))


def _stretch(samples: Samples, first_step: SupportsInt, seconds: Seconds) -> Samples:
    length = to_frames(seconds)
    start = min(int(first_step) * _ENVELOPE_STEP, max(len(samples) - length, 0))
    return samples[start : start + length]


def swings(samples: Samples) -> Samples:
    """How far the wave swings in each millisecond. An offset, even one that drifts, does not."""
    step = to_frames(0.001)
    padded = np.pad(samples, (0, -len(samples) % step), mode="edge")
    return np.asarray(np.ptp(padded.reshape(-1, step), axis=1) / 2)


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
