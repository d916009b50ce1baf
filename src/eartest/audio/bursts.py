"""Finding the stretches of audio that stand out from its noise, and the pauses between them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds, to_frames

STEP = to_frames(0.01)
_WINDOW = 512
_HERTZ = (50, 250, 500, 800, 1200, 1700, 2400, 3300, 4400, 5800, 7400)
_BAND_EDGES = np.array(_HERTZ) * _WINDOW // SAMPLE_RATE
_QUIETEST = 20  # Steps. The noise is measured in the quietest stretch of this length.
_SMOOTHING = 5
_ABOVE_NOISE: Decibels = 7
_BELOW_PEAK: Decibels = 48
_UNEVENNESS_OF_HISS: Decibels = 3  # From its strongest band to its weakest.
_SHORTEST_PAUSE: Seconds = 0.15
_SHORTEST_BURST: Seconds = 0.07


class Span(NamedTuple):
    """A stretch of audio, in frames."""

    start: int
    end: int

    @property
    def seconds(self) -> Seconds:
        return (self.end - self.start) / SAMPLE_RATE

    def of(self, samples: Samples, margin: Seconds = 0) -> Samples:
        spare = to_frames(margin)
        return samples[max(self.start - spare, 0) : self.end + spare]


def bursts(samples: Samples) -> list[Span]:
    """Where any band of frequencies rises above its own noise. Steady noise has no bursts."""
    if len(samples) < _QUIETEST * STEP:
        return []
    power = _band_power(samples)
    noise = _means(power, _QUIETEST)
    noise = noise[np.log(noise).sum(axis=1).argmin()]
    least = np.maximum(noise * 10 ** (_ABOVE_NOISE / 10), power.max() / 10 ** (_BELOW_PEAK / 10))
    smooth = _means(np.pad(power, ((_SMOOTHING // 2,) * 2, (0, 0)), mode="edge"), _SMOOTHING)
    found = joined(spans_where((smooth > least).any(axis=1), STEP), _SHORTEST_PAUSE)
    return [span for span in found if span.seconds >= _SHORTEST_BURST]


def is_hiss(samples: Samples) -> bool:
    """Whether it is white noise, with as much power at every frequency. Rain is far from that."""
    by_hertz = _band_power(samples).mean(axis=0) / np.diff(_BAND_EDGES)
    return bool(by_hertz.max() < by_hertz.min() * 10 ** (_UNEVENNESS_OF_HISS / 10))


def spans_where(holds: NDArray[np.bool_], step: int) -> list[Span]:
    """The runs of true values, each of which stands for `step` frames."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)) * step
    return [Span(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def pauses(spans: Sequence[Span]) -> list[Seconds]:
    return [Span(one.end, after.start).seconds for one, after in pairwise(spans)]


def whole(spans: Sequence[Span]) -> Span:
    return Span(spans[0].start, spans[-1].end)


def parted(spans: Sequence[Span], at: Sequence[int]) -> list[list[Span]]:
    """The spans in groups. A group ends at each pause whose position is in `at`."""
    edges = [0, *(pause + 1 for pause in sorted(at)), len(spans)]
    return [list(spans[first:last]) for first, last in pairwise(edges)] if spans else []


def parted_by(spans: Sequence[Span], pause: Seconds) -> list[list[Span]]:
    """The spans in groups, with at least `pause` between two groups."""
    return parted(spans, [at for at, length in enumerate(pauses(spans)) if length >= pause])


def joined(spans: Sequence[Span], pause: Seconds) -> list[Span]:
    """Spans that are less than `pause` apart become one."""
    return [whole(group) for group in parted_by(spans, pause)]


def _band_power(samples: Samples) -> NDArray[np.float64]:
    """A row for each step, and a column for each band."""
    windows = sliding_window_view(np.pad(samples, _WINDOW // 2, mode="reflect"), _WINDOW)[::STEP]
    spectra = np.abs(np.fft.rfft(windows * np.hanning(_WINDOW).astype(np.float32))) ** 2
    return np.asarray(np.add.reduceat(spectra, _BAND_EDGES, axis=1)[:, :-1], np.float64) + 1e-20


def _means(rows: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    return np.asarray(sliding_window_view(rows, count, axis=0).mean(axis=-1))
