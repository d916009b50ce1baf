"""Placing evidence in time and level, which turns it into a recipe."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from eartest.audio.effects import PEAK_GROWTH, Change, Effect, Excerpt, Rotate, Varispeed
from eartest.audio.io import Decibels, to_frames
from eartest.audio.level import amplitude, decibels
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.dials import NO_DIALS, Dials
from eartest.errors import EartestError
from eartest.generation import amounts
from eartest.items import MAX_SECONDS, Role, Track
from eartest.ordering import shuffled
from eartest.tasks.template import Evidence, Recording

_EDGE = to_frames(0.25)
_BETWEEN_SENTENCES = to_frames(0.45)
_AFTER_QUESTION = to_frames(1)
_BETWEEN_RECORDINGS = to_frames(1.4)
_PAUSE_JITTER = to_frames(0.5)
_BETWEEN_CLIPS = to_frames(0.4)
_GAP_JITTER = to_frames(0.2)
_SCENE_BEFORE_TIMED = to_frames(0.75)
_SCENE_AFTER = to_frames(0.5)
_LONGEST_SCENE_AS_SOUND = to_frames(5)
_USUAL_QUESTION = to_frames(8)
_LONGEST_ITEM = to_frames(MAX_SECONDS)

_LEVEL_JITTER: Decibels = 3
_CEILING: Decibels = -1
GRID = to_frames(0.25)
"""Excerpts start on this grid, so that a large set has few distinct ones to keep in memory."""
_SHIFT_STEP = to_frames(0.01)
_DRAWS = 11  # A recording with more clips than this uses the draws again.


class Variation:
    """What is left to chance in how a pair of twins sounds. Both twins get the same draw.

    A clip's `place` is its position among all the clips of its item, counted from 0.
    """

    def __init__(self, twins: Sequence[Evidence], random: Random, dials: Dials) -> None:
        recordings = [recording for evidence in twins for recording in evidence]
        # Where recordings are compared as signals, a chance difference could alter the answer.
        self._is_exact = any(r.change or r.clip.kind == "tune" for r in recordings)
        self._changes = amounts.draw_effects(random, dials) if self._is_exact else {}
        self._bandwidth = amounts.tune_bandwidth(dials)
        self.scene_level = dials.get("scene")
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
        is_in_a_row = len(recording.clips) > 1 and not recording.starts
        if clip.kind == "sound" and is_in_a_row and not self._is_exact:
            return (Varispeed(self._speeds[place % len(self._speeds)]),)
        return change

    def scene_effects(self, scene: Clip, played_before: int) -> tuple[Effect, ...]:
        """A scene starts anywhere. Heard again in one item, it goes on from where it stopped."""
        return (Rotate((self._start_within(scene.frames) + played_before) % scene.frames),)

    def _start_within(self, frames: int) -> int:
        return int(self._excerpt_share * (frames // GRID + 1)) * GRID


class Recipe(NamedTuple):
    tracks: tuple[Track, ...]
    frames: int


def question_tracks(question: Sequence[Clip]) -> list[Track]:
    """The clips of a spoken question, at the start of an item."""
    tracks, now = [], _EDGE
    for clip in question:
        tracks.append(Track(clip.id, "question", recording=0, start=now, frames=clip.frames))
        now += clip.frames + _BETWEEN_SENTENCES
    return tracks


def with_question(question: Sequence[Clip], recipe: Recipe | None) -> Recipe:
    """Another question before the evidence of a recipe, or before none."""
    asked = question_tracks(question)
    if recipe is None:
        return Recipe(tuple(asked), asked[-1].end + _EDGE)
    evidence = [track for track in recipe.tracks if track.role != "question"]
    shift = asked[-1].end + _AFTER_QUESTION - min(track.start for track in evidence)
    shift += -shift % _SHIFT_STEP
    moved = (replace(track, start=track.start + shift) for track in evidence)
    return Recipe((*asked, *moved), recipe.frames + shift)


def fits(question: Sequence[Clip], evidence: Evidence) -> bool:
    """Whether, however it is varied, the item is short enough and replays no part of a scene."""
    frames = sum([clip.frames for clip in question]) or _USUAL_QUESTION
    frames += _BETWEEN_SENTENCES * max(len(question) - 1, 0) + 2 * _EDGE
    frames += _AFTER_QUESTION + _BETWEEN_RECORDINGS * (len(evidence) - 1)
    played: dict[Clip, int] = {}
    for recording in evidence:
        length = _longest(recording)
        frames += length + _PAUSE_JITTER
        if scene := recording.scene:
            if scene in played and played[scene] + length > scene.frames:
                return False
            played[scene] = played.get(scene, 0) + length
    return frames <= _LONGEST_ITEM


def _longest(recording: Recording) -> int:
    """The most frames that any variation gives to a recording."""
    clips = recording.clips
    if recording.starts:
        _require_timing(recording)
        end = max([to_frames(start) + _plain_length(clip) for clip, start, _ in recording.timed()])
        return end + (_SCENE_BEFORE_TIMED + _SCENE_AFTER if recording.scene else 0)
    frames: float = sum([_plain_length(clip) for clip in clips])
    if recording.change is Change.SLOWER:
        frames *= amounts.SPEED_FACTOR.highest
    elif len(clips) > 1 and clips[0].kind != "speech":
        frames /= amounts.REPEAT_SPEED.lowest
    frames += (_BETWEEN_CLIPS + _GAP_JITTER + 1) * (len(clips) - 1)
    if recording.scene:
        frames += amounts.SCENE_DUCKING.at + _SCENE_AFTER
    return math.ceil(frames)


def _require_timing(recording: Recording) -> None:
    clips, _, change, starts, gains = recording
    if len(starts) != len(clips) or starts[0] != 0 or list(starts) != sorted(starts):
        problem = f"one start for each clip, from 0 upwards, and not {starts}"
    elif gains and (len(gains) != len(clips) or min(gains) != 0):
        problem = f"one gain for each clip, of which the least is 0, and not {gains}"
    elif change:
        problem = "clips that are not changed"
    else:
        return
    raise EartestError(f"A Recording with `starts` takes {problem}.")


def _plain_length(clip: Clip) -> int:
    return min(clip.frames, _LONGEST_SCENE_AS_SOUND) if clip.kind == "scene" else clip.frames


def lay_out(
    bank: Bank,
    question: Sequence[Clip],
    twins: Sequence[Evidence],
    random: Random,
    dials: Dials = NO_DIALS,
) -> list[Recipe]:
    """A recipe for each twin. They have one length and one energy, and end at the same moment.

    The twin with less to play waits longer before each of its recordings.
    """
    variation = Variation(twins, random, dials)
    asked = question_tracks(question)
    placed = [_place(evidence, asked[-1].end, variation) for evidence in twins]
    end = max(_end(tracks) for tracks in placed)
    gains = _equalising_gains(bank, placed, random)
    return [
        Recipe((*asked, *_finished(tracks, end, gain)), frames=end + _EDGE)
        for tracks, gain in zip(placed, gains, strict=True)
    ]


def _end(tracks: Sequence[Track]) -> int:
    return max(track.end for track in tracks)


def _place(evidence: Evidence, now: int, variation: Variation) -> list[Track]:
    tracks: list[Track] = []
    place = 0
    scene_played: Counter[Clip] = Counter()
    for number, recording in enumerate(evidence, 1):
        pause = _AFTER_QUESTION if number == 1 else _BETWEEN_RECORDINGS
        start = now + pause + int(variation.gap_share(place) * _PAUSE_JITTER)
        place_clips = _place_timed if recording.starts else _place_clips
        front = place_clips(recording, number, start, variation, first_place=place)
        tracks += front
        if scene := recording.scene:
            effects = variation.scene_effects(scene, played_before=scene_played[scene])
            tracks.append(
                _scene_track(scene, recording, front, start, effects, variation.scene_level)
            )
            scene_played[scene] += tracks[-1].frames
        place += len(front)
        now = _end(tracks)
    return tracks


def _place_clips(
    recording: Recording, number: int, start: int, variation: Variation, first_place: int
) -> list[Track]:
    """One recording's clips in a row. Over a scene, they wait until it is ducked."""
    tracks: list[Track] = []
    now = start + (amounts.SCENE_DUCKING.at if recording.scene else 0)
    for place, clip in enumerate(recording.clips, first_place):
        if tracks:
            now += _BETWEEN_CLIPS + int(variation.gap_share(place) * _GAP_JITTER)
        effects = variation.effects(clip, recording, place)
        frames, gain = _length_after(clip, effects), variation.gain(place)
        tracks.append(Track(clip.id, _role_of(clip), number, now, frames, gain, effects))
        now += frames
    return tracks


def _place_timed(
    recording: Recording, number: int, start: int, variation: Variation, first_place: int
) -> list[Track]:
    """One recording's clips at their own starts, equally loud but for their own gains."""
    origin = start + (_SCENE_BEFORE_TIMED if recording.scene else 0)
    tracks = []
    for place, (clip, seconds, gain) in enumerate(recording.timed(), first_place):
        effects = variation.effects(clip, recording, place)
        tracks.append(
            Track(
                clip.id,
                _role_of(clip),
                number,
                start=origin + to_frames(seconds),
                frames=_length_after(clip, effects),
                gain=amounts.TIMED_LEVEL + gain - clip.heard_level,
                effects=effects,
                is_timed=True,
            )
        )
    return tracks


def _role_of(clip: Clip) -> Role:
    return "speech" if clip.kind == "speech" else "sound"


def _length_after(clip: Clip, effects: Sequence[Effect]) -> int:
    frames = _plain_length(clip)
    for effect in effects:
        frames = effect.frames_after(frames)
    return frames


def _scene_track(
    scene: Clip,
    recording: Recording,
    front: Sequence[Track],
    start: int,
    effects: tuple[Effect, ...],
    dial: Decibels | None,
) -> Track:
    """Behind timed clips it is steady. Otherwise it plays alone at first, and is then ducked."""
    if recording.starts:
        level = amounts.TIMED_LEVEL + (amounts.SCENE_UNDER_TIMED if dial is None else dial)
        ducking = None
    else:
        levels = [clip.rms + t.gain for clip, t in zip(recording.clips, front, strict=True)]
        ducking = amounts.SCENE_DUCKING
        level = sum(levels) / len(levels) + (amounts.SCENE_UNDER_SPEECH if dial is None else dial)
        level -= ducking.gain
    return Track(
        scene.id,
        "scene",
        recording=front[0].recording,
        start=start,
        frames=_end(front) + _SCENE_AFTER - start,
        gain=level - scene.heard_level,
        effects=effects,
        ducking=ducking,
    )


def _finished(tracks: Sequence[Track], end: int, gain: Decibels) -> list[Track]:
    """The tracks with a further gain, and with their pauses lengthened alike to stop at `end`."""
    spare, recordings = end - _end(tracks), tracks[-1].recording
    # Spelt out, because `dataclasses.replace` would be a tenth of the time that generating takes.
    return [
        Track(
            track.clip,
            track.role,
            track.recording,
            track.start + spare * track.recording // recordings,
            track.frames,
            round(track.gain + gain, 2),
            track.effects,
            track.ducking,
            track.is_timed,
        )
        for track in tracks
    ]


def _equalising_gains(
    bank: Bank, twins: Sequence[Sequence[Track]], random: Random
) -> list[Decibels]:
    """The gain that brings each twin to one energy, at which no peak passes the ceiling."""
    energies = [_energy(bank, tracks) for tracks in twins]
    highest_allowed = min(
        energy + _CEILING - _peak(bank, tracks)
        for energy, tracks in zip(energies, twins, strict=True)
    )
    mean = sum(energies) / len(energies)
    target = min(mean, highest_allowed) - random.random() * _LEVEL_JITTER
    return [target - energy for energy in energies]


def _total_gain(track: Track) -> Decibels:
    return track.gain + sum(effect.gain for effect in track.effects)


def _energy(bank: Bank, tracks: Sequence[Track]) -> Decibels:
    total = 0.0
    for track in tracks:
        weight: float = track.frames
        if ducking := track.ducking:
            weight = ducking.at + (track.frames - ducking.at) * amplitude(ducking.gain) ** 2
        total += weight * amplitude(bank.clips[track.clip].rms + _total_gain(track)) ** 2
    return decibels(math.sqrt(total))


def _peak(bank: Bank, tracks: Sequence[Track]) -> Decibels:
    """A bound: the highest peak in front meeting the highest peak of a ducked scene."""
    front = scene = 0.0
    for track in tracks:
        growth = PEAK_GROWTH if track.effects else 0
        peak = amplitude(bank.clips[track.clip].peak + _total_gain(track) + growth)
        if track.role == "scene":
            scene = max(scene, peak)
        else:
            front = max(front, peak)
    return decibels(max(scene, front + scene * amplitude(amounts.SCENE_DUCKING.gain)))
