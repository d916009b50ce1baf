"""The `sounds` ear: what makes a sound or a background, and which events have one source."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.cluster.hierarchy import fcluster, linkage

from eartest.audio.degrading import with_reverb
from eartest.audio.effects import Varispeed
from eartest.audio.io import Samples, Seconds, to_frames
from eartest.audio.level import strongest_stretch
from eartest.audio.mix import with_noise
from eartest.bank.facts import Facts, Thing
from eartest.models.reference.hearing import Odds
from eartest.models.reference.probes import Rows, Space, covariance_within, is_loud, unit
from eartest.models.reference.syllabus import Example
from eartest.models.reference.taggers import Tagger
from eartest.models.reference.whisper import ShortWhisper
from eartest.ordering import grouped

TUNE = "a tune"
"""Stands beside the labels, none of which has a space."""

_LAYERS = [2, 3, 4]
_LONGEST: Seconds = 10
_CAUTION = 1.0
_HEARINGS, _MOST_HEARINGS_A_CLIP = 1500, 8  # Of altered clips, while learning.
# A label's log-odds against any other rise so steeply with likeness, and are even at this one.
_STEEPNESS, _EVEN_LIKENESS = 16, 0.12
_TRUST_IN_KIN = 0.6
_EVEN_SCORE, _LEAST_SCORE = 0.02, 0.002
_TRUST_IN_TAGGER, _TRUST_BESIDE_TAGGER = 1.4, 0.5
_ONE_SOURCE = 0.35  # The likeness from which two events are taken for one source.


@dataclass(frozen=True)
class KnownSounds:
    """The typical place of each label of the train split."""

    space: Space
    labels: list[str]
    places: Rows

    @classmethod
    def learn(cls, whisper: ShortWhisper, sounds: Sequence[Example], random: Generator) -> Self:
        hearings = min(max(_HEARINGS // len(sounds), 1), _MOST_HEARINGS_A_CLIP)
        summaries, labels = [], []
        for example in sounds:
            clip = example.samples()
            versions = [clip, *(_altered(clip, random) for _ in range(hearings))]
            summaries += [_summary(whisper, version) for version in versions]
            labels += [TUNE if example.clip.kind == "tune" else example.clip.label] * len(versions)
        rows, names = np.array(summaries), sorted(set(labels))
        space = Space.fit(rows.mean(axis=0), covariance_within(rows, labels), _CAUTION)
        places = space.place(rows)
        typical = [places[np.array(labels) == name].mean(axis=0) for name in names]
        return cls(space, names, unit(np.array(typical)))


def _summary(whisper: ShortWhisper, samples: Samples) -> Rows:
    layers = whisper.layers(samples)[_LAYERS]
    return np.asarray(layers[:, is_loud(samples, layers.shape[1])].mean(axis=1).ravel())


def _altered(samples: Samples, random: Generator) -> Samples:
    """Part of the clip, as if from another such source, microphone and room."""
    samples = Varispeed(random.uniform(0.82, 1.22)).apply(samples)
    length = min(to_frames(random.uniform(1.5, 3)), len(samples))
    start = int(random.integers(len(samples) - length + 1))
    spectrum = np.fft.rfft(samples[start : start + length])
    heights = np.linspace(0, 1, len(spectrum)) ** 0.5
    gains = np.interp(heights, np.linspace(0, 1, 6), random.normal(0, 5, 6))
    samples = np.fft.irfft(spectrum * 10 ** (gains / 20)).astype(np.float32)
    seed = int(random.integers(2**31))
    if random.random() < 0.3:
        samples = with_reverb(samples, random.uniform(0.1, 0.6), seed)
    return with_noise(samples, random.uniform(20, 50), seed)


class SoundsEar:
    def __init__(
        self, whisper: ShortWhisper, known: KnownSounds, facts: Facts, tagger: Tagger | None
    ) -> None:
        self._whisper, self._known, self._tagger = whisper, known, tagger
        self._things = [thing for label, thing in facts.things.items() if is_audible(facts, label)]
        self._things.append(Thing(TUNE, audioset=frozenset({"Music"})))
        # A label with no train clip is heard as the labels are that people mix it up with.
        self._kin = {
            label: [other for other in known.labels if facts.same(label, other) is None]
            for label in filter(facts.describes, facts.things)
        }

    def odds(self, samples: Samples) -> Odds[str]:
        """Of each label, against one of which nothing is known."""
        return self._odds([samples], [self._place(samples)])

    def knows(self, label: str) -> bool:
        """Whether the label has train clips or, once the tagger has run, a class of its own."""
        is_tagged = self._tagger is not None and self._tagger.has_class_for(label)
        return is_tagged or label in self._known.labels

    def tell_apart(self, events: Sequence[Samples]) -> tuple[list[Odds[str]], list[int]]:
        """The odds for each source, and the source of each event."""
        places = [self._place(event) for event in events]
        sources = [0]
        if len(events) > 1:
            tree = linkage(places, method="average", metric="cosine")
            sources = (fcluster(tree, 1 - _ONE_SOURCE, criterion="distance") - 1).tolist()
        members = sorted(grouped(range(len(events)), sources.__getitem__).items())
        odds = [self._odds([events[n] for n in ns], [places[n] for n in ns]) for _, ns in members]
        return odds, sources

    def _place(self, samples: Samples) -> Rows:
        heard = strongest_stretch(samples, _LONGEST)
        return self._known.space.place(_summary(self._whisper, heard))

    def _odds(self, events: Sequence[Samples], places: Sequence[Rows]) -> Odds[str]:
        steps = _STEEPNESS * (self._known.places @ np.mean(places, axis=0) - _EVEN_LIKENESS)
        learnt = dict(zip(self._known.labels, steps.tolist(), strict=True))
        logits = {
            label: learnt.get(label) or _as_its_kin([learnt[k] for k in self._kin.get(label, ())])
            for label in (thing.label for thing in self._things)
        }
        if self._tagger:
            heard = strongest_stretch(np.concatenate(events), _LONGEST)
            for label, score in self._tagger.scores(heard, self._things).items():
                by_tagger = math.log((score + _LEAST_SCORE) / _EVEN_SCORE)
                logits[label] = _TRUST_IN_TAGGER * by_tagger + _TRUST_BESIDE_TAGGER * logits[label]
        return {label: math.exp(logit) for label, logit in logits.items()}


def is_audible(facts: Facts, label: str) -> bool:
    """Whether a label is a sound. Some name only a place at which sounds are heard."""
    thing = facts.things[label]
    return bool(thing.name or thing.kind != "place")


def _as_its_kin(logits: Sequence[float]) -> float:
    return _TRUST_IN_KIN * math.log(np.exp(logits).mean()) if logits else 0
