"""Matching a template's candidates into twin pairs and crossed fours. No candidate is used twice."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from random import Random
from typing import Any, NamedTuple, TypeVar, cast

from eartest.bank.store import Bank
from eartest.generation.layout import fits
from eartest.ordering import in_turn
from eartest.tasks.template import Evidence, Question, Template

T = TypeVar("T")
Twins = tuple[Evidence, Evidence]

_HARD_SHARE = 0.9
_HARD_SEARCH = 400  # Bounds the cost of a pair in a large pool.


class Group(NamedTuple):
    template: Template
    question: Question
    pairs: tuple[Twins, ...]


def groups(
    bank: Bank, template: Template, questions: Iterable[Question], random: Random
) -> Iterator[Group]:
    """Every group that the template has, lazily, spread over its questions and pools."""

    def of_question(question: Question) -> Iterator[Group]:
        pools = _shuffled(template.pools(bank, question.slots), random)
        return in_turn(of_pool(question, pool) for pool in pools)

    def of_pool(question: Question, pool: Any) -> Iterator[Group]:
        answered = _answered(bank, template, question, pool)
        matched = (
            _fours(answered, random)
            if template.crossed
            else _pairs(bank, template, question, answered, random)
        )
        return (Group(template, question, pairs) for pairs in matched)

    return in_turn(map(of_question, _shuffled(questions, random)))


def has_items(bank: Bank, template: Template, question: Question) -> bool:
    return next(groups(bank, template, [question], Random(0)), None) is not None


def _answered(
    bank: Bank, template: Template, question: Question, pool: Any
) -> dict[Evidence, bool]:
    spoken = bank.question(question.text)
    answers = {}
    for candidate in template.candidates(bank, question.slots, pool):
        if None not in candidate:
            evidence = cast(Evidence, candidate)
            answer = template.rule(bank, question.slots, evidence)
            if answer is not None and fits(spoken, evidence):
                answers[evidence] = bool(answer)
    return answers


def _words(evidence: Evidence) -> Hashable:
    return tuple([clip.text for recording in evidence for clip in recording.clips if clip.text])


def _all_but_words(evidence: Evidence) -> Hashable:
    return tuple([(*[c.speaker or c.id for c in r.clips], r.scene, r.change) for r in evidence])


def _pairs(
    bank: Bank,
    template: Template,
    question: Question,
    answers: dict[Evidence, bool],
    random: Random,
) -> Iterator[tuple[Twins, ...]]:
    sides: dict[Hashable, tuple[list[Evidence], list[Evidence]]] = defaultdict(lambda: ([], []))
    for evidence in _shuffled(answers, random):
        sides[_words(evidence) if template.twins_share_words else None][answers[evidence]].append(
            evidence
        )

    def matched(noes: list[Evidence], yeses: list[Evidence]) -> Iterator[tuple[Twins, ...]]:
        while yeses and noes:
            yes = yeses.pop()
            searched = range(min(len(noes), _HARD_SEARCH) if random.random() < _HARD_SHARE else 0)
            index = next(
                (i for i in searched if template.is_hard(bank, question.slots, yes, noes[i])), 0
            )
            noes[index], noes[-1] = noes[-1], noes[index]
            yield ((yes, noes.pop()),)

    return in_turn(matched(*side) for side in sides.values())


def _fours(answers: dict[Evidence, bool], random: Random) -> list[tuple[Twins, ...]]:
    """Find two texts and two sounds whose four answers form a chequerboard, until none is left."""
    fixed = Random(
        len(answers)
    )  # How many fours are found depends on the order, so the set's seed may not.
    rows: dict[Hashable, tuple[dict[Hashable, Evidence], dict[Hashable, Evidence]]] = defaultdict(
        lambda: ({}, {})
    )
    for evidence in _shuffled(answers, fixed):
        rows[_words(evidence)][answers[evidence]][_all_but_words(evidence)] = evidence
    fours: list[tuple[Twins, ...]] = []
    open_rows = deque(_shuffled(combinations(rows.values(), 2), fixed))
    while open_rows:
        (first_no, first_yes), (second_no, second_yes) = both = open_rows.popleft()
        one = next((heard for heard in first_yes if heard in second_no), None)
        other = next((heard for heard in second_yes if heard in first_no), None)
        if one is not None and other is not None:
            fours.append(
                (
                    (first_yes.pop(one), first_no.pop(other)),
                    (second_yes.pop(other), second_no.pop(one)),
                )
            )
            open_rows.append(both)
    return _shuffled(fours, random)


def _shuffled(values: Iterable[T], random: Random) -> list[T]:
    # Python promises the same stream across versions for random() alone, not for shuffle().
    return sorted(values, key=lambda _: random.random())
