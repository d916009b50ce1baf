"""Choosing part of a dataset. The official files list all yes items first, so a prefix is never a sample."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from eartest.errors import EartestError, unknown
from eartest.items import Item
from eartest.tasks.names import in_task_order, select_tasks

T = TypeVar("T")
Unit = tuple[Item, ...]

SUBSETS = ("human",)
HUMAN_PER_TASK = 24


def select(
    items: Sequence[Item], *, tasks: Iterable[str] = (), subset: str | None = None, limit: int | None = None
) -> list[Item]:
    """Items in an order whose every prefix is even over tasks and answers. An odd limit rounds up to a whole pair."""
    codes = set(select_tasks(tasks, {item.task for item in items}))
    items = [item for item in items if item.task in codes]
    if subset is not None:
        if subset not in SUBSETS:
            raise unknown("subset", subset, SUBSETS)
        items = human_subset(items)
    if limit is not None and limit < 1:
        raise EartestError(f"The limit must be at least 1, not {limit}.")
    by_task = grouped(items, lambda item: item.task)
    chosen: list[Item] = []
    for unit in in_turn(_task_order(by_task[code], turn) for turn, code in enumerate(in_task_order(by_task))):
        if limit is not None and len(chosen) >= limit:
            break
        chosen += unit
    return chosen


def human_subset(items: Sequence[Item]) -> list[Item]:
    """24 items a task, with as many yes as no in each template, and no two from one pair or four."""
    chosen: list[Item] = []
    for members in grouped(items, lambda item: item.task).values():
        templates = grouped(members, lambda item: item.template)
        couples = in_turn(_unrelated_couples(templates[name]) for name in sorted(templates, key=rank))
        chosen += chain.from_iterable(islice(couples, HUMAN_PER_TASK // 2))
    return chosen


def grouped(values: Iterable[T], key: Callable[[T], Hashable]) -> dict[str, list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return dict(groups)  # type: ignore[arg-type]


def rank(text: str) -> int:
    """A fixed, arbitrary place in an order."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=6).digest())


def _unrelated_couples(items: Sequence[Item]) -> Iterator[Unit]:
    used: set[str] = set()

    def fresh(answer: str) -> Iterator[Item]:
        for item in sorted(items, key=lambda item: rank(item.id)):
            if item.answer == answer and item.family not in used:
                used.add(item.family)
                yield item

    return zip(fresh("yes"), fresh("no"), strict=False)


def _task_order(items: Sequence[Item], turn: int) -> Iterable[Unit]:
    units = [tuple(unit) for unit in grouped(items, lambda item: item.pair_id or item.id).values()]
    pairs = _spread([unit for unit in units if len(unit) > 1])
    singles = [_spread([u for u in units if len(u) == 1 and u[0].answer == answer]) for answer in ("yes", "no")]
    # Tasks take turns to start with yes, so that short prefixes are balanced too.
    return chain(pairs, in_turn(singles[:: -1 if turn % 2 else 1]))


def _spread(units: Sequence[Unit]) -> list[Unit]:
    """Order units so that every prefix holds the templates in the proportions of the whole."""
    placed = []
    for template, members in grouped(units, lambda unit: unit[0].template).items():
        members.sort(key=lambda unit: (rank(unit[0].family), unit[0].id))
        offset = rank(template) % 1000 / 1000
        placed += [((index + offset) / len(members), template, unit) for index, unit in enumerate(members)]
    return [unit for _, _, unit in sorted(placed, key=lambda entry: entry[:2])]


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each source, round and round. A source is opened only when its turn first comes."""
    unfinished: Iterable[Iterator[T]] = map(iter, sources)
    while unfinished:
        turn, unfinished = unfinished, []
        for source in turn:
            for value in islice(source, 1):
                yield value
                unfinished.append(source)
