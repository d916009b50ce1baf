"""Dealing things out to two sides, so that every group among them is found on both.

A thing's side is a hash of its name, which no other thing can alter. It is moved from there only
where a group would otherwise have too few members on one side.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from eartest.bank.clips import SPLITS, TEST, TRAIN
from eartest.ordering import rank

_COSTS_OF_A_GAP = (100, 10, 1)
"""What it costs a group to lack its first, second and third member on one side."""
_MOST_TRIED = 30  # Bounds the search in a large bank.


@dataclass(eq=False)
class Lot:
    """Something that goes to one side whole.

    Attributes:
        name: The same on every machine.
        groups: What it counts towards, such as a label or an accent.
        side: `test` or `train`, or empty until it is dealt.
    """

    name: str
    groups: frozenset[Hashable]
    side: str = ""


def deal(lots: Sequence[Lot]) -> None:
    """Give a side to each lot that has none. The others stay where they are."""
    new = sorted((lot for lot in lots if not lot.side), key=lambda lot: (rank(lot.name), lot.name))
    for lot in new:
        lot.side = SPLITS[rank(lot.name) % len(SPLITS)]
    sides = _Sides(lots, movable=new)
    while sides.improve():
        pass


def _other(side: str) -> str:
    return TRAIN if side == TEST else TEST


class _Sides:
    def __init__(self, lots: Sequence[Lot], movable: Sequence[Lot]) -> None:
        self._counts = Counter((group, lot.side) for lot in lots for group in lot.groups)
        self._movable: dict[Hashable, list[Lot]] = defaultdict(list)
        for lot in movable:
            for group in sorted(lot.groups, key=repr):
                self._movable[group].append(lot)

    def improve(self) -> bool:
        """Make one helpful move for each group that has one. False if none has."""
        improved = False
        for group in self._movable:
            is_uneven = abs(self._counts[group, TEST] - self._counts[group, TRAIN]) > 1
            if is_uneven and self._cost(group):
                improved |= any(self._move_if_better(lots) for lots in self._moves_for(group))
        return improved

    def _moves_for(self, group: Hashable) -> Iterator[tuple[Lot, ...]]:
        """One lot off the group's fuller side, and then that with another in exchange."""
        fuller = max(SPLITS, key=lambda side: self._counts[group, side])
        leavers = self._some(group, fuller)
        yield from ((lot,) for lot in leavers)
        for lot in leavers:
            for shared in sorted(lot.groups - {group}, key=repr):
                yield from ((lot, other) for other in self._some(shared, _other(fuller)))

    def _some(self, group: Hashable, side: str) -> list[Lot]:
        return list(islice((lot for lot in self._movable[group] if lot.side == side), _MOST_TRIED))

    def _move_if_better(self, lots: Sequence[Lot]) -> bool:
        touched = {group for lot in lots for group in lot.groups}
        before = sum(map(self._cost, touched))
        self._move(lots)
        if sum(map(self._cost, touched)) < before:
            return True
        self._move(lots)
        return False

    def _move(self, lots: Sequence[Lot]) -> None:
        for lot in lots:
            for group in lot.groups:
                self._counts[group, lot.side] -= 1
                self._counts[group, _other(lot.side)] += 1
            lot.side = _other(lot.side)

    def _cost(self, group: Hashable) -> int:
        return sum(sum(_COSTS_OF_A_GAP[self._counts[group, side] :]) for side in SPLITS)
