"""What a recipe can do to a clip. Each effect carries its own amount.

Saved sets are mixed by this code for ever, so an effect's sound must never change. The few
constants here are part of the method, and the release tests pin them. To get another sound, add
another effect.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, resample
from eartest.audio.level import amplitude, fade, level, peak_db, rms_db

PEAK_GROWTH: Decibels = 1
"""The most that a change of speed or pitch may add to the peak."""

_WINDOW = 1024
_SEARCH = 256


class Change(StrEnum):
    """The eight changes to a tune that questions ask about."""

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


class Effect(ABC):
    @abstractmethod
    def apply(self, samples: Samples) -> Samples:
        """The samples under this effect. The input is left as it is."""

    @property
    def change(self) -> Change | None:
        """What a question calls this effect, if questions ask about it."""
        return None

    @property
    def gain(self) -> Decibels:
        """How much louder it makes a clip."""
        return 0

    def frames_after(self, frames: int) -> int:
        """The length that it gives to a clip of this length."""
        return frames


@dataclass(frozen=True)
class Truncate(Effect):
    """Keep only the first `share` of the clip."""

    share: float

    def apply(self, samples: Samples) -> Samples:
        return fade(samples[: self.frames_after(len(samples))], 0, 0.02)

    @property
    def change(self) -> Change:
        return Change.TRUNCATED

    def frames_after(self, frames: int) -> int:
        return round(frames * self.share)


@dataclass(frozen=True)
class Stretch(Effect):
    """Make the clip `length` times as long, at the same pitch."""

    length: float

    def apply(self, samples: Samples) -> Samples:
        return _as_loud_as(samples, _stretch(samples, self.frames_after(len(samples))))

    @property
    def change(self) -> Change:
        return Change.SLOWER if self.length > 1 else Change.FASTER

    def frames_after(self, frames: int) -> int:
        return round(frames * self.length)


@dataclass(frozen=True)
class Pitch(Effect):
    """Move the pitch up, or down if negative, at the same length."""

    semitones: float

    def apply(self, samples: Samples) -> Samples:
        interval = 2 ** (abs(self.semitones) / 12)
        factor = interval if self.semitones > 0 else 1 / interval
        stretched = _stretch(samples, round(len(samples) * factor) + 2)
        shifted = resample(stretched, SAMPLE_RATE * factor, SAMPLE_RATE)
        return _as_loud_as(samples, shifted[: len(samples)])

    @property
    def change(self) -> Change:
        return Change.HIGHER if self.semitones > 0 else Change.LOWER


@dataclass(frozen=True)
class Volume(Effect):
    """Make the clip louder, or quieter if negative."""

    decibels: Decibels

    def apply(self, samples: Samples) -> Samples:
        return samples * np.float32(amplitude(self.decibels))

    @property
    def change(self) -> Change:
        return Change.LOUDER if self.decibels > 0 else Change.QUIETER

    @property
    def gain(self) -> Decibels:
        return self.decibels


@dataclass(frozen=True)
class Reverse(Effect):
    """Play the clip backwards."""

    def apply(self, samples: Samples) -> Samples:
        return samples[::-1].copy()

    @property
    def change(self) -> Change:
        return Change.REVERSED


@dataclass(frozen=True)
class Excerpt(Effect):
    """Keep `frames` frames, from `start` on."""

    start: int
    frames: int

    def apply(self, samples: Samples) -> Samples:
        return fade(samples[self.start : self.start + self.frames], 0.01, 0.05)

    def frames_after(self, frames: int) -> int:
        return min(self.frames, frames - self.start)


@dataclass(frozen=True)
class Rotate(Effect):
    """Begin a clip that loops at `start`, and go round to it again."""

    start: int

    def apply(self, samples: Samples) -> Samples:
        return np.roll(samples, -self.start)


@dataclass(frozen=True)
class Varispeed(Effect):
    """Play the clip `speed` times as fast, as a tape would, so that its pitch moves too."""

    speed: float

    def apply(self, samples: Samples) -> Samples:
        played = resample(samples, SAMPLE_RATE * self.speed, SAMPLE_RATE)
        return _with_length(played, self.frames_after(len(samples)))

    def frames_after(self, frames: int) -> int:
        return round(frames / self.speed)


@dataclass(frozen=True)
class LowPass(Effect):
    """Remove the frequencies above `hertz`."""

    hertz: float

    def apply(self, samples: Samples) -> Samples:
        narrow = resample(samples, SAMPLE_RATE, 2 * self.hertz)
        return _with_length(resample(narrow, 2 * self.hertz, SAMPLE_RATE), len(samples))


def _with_length(samples: Samples, frames: int) -> Samples:
    """Resampling may round a length either way."""
    return (
        np.pad(samples, (0, frames - len(samples))) if len(samples) < frames else samples[:frames]
    )


def _as_loud_as(original: Samples, changed: Samples) -> Samples:
    return level(fade(changed, 0.005, 0.02), rms_db(original), peak_db(original) + PEAK_GROWTH)


def _stretch(samples: Samples, frames: int) -> Samples:
    """Change length and keep pitch, by waveform-similarity overlap-add.

    Each window of the output is taken from near its proportional place in the input, at the offset
    that best continues the window before it.
    """
    hop = _WINDOW // 2
    window = np.hanning(_WINDOW + 1)[:-1]
    padded = np.pad(samples, (hop + _SEARCH, 3 * _WINDOW + _SEARCH))
    # Whole numbers make each correlation exact, so every machine picks the same windows.
    padded = np.rint(padded.astype(np.float64) * 32768)
    output = np.zeros(frames + 2 * _WINDOW)
    position = _SEARCH
    for start in range(0, frames + hop, hop):
        if start:
            earliest = start * len(samples) // frames
            searched = padded[earliest : earliest + _WINDOW + 2 * _SEARCH]
            continuation = padded[position + hop : position + hop + _WINDOW]
            position = earliest + int(np.correlate(searched, continuation).argmax())
        output[start : start + _WINDOW] += window * padded[position : position + _WINDOW]
    return (output[hop : hop + frames] / 32768).astype(np.float32)
