"""Choosing the solved example of a one-shot run, without regard to the item's label."""

from collections.abc import Sequence
from itertools import chain

from eartest.datasets.audit.slots import slot_values
from eartest.datasets.base import Dataset
from eartest.datasets.generated import GeneratedDataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.ordering import grouped, rank

_FAVOURITES = 16  # Items share a few examples, so that their audio is read once.


def choose_examples(dataset: Dataset, items: Sequence[Item], shot: str) -> dict[str, Item]:
    """Drawn from the whole dataset, so that a larger --limit keeps every earlier choice."""
    if dataset.origin == "generated" and not isinstance(dataset, GeneratedDataset):
        raise EartestError(
            "An export does not say which clips its items share. Run one-shot on the dataset folder."
        )
    families = grouped(dataset.items, lambda item: item.family)
    by_task = grouped(sorted(dataset.items, key=lambda item: rank(item.id)), lambda item: item.task)
    chosen: dict[str, Item] = {}
    for template, members in grouped(items, lambda item: item.template).items():
        pool = [
            other
            for other in by_task[members[0].task]
            if (other.template == template) == (shot == "same-template")
        ]
        for family, twins in grouped(members, lambda item: item.family).items():
            heard = {part for item in families[family] for part in _evidence(dataset, item)}
            start = rank(family) % _FAVOURITES
            ordered = (
                pool[index]
                for index in chain(range(start, len(pool)), range(min(start, len(pool))))
            )
            example = next(
                (
                    e
                    for e in ordered
                    if e.family != family and heard.isdisjoint(_evidence(dataset, e))
                ),
                None,
            )
            if example is None:
                raise EartestError(
                    f"No {shot} example is free of the evidence of {twins[0].id}. "
                    "Use a larger dataset or the other --shot."
                )
            chosen |= {item.id: example for item in twins}
    return chosen


def _evidence(dataset: Dataset, item: Item) -> list[str]:
    if isinstance(dataset, GeneratedDataset):
        return [
            dataset.bank.clips[track.clip].text or track.clip
            for track in item.tracks
            if track.role != "question"
        ]
    return slot_values(item, "sound", "utterance", "dialogue") or slot_values(item, "speaker")
