"""Filling a task with families, so that its templates share it evenly."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.generation.pairing import Family, families, has_items
from eartest.tasks.template import Template

MAX_TEMPLATE_SHARE = 0.4
_CROSSED_SHARE = 0.62
"""The share of a task that its crossed templates fill together, if it has both kinds."""
_SHARES_MATTER_FROM = 100


@dataclass
class Supply:
    """A template's families that have not been drawn yet."""

    template: Template
    remaining: Iterator[Family]
    fullness: float = 0.0
    """The pairs drawn from it so far, as a multiple of its due share of the task."""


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
        return "its questions are not voiced yet (`eartest bank speak`)"
    return f"it needs {template.needs}"


def draw(
    task: str, supplies: Sequence[Supply], wanted: int, give_up_at: int | None = None
) -> list[Family]:
    """Draw `wanted` items, always from the template that is furthest below its share.

    Small templates run out, and the rest go on. With `give_up_at`, it draws no more than that.
    """
    # Crossed templates come first, and so win a tie.
    unfinished = sorted(supplies, key=lambda supply: not supply.template.crossed)
    chosen: list[Family] = []
    count = 0
    while count < (give_up_at or wanted):
        if not unfinished:
            raise EartestError(
                f"The task {task} has {count:,} distinct items in this bank, and {wanted:,} were "
                "asked for. Ask for fewer, or add to the bank."
            )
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


def share_notices(task: str, chosen: Sequence[Family]) -> Iterator[str]:
    """Say so where templates ran out and left the task lopsided."""
    sizes: Counter[str] = Counter()
    for family in chosen:
        sizes[family.template.id] += family.size
    total = sizes.total()
    if total < _SHARES_MATTER_FROM:
        return
    [(largest, size)] = sizes.most_common(1)
    # With only one or two templates, the largest is bound to pass the limit.
    if len(sizes) > 2 and size > MAX_TEMPLATE_SHARE * total:
        yield (
            f"{largest} makes up {size / total:.0%} of {task}, because its other templates ran out."
        )
    in_fours = sum(family.size for family in chosen if family.size == 4)
    if 0 < in_fours <= total / 2:
        yield (
            f"Only {in_fours / total:.0%} of {task} comes in crossed fours, because those ran out."
        )
