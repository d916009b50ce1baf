"""Choosing the solved example of a one-shot run, without regard to the item's label."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.ordering import grouped, rank

_FAVOURITES = 16  # Items share a few examples, so that their audio is read once.


def choose_examples(dataset: Dataset, items: Sequence[Item], shot: str) -> dict[str, Item]:
    """Each item's example, by the item's id. A family shares one.

    They are drawn from the whole dataset, so that a larger limit keeps every earlier choice.
    """
    families = grouped(dataset.items, lambda item: item.family)
    ranked = sorted(dataset.items, key=lambda item: rank(item.id))
    by_task = grouped(ranked, lambda item: item.task)
    sounds_and_words = partial(_evidence_parts, dataset)
    chosen: dict[str, Item] = {}
    for template, of_template in grouped(items, lambda item: item.template).items():
        of_task = by_task[of_template[0].task]
        if shot == "same-template":
            candidates = [other for other in of_task if other.template == template]
        else:
            candidates = [other for other in of_task if other.template != template]
        for family, members in grouped(of_template, lambda item: item.family).items():
            example = _unrelated_example(families[family], candidates, sounds_and_words)
            if example is None and dataset.recipes:  # A template may have only one line.
                example = _unrelated_example(families[family], candidates, _clips)
            if example is None:
                raise EartestError(
                    f"No {shot} example is free of the evidence of {members[0].id}. "
                    "Use a larger dataset or the other --shot."
                )
            chosen |= {item.id: example for item in members}
    return chosen


def _unrelated_example(
    family: Sequence[Item], candidates: Sequence[Item], parts_of: Callable[[Item], list[str]]
) -> Item | None:
    """The first candidate that shares no evidence with a family, from a start of the family's."""
    family_id = family[0].family
    heard = {part for item in family for part in parts_of(item)}
    start = min(rank(family_id) % _FAVOURITES, len(candidates))
    for index in chain(range(start, len(candidates)), range(start)):
        candidate = candidates[index]
        if candidate.family != family_id and heard.isdisjoint(parts_of(candidate)):
            return candidate
    return None


def _clips(item: Item) -> list[str]:
    return [track.clip for track in item.tracks if track.role != "question"]


def _evidence_parts(dataset: Dataset, item: Item) -> list[str]:
    parts = dataset.evidence_parts(item)
    if parts is None:
        raise EartestError(
            "An export does not say which clips its items share. "
            "Run one-shot on the dataset folder."
        )
    return parts
