"""Knowing a recording by its sound, whatever its encoding, level, sample rate and trimming.

A print has two parts. Its `spectrum` is the fine shape of the whole clip's spectrum, by which a
few candidates are found among many. Its `changes` say where each band gains on its neighbour from
moment to moment, which differs even between two takes of one sentence. No audio can be made of it.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, to_frames

_WINDOW = 1024
_STEP = to_frames(0.016)
_LOWEST_HZ, _HIGHEST_HZ = 60, 7000
_SPECTRUM_BANDS = 160
_CHANGE_BANDS = 40
_STEPS_APART = 3
_RANGE: Decibels = 45  # Codecs keep little of what lies further below the loudest.
_LEAST_CHANGE: Decibels = 1
_FEWEST_CHANGES = 60
_DISTINCTIVE_CHANGES = 400
_CANDIDATES = 8
_LEAST_SPECTRUM_LIKENESS = 0.4
_LEAST_LIKENESS = 0.38  # Two sentences by one synthetic voice reach 0.28.
_STEADY_SPECTRUM_LIKENESS = 0.98
_ROWS_AT_ONCE = 256


class Soundprint(NamedTuple):
    """Both parts are arrays of signed bytes, and `changes` is compressed."""

    spectrum: bytes
    changes: bytes


def soundprint(samples: Samples) -> Soundprint:
    padded = np.pad(samples, _WINDOW)
    windows = sliding_window_view(padded, _WINDOW)[::_STEP] * np.hanning(_WINDOW).astype(np.float32)
    power = np.square(np.abs(np.fft.rfft(windows)))

    levels = _levels(power.sum(axis=0), _SPECTRUM_BANDS)
    shape = levels - sliding_window_view(np.pad(levels, 4, mode="edge"), 9).mean(axis=1)
    shape = np.sign(shape) * np.sqrt(np.abs(shape))  # Or one peak would outweigh the rest.
    spectrum = np.rint(shape * 127 / max(np.abs(shape).max(), 1e-6))

    slopes = np.diff(_levels(power, _CHANGE_BANDS + 1))
    change = slopes[_STEPS_APART:] - slopes[:-_STEPS_APART]
    changes = np.sign(change) * (np.abs(change) > _LEAST_CHANGE)
    return Soundprint(
        spectrum.astype(np.int8).tobytes(), zlib.compress(changes.astype(np.int8).tobytes(), 1)
    )


def is_valid(stored: Soundprint) -> bool:
    try:
        size = len(zlib.decompress(stored.changes))
    except zlib.error:
        return False
    return len(stored.spectrum) == _SPECTRUM_BANDS and size > 0 and not size % _CHANGE_BANDS


def is_distinctive(heard: Soundprint) -> bool:
    """False for a beep, whose print is that of any other beep of about its pitch."""
    return bool(np.count_nonzero(_changes(heard)) >= _DISTINCTIVE_CHANGES)


def _levels(power: Samples, bands: int) -> Samples:
    """Of bands that widen with their pitch, as the ear's do."""
    hertz = np.geomspace(_LOWEST_HZ + 1500, _HIGHEST_HZ + 1500, bands + 1) - 1500
    edges = np.rint(hertz * _WINDOW / SAMPLE_RATE).astype(int)
    means = np.add.reduceat(power, edges, axis=-1)[..., :-1] / np.diff(edges).astype(np.float32)
    return np.asarray(10 * np.log10(means + means.max() * 10 ** (-_RANGE / 10) + 1e-20))


def matches(some: Sequence[Soundprint], others: Sequence[Soundprint]) -> Iterator[tuple[int, int]]:
    """The places, in `some` and in `others`, of prints that hold one recording."""
    if not some or not others:
        return
    ours, theirs = _spectra(some), _spectra(others)
    count = min(_CANDIDATES, len(others))
    for start in range(0, len(some), _ROWS_AT_ONCE):
        for row, alike in enumerate(ours[start : start + _ROWS_AT_ONCE] @ theirs.T, start):
            nearest = np.argpartition(alike, -count)[-count:]
            for column in sorted(nearest[alike[nearest] >= _LEAST_SPECTRUM_LIKENESS].tolist()):
                if _is_same(some[row], others[column], spectrum_likeness=alike[column]):
                    yield row, column


def _spectra(prints: Sequence[Soundprint]) -> Samples:
    joined = np.frombuffer(b"".join(each.spectrum for each in prints), np.int8)
    spectra = joined.reshape(len(prints), -1).astype(np.float32)
    return np.asarray(spectra / np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), 1))


def _is_same(first: Soundprint, second: Soundprint, spectrum_likeness: float) -> bool:
    if first == second:
        return True
    one, other = _changes(first), _changes(second)
    if min(np.count_nonzero(one), np.count_nonzero(other)) < _FEWEST_CHANGES:
        # A beep or a click has little but its spectrum and its length to be known by.
        is_as_long = abs(len(one) - len(other)) <= _STEPS_APART
        return is_as_long and spectrum_likeness >= _STEADY_SPECTRUM_LIKENESS
    return _likeness(one, other) >= _LEAST_LIKENESS


def _changes(soundprint: Soundprint) -> Samples:
    stored = np.frombuffer(zlib.decompress(soundprint.changes), np.int8)
    return stored.reshape(-1, _CHANGE_BANDS).astype(np.float32)


def _likeness(one: Samples, other: Samples) -> float:
    """The best correlation at any offset at which most of the shorter lies within the other."""
    offsets = np.subtract.outer(np.arange(len(one)), np.arange(len(other))) + len(other) - 1
    agreement = np.bincount(offsets.ravel(), (one @ other.T).ravel())
    counts, other_counts = _counts(one), _counts(other)
    within = np.convolve(counts, np.ones(len(other)))
    other_within = np.convolve(np.ones(len(one)), other_counts[::-1])
    overlaps = (within >= 0.6 * counts.sum()) | (other_within >= 0.6 * other_counts.sum())
    correlation = agreement / np.sqrt(np.maximum(within * other_within, _FEWEST_CHANGES**2))
    return float(correlation[overlaps].max())


def _counts(changes: Samples) -> NDArray[np.float64]:
    return np.asarray(np.abs(changes).sum(axis=1), np.float64)
