"""Audio arithmetics: count events of one or two kinds, among three.

Twins differ in what one event is, and that swaps the counts of two kinds: two barks, two moos and a
quack against two barks, a moo and two quacks. So both have as many events, in groups of the same
sizes, and only telling which kind is which gives the answer.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations, permutations, product
from random import Random
from typing import NamedTuple

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.ordering import grouped, shuffled
from eartest.tasks import probes
from eartest.tasks.derivation import Derives
from eartest.tasks.evidence import with_next
from eartest.tasks.known import same_sound
from eartest.tasks.sentences import Fact
from eartest.tasks.stating import name_of, opening, times
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template

_COUNTS = range(1, 5)
_MOST_EVENTS = 9
_ORDERS_PER_SWAP = 4
_MOST_OTHER_KINDS = 11  # For one question, so that a large bank takes no longer.

Counts = tuple[int, ...]
"""How many events each kind has. The kinds that are counted come first."""
Order = tuple[int, ...]
"""The kind of each event in turn, as a position in `Counts`."""


class _Pool(NamedTuple):
    """Exactly one pair of twins."""

    labels: tuple[str, ...]
    orders: tuple[Order, Order]


@lru_cache(maxsize=3)
def _takes(bank: Bank) -> dict[str, list[Clip]]:
    """The countable clips of each label."""
    clips = (clip for clip in bank.of_kind("sound") if clip.countable and bank.thing(clip).events)
    return grouped(clips, lambda clip: clip.label)


def _are_distinct(bank: Bank, labels: Iterable[str]) -> bool:
    return all(same_sound(bank.facts, a, b) is False for a, b in combinations(set(labels), 2))


class _Swap(NamedTuple):
    """Turning one event of the kind `source` into one of the kind `target`."""

    before: Counts
    after: Counts
    source: int
    target: int


def _swaps(kinds: int, events: int | None) -> Iterator[_Swap]:
    """`events` is their total, if a dial sets it."""
    counts = _COUNTS if events is None else range(1, (events + 1) // 2 + 1)
    for before in product(counts, repeat=kinds):
        for source, target in permutations(range(kinds), 2):
            after = list(before)
            after[source] -= 1
            after[target] += 1
            if events is None:
                # Two kinds cannot be equal in one twin and keep their sizes in the other.
                keeps_sizes = kinds == 2 or sorted(after) == sorted(before)
                is_wanted = keeps_sizes and sum(before) <= _MOST_EVENTS
            else:
                is_wanted = sum(before) == events  # Few totals would let twins keep their sizes.
            if is_wanted and all(count in counts for count in after):
                yield _Swap(before, tuple(after), source, target)


@cache
def _twin_orders(
    holds: Callable[[Counts], bool], kinds: int, events: int | None
) -> list[tuple[Order, Order]]:
    """A few orders of events for each swap that turns a yes into a no. None is used twice."""
    fixed = Random(kinds)  # Not the set's seed, on which the number of items must not depend.
    twins = []
    used: set[Order] = set()
    deciding = [
        swap for swap in _swaps(kinds, events) if holds(swap.before) and not holds(swap.after)
    ]
    for swap in deciding * _ORDERS_PER_SWAP:
        kept = [kind for kind, count in enumerate(swap.before) for _ in range(count)]
        kept.remove(swap.source)
        kept = shuffled(kept, fixed)
        place = int(fixed.random() * (len(kept) + 1))
        yes, no = ((*kept[:place], kind, *kept[place:]) for kind in (swap.source, swap.target))
        if used.isdisjoint((yes, no)):
            used.update((yes, no))
            twins.append((yes, no))
    return twins


@dataclass(eq=False)
class _Counting(Derives):
    id: str
    wording: str
    holds: Callable[[Counts], bool]
    events: int | None = None
    needs = "two countable sounds, or better three, whose `events` are named in things.csv"

    @abstractmethod
    def counted(self, slots: Slots) -> list[str]:
        """The labels that the question names."""

    def tuned(self, dials: Mapping[str, float]) -> Template:
        return replace(self, events=int(dials["events"])) if "events" in dials else self

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_Pool]:
        counted = self.counted(slots)
        others = sorted(_takes(bank).keys() - counted)
        if len(others) > _MOST_OTHER_KINDS:
            others = shuffled(others, Random(repr(counted)))[:_MOST_OTHER_KINDS]
        # A small bank may have no third kind, and three events leave no room for one.
        for kinds in (2,) if self.events == 3 else (3, 2):
            casts = [(*counted, *rest) for rest in combinations(others, kinds - len(counted))]
            if casts := [labels for labels in casts if _are_distinct(bank, labels)]:
                orders = _twin_orders(self.holds, kinds, self.events)
                return [_Pool(labels, twins) for labels, twins in product(casts, orders)]
        return []

    def candidates(self, bank: Bank, slots: Slots, pool: _Pool) -> Iterable[Candidate]:
        takes = _takes(bank)
        for order in pool.orders:
            # The same draws for both twins, so that the events they share are the same takes.
            fixed = Random(repr(pool))
            choices = (takes[pool.labels[kind]] for kind in order)
            clips = (of_kind[int(fixed.random() * len(of_kind))] for of_kind in choices)
            yield (Recording(tuple(clips)),)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        clips = evidence[0].clips
        labels = [clip.label for clip in clips]
        if not all(clip.countable for clip in clips) or not _are_distinct(bank, labels):
            return None
        counts = tuple(labels.count(label) for label in self.counted(slots))
        return self.holds(counts) if all(counts) else None  # A question presumes what it names.

    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterable[Fact]:
        labels = [clip.label for clip in evidence[0].clips]
        for label in self.counted(slots):
            count, name = labels.count(label), opening(name_of(bank.facts.things[label]))
            asked = (probes.count_events(label), probes.count(count))
            yield Fact("hear", f"{name} is heard {times(count)}.", asked)

    def _question(self, bank: Bank, slots: Slots) -> Question:
        events = (bank.facts.things[label].events for label in self.counted(slots))
        return Question(f"In the sounds that follow, {self.wording.format(*events)}?", slots)


class Comparison(_Counting):
    def counted(self, slots: Slots) -> list[str]:
        return [slots["first"], slots["second"]]

    def questions(self, bank: Bank) -> Iterable[Question]:
        for first, second in with_next(sorted(_takes(bank)), 2):
            yield self._question(bank, {"first": first, "second": second})

    def wordings(self, bank: Bank) -> Iterable[Question]:
        for first, second in permutations(_takes(bank), 2):
            yield self._question(bank, {"first": first, "second": second})


class Parity(_Counting):
    def counted(self, slots: Slots) -> list[str]:
        return [slots["first"]]

    def questions(self, bank: Bank) -> Iterable[Question]:
        return (self._question(bank, {"first": label}) for label in sorted(_takes(bank)))

    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterable[Fact]:
        yield from super().facts(bank, slots, evidence)
        count = sum(clip.label == slots["first"] for clip in evidence[0].clips)
        parity = "odd" if count % 2 else "even"
        asked = (probes.think_of_number(count), probes.parity(parity))
        yield Fact("know", f"{count} is an {parity} number.", asked)


TEMPLATES = [
    Comparison("aa_0", "are there exactly as many {} as {}", lambda n: n[0] == n[1]),
    Comparison("aa_1", "are there exactly twice as many {} as {}", lambda n: n[0] == 2 * n[1]),
    Parity("aa_2", "is there an even number of {}", lambda n: n[0] % 2 == 0),
    Parity("aa_3", "is there an odd number of {}", lambda n: n[0] % 2 == 1),
    Comparison("aa_4", "are there more {} than {}", lambda n: n[0] > n[1]),
    Comparison("aa_5", "are there fewer {} than {}", lambda n: n[0] < n[1]),
]
