"""How large each change and level is in a new set.

These are written into every recipe, so editing one alters new sets and no saved one.
"""

from eartest.audio.changes import Change
from eartest.audio.effects import Effect, Pitch, Reverse, Stretch, Truncate, Volume
from eartest.audio.io import Decibels, to_frames
from eartest.audio.mix import Ducking

EFFECTS: dict[Change, Effect] = {
    Change.TRUNCATED: Truncate(share=0.5),
    Change.FASTER: Stretch(length=1 / 1.5),
    Change.SLOWER: Stretch(length=1.5),
    Change.LOUDER: Volume(decibels=10),
    Change.QUIETER: Volume(decibels=-10),
    Change.REVERSED: Reverse(),
    Change.HIGHER: Pitch(semitones=5),
    Change.LOWER: Pitch(semitones=-5),
}

SCENE_DUCKING = Ducking(at=to_frames(2), gain=-8, ramp=to_frames(0.2))
"""A scene plays alone until `at`, where it is turned down and the speech begins."""
SCENE_UNDER_SPEECH: Decibels = -10
