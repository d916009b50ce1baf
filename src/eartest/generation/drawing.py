"""Filling each task with families, evenly over its templates, as far as the bank goes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import NamedTuple, NoReturn

from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.generation.chains import chain_families, has_chains, voiced_script
from eartest.generation.lacks import what_is_lacking
from eartest.generation.pairing import Family, families, has_items
from eartest.tasks.chain import Chain
from eartest.tasks.known import unknown_names
from eartest.tasks.registry import is_built_in
from eartest.tasks.template import Template

USUAL_SIZE = 1000
_MOST_PER_TASK = 100_000
_QUICKLY_COUNTED = 6_000
_SOONEST_USED_UP = ("atd", "sr", "tsr")  # They are drawn first, so that a refusal comes soon.
_NOT_VOICED = "its questions are not voiced yet"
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
    unknown: Sequence[str] = ()
    """A sentence for each kind of name that keeps clips out of the task."""

    @property
    def size(self) -> int:
        return sum(family.size for family in self.families)

    @property
    def why_empty(self) -> str:
        """The reason that is easiest to mend, or else that of the task's first template."""
        reasons = list(self.left_out.values())
        return next((each for each in reasons if each.startswith(_NOT_VOICED)), reasons[0])


def draw_tasks(
    bank: Bank,
    templates_of: Mapping[str, Sequence[Template]],
    seed: int,
    per_task: int | None,
    *,
    were_named: bool,
) -> dict[str, Drawn]:
    """A task that has no items is passed over, unless tasks or templates were named."""
    wanted = per_task or USUAL_SIZE
    if wanted > _MOST_PER_TASK:
        _refuse_too_many(bank, templates_of, seed, wanted)
    of_task: dict[str, Drawn] = {}
    size, smallest = wanted, None
    for task in sorted(templates_of, key=lambda code: code not in _SOONEST_USED_UP):
        drawn = of_task[task] = draw_task(bank, templates_of[task], seed, size)
        if not drawn.families and were_named:
            raise EartestError(
                " ".join(
                    [
                        f"The task {task} has 0 distinct items in this bank: {drawn.why_empty}.",
                        *drawn.unknown,
                    ]
                )
            )
        # Once a task falls short, the rest are drawn only to find a size that suits them all.
        if per_task and 0 < drawn.size < size:
            size, smallest = drawn.size, task
    if smallest:
        raise _too_few(smallest, size, wanted)
    if not any(drawn.families for drawn in of_task.values()):
        reasons = "; ".join(f"{task}: {of_task[task].why_empty}" for task in templates_of)
        raise EartestError(f"These clips support no task ({reasons}).")
    return {task: of_task[task] for task in templates_of}


def _refuse_too_many(
    bank: Bank, templates_of: Mapping[str, Sequence[Template]], seed: int, per_task: int
) -> NoReturn:
    task, *others = templates_of
    if not others and task in _SOONEST_USED_UP:  # It may be able to say how many.
        size = draw_task(bank, templates_of[task], seed, _QUICKLY_COUNTED).size
        if 0 < size < _QUICKLY_COUNTED:
            raise _too_few(task, size, per_task)
    raise EartestError(
        f"A set has at most {_MOST_PER_TASK:,} items a task, and {per_task:,} were asked for."
    )


def _too_few(task: str, size: int, asked: int) -> EartestError:
    return EartestError(
        f"The task {task} has {size:,} distinct items in this bank, and {asked:,} were asked for. "
        f"Use --per-task {size}, which every task can fill, or leave out --per-task to fill each "
        f"as far as it goes, up to {USUAL_SIZE:,}."
    )


def draw_task(bank: Bank, templates: Sequence[Template], seed: int, wanted: int) -> Drawn:
    supplies, left_out = [], {}
    for template in templates:
        if supply := open_supply(bank, template, seed):
            supplies.append(supply)
        else:
            left_out[template.id] = shortfall(bank, template)
    return Drawn(draw(supplies, wanted), left_out, unknown_names(bank, templates[0].task))


def voiced_families(
    bank: Bank, template: Template, seed: int | str = 0, *, frugal: bool = False
) -> Iterator[Family]:
    """A template's families, for the questions that the bank has voiced."""
    # Seeding with text hashes it, so that neighbouring seeds have nothing in common.
    random = Random(f"{seed}/{template.id}")
    if isinstance(template, Chain):
        return chain_families(bank, template, random, voiced_script(bank))
    voiced = [question for question in template.questions(bank) if bank.spoken(question.text)]
    return families(bank, template, voiced, random, frugal=frugal)


def open_supply(bank: Bank, template: Template, seed: int) -> Supply | None:
    """None if the template yields nothing from this bank."""
    remaining = voiced_families(bank, template, seed)
    first = next(remaining, None)
    return None if first is None else Supply(template, chain([first], remaining))


def shortfall(bank: Bank, template: Template) -> str:
    """Why a template yields no items from a bank."""
    asked = (each for each in template.questions(bank) if has_items(bank, template, each))
    question = next(asked, None)
    if is_built_in(template) or isinstance(template, Chain):
        lacks_only_a_voice = has_chains(bank, template) if isinstance(template, Chain) else question
        unvoiced = f"{_NOT_VOICED} (`eartest bank speak`)"
        return unvoiced if lacks_only_a_voice else f"it needs {template.needs}"
    if question:
        return (
            f"{_NOT_VOICED}, such as {question.text!r} Run `eartest bank speak BANK`, with any "
            "--templates, and generate with that --bank"
        )
    needs = f", and it needs {template.needs}" if template.needs != Template.needs else ""
    return what_is_lacking(bank, template) + needs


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
