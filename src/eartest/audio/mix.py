"""Adding clips into one timeline."""

import numpy as np

from eartest.audio.io import Decibels, Samples, to_frames
from eartest.audio.level import amplitude, fade, rms_db

_DUCKING_TIME = to_frames(0.2)
_FULL_SCALE = 0.999


def fit(samples: Samples, frames: int) -> Samples:
    """Loop or cut a clip to a length, fading the ends that this makes."""
    return samples if len(samples) == frames else fade(np.resize(samples, frames), 0.02, 0.25)


def duck(samples: Samples, at: int, gain: Decibels) -> Samples:
    """Turn a clip down, so that it has fallen by `gain` at frame `at`."""
    ducked = samples.copy()
    ramp = ducked[at - _DUCKING_TIME : at]
    ramp *= np.linspace(1, amplitude(gain), _DUCKING_TIME, dtype=np.float32)[: len(ramp)]
    ducked[at:] *= np.float32(amplitude(gain))
    return ducked


def add(timeline: Samples, samples: Samples, start: int, gain: Decibels) -> None:
    timeline[start : start + len(samples)] += samples * np.float32(amplitude(gain))


def unclipped(samples: Samples) -> Samples:
    """Turn the whole down if any of it would clip, which keeps every difference in level."""
    peak = max(samples.max(), -samples.min())
    return samples if peak <= _FULL_SCALE else samples * np.float32(_FULL_SCALE / peak)


def with_noise(samples: Samples, snr: Decibels, seed: int) -> Samples:
    """Add white noise that lies `snr` under the clip's overall RMS."""
    noise = np.random.default_rng(seed).standard_normal(len(samples), dtype=np.float32)
    return unclipped(samples + noise * np.float32(amplitude(rms_db(samples) - rms_db(noise) - snr)))
