"""Finding chains: a walk through two arrangements of one scene, which ends in opposite answers.

A chain is kept only if it needs every step. A solver that skips any one of them goes wrong or gets
lost in at least one twin.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from random import Random

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.generation.layout import fits
from eartest.generation.pairing import Family, Twins
from eartest.generation.scenes import staged, stock_of
from eartest.ordering import shuffled
from eartest.tasks import probes, steps
from eartest.tasks.chain import OPPOSITES, TEMPLATES, Chain
from eartest.tasks.events import Event
from eartest.tasks.free_speech import DeadEndError
from eartest.tasks.sentences import Script, Sentence, Sentences, Setting, question_of, script_of
from eartest.tasks.template import Evidence

_PATIENCE = 600  # Scenes in a row without a new chain.
_TWINS_A_SCENE = 6
_STEPS_A_TWIN = 4  # That are tried before the last, for each one that the chain is to have.
# The most that a solver may score on the twins if it skips the first step, or a later one.
_BEST_WITHOUT_FIRST, _BEST_WITHOUT_LATER = 0.65, 0.75
_NAME_AN_EVENT = (steps.find_sound, steps.find_sentence)
_ONE_STEP_IN_TWO = (steps.find_overlap, steps.take_overlap)
_COUNT_SENTENCES = [
    step("sentence") for step in (steps.take_next, steps.take_previous, steps.take_second)
]
_SELDOM_FIT = {
    *(steps.find_speaker, steps.find_topic, steps.take_same_speaker, steps.take_other_speaker),
    *(steps.take_same_topic, steps.take_louder, steps.take_by_length),
}
_NEED_NO_ORDER = {
    *(set(steps.PICKS) - {steps.find_animal, steps.find_sentence}),
    *(steps.take_overlap, steps.take_same_speaker, steps.take_other_speaker, steps.take_same_topic),
    *(probes.animal_class, probes.flies, probes.size, probes.gender, steps.speaker_heard),
}


def chain_script(bank: Bank) -> dict[Sentence, str]:
    """Every sentence that a chain on this bank may have."""
    stock = stock_of(bank)
    labels = {takes[0].label for takes in (*stock.animals, *stock.others)}
    tests = [test for template in TEMPLATES for test in template.tests]
    worded = script_of(bank.facts, [*steps.PICKS, *steps.MOVES, *(test.kind for test in tests)])

    def is_used(sentence: Sentence) -> bool:
        if sentence.kind is steps.find_sound:
            return sentence.value in labels
        return sentence in tests or sentence.kind in (*steps.PICKS, *steps.MOVES)

    return {sentence: text for sentence, text in worded.items() if is_used(sentence)}


def voiced_script(bank: Bank) -> Script:
    return {sentence: text for sentence, text in chain_script(bank).items() if bank.question(text)}


def has_chains(bank: Bank, template: Chain) -> bool:
    """Whether the bank would give a chain if all of its sentences were voiced."""
    return next(chain_families(bank, template, Random(0), chain_script(bank)), None) is not None


def chain_families(bank: Bank, template: Chain, random: Random, script: Script) -> Iterator[Family]:
    """Pairs of twins at each of the template's depths in turn, for as long as new ones turn up."""
    stock, search = stock_of(bank), _Search(bank, template, script, random)
    if not (stock.animals and stock.sentences and stock.backgrounds and search.tests):
        return
    used: set[frozenset[Clip]] = set()
    for depth in cycle(template.depths):
        for _ in range(_PATIENCE):
            family = search.family(depth)
            # A scene is known by its clips, so that no two pairs have the same ones.
            if family and (cast := frozenset(family.pairs[0].yes[0].clips)) not in used:
                used.add(cast)
                yield family
                break
        else:
            return


class _Scene(Setting):
    """It remembers where each sentence leads, since a search comes back to the same events."""

    def __init__(self, bank: Bank, evidence: Evidence) -> None:
        super().__init__(bank, evidence)
        self._reached: dict[tuple[Sentence, Event | None], Event | bool | None] = {}
        self._ways: dict[Event | None, list[tuple[Sentence, Event]]] = {}

    def ways(
        self, focus: Event | None, offered: Sequence[Sentence]
    ) -> list[tuple[Sentence, Event]]:
        """The steps that lead somewhere, with where. A focus is always offered the same steps."""
        if focus not in self._ways:
            reached = ((step, self.after(step, focus)) for step in offered)
            self._ways[focus] = [(step, end) for step, end in reached if isinstance(end, Event)]
        return self._ways[focus]

    def after(self, sentence: Sentence, focus: Event | None) -> Event | bool | None:
        key = sentence, focus
        if key not in self._reached:
            self._reached[key] = sentence.kind.meaning(self, focus, sentence.value)
        return self._reached[key]

    def chance_of(self, answer: bool, focus: Event, sentences: Sequence[Sentence]) -> float:
        """That a solver who is at `focus` gives this answer. If it gets lost, it guesses."""
        for sentence in sentences:
            reached = self.after(sentence, focus)
            if not isinstance(reached, Event):
                return 0.5 if reached is None else float(reached == answer)
            focus = reached
        raise ValueError("a chain ends in a test")


Trail = tuple[Event, ...]
"""The events that a chain's steps lead to in one scene."""


class _Search:
    def __init__(self, bank: Bank, template: Chain, script: Script, random: Random) -> None:
        self._bank, self._template, self._script, self._random = bank, template, script, random
        self._picks = [
            s for s in script if s.kind in steps.PICKS and s.kind is not steps.find_sound
        ]
        self._moves = [step for step in script if step.kind in steps.MOVES]
        self.tests = [test for test in template.tests if test in script]
        self._scenes: Sequence[_Scene] = ()
        self._tries_left = 0
        self._telling: dict[tuple[Event, Event], list[tuple[Sentence, bool]]] = {}

    def family(self, depth: int) -> Family | None:
        """From one try at a scene."""
        with suppress(DeadEndError):
            stage = staged(self._bank, self._random)
            first = _Scene(self._bank, (stage.recording(),))
            for _ in range(_TWINS_A_SCENE if len(first.events) > depth else 0):
                with suppress(DeadEndError):
                    second = _Scene(self._bank, (stage.twin(self._random).recording(),))
                    return self._family_of(depth, first, second)
        return None

    def _family_of(self, depth: int, *scenes: _Scene) -> Family:
        self._scenes, self._tries_left, self._telling = scenes, _STEPS_A_TWIN * depth, {}
        twins = [scene.evidence for scene in scenes]
        for sentences, is_first_yes in self._chains(depth, (), ((), ())):
            question = question_of(sentences, self._script)
            if all(fits(self._bank.spoken(question.text), evidence) for evidence in twins):
                pair = Twins(*(twins if is_first_yes else twins[::-1]))
                return Family(self._template, question, (pair,))
        raise DeadEndError

    def _chains(
        self, depth: int, taken: Sentences, trails: tuple[Trail, Trail]
    ) -> Iterator[tuple[Sentences, bool]]:
        """Each way to go on from the steps `taken`, with its answer in the first scene."""
        if len(taken) == depth:
            yield from self._endings(taken, trails)
            return
        other, (here, there) = self._scenes[1], trails
        for step, first in self._offered(taken, depth, here):
            second = other.after(step, there[-1] if there else None)
            if not isinstance(second, Event) or second in there:
                continue
            if self._tries_left == 0:
                return
            self._tries_left -= len(taken) < depth - 1
            yield from self._chains(depth, (*taken, step), ((*here, first), (*there, second)))

    def _offered(self, taken: Sentences, depth: int, trail: Trail) -> list[tuple[Sentence, Event]]:
        """In the first scene, in a random order that favours the kinds that seldom fit."""
        scene, random = self._scenes[0], self._random
        if taken:
            last = taken[-1]
            # A step that is said twice in a row sounds like a repeat.
            ways = [
                (step, end)
                for step, end in scene.ways(trail[-1], self._moves)
                if end not in trail and step != last and (last.kind, step.kind) != _ONE_STEP_IN_TWO
            ]
        else:
            heard = (steps.find_sound(event.clip.label) for event in scene.events)
            ways = scene.ways(None, [*self._picks, *(s for s in heard if s in self._script)])
            if depth == 1:  # With an event that is named outright, it would be a single fact.
                ways = [(step, end) for step, end in ways if step.kind not in _NAME_AN_EVENT]
        return sorted(ways, key=lambda way: random.random() - (way[0].kind in _SELDOM_FIT) / 2)

    def _endings(
        self, taken: Sentences, trails: tuple[Trail, Trail]
    ) -> Iterator[tuple[Sentences, bool]]:
        ends = trails[0][-1], trails[1][-1]
        if ends not in self._telling:
            self._telling[ends] = list(self._tests_that_tell_apart(*ends))
        if not self._telling[ends] or (len(taken) > 1 and not all(map(_crosses, trails))):
            return
        for test, answer in shuffled(self._telling[ends], self._random):
            chain = (*taken, test)
            # After "the second sentence after it", "the first sentence" has two meanings.
            if test.kind is steps.speaker_of_end and taken[-1] in _COUNT_SENTENCES:
                continue
            needs_order = len(taken) == 1 or any(s.kind not in _NEED_NO_ORDER for s in chain)
            if needs_order and self._needs_every_step(chain, trails, answer):
                yield chain, answer

    def _tests_that_tell_apart(self, here: Event, there: Event) -> Iterator[tuple[Sentence, bool]]:
        """Each with its answer in the first scene."""
        one, other = self._scenes
        for test in self.tests:
            answer = one.after(test, here)
            if answer is None or other.after(test, there) in (None, answer):
                continue
            scene, end = (other, there) if answer else (one, here)
            if test not in OPPOSITES or scene.after(OPPOSITES[test], end):  # The no is a near miss.
                yield test, bool(answer)

    def _needs_every_step(self, chain: Sentences, trails: Sequence[Trail], answer: bool) -> bool:
        """A solver that skips the first step begins at any event."""
        for skipped in reversed(range(len(chain) - 1)):
            chances = [
                scene.chance_of(right, start, chain[skipped + 1 :])
                for scene, trail, right in zip(
                    self._scenes, trails, (answer, not answer), strict=True
                )
                for start in ([trail[skipped - 1]] if skipped else scene.events)
            ]
            best = _BEST_WITHOUT_LATER if skipped else _BEST_WITHOUT_FIRST
            if sum(chances) > best * len(chances):
                return False
        return True


def _crosses(trail: Trail) -> bool:
    """Whether it leads to both speech and a sound."""
    return len({event.sort == "sentence" for event in trail}) == 2
