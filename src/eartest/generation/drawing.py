"""Filling a task with families, so that its templates share it evenly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import NamedTuple

from eartest.bank.store import Bank
from eartest.generation.pairing import Family, families, has_items
from eartest.tasks.template import Template

NOT_VOICED = "its questions are not voiced yet (`eartest bank speak`)"
_CROSSED_SHARE = 0.62
"""The share of a task that its crossed templates fill together, if it has both kinds."""


@dataclass
class Supply:
    """A template's families that have not been drawn yet."""

    template: Template
    remaining: Iterator[Family]
    fullness: float = 0.0
    """The pairs drawn from it so far, as a multiple of its due share of the task."""


class Drawn(NamedTuple):
    """What one task got."""

    families: list[Family]
    left_out: dict[str, str]
    """For each template that yields nothing, the reason."""

    @property
    def size(self) -> int:
        return sum(family.size for family in self.families)


def draw_task(bank: Bank, templates: Sequence[Template], seed: int, wanted: int) -> Drawn:
    supplies, left_out = [], {}
    for template in templates:
        if supply := open_supply(bank, template, seed):
            supplies.append(supply)
        else:
            left_out[template.id] = shortfall(bank, template)
    return Drawn(draw(supplies, wanted), left_out)


def voiced_families(bank: Bank, template: Template, seed: int = 0) -> Iterator[Family]:
    """A template's families, for the questions that the bank has voiced."""
    voiced = [question for question in template.questions(bank) if bank.question(question.text)]
    # Seeding with text hashes it, so that neighbouring seeds have nothing in common.
    return families(bank, template, voiced, Random(f"{seed}/{template.id}"))


def open_supply(bank: Bank, template: Template, seed: int) -> Supply | None:
    """None if the template yields nothing from this bank."""
    remaining = voiced_families(bank, template, seed)
    first = next(remaining, None)
    return None if first is None else Supply(template, chain([first], remaining))


def shortfall(bank: Bank, template: Template) -> str:
    """Why a template yields no items from a bank."""
    if any(has_items(bank, template, question) for question in template.questions(bank)):
        return NOT_VOICED
    return f"it needs {template.needs}"


def draw(supplies: Sequence[Supply], wanted: int) -> list[Family]:
    """Draw up to `wanted` items, always from the template that is furthest below its share.

    Small templates run out, and the rest go on.
    """
    # Crossed templates come first, and so win a tie.
    unfinished = sorted(supplies, key=lambda supply: not supply.template.crossed)
    chosen: list[Family] = []
    count = 0
    while count < wanted and unfinished:
        neediest = min(unfinished, key=lambda supply: supply.fullness)
        family = next(neediest.remaining, None)
        if family is None:
            unfinished.remove(neediest)
            continue
        neediest.fullness += len(family.pairs) / _due_share(neediest.template, supplies)
        if count + family.size > wanted:  # There is room for only one pair of this four.
            family = family._replace(pairs=family.pairs[:1])
        chosen.append(family)
        count += family.size
    return chosen


def _due_share(template: Template, supplies: Sequence[Supply]) -> float:
    """The crossed templates split their part of the task evenly, and so do the others."""
    of_its_kind = sum(supply.template.crossed == template.crossed for supply in supplies)
    return (_CROSSED_SHARE if template.crossed else 1 - _CROSSED_SHARE) / of_its_kind
