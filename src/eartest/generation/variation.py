"""What is left to chance in how a pair of twins sounds. Both twins get the same draw."""

from collections.abc import Sequence
from random import Random

from eartest.audio.effects import Effect, Excerpt, Rotate, Varispeed
from eartest.audio.io import Decibels, to_frames
from eartest.bank.clips import Clip
from eartest.dials import Dials
from eartest.generation import amounts
from eartest.ordering import shuffled
from eartest.tasks.template import Evidence, Recording

GRID = to_frames(0.25)
"""Excerpts start on this grid, so that a large set has few distinct ones to keep in memory."""
_DRAWS = 11  # A recording with more clips than this uses the draws again.


class Variation:
    """A clip's `place` is its position among all the clips of its item, counted from 0."""

    def __init__(self, twins: Sequence[Evidence], random: Random, dials: Dials) -> None:
        recordings = [recording for evidence in twins for recording in evidence]
        # Where recordings are compared as signals, a chance difference could alter the answer.
        self._is_exact = any(r.change or r.clip.kind == "tune" for r in recordings)
        self._changes = amounts.draw_effects(random, dials) if self._is_exact else {}
        self._bandwidth = amounts.tune_bandwidth(dials)
        self.scene_level = dials.get("scene", amounts.SCENE_UNDER_SPEECH)
        self._tune_frames = to_frames(amounts.TUNE_SECONDS.draw(random))
        self._excerpt_share = random.random()
        self._speeds = shuffled(amounts.REPEAT_SPEED.values(), random)
        self._gap_shares = [random.random() for _ in range(_DRAWS)]
        self._gains = [amounts.CLIP_DECIBELS.draw(random) for _ in range(_DRAWS)]

    def gap_share(self, place: int) -> float:
        """How much of its possible extra length the silence before a clip gets, from 0 to 1."""
        return self._gap_shares[place % _DRAWS]

    def gain(self, place: int) -> Decibels:
        return 0 if self._is_exact else self._gains[place % _DRAWS]

    def effects(self, clip: Clip, recording: Recording, place: int) -> tuple[Effect, ...]:
        change = (self._changes[recording.change],) if recording.change else ()
        if clip.kind == "tune":
            frames = min(self._tune_frames, clip.frames)
            excerpt = Excerpt(self._start_within(clip.frames - frames), frames)
            return (excerpt, *change, self._bandwidth)
        if clip.kind == "speech" and self._is_exact:
            return (*change, self._bandwidth)
        if clip.kind == "sound" and len(recording.clips) > 1 and not self._is_exact:
            return (Varispeed(self._speeds[place % len(self._speeds)]),)
        return change

    def scene_effects(self, scene: Clip, played_before: int) -> tuple[Effect, ...]:
        """A scene starts anywhere. Heard again in one item, it goes on from where it stopped."""
        return (Rotate((self._start_within(scene.frames) + played_before) % scene.frames),)

    def _start_within(self, frames: int) -> int:
        return int(self._excerpt_share * (frames // GRID + 1)) * GRID
