"""Loudness as the ear weighs it, which rumble and hiss add little to."""

import numpy as np
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples
from eartest.audio.level import rms_db


def loudness_db(samples: Samples) -> Decibels:
    """The A-weighted RMS level, in dBFS. For a tone of 1 kHz it equals the plain RMS level."""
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
