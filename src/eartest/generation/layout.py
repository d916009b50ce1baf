"""Placing evidence in time and level, and reading it back from a finished recipe."""

import math
from collections.abc import Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

from eartest.audio.changes import PEAK_GROWTH, change_gain, changed_frames
from eartest.audio.io import Decibels, to_frames
from eartest.audio.level import amplitude, decibels
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.items import MAX_SECONDS, Role, Track
from eartest.tasks.template import Evidence, Recording

SCENE_ALONE = to_frames(2)
SCENE_DUCKING: Decibels = -8
_SCENE_UNDER_SPEECH: Decibels = -10
_SCENE_AFTER = to_frames(0.5)
_LONGEST_SCENE_AS_SOUND = to_frames(5)

_EDGE = to_frames(0.25)
_AFTER_QUESTION = to_frames(1)
_BETWEEN_RECORDINGS = to_frames(1.5)
_BETWEEN_CLIPS = to_frames(0.4)
_GAP_JITTER = to_frames(0.2)
_LEVEL_JITTER: Decibels = 3
_CEILING: Decibels = -1
_USUAL_QUESTION = to_frames(8)
_LONGEST_ITEM = to_frames(MAX_SECONDS)


class Recipe(NamedTuple):
    tracks: tuple[Track, ...]
    frames: int


def fits(question: Clip | None, evidence: Evidence) -> bool:
    """Whether the item stays within the limit even with the longest gaps."""
    frames = (
        (question.frames if question else _USUAL_QUESTION)
        + 2 * _EDGE
        + _AFTER_QUESTION
        - _BETWEEN_RECORDINGS
    )
    for recording in evidence:
        frames += (
            _BETWEEN_RECORDINGS
            - _BETWEEN_CLIPS
            + (SCENE_ALONE + _SCENE_AFTER if recording.scene else 0)
        )
        for clip in recording.clips:
            frames += _length(clip, recording) + _BETWEEN_CLIPS + _GAP_JITTER
    return frames <= _LONGEST_ITEM


def lay_out(bank: Bank, question: Clip, twins: Sequence[Evidence], random: Random) -> list[Recipe]:
    """Recipes of one length and one total energy, so that neither hints at the answer."""
    gaps = [_BETWEEN_CLIPS + int(random.random() * _GAP_JITTER) for _ in range(8)]
    placed = [
        _place(evidence, _EDGE + question.frames + _AFTER_QUESTION, gaps) for evidence in twins
    ]
    energies = [_energy(bank, tracks) for tracks in placed]
    loudest = min(
        energy + _CEILING - _peak(bank, tracks)
        for energy, tracks in zip(energies, placed, strict=True)
    )
    target = min(sum(energies) / len(energies), loudest) - random.random() * _LEVEL_JITTER
    frames = max(track.start + track.frames for tracks in placed for track in tracks) + _EDGE
    asked = Track(question.id, "question", 0, _EDGE, question.frames)
    return [
        Recipe(
            (
                asked,
                *(track._replace(gain=round(track.gain + target - energy, 2)) for track in tracks),
            ),
            frames,
        )
        for energy, tracks in zip(energies, placed, strict=True)
    ]


def evidence_of(bank: Bank, tracks: Sequence[Track]) -> Evidence:
    recordings = []
    for number, grouped in groupby(
        sorted(tracks, key=lambda t: (t.recording, t.start)), key=lambda t: t.recording
    ):
        members = list(grouped)
        front = [track for track in members if track.role != "scene"]
        scene = next((bank.clips[track.clip] for track in members if track.role == "scene"), None)
        if number and front:
            recordings.append(
                Recording(tuple(bank.clips[track.clip] for track in front), scene, front[0].change)
            )
    return tuple(recordings)


def _length(clip: Clip, recording: Recording) -> int:
    if clip.kind == "scene":
        return min(clip.frames, _LONGEST_SCENE_AS_SOUND)
    return changed_frames(clip.frames, recording.change) if recording.change else clip.frames


def _place(evidence: Evidence, now: int, gaps: Sequence[int]) -> list[Track]:
    tracks: list[Track] = []
    for number, recording in enumerate(evidence, 1):
        began = now
        now += SCENE_ALONE if recording.scene else 0
        for index, clip in enumerate(recording.clips):
            now += gaps[index % len(gaps)] if index else 0
            role: Role = "speech" if clip.kind == "speech" else "sound"
            tracks.append(
                Track(clip.id, role, number, now, _length(clip, recording), 0.0, recording.change)
            )
            now += tracks[-1].frames
        if recording.scene:
            now += _SCENE_AFTER
            speech = sum(clip.rms for clip in recording.clips) / len(recording.clips)
            gain = speech + _SCENE_UNDER_SPEECH - SCENE_DUCKING - recording.scene.rms
            tracks.append(Track(recording.scene.id, "scene", number, began, now - began, gain))
        now += _BETWEEN_RECORDINGS
    return tracks


def _energy(bank: Bank, tracks: Sequence[Track]) -> Decibels:
    total = 0.0
    for track in tracks:
        frames: float = track.frames
        if track.role == "scene":
            frames = SCENE_ALONE + (frames - SCENE_ALONE) * amplitude(SCENE_DUCKING) ** 2
        total += (
            frames
            * amplitude(bank.clips[track.clip].rms + track.gain + change_gain(track.change)) ** 2
        )
    return decibels(math.sqrt(total))


def _peak(bank: Bank, tracks: Sequence[Track]) -> Decibels:
    """A bound: the highest peak in front meeting the highest peak of a scene."""
    front = scene = 0.0
    for track in tracks:
        growth = change_gain(track.change) + PEAK_GROWTH if track.change else 0
        peak = amplitude(bank.clips[track.clip].peak + track.gain + growth)
        front, scene = (
            (front, max(scene, peak)) if track.role == "scene" else (max(front, peak), scene)
        )
    return decibels(max(scene, front + scene * amplitude(SCENE_DUCKING)))
