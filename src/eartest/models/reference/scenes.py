"""Hearing the scene of a chain: its events over the background, and sounds that overlap speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from eartest.audio import mix
from eartest.audio.bursts import STEP, Span, joined, spans_where
from eartest.audio.effects import Varispeed
from eartest.audio.io import Decibels, Samples, Seconds, to_frames
from eartest.audio.level import envelope_db, loudness_db, strongest_stretch
from eartest.models.reference.probes import Classifier, Rows
from eartest.models.reference.syllabus import Example
from eartest.models.reference.whisper import FRAME, Layers, ShortWhisper

_OVER_BACKGROUND: Decibels = 11
_PEAK_OVER_BACKGROUND: Decibels = 15
_BACKGROUND_PERCENTILE = 25
_BETWEEN_EVENTS: Seconds = 0.5
_SHORTEST_EVENT: Seconds = 0.1
_LOWEST_HERTZ = 200  # A background's rumble is far stronger than it sounds.

_LAYERS = [1, 2, 3]
_MIXTURES = 240
_SMOOTHING = 13  # Frames.


def events_in(samples: Samples) -> list[Span]:
    """The stretches that stand well above a steady background."""
    spectrum = np.fft.rfft(samples)
    spectrum[: len(samples) * _LOWEST_HERTZ // to_frames(1)] = 0
    envelope = envelope_db(np.fft.irfft(spectrum).astype(np.float32))
    above = envelope - np.percentile(envelope, _BACKGROUND_PERCENTILE)
    plain = (
        span
        for span in spans_where(above > _OVER_BACKGROUND, STEP)
        if above[span.start // STEP : span.end // STEP].max() > _PEAK_OVER_BACKGROUND
    )
    return [
        span for span in joined(list(plain), _BETWEEN_EVENTS) if span.seconds >= _SHORTEST_EVENT
    ]


@dataclass(frozen=True)
class OverlapFinder:
    frames: Classifier

    @classmethod
    def learn(
        cls,
        whisper: ShortWhisper,
        speech: Sequence[Example],
        others: Sequence[Example],
        random: Generator,
    ) -> Self:
        """From the train split's sentences over its scenes, most of them with a sound in them."""
        sounds, scenes = ([e for e in others if e.clip.kind == k] for k in ("sound", "scene"))
        rows, labels = [], []
        for number in range(_MIXTURES):
            said = speech[int(random.integers(len(speech)))].samples()[: to_frames(3)].copy()
            level, is_covered = loudness_db(said), np.zeros(len(said), bool)
            if number % 4:
                sound = Varispeed(random.uniform(0.85, 1.2)).apply(
                    sounds[number % len(sounds)].samples()
                )
                sound = strongest_stretch(sound, random.uniform(0.4, 1.4))[: len(said) * 2 // 3]
                start = int(random.integers(len(said) - len(sound)))
                mix.add(said, sound, start, level - loudness_db(sound) + random.uniform(-3, 3))
                is_loud = np.repeat(envelope_db(sound) > -12, STEP)[: len(sound)]
                is_covered[start : start + len(sound)] = is_loud
            scene = mix.fit(scenes[random.integers(len(scenes))].samples(), len(said))
            mix.add(said, scene, 0, level - loudness_db(scene) - random.uniform(18, 35))
            heard = _rows(whisper.layers(said))
            rows.append(heard[::3])
            labels += np.where(is_covered[::FRAME][: len(heard) : 3], "sound", "none").tolist()
        return cls(Classifier.fit(np.vstack(rows), labels, freedom=0.0005))

    def likeliest(self, layers: Layers) -> tuple[Span, float]:
        """Where in a sentence a sound would be, and the chance that there is one."""
        chances = self.frames.chances(_rows(layers))["sound"]
        smooth = np.convolve(chances, np.ones(_SMOOTHING) / _SMOOTHING, mode="same")[: len(chances)]
        peak = int(smooth.argmax())
        spans = joined(spans_where(smooth >= smooth[peak] / 2, FRAME), 0.2)
        span = next(span for span in spans if span.start <= peak * FRAME < span.end)
        return span, float(smooth[peak])


def _rows(layers: Layers) -> Rows:
    return np.hstack(list(layers[_LAYERS]))
