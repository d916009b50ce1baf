"""A set in which some templates or facets are more common, mixed with ordinary items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

from eartest.bank.store import Bank
from eartest.datasets.generated.facets import FACETS
from eartest.datasets.spec import GenerationSpec
from eartest.errors import EartestError, unknown
from eartest.generation.drawing import voiced_families
from eartest.generation.pairing import Family
from eartest.items import Item
from eartest.ordering import grouped, in_turn
from eartest.tables import as_label
from eartest.tasks.template import Template

Items = list[Item]
"""Those of one family."""

_TIMES_AS_COMMON = 3.5
_USUAL_SHARE, _LARGEST_SHARE = 0.4, 0.8  # Of the set, that the aims take together.
_PATIENCE = 100  # Families of a template in a row that miss the aim.
_OF_THE_ITEM = ("task", "template")
_CORPORA = {
    "ESC-50": ("baby", "car_horn", "chainsaw", "church_bell", "hand_saw", "helicopter", "toilet"),
    "FSD50K": ("doorbell", "gong"),
    "UrbanSound8K": ("playground",),
    "AudioSet": ("bagpipes", "duck", "goose", "lion", "mosquito", "violin", "wolf"),
}
"""Where to find the test split's labels that have no train clip."""


class Aim(NamedTuple):
    facet: str
    values: tuple[str, ...]

    @classmethod
    def read(cls, text: str) -> Self:
        name, _, values = text.partition("=")
        facet, known = as_label(name), [*_OF_THE_ITEM, *FACETS]
        if facet not in known:
            raise unknown("facet", facet, known)
        if not values.strip():
            raise EartestError(f"An aim is written as in sound=dog, and not as {text!r}.")
        return cls(facet, tuple(map(as_label, values.split(","))))

    def hits(self, items: Iterable[Item]) -> int:
        own = (
            [getattr(i, self.facet)] if self.facet in _OF_THE_ITEM else i.facets.get(self.facet, ())
            for i in items
        )
        return sum(any(as_label(value) in self.values for value in values) for values in own)

    def __str__(self) -> str:
        return f"{self.facet} {' or '.join(self.values)}"


class _Quota(NamedTuple):
    aim: Aim
    hits: float
    items: float

    def filled_from(self, offered: Iterable[Items]) -> list[Items]:
        chosen, hits, items = [], 0, 0
        for family in offered:
            if hits >= self.hits and items >= self.items:
                break
            chosen.append(family)
            hits, items = hits + self.aim.hits(family), items + len(family)
        return chosen


def aimed(
    plain: Sequence[Items],
    spec: GenerationSpec,
    bank: Bank,
    templates: Sequence[Template],
    finished: Callable[[Family], Items],
) -> tuple[list[Items], list[str]]:
    """The families, and notices. No item repeats, so a set shrinks where an aim has few."""
    usual = list(chain(*plain))
    aims = list(dict.fromkeys(map(Aim.read, spec.aims)))

    def quota(aim: Aim, scale: float) -> _Quota:
        hits = min(_TIMES_AS_COMMON * aim.hits(usual), _LARGEST_SHARE * len(usual))
        return _Quota(aim, scale * hits, scale * len(usual) * _USUAL_SHARE / len(aims))

    def offered(aim: Aim) -> Iterator[Items]:
        # The plain set's come too, in case the search gives up on a template before them.
        supplies = (
            _hitting(aim, map(finished, voiced_families(bank, template, spec.seed)))
            for template in templates
            if aim.facet not in _OF_THE_ITEM
            or as_label(template.id if aim.facet == "template" else template.task) in aim.values
        )
        return _distinct(chain(in_turn(supplies), filter(aim.hits, plain)))

    found = {aim: quota(aim, 1).filled_from(offered(aim)) for aim in aims}
    reached = [aim.hits(chain(*found[aim])) / quota(aim, 1).hits for aim in aims if aim.hits(usual)]
    scale = min([1, *reached])
    of_aims = in_turn(quota(aim, scale).filled_from(found[aim]) for aim in aims)
    chosen = _up_to(_LARGEST_SHARE * scale * len(usual), _distinct(of_aims))
    ordinary = in_turn(grouped(plain, lambda family: family[0].task).values())
    chosen = _up_to(scale * len(usual), _distinct(chain(chosen, ordinary)))

    items = list(chain(*chosen))
    notices = [_notice(aim, items, usual) for aim in aims]
    if len(items) < len(usual):
        notices.append(
            f"It has {len(items):,} items in place of {len(usual):,}, since the bank has few for "
            "some aim and no item repeats."
        )
    tasks = list(dict.fromkeys(item.task for item in usual))
    return sorted(chosen, key=lambda family: tasks.index(family[0].task)), notices


def _hitting(aim: Aim, families: Iterable[Items]) -> Iterator[Items]:
    misses = 0
    for family in families:
        misses = 0 if aim.hits(family) else misses + 1
        if misses == _PATIENCE:
            return
        if not misses:
            yield family


def _distinct(families: Iterable[Items]) -> Iterator[Items]:
    """A set's last four may have been cut to a pair, so they are known by their items."""
    seen: set[str] = set()
    for family in families:
        if seen.isdisjoint(ids := [item.id for item in family]):
            seen.update(ids)
            yield family


def _up_to(size: float, families: Iterable[Items]) -> list[Items]:
    chosen, count = [], 0
    for family in families:
        if count >= size:
            break
        chosen.append(family)
        count += len(family)
    return chosen


def _notice(aim: Aim, items: Sequence[Item], usual: Sequence[Item]) -> str:
    if hits := aim.hits(items):
        share, usual_share = hits / len(items), aim.hits(usual) / len(usual)
        return (
            f"Aimed at {aim}: {share:.1%} of the items, against {usual_share:.1%} in a plain set."
        )
    corpus = next((name for name, labels in _CORPORA.items() if aim.values[0] in labels), None)
    where = f" {corpus} has such recordings. Put some in a bank, and give it as --bank."
    return f"Could not aim at {aim}, which no item of this split and these tasks has." + (
        where if corpus else ""
    )
