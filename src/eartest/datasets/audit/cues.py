"""What can be measured in a waveform without recognising anything in it.

The audio is cut at its silences into segments. Each cue is a fixed number of figures about the
last segments, since the evidence ends an item and the length of the question varies.
"""

import hashlib
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds, to_frames, to_pcm
from eartest.audio.level import rms_db

Figures = NDArray[np.float64]

_STEP = to_frames(0.01)
_SILENCE_UNDER_PEAK: Decibels = 70
_SHORTEST_GAP_STEPS = 35
_SEGMENTS_KEPT = 10
_SEGMENTS_COMPARED = 4
_ABSENT = -999.0
_CROSSINGS_A_MARK = 24
_MARK_WEIGHTS = np.random.default_rng(0).integers(1, 2**62, _CROSSINGS_A_MARK)
_MARKS_KEPT_ONE_IN = 8
_COPY_SHARE = 0.3


class Measure(NamedTuple):
    """An item's length and RMS, and the figures of each finer cue by its name."""

    seconds: Seconds
    loudness: Decibels
    cues: dict[str, Figures] | None = None
    digest: bytes = b""
    """A hash of its 16-bit samples, which a lossless export keeps."""


class _Segment(NamedTuple):
    """Where it starts and ends, in steps of 10 ms."""

    start: int
    end: int


def measure(samples: Samples, evidence_from: int = 0) -> Measure:
    """`evidence_from` is the frame at which the spoken question ends, where that is known."""
    evidence = samples[evidence_from:]
    steps = evidence[: len(evidence) // _STEP * _STEP].reshape(-1, _STEP)
    levels = 10 * np.log10(np.einsum("ij,ij->i", steps, steps) / _STEP + 1e-12)
    segments = _segments(levels)[-_SEGMENTS_KEPT:]
    sounds = [evidence[start * _STEP : end * _STEP] for start, end in segments]
    envelopes = [np.sort(levels[start:end]) for start, end in segments]
    cues = {
        "timing": _timing(segments, len(levels)),
        "level": _level(sounds, envelopes),
        "noise_floor": _noise_floor(envelopes),
        "copies": _copies(sounds),
    }
    digest = hashlib.sha256(to_pcm(samples).data).digest()
    return Measure(len(samples) / SAMPLE_RATE, rms_db(samples), cues, digest)


def _segments(levels: NDArray[np.floating]) -> list[_Segment]:
    if not len(levels):
        return []
    sounding = np.flatnonzero(levels > levels.max() - _SILENCE_UNDER_PEAK)
    gaps = np.flatnonzero(np.diff(sounding) > _SHORTEST_GAP_STEPS)
    starts, lasts = sounding[np.r_[0, gaps + 1]], sounding[np.r_[gaps, -1]]
    return [_Segment(int(start), int(last) + 1) for start, last in zip(starts, lasts, strict=True)]


def _figures(values: list[float]) -> Figures:
    """One value a segment, as a row of fixed length: from each end, in summary, and compared."""

    def padded(some: list[float], length: int) -> list[float]:
        return [*some, *[_ABSENT] * length][:length]

    latest = padded(values[::-1], _SEGMENTS_KEPT)
    summary = [min(values), max(values), sum(values) / len(values)] if values else []
    differences = [one - other for one, other in combinations(latest[:_SEGMENTS_COMPARED], 2)]
    return np.array(
        [*latest, *padded(values, 2), *padded(summary, 3), *differences, *map(abs, differences)]
    )


def _timing(segments: list[_Segment], steps: int) -> Figures:
    lengths = [float(end - start) for start, end in segments]
    ends = [0, *(segment.end for segment in segments)]
    gaps = [float(segment.start - end) for segment, end in zip(segments, ends, strict=False)]
    totals = [len(segments), sum(lengths), sum(gaps), ends[-1], steps - ends[-1]]
    return np.concatenate([totals, _figures(lengths), _figures(gaps)])


def _level(sounds: list[Samples], envelopes: list[NDArray[np.floating]]) -> Figures:
    loudest = [float(envelope[-1]) for envelope in envelopes]
    return np.concatenate([_figures([rms_db(sound) for sound in sounds]), _figures(loudest)])


def _noise_floor(envelopes: list[NDArray[np.floating]]) -> Figures:
    """The level that a tenth of each segment lies under, alone and against its loudest moment."""
    floors = [float(envelope[len(envelope) // 10]) for envelope in envelopes]
    depths = [
        float(envelope[-1]) - floor for envelope, floor in zip(envelopes, floors, strict=True)
    ]
    return np.concatenate([_figures(floors), _figures(depths)])


def _copies(sounds: list[Samples]) -> Figures:
    """Which segments hold the same samples, at any level, and how large those groups are."""
    marks = [_marks(sound) for sound in reversed(sounds)]
    shared = np.eye(_SEGMENTS_KEPT)
    for one, other in combinations(range(len(marks)), 2):
        fewer = max(min(len(marks[one]), len(marks[other])), 1)
        shared[one, other] = shared[other, one] = len(marks[one] & marks[other]) / fewer
    # A group of copies goes by its first member.
    groups = (shared[: len(marks), : len(marks)] > _COPY_SHARE).argmax(axis=1) if marks else []
    sizes = np.sort(np.bincount(groups, minlength=_SEGMENTS_KEPT))[::-1]
    largest, second = sizes[:2]
    relations = [np.count_nonzero(sizes), largest - second, largest % 2, second % 2]
    # Any two sounds share a few marks by chance, which is no copy.
    latest = shared[np.triu_indices(_SEGMENTS_COMPARED, 1)].round(1)
    return np.concatenate([sizes, relations, latest])


def _marks(sound: Samples) -> set[int]:
    """Hashes of runs of distances between zero crossings, which no gain or delay alters."""
    distances = np.diff(np.flatnonzero(np.diff(sound > 0)))
    if len(distances) < _CROSSINGS_A_MARK:
        return set()
    hashes = sliding_window_view(distances, _CROSSINGS_A_MARK) @ _MARK_WEIGHTS
    return set(hashes[(hashes >> 20) % _MARKS_KEPT_ONE_IN == 0].tolist())
