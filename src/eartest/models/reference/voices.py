"""The `voices` ear: who is the same, and each speaker's gender, accent and age."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from eartest.audio.degrading import through_mp3
from eartest.audio.io import Samples, to_frames
from eartest.audio.mix import with_noise
from eartest.bank.facts import TRAITS, Speaker
from eartest.models.reference.hearing import Casting, Odds
from eartest.models.reference.probes import (
    Classifier,
    Rows,
    Space,
    covariance_within,
    is_loud,
)
from eartest.models.reference.syllabus import Example
from eartest.models.reference.whisper import FRAME, Layers, ShortWhisper
from eartest.ordering import grouped
from eartest.tasks.known import known_accent

# Early layers hold the timbre, and later ones how words are pronounced.
_LAYERS_OF = {"gender": [1], "age": [1, 2], "accent": [3, 4]}
_WINDOW = 512
_LONGEST_EXAMPLE = to_frames(6)
_FREEDOM = 0.003
_CAUTION = 0.05
_SHARE_OF_FRAMES = 0.7  # In the covariance within voices. The rest is that between utterances.
_HELD_OUT_TOGETHER = 4
_SUREST_LOGIT = 4
_MOST_CASTINGS = 200


class Voice(NamedTuple):
    """What one stretch of speech shows of its speaker."""

    timbre: Rows
    """For each loud frame."""
    layers: Rows
    """The mean of each."""

    @classmethod
    def of(cls, samples: Samples, layers: Layers) -> Self:
        frames = layers.shape[1]
        padded = np.pad(samples / (samples.std() + 1e-9), (_WINDOW // 2, _WINDOW + frames * FRAME))
        windows = sliding_window_view(padded, _WINDOW)[::FRAME][:frames] * np.hanning(_WINDOW)
        spectra = np.log(np.abs(np.fft.rfft(windows)) ** 2 + 0.3)
        loud = is_loud(samples, frames)
        timbre = np.hstack([layers[0], layers[1], spectra], dtype=np.float32)
        return cls(timbre[loud], layers[:, loud].mean(axis=1))


class _Utterance(NamedTuple):
    example: Example
    timbre: Rows
    frames: int
    layers: Rows

    @property
    def speaker(self) -> Speaker:
        return self.example.bank.speaker(self.example.clip)

    def trait(self, name: str) -> str:
        value: str = getattr(self.speaker, name)
        return known_accent(self.example.bank.facts, value) if name == "accent" else value


@dataclass(frozen=True)
class VoicesEar:
    space: Space
    same: Classifier
    """From `_comparison`."""
    traits: dict[str, Classifier]
    """For each trait of which the train split has two values."""

    @classmethod
    def learn(cls, whisper: ShortWhisper, speech: Iterable[Example], random: Generator) -> Self:
        utterances, within_frames, frames = [], np.zeros((), np.float32), 0
        for number, example in enumerate(speech):
            clean = example.samples()[:_LONGEST_EXAMPLE]
            worse = _short_and_noisy(clean, random)
            # Unless it is learnt to be no part of a voice, a codec makes all voices alike.
            versions = (clean, through_mp3(worse) if number % 2 else worse)
            voices = [Voice.of(samples, whisper.layers(samples)) for samples in versions]
            utterances += [
                _Utterance(example, v.timbre.mean(axis=0), len(v.timbre), v.layers) for v in voices
            ]
            timbre = np.vstack([voice.timbre for voice in voices])
            timbre -= timbre.mean(axis=0)
            within_frames, frames = within_frames + timbre.T @ timbre, frames + len(timbre)
        within_frames /= frames
        traits = {trait: _trait_classifier(utterances, trait) for trait in TRAITS}
        return cls(
            _space(utterances, within_frames),
            _sameness(utterances, within_frames),
            {trait: classifier for trait, classifier in traits.items() if classifier},
        )

    def traits_of(self, voice: Voice) -> dict[str, Odds[str]]:
        rows = {trait: voice.layers[_LAYERS_OF[trait]].ravel() for trait in self.traits}
        return {
            trait: {value: float(chance) for value, chance in each.chances(rows[trait]).items()}
            for trait, each in self.traits.items()
        }

    def sameness(self, one: Voice, other: Voice) -> float:
        """The log-odds that they are one person's."""
        first, second = (self.space.place(voice.timbre.mean(axis=0)) for voice in (one, other))
        row = _comparison(first @ second, len(one.timbre), len(other.timbre))
        return float((row @ self.same.weights + self.same.bias).item())

    def castings(self, passages: Sequence[Sequence[Voice]]) -> Odds[Casting]:
        """Who may be who, among the turns of some passages. Nobody follows their own turn."""
        voices = [voice for passage in passages for voice in passage]
        follows = [place > 0 for passage in passages for place in range(len(passage))]
        scores: dict[Casting, float] = {(): 0}
        for turn, voice in enumerate(voices):
            logits = np.array([self.sameness(earlier, voice) for earlier in voices[:turn]])
            logits = logits.clip(-_SUREST_LOGIT, _SUREST_LOGIT)
            grown = {
                (*casting, first): score + logits[np.array(casting) == first].sum()
                for casting, score in scores.items()
                for first in sorted({*casting, turn})
                if not (follows[turn] and casting[-1] == first)
            }
            scores = dict(sorted(grown.items(), key=lambda each: -each[1])[:_MOST_CASTINGS])
        best = max(scores.values())
        return {casting: math.exp(score - best) for casting, score in scores.items()}


def _comparison(likeness: Rows, one_frames: int, other_frames: int) -> Rows:
    """Two short utterances of one person are less alike than two long ones."""
    return np.array([likeness, one_frames**-0.5 + other_frames**-0.5], np.float32)


def _short_and_noisy(samples: Samples, random: Generator) -> Samples:
    length = min(to_frames(random.uniform(1, 2.5)), len(samples))
    start = int(random.integers(len(samples) - length + 1))
    return with_noise(samples[start : start + length], random.uniform(20, 40), start)


def _trait_classifier(utterances: Sequence[_Utterance], trait: str) -> Classifier | None:
    known = [each for each in utterances if each.trait(trait)]
    values = [each.trait(trait) for each in known]
    if len(set(values)) < 2:
        return None
    rows = np.array([each.layers[_LAYERS_OF[trait]].ravel() for each in known])
    return Classifier.fit(rows, values, _FREEDOM)


def _space(utterances: Sequence[_Utterance], within_frames: Rows) -> Space:
    rows = np.array([each.timbre for each in utterances])
    between = covariance_within(rows, [each.speaker.speaker for each in utterances])
    between *= len(between) / (np.diag(between) / (np.diag(within_frames) + 1e-8)).sum()
    within = _SHARE_OF_FRAMES * within_frames + (1 - _SHARE_OF_FRAMES) * between
    return Space.fit(rows.mean(axis=0), within.astype(np.float32), _CAUTION)


def _sameness(utterances: Sequence[_Utterance], within_frames: Rows) -> Classifier:
    """Learnt on like speakers, a few at a time, in a space that was fitted without them."""
    rows, labels = [], []
    for held_out in _like_speakers({each.speaker for each in utterances}):
        space = _space([u for u in utterances if u.speaker not in held_out], within_frames)
        heard = [(u, space.place(u.timbre)) for u in utterances if u.speaker in held_out]
        for (one, here), (other, there) in combinations(heard, 2):
            is_same = one.example.bank.facts.same(one.speaker.speaker, other.speaker.speaker)
            if is_same is not None and one.example != other.example:
                rows.append(_comparison(here @ there, one.frames, other.frames))
                labels.append("same" if is_same else "other")
    return Classifier.fit(np.array(rows), labels, freedom=1)


def _like_speakers(speakers: Iterable[Speaker]) -> list[list[Speaker]]:
    in_order = sorted(speakers, key=lambda speaker: speaker.speaker)
    groups = []
    for alike in grouped(in_order, lambda s: (s.corpus, s.language, s.gender)).values():
        count = math.ceil(len(alike) / _HELD_OUT_TOGETHER)
        groups += [alike[start::count] for start in range(count)]
    return [group for group in groups if len(group) > 1]
