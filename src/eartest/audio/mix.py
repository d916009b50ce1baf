"""Adding clips into one timeline."""

from typing import NamedTuple

import numpy as np

from eartest.audio.io import Decibels, Samples
from eartest.audio.level import amplitude, fade, rms_db

_FULL_SCALE = 0.999


class Ducking(NamedTuple):
    """A fall in level of `gain`, which takes `ramp` frames and is complete at frame `at`."""

    at: int
    gain: Decibels
    ramp: int


def fit(samples: Samples, frames: int) -> Samples:
    """Loop or cut a clip to a length, fading the ends that this makes."""
    return samples if len(samples) == frames else fade(np.resize(samples, frames), 0.02, 0.25)


def duck(samples: Samples, ducking: Ducking) -> Samples:
    ducked = samples.copy()
    falling = ducked[ducking.at - ducking.ramp : ducking.at]
    slope = np.linspace(1, amplitude(ducking.gain), ducking.ramp, dtype=np.float32)
    falling *= slope[: len(falling)]
    ducked[ducking.at :] *= np.float32(amplitude(ducking.gain))
    return ducked


def add(timeline: Samples, samples: Samples, start: int, gain: Decibels) -> None:
    timeline[start : start + len(samples)] += samples * np.float32(amplitude(gain))


def unclipped(samples: Samples) -> Samples:
    """Turn the whole down if any of it would clip, which keeps every difference in level."""
    peak = max(samples.max(), -samples.min())
    return samples if peak <= _FULL_SCALE else samples * np.float32(_FULL_SCALE / peak)


def with_noise(samples: Samples, snr: Decibels, seed: int) -> Samples:
    """Add white noise that lies `snr` under the audio's overall RMS."""
    noise = np.random.default_rng(seed).standard_normal(len(samples), dtype=np.float32)
    return unclipped(samples + noise * np.float32(amplitude(rms_db(samples) - rms_db(noise) - snr)))
