"""What can be done with a recipe: mix it into audio, or read its evidence back."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from eartest.audio import mix
from eartest.audio.effects import Effect, Rotate
from eartest.audio.io import SAMPLE_RATE, Samples
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.datasets.sample_cache import SampleCache
from eartest.errors import EartestError, MissingAudioError
from eartest.files import cache_folder
from eartest.items import Track
from eartest.ordering import grouped
from eartest.tasks.template import Evidence, Recording


class Recipes:
    """Mixes recipes from a bank. It keeps the clips it used last, up to `cache_megabytes`."""

    def __init__(self, bank: Bank, cache_megabytes: int = 20) -> None:
        self.bank = bank
        self._free_bytes = cache_megabytes * 1_000_000
        self._recent: OrderedDict[tuple[str, tuple[Effect, ...]], Samples] = OrderedDict()
        self._on_disk = SampleCache(cache_folder() / "samples")
        self._checked: set[Clip] = set()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[object, ...]:
        """A copy in another process begins with no lock and nothing decoded."""
        return Recipes, (self.bank,)

    def render(self, tracks: Iterable[Track], frames: int) -> Samples:
        """Mix tracks into audio of this length. Every amount comes from the tracks."""
        timeline = np.zeros(frames, np.float32)
        for track in tracks:
            if not 0 <= track.start < track.end <= frames:
                raise EartestError(f"The track {track.clip} lies outside its item.")
            samples = mix.fit(self._samples(track), track.frames)
            if track.ducking:
                samples = mix.duck(samples, track.ducking)
            mix.add(timeline, samples, track.start, track.gain)
        return mix.unclipped(timeline)

    def _samples(self, track: Track) -> Samples:
        if any(isinstance(effect, Rotate) for effect in track.effects):
            return self._made(track.clip, track.effects)  # It is quick, and seldom the same twice.
        return self._cached(track.clip, track.effects)

    def _cached(self, clip_id: str, effects: tuple[Effect, ...]) -> Samples:
        key = clip_id, effects
        with self._lock:
            samples = self._recent.pop(key, None)
            if samples is None:
                samples = self._stored(clip_id, effects)
                self._free_bytes -= samples.nbytes
            while self._free_bytes < 0 and self._recent:
                _, oldest = self._recent.popitem(last=False)
                self._free_bytes += oldest.nbytes
            self._recent[key] = samples
            return samples

    def _stored(self, clip_id: str, effects: tuple[Effect, ...]) -> Samples:
        if clip_id not in self.bank.clips:
            raise MissingAudioError(f"The clip {clip_id} is missing from the dataset's bank.")
        clip = self.bank.clips[clip_id]
        if clip not in self._checked:
            self.bank.encoded(clip)  # The cache must not hide that its file is missing or changed.
            self._checked.add(clip)
        return self._on_disk.get(clip, effects, lambda: self._made(clip_id, effects))

    def _made(self, clip_id: str, effects: tuple[Effect, ...]) -> Samples:
        if not effects:
            return self.bank.samples(self.bank.clips[clip_id])
        samples = self._cached(clip_id, ())
        for effect in effects:
            samples = effect.apply(samples)
        return samples


def recordings_of(tracks: Iterable[Track]) -> list[list[Track]]:
    """The tracks of each recording of the evidence, in the order in which they are heard."""
    in_order = sorted(tracks, key=lambda track: (track.recording, track.start))
    evidence = (track for track in in_order if track.recording)
    recordings = grouped(evidence, lambda track: track.recording).values()
    return [members for members in recordings if any(t.role != "scene" for t in members)]


def as_recording(bank: Bank, tracks: Iterable[Track]) -> Recording:
    """One recording's tracks, as a template's rule sees them."""
    front, scene = [], None
    for track in tracks:
        if track.role == "scene":
            scene = bank.clips[track.clip]
        else:
            front.append(track)
    clips = tuple(bank.clips[track.clip] for track in front)
    if not front[0].is_timed:
        return Recording(clips, scene, front[0].change)
    starts = tuple((track.start - front[0].start) / SAMPLE_RATE for track in front)
    levels = [clip.heard_level + track.gain for clip, track in zip(clips, front, strict=True)]
    gains = tuple(round(level - min(levels), 1) for level in levels)
    return Recording(clips, scene, front[0].change, starts, gains)


def evidence_of(bank: Bank, tracks: Iterable[Track]) -> Evidence:
    """The evidence of a finished recipe, as a template's rule sees it."""
    return tuple(as_recording(bank, members) for members in recordings_of(tracks))
