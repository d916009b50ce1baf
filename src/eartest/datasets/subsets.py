"""Choosing part of a dataset.

The official files list all yes items first, so the first items of a dataset are never a sample.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from eartest.errors import EartestError, unknown
from eartest.items import Answer, Item
from eartest.ordering import grouped, in_turn, rank
from eartest.tasks.names import in_task_order, select_tasks

Unit = Sequence[Item]
"""What is chosen or left as a whole: a family, or an item that has no twin."""

SUBSETS = ("human",)
HUMAN_PER_TASK = 24


def select(
    items: Sequence[Item],
    *,
    tasks: Iterable[str] = (),
    subset: str | None = None,
    limit: int | None = None,
    splits_fours: bool = False,
) -> list[Item]:
    """Choose items, in an order whose every prefix is even over tasks and answers.

    A limit rounds up to a whole pair or crossed four. `splits_fours` chooses as the runs of formats
    1 and 2 did.
    """
    codes = set(select_tasks(tasks, {item.task for item in items}))
    items = [item for item in items if item.task in codes]
    if subset is not None:
        if subset not in SUBSETS:
            raise unknown("subset", subset, SUBSETS)
        items = human_subset(items)
    if limit is not None and limit < 1:
        raise EartestError(f"The limit must be at least 1, not {limit}.")

    by_task = grouped(items, lambda item: item.task)
    # Tasks take turns to start with yes, so that short prefixes are balanced too.
    units_by_task = (
        _units_in_order(by_task[code], yes_first=position % 2 == 0)
        for position, code in enumerate(in_task_order(by_task))
    )
    chosen: list[Item] = []
    for unit in in_turn(units_by_task) if splits_fours else _level(units_by_task):
        if limit is not None and len(chosen) >= limit:
            break
        chosen += unit
    return chosen


def _level(units_by_task: Iterable[Iterable[Unit]]) -> Iterator[Unit]:
    """Whole families, each from the task that then has the fewest items. Pairs go before fours."""
    ranked = []
    for position, units in enumerate(units_by_task):
        taken = 0
        for family in _in_blocks(units):
            taken += len(family)
            ranked.append((taken, len(family), position, family))
    return (family for *_, family in sorted(ranked, key=lambda each: each[:3]))


def _in_blocks(units: Iterable[Unit]) -> list[Unit]:
    """One task's families. Pairs come two in a row, so that every fourth item ends a family."""
    by_family = grouped(chain.from_iterable(units), lambda item: item.family).values()
    ordered: list[Unit] = []
    open_block: int | None = None
    for family in by_family:
        if len(family) != 2:
            ordered.append(family)
        elif open_block is None:
            ordered.append(family)
            open_block = len(ordered)
        else:
            ordered.insert(open_block, family)
            open_block = None
    # Pairs open the task where it has any, so that a small limit reaches it.
    first = next((place for place, family in enumerate(ordered) if len(family) == 2), 0)
    return [*ordered[first : first + 2], *ordered[:first], *ordered[first + 2 :]]


def whole_fours(items: Iterable[Item]) -> set[str]:
    """The ids of the crossed fours of which all four items are here.

    A subset may take part of a four, and the sound alone can answer such a part.
    """
    sizes = Counter(item.four_id for item in items if item.four_id)
    return {four_id for four_id, size in sizes.items() if size == 4}


def human_subset(items: Sequence[Item]) -> list[Item]:
    """24 items a task, with as many yes as no in each template, and no two from one family."""
    chosen: list[Item] = []
    for of_task in grouped(items, lambda item: item.task).values():
        templates = grouped(of_task, lambda item: item.template)
        both_answers = in_turn(_yes_and_no(templates[name]) for name in sorted(templates, key=rank))
        for yes_and_no in islice(both_answers, HUMAN_PER_TASK // 2):
            chosen += yes_and_no
    return chosen


def _yes_and_no(items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """A yes item and a no item at a time, each from a family that is not used yet."""
    ordered = sorted(items, key=lambda item: rank(item.id))
    used_families: set[str] = set()

    def unused(answer: Answer) -> Iterator[Item]:
        for item in ordered:
            if item.answer == answer and item.family not in used_families:
                used_families.add(item.family)
                yield item

    return zip(unused("yes"), unused("no"), strict=False)


def _units_in_order(items: Sequence[Item], yes_first: bool) -> Iterator[Unit]:
    """One task's pairs, and then its lone items with yes and no in turn."""
    units = grouped(items, lambda item: item.pair_id or item.id).values()
    pairs = [unit for unit in units if len(unit) > 1]
    lone = [unit for unit in units if len(unit) == 1]
    yeses = _spread_over_templates([unit for unit in lone if unit[0].answer == "yes"])
    noes = _spread_over_templates([unit for unit in lone if unit[0].answer == "no"])
    alternating = in_turn([yeses, noes] if yes_first else [noes, yeses])
    return chain(_spread_over_templates(pairs), alternating)


class _Placed(NamedTuple):
    position: float
    template: str
    unit: Unit


def _spread_over_templates(units: Sequence[Unit]) -> list[Unit]:
    """Order units so that every prefix holds the templates in the proportions of the whole.

    Each template's units are set at even steps along a line from 0 to 1, and the line is read from
    left to right. Each template starts at an offset of its own, so that none always comes first.
    """
    line = []
    for template, members in grouped(units, lambda unit: unit[0].template).items():
        # The two pairs of a four take neighbouring steps.
        members.sort(key=lambda unit: (rank(unit[0].family), unit[0].id))
        offset = rank(template) % 1000 / 1000
        for step, unit in enumerate(members):
            line.append(_Placed((step + offset) / len(members), template, unit))
    line.sort(key=lambda placed: (placed.position, placed.template))
    return [placed.unit for placed in line]
