"""How large each change, level and variation is in a new set.

These are written into every recipe, so editing one alters new sets and no saved one. A range is
drawn from once for each pair, so that twins differ in nothing but what is asked about.
"""

from random import Random
from typing import NamedTuple

from eartest.audio.effects import Change, Effect, LowPass, Pitch, Reverse, Stretch, Truncate, Volume
from eartest.audio.io import Decibels, to_frames
from eartest.audio.mix import Ducking
from eartest.dials import NO_DIALS, Dials


class Range(NamedTuple):
    lowest: float
    highest: float
    step: float

    def values(self) -> list[float]:
        steps = round((self.highest - self.lowest) / self.step)
        return [round(self.lowest + index * self.step, 4) for index in range(steps + 1)]

    def draw(self, random: Random) -> float:
        steps = round((self.highest - self.lowest) / self.step)
        return round(self.lowest + int(random.random() * (steps + 1)) * self.step, 4)


KEPT_SHARE = Range(0.4, 0.6, step=0.05)
SPEED_FACTOR = Range(1.3, 1.7, step=0.05)
VOLUME_DECIBELS = Range(8, 12, step=1)
SEMITONES = Range(4, 7, step=1)

TUNE_SECONDS = Range(3.5, 4.5, step=0.25)
TUNE_HERTZ = 4500

REPEAT_SPEED = Range(0.9, 1.1, step=0.02)
"""Each sound in a row plays at a speed of its own, so that none is a copy of another."""
CLIP_DECIBELS = Range(-3, 3, step=0.1)
"""Each clip has a level of its own, so that an equal level does not point to an equal source."""

SCENE_DUCKING = Ducking(at=to_frames(2), gain=-8, ramp=to_frames(0.2))
"""A scene plays alone until `at`, where it is turned down and the speech begins."""
SCENE_UNDER_SPEECH: Decibels = -10
"""The ducked scene's A-weighted level against the speech's RMS, which is about 6 dB to the ear."""

TIMED_LEVEL: Decibels = -28
"""The A-weighted level of a timed clip that has no gain, unless a peak needs more room."""
SCENE_UNDER_TIMED: Decibels = -22
"""A scene behind timed clips stays so far under the quietest of them."""


def tune_bandwidth(dials: Dials) -> LowPass:
    """A lowered tune loses its highest frequencies, so every tune does, and speech in its place."""
    steps_beyond_usual = max(dials.get("pitch", 0) - SEMITONES.highest, 0)
    return LowPass(hertz=round(TUNE_HERTZ / 2 ** (steps_beyond_usual / 12)))


def draw_effects(random: Random, dials: Dials = NO_DIALS) -> dict[Change, Effect]:
    """The effect that makes each change. A dial's amount is drawn too, to keep later draws."""
    speed = dials.get("speed", SPEED_FACTOR.draw(random))
    decibels = dials.get("level", VOLUME_DECIBELS.draw(random))
    semitones = dials.get("pitch", SEMITONES.draw(random))
    return {
        Change.TRUNCATED: Truncate(KEPT_SHARE.draw(random)),
        Change.FASTER: Stretch(length=round(1 / speed, 4)),
        Change.SLOWER: Stretch(length=speed),
        Change.LOUDER: Volume(decibels),
        Change.QUIETER: Volume(-decibels),
        Change.REVERSED: Reverse(),
        Change.HIGHER: Pitch(semitones),
        Change.LOWER: Pitch(-semitones),
    }
