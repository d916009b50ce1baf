"""Placing evidence in time and level, which turns it into a recipe."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from eartest.audio.effects import PEAK_GROWTH, Effect
from eartest.audio.io import Decibels, to_frames
from eartest.audio.level import amplitude, decibels
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.generation import amounts
from eartest.items import MAX_SECONDS, Role, Track
from eartest.tasks.template import Evidence, Recording

_EDGE = to_frames(0.25)
_AFTER_QUESTION = to_frames(1)
_BETWEEN_RECORDINGS = to_frames(1.5)
_BETWEEN_CLIPS = to_frames(0.4)
_GAP_JITTER = to_frames(0.2)
_GAPS_DRAWN = 8
_SCENE_AFTER = to_frames(0.5)
_LONGEST_SCENE_AS_SOUND = to_frames(5)
_USUAL_QUESTION = to_frames(8)
_LONGEST_ITEM = to_frames(MAX_SECONDS)

_LEVEL_JITTER: Decibels = 3
_CEILING: Decibels = -1


class Recipe(NamedTuple):
    tracks: tuple[Track, ...]
    frames: int


def fits(question: Clip | None, evidence: Evidence) -> bool:
    """Whether the item stays within the limit even with the longest gaps."""
    frames = (question.frames if question else _USUAL_QUESTION) + 2 * _EDGE + _AFTER_QUESTION
    frames += _BETWEEN_RECORDINGS * (len(evidence) - 1)
    for recording in evidence:
        frames += _BETWEEN_CLIPS * (len(recording.clips) - 1)
        if recording.scene:
            frames += amounts.SCENE_DUCKING.at + _SCENE_AFTER
        for clip in recording.clips:
            frames += _length(clip, recording) + _GAP_JITTER
    return frames <= _LONGEST_ITEM


def lay_out(bank: Bank, question: Clip, twins: Sequence[Evidence], random: Random) -> list[Recipe]:
    """A recipe for each twin, of one length and one energy, so that neither hints at the answer."""
    gaps = [_BETWEEN_CLIPS + int(random.random() * _GAP_JITTER) for _ in range(_GAPS_DRAWN)]
    start = _EDGE + question.frames + _AFTER_QUESTION
    placed = [_place(evidence, start, gaps) for evidence in twins]
    gains = _equalising_gains(bank, placed, random)
    frames = max(track.end for tracks in placed for track in tracks) + _EDGE
    asked = Track(question.id, "question", recording=0, start=_EDGE, frames=question.frames)
    return [
        Recipe((asked, *(_with_gain(track, gain) for track in tracks)), frames)
        for tracks, gain in zip(placed, gains, strict=True)
    ]


def _effects(recording: Recording) -> tuple[Effect, ...]:
    return (amounts.EFFECTS[recording.change],) if recording.change else ()


def _length(clip: Clip, recording: Recording) -> int:
    if clip.kind == "scene":
        return min(clip.frames, _LONGEST_SCENE_AS_SOUND)
    if recording.change:
        return amounts.EFFECTS[recording.change].frames_after(clip.frames)
    return clip.frames


def _place(evidence: Evidence, start: int, gaps: Sequence[int]) -> list[Track]:
    tracks: list[Track] = []
    for number, recording in enumerate(evidence, 1):
        tracks += _place_recording(recording, number, start, gaps)
        start = tracks[-1].end + _BETWEEN_RECORDINGS
    return tracks


def _place_recording(
    recording: Recording, number: int, start: int, gaps: Sequence[int]
) -> list[Track]:
    """Its clips in a row, and then the scene under them if it has one."""
    tracks = []
    now = start + (amounts.SCENE_DUCKING.at if recording.scene else 0)
    for index, clip in enumerate(recording.clips):
        if index:
            now += gaps[index % len(gaps)]
        role: Role = "speech" if clip.kind == "speech" else "sound"
        frames = _length(clip, recording)
        tracks.append(Track(clip.id, role, number, now, frames, effects=_effects(recording)))
        now += frames
    if scene := recording.scene:
        speech_level = sum(clip.rms for clip in recording.clips) / len(recording.clips)
        level_alone = speech_level + amounts.SCENE_UNDER_SPEECH - amounts.SCENE_DUCKING.gain
        tracks.append(
            Track(
                scene.id,
                "scene",
                number,
                start,
                frames=now + _SCENE_AFTER - start,
                gain=level_alone - scene.rms,
                ducking=amounts.SCENE_DUCKING,
            )
        )
    return tracks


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


def _with_gain(track: Track, gain: Decibels) -> Track:
    # Spelt out, because `dataclasses.replace` would be a tenth of the time that generating takes.
    return Track(
        track.clip,
        track.role,
        track.recording,
        track.start,
        track.frames,
        round(track.gain + gain, 2),
        track.effects,
        track.ducking,
    )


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
