"""A broken pipeline scores 50% too, so a model that really listens has to score far above it."""

import re

import numpy as np
import pytest

import eartest
from eartest.tasks.registry import all_templates


class Correlator:
    """Gets only the request's audio, and finds the bank's clips in it."""

    def __init__(self, bank):
        self.bank = bank
        templates = [
            template for template in all_templates().values() if template.task in ("aa", "sr")
        ]
        self.meanings = {
            q.text: (template, q.slots) for template in templates for q in template.questions(bank)
        }
        self.questions = self.known(
            [clip for clip in bank.of_kind("question") if clip.text in self.meanings]
        )
        self.sounds = self.known(bank.of_kind("sound", "scene"))

    def known(self, clips):
        return {
            clip: np.trim_zeros(self.bank.samples(clip), "f")[
                : 80_000 if clip.kind == "scene" else None
            ]
            for clip in clips
        }

    def find(self, audio, known):
        def fit(clip):
            # A faded start is one sample late.
            count = min(len(known[clip]), len(audio)) - 1
            pairs = [(audio[:count], known[clip][skip : skip + count]) for skip in (0, 1)]
            return max(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-12) for a, b in pairs)

        best = max(known, key=fit)
        assert fit(best) > 0.9
        return best

    def answer(self, request):
        audio, heard = request.audio, []
        while audio.any():
            gap = int((audio != 0).argmax())
            known = self.sounds if heard else self.questions
            clip = self.find(audio[gap:], known)
            heard += [[]] if len(heard) < 2 or gap > 20_000 else []
            heard[-1].append(clip)
            audio = audio[gap + len(known[clip]) :]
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
            if t.events and (m := re.search(t.events, question))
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
def correlator(bank):
    return Correlator(bank)


def test_a_model_that_listens_is_right(full, correlator):
    score = eartest.evaluate(correlator, full, tasks=["aa", "sr"], limit=400).score
    assert min(metrics.accuracy for metrics in score.tasks.values()) >= 0.98
    assert score.overall.pair_accuracy >= 0.96


def test_it_falls_to_chance_when_the_evidence_is_muted(full, correlator):
    muted = eartest.Condition(control="question-only")
    score = eartest.evaluate(correlator, full, tasks=["aa", "sr"], limit=100, condition=muted).score
    assert [metrics.accuracy for metrics in score.tasks.values()] == [0.5, 0.5]
