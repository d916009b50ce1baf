"""A broken pipeline scores 50% too, so a model that really listens has to score far above it."""

import re

import numpy as np
import pytest

import eartest
from eartest.audio.effects import Varispeed
from eartest.generation.amounts import REPEAT_SPEED
from eartest.tasks.registry import all_templates


class Known:
    """Sounds that are recognised by how they open."""

    def __init__(self, played):
        self.played = [(clip, np.trim_zeros(samples, "f")) for clip, samples in played]
        # A faded start is one sample late.
        self.openings = np.array(
            [[self.opening(samples[skip:]) for skip in (0, 1)] for _, samples in self.played]
        )

    def opening(self, samples):
        opening = np.pad(samples[:4000], (0, 4000))[:4000]
        return opening / np.linalg.norm(opening)

    def find(self, audio):
        fits = (self.openings @ self.opening(audio)).max(axis=1)
        assert fits.max() > 0.8
        clip, samples = self.played[fits.argmax()]
        return clip, len(samples)


class Correlator:
    """Gets only the request's audio, and finds the bank's clips in it."""

    def __init__(self, dataset):
        self.bank = bank = dataset.bank
        templates = all_templates()
        self.meanings = {
            item.question: (templates[item.template], item.slots)
            for item in dataset.items
            if item.task in ("aa", "sr")
        }
        questions = [clip for clip in bank.of_kind("question") if clip.text in self.meanings]
        self.questions = Known((clip, bank.samples(clip)) for clip in questions)
        self.sounds = Known(
            (clip, samples)
            for clip in bank.of_kind("sound", "scene")
            for samples in self.as_played(clip)
        )

    def as_played(self, clip):
        samples = self.bank.samples(clip)
        if clip.kind == "scene":
            return [samples[:80_000]]
        return [Varispeed(speed).apply(samples) for speed in REPEAT_SPEED.values()]

    def answer(self, request):
        audio, heard = request.audio, []
        while audio.any():
            gap = int((audio != 0).argmax())
            clip, frames = (self.sounds if heard else self.questions).find(audio[gap:])
            heard += [[]] if len(heard) < 2 or gap > 20_000 else []
            heard[-1].append(clip)
            audio = audio[gap + frames :]
        (question,), *recordings = heard
        if not recordings:
            return "Yes"
        template, slots = self.meanings[question.text]
        if template.task == "aa":
            return "Yes" if self.count(question.text, recordings[0]) else "No"
        return (
            "Yes"
            if template.rule(
                self.bank, slots, tuple(eartest.Recording(tuple(r)) for r in recordings)
            )
            else "No"
        )

    def count(self, question, clips):
        """From the question's words, not the template's rule."""
        named = sorted(
            (m.start(), t.label)
            for t in self.bank.facts.things.values()
            if t.events and (m := re.search(rf"\b{t.events}\b", question))
        )
        a, b = [*(sum(clip.label == label for clip in clips) for _, label in named), 0][:2]
        rules = {
            "twice": a == 2 * b,
            "as many": a == b,
            "even": a % 2 == 0,
            "odd": a % 2 == 1,
            "more": a > b,
            "fewer": a < b,
        }
        return next(holds for word, holds in rules.items() if word in question)


@pytest.fixture(scope="module")
def correlator(full):
    return Correlator(full)


@pytest.mark.slow
def test_a_model_that_listens_is_right(full, correlator):
    score = eartest.evaluate(correlator, full, tasks=["aa", "sr"], limit=400).score
    assert min(metrics.accuracy for metrics in score.tasks.values()) >= 0.98
    assert score.overall.pair_accuracy >= 0.96


@pytest.mark.slow
def test_it_falls_to_chance_when_the_evidence_is_muted(full, correlator):
    muted = eartest.Condition(control="question-only")
    score = eartest.evaluate(correlator, full, tasks=["aa", "sr"], limit=100, condition=muted).score
    assert [metrics.accuracy for metrics in score.tasks.values()] == [0.5, 0.5]
