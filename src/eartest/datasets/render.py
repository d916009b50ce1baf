"""Mixing a recipe into audio."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from eartest.audio import mix
from eartest.audio.changes import Change, apply_change
from eartest.audio.io import Samples
from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.generation.layout import SCENE_ALONE, SCENE_DUCKING
from eartest.items import Track


class Renderer:
    """Keeps the clips it used last, decoded, up to `cache_megabytes`."""

    def __init__(self, bank: Bank, cache_megabytes: int = 40) -> None:
        self._bank = bank
        self._room = cache_megabytes * 1_000_000
        self._decoded: OrderedDict[tuple[str, Change | None], Samples] = OrderedDict()
        self._lock = threading.RLock()

    def render(self, tracks: Iterable[Track], frames: int) -> Samples:
        timeline = np.zeros(frames, np.float32)
        for track in tracks:
            if not 0 <= track.start < track.start + track.frames <= frames:
                raise EartestError(f"The track {track.clip} lies outside its item.")
            samples = mix.fit(self._clip(track.clip, track.change), track.frames)
            if track.role == "scene":
                samples = mix.duck(samples, SCENE_ALONE, SCENE_DUCKING)
            mix.add(timeline, samples, track.start, track.gain)
        return mix.unclipped(timeline)

    def _clip(self, clip_id: str, change: Change | None) -> Samples:
        key = clip_id, change
        with self._lock:
            if (samples := self._decoded.pop(key, None)) is None:
                if change:
                    samples = apply_change(self._clip(clip_id, None), change)
                elif clip_id in self._bank.clips:
                    samples = self._bank.samples(self._bank.clips[clip_id])
                else:
                    raise EartestError(f"The clip {clip_id} is missing from the dataset's bank.")
                self._room -= samples.nbytes
            while self._room < 0 and self._decoded:
                self._room += self._decoded.popitem(last=False)[1].nbytes
            self._decoded[key] = samples
            return samples
