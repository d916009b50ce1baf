"""Audio arithmetics: count two kinds of event."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from random import Random

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.tasks.evidence import with_next
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template

_COUNTS = range(1, 5)
_ORDERS_PER_COUNT = 4
_NEEDS = "two countable sounds whose `events` are named in things.csv"


def _takes(bank: Bank) -> dict[str, list[Clip]]:
    takes: dict[str, list[Clip]] = {}
    for clip in bank.of_kind("sound"):
        if clip.countable and bank.thing(clip).events:
            takes.setdefault(clip.label, []).append(clip)
    return takes


@cache
def _orders(first: int, second: int) -> list[tuple[int, ...]]:
    return [order for order in product((0, 1), repeat=first + second) if sum(order) == second]


def _sequences(takes: tuple[Clip, Clip], counts: Iterable[tuple[int, int]]) -> Iterable[Candidate]:
    fixed = Random(takes[0].id + takes[1].id)  # Not the set's seed: capacity must not depend on it.
    for first, second in counts:
        orders = _orders(first, second)
        for order in sorted(orders, key=lambda _: fixed.random())[:_ORDERS_PER_COUNT]:
            yield (Recording(tuple(takes[which] for which in order)),)


def _count(evidence: Evidence, label: str) -> int:
    return sum(clip.label == label for clip in evidence[0].clips)


def _can_be_counted(bank: Bank, evidence: Evidence) -> bool:
    clips = set(evidence[0].clips)
    return all(
        a.countable and bank.facts.same(a.label, b.label) is not None
        for a, b in product(clips, clips)
    )


@dataclass
class Comparison(Template):
    id: str
    wording: str
    holds: Callable[[int, int], bool]
    ratio: int = 1
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        things = bank.facts.things
        for first, second in with_next(sorted(_takes(bank)), 3):
            text = self.wording.format(things[first].events, things[second].events)
            yield Question(
                f"In the sounds that follow, are there {text}?", {"first": first, "second": second}
            )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Clip, Clip]]:
        takes = _takes(bank)
        return list(product(takes[slots["first"]], takes[slots["second"]]))

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Clip, Clip]) -> Iterable[Candidate]:
        return _sequences(pool, product(_COUNTS, _COUNTS))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        if not _can_be_counted(bank, evidence):
            return None
        return self.holds(_count(evidence, slots["first"]), _count(evidence, slots["second"]))

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return abs(_count(no, slots["first"]) - self.ratio * _count(no, slots["second"])) <= 1


@dataclass
class Parity(Template):
    id: str
    parity: str
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        for label in sorted(_takes(bank)):
            events = bank.facts.things[label].events
            yield Question(
                f"In the sounds that follow, is there an {self.parity} number of {events}?",
                {"first": label},
            )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Clip, Clip | None]]:
        takes = _takes(bank)
        counted = takes.pop(slots["first"])
        return list(product(counted, [None, *(clips[0] for clips in takes.values())]))

    def candidates(
        self, bank: Bank, slots: Slots, pool: tuple[Clip, Clip | None]
    ) -> Iterable[Candidate]:
        counted, other = pool
        return _sequences((counted, other or counted), product(_COUNTS, _COUNTS if other else [0]))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        if not _can_be_counted(bank, evidence):
            return None
        return ("even", "odd")[_count(evidence, slots["first"]) % 2] == self.parity

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return abs(_count(yes, slots["first"]) - _count(no, slots["first"])) == 1


TEMPLATES = [
    Comparison("aa_0", "exactly as many {} as {}", lambda first, second: first == second),
    Comparison(
        "aa_1", "exactly twice as many {} as {}", lambda first, second: first == 2 * second, ratio=2
    ),
    Parity("aa_2", "even"),
    Parity("aa_3", "odd"),
    Comparison("aa_4", "more {} than {}", lambda first, second: first > second),
    Comparison("aa_5", "fewer {} than {}", lambda first, second: first < second),
]
