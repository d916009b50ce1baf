"""Models with a fault that is known, and solvers of chains that cut a corner."""

from collections import defaultdict
from dataclasses import replace
from random import Random

from helpers import key_of, opposite

import eartest
from eartest.datasets.recipes import evidence_of
from eartest.ordering import rank
from eartest.runs.controls import stimulus
from eartest.scoring.diagnosis import COMBINING, HEARING, KNOWING, SPEECH
from eartest.tasks.events import Event
from eartest.tasks.sentences import Setting, answer_to, sentences_in

FAULTS = (SPEECH, HEARING, KNOWING, COMBINING)
_SKILL_LACKED = {HEARING: "hear", KNOWING: "know"}


def facts_behind(parts):
    """By the id of a part, or of an item that has parts, its facts with their skills."""
    facts = defaultdict(set)
    for part in parts:
        for item_id in (part.id, *part.part_of):
            facts[item_id].add((part.task, part.pair_id))
    return dict(facts)


class Planted:
    """Its fault strikes a `share` of the questions or facts, and it then guesses.

    A fact that it lacks is lacking wherever it is needed. It also slips in `slips` of its replies.
    """

    def __init__(self, facts, fault, *, share=1.0, slips=0.0, yes_rate=0.5, seed=0):
        self.facts, self.fault, self.seed = facts, fault, seed
        self.share, self.slips, self.yes_rate = share, slips, yes_rate

    def _draw(self, *about):
        return rank(repr((self.seed, about))) / 2**48

    def _is_lost(self, item, control):
        facts = self.facts.get(item.id, {("hear", item.id)})
        if control in ("question-only", "transcript"):
            return True
        if self.fault == SPEECH:
            return control in (None, "noisy") and self._draw(item.id) < self.share
        if self.fault == COMBINING:
            return len(facts) > 1 and self._draw(item.id) < self.share
        if self.fault is None or (self.fault, control) == (HEARING, "described"):
            return False
        lacked = (fact for skill, fact in facts if skill == _SKILL_LACKED[self.fault])
        return any(self._draw(fact) < self.share for fact in lacked)

    def reply(self, item, control=None):
        if self._is_lost(item, control):
            return "yes" if self._draw("guess", item.id, control) < self.yes_rate else "no"
        has_slipped = self._draw("slip", item.id, control) < self.slips
        return opposite(item.answer) if has_slipped else item.answer


def requests_for(dataset, items, controls):
    """Which item and control each request stands for, since a model is told neither."""
    return {
        key_of(*stimulus(dataset, item, eartest.Condition(control=control))): (item, control)
        for item in items
        for control in controls
    }


def as_model(planted, requests):
    def model(request):
        asked = requests.get(key_of(request.prompt, request.audio))
        return planted.reply(*asked) if asked else "no"

    return model


def _scene_of(dataset, item):
    return Setting(dataset.bank, evidence_of(dataset.bank, item.tracks))


def _credit(answer, item):
    """A solver that is lost guesses."""
    return 0.5 if answer is None else float(answer == (item.answer == "yes"))


def without_order(dataset, item):
    """Its chance of being right, if it has every event with its level and overlap but no order."""
    scene, stretches = _scene_of(dataset, item), []
    for event in scene.events:
        if stretches and event.start < stretches[-1][0].end:
            stretches[-1].append(event)
        else:
            stretches.append([event])
    Random(item.id).shuffle(stretches)
    events, now = [], 0
    for stretch in stretches:
        shift = now - stretch[0].start
        events += [replace(e, start=e.start + shift, end=e.end + shift) for e in stretch]
        now += stretch[0].seconds + 1
    scene = Setting(dataset.bank, ())
    scene.events = events
    return _credit(answer_to(sentences_in(item.slots), scene), item)


def without_step(dataset, item, skipped):
    """The same if it skips a step, counted from 0. Without the first, it begins at any event."""
    scene, sentences = _scene_of(dataset, item), sentences_in(item.slots)
    credits = []
    for focus in [None] if skipped else scene.events:
        for each in sentences[:skipped] + sentences[skipped + 1 :]:
            if not isinstance(focus := each.follow(scene, focus), Event):
                break
        credits.append(_credit(focus, item))
    return sum(credits) / len(credits)
