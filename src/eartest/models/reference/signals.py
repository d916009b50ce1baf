"""The `signal` ear: whether one recording is a version of another, and what was done to it.

A change of speed stretches a spectrogram in time, and on a musical scale a change of pitch only
slides it up or down. So the ear tries each speed, forwards and backwards, and keeps the slide at
which the two spectrograms agree best.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import irfft2, next_fast_len, rfft2
from scipy.special import expit

from eartest.audio.effects import (
    INVERSES,
    Change,
    Effect,
    Pitch,
    Reverse,
    Stretch,
    Truncate,
    Volume,
)
from eartest.audio.io import SAMPLE_RATE, Decibels, Samples
from eartest.models.reference.hearing import Comparison, Relation

Picture = NDArray[np.float32]
"""A row for each moment, and a column for each band of the scale."""

_WINDOW, _HOP = 1024, 320
_BANDS_A_SEMITONE = 2
_LOWEST_HERTZ, _BANDS = 100, 132
_DEPTH: Decibels = 35
_MOST_BANDS_SLID, _MOST_LAG = 30, 10
_LENGTHS = np.exp(np.arange(-36, 37) * 0.03)  # From a third to three times.
_FINER = np.exp(np.arange(-4, 5) * 0.005)
_LEAST_OVERLAP = 0.25
_SAME_FROM, _SAME_SPREAD = 0.65, 0.04  # In correlation.
_SUREST = 0.99
_LONGER = "longer"  # The second recording is, where the first was cut.

_CHANGES: list[Change | None] = [None, *Change]
CHANGE_PAIRS = list(product(_CHANGES, _CHANGES))


class _Match(NamedTuple):
    """How the second recording lies on the first."""

    correlation: float
    length: float
    semitones: float
    is_reversed: bool


def compare(first: Samples, second: Samples) -> Comparison:
    powers = _power(first), _power(second)
    match = _best_match(*map(_picture, powers))
    later = powers[1][::-1] if match.is_reversed else powers[1]
    later = _stretched(later, 1 / match.length)
    common = min(len(later), len(powers[0]))
    gain = 10 * math.log10(later[:common].sum() / powers[0][:common].sum())
    kept = len(later) / len(powers[0])

    # Each is the chance that the second recording differs so from the first.
    found: dict[str, float] = {
        Change.FASTER: _beyond(1 / match.length, 1.02, 0.003),
        Change.SLOWER: _beyond(match.length, 1.02, 0.003),
        Change.HIGHER: _beyond(match.semitones, 0.2, 0.03),
        Change.LOWER: _beyond(-match.semitones, 0.2, 0.03),
        Change.TRUNCATED: _beyond(1 / kept, 1.25, 0.04),
        _LONGER: _beyond(kept, 1.25, 0.04),
        Change.REVERSED: _beyond(match.is_reversed, 0.5, 0.1),
    }
    # Another pitch or speed moves the measured level by some decibels too.
    is_warped = max(found[Change.HIGHER], found[Change.LOWER], found[Change.FASTER]) > 0.5
    least_gain, spread = (5, 1.5) if is_warped or found[Change.SLOWER] > 0.5 else (0.7, 0.15)
    found[Change.LOUDER] = _beyond(gain, least_gain, spread)
    found[Change.QUIETER] = _beyond(-gain, least_gain, spread)

    same = _beyond(match.correlation, _SAME_FROM, _SAME_SPREAD)
    fits = {changes: _fit(changes, found) for changes in CHANGE_PAIRS}
    total = sum(fits.values())
    odds = {Relation(True, changes): same * fit / total for changes, fit in fits.items()}
    odds |= {Relation(False, changes): (1 - same) / len(fits) for changes in fits}
    measured: list[Effect] = [
        Reverse(),
        Stretch(match.length),
        Pitch(round(match.semitones * 4) / 4),
        Volume(round(gain)),
        Truncate(round(kept, 2)),
    ]
    if same < 0.5:
        return Comparison(odds)
    on_first = (Truncate(round(1 / kept, 2)),) if found[_LONGER] > 0.5 else ()
    return Comparison(odds, (on_first, tuple(e for e in measured if found[e.change or ""] > 0.5)))


def _beyond(value: float, threshold: float, spread: float) -> float:
    return float(np.clip(expit((value - threshold) / spread), 1 - _SUREST, _SUREST))


def _fit(changes: tuple[Change | None, Change | None], found: dict[str, float]) -> float:
    """How well these changes to the two recordings explain the differences that were found."""
    first, second = changes
    undone = None if first is None else INVERSES.get(first) or _LONGER
    implied = set() if first is second else {undone, second}
    return math.prod(chance if name in implied else 1 - chance for name, chance in found.items())


def _best_match(first: Picture, second: Picture) -> _Match:
    def matches(lengths: NDArray[np.float64], is_reversed: bool) -> list[_Match]:
        return [_match(first, second, length, is_reversed) for length in lengths.tolist()]

    as_long = len(second) / len(first)
    best = max(matches(_LENGTHS, False) + matches(np.array([1, as_long]), True))
    return max(matches(best.length * _FINER, best.is_reversed))


def _match(first: Picture, second: Picture, length: float, is_reversed: bool) -> _Match:
    second = _stretched(second[::-1] if is_reversed else second, 1 / length)
    common, longer = sorted((len(first), len(second)))
    if common < _LEAST_OVERLAP * longer:
        return _Match(0, length, 0, is_reversed)
    # Without what stays the same, two tunes on one instrument have little in common.
    one, other = (part - part.mean(axis=0) for part in (first[:common], second[:common]))
    size = next_fast_len(common + _MOST_LAG), next_fast_len(_BANDS + _MOST_BANDS_SLID + 1)
    products = irfft2(rfft2(other, size) * rfft2(one, size).conj(), size)
    lags, slides = (np.arange(-most, most + 1) for most in (_MOST_LAG, _MOST_BANDS_SLID + 1))
    by_slide = products[np.ix_(lags, slides)].max(axis=0)
    peak = int(by_slide[1:-1].argmax()) + 1
    below, top, above = by_slide[peak - 1 : peak + 2].tolist()
    between = (above - below) / (2 * max(2 * top - below - above, 1e-9))  # A parabola's vertex.
    correlation = top / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-9)
    # A short overlap agrees more easily by chance.
    correlation *= (common / longer) ** 0.1
    semitones = (int(slides[peak]) + max(min(between, 0.5), -0.5)) / _BANDS_A_SEMITONE
    return _Match(correlation, length, semitones, is_reversed)


def _stretched(picture: Picture, factor: float) -> Picture:
    moments = np.arange(0, len(picture) - 1, 1 / factor)
    before = np.minimum(moments.astype(int), len(picture) - 2)
    share = (moments - before).astype(np.float32)[:, None]
    return np.asarray(picture[before] * (1 - share) + picture[before + 1] * share)


def _picture(power: Picture) -> Picture:
    return np.asarray(np.log1p(power / power.max() * 10 ** (_DEPTH / 10)), np.float32)


def _power(samples: Samples) -> Picture:
    padded = np.pad(samples, (_WINDOW // 2, _WINDOW))
    windows = sliding_window_view(padded, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    return np.asarray(np.abs(np.fft.rfft(windows)) ** 2 @ _scale() + 1e-20, np.float32)


@cache
def _scale() -> NDArray[np.float64]:
    """How much each frequency adds to each band. No band is narrower than the frequencies are."""
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)[:, None]
    step = 2 ** (1 / (12 * _BANDS_A_SEMITONE))
    centres = _LOWEST_HERTZ * step ** np.arange(_BANDS)
    widths = np.maximum(centres * (step - 1), SAMPLE_RATE / _WINDOW)
    return np.asarray(np.maximum(0, 1 - np.abs(hertz - centres) / widths))
