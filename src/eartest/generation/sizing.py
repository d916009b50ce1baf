"""Filling every task: to the size that was asked for, or else as far as the bank goes."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.generation.drawing import Drawn, draw_task
from eartest.generation.notices import why_empty
from eartest.tasks.template import Template

USUAL_SIZE = 1000
_MOST_PER_TASK = 100_000
_QUICKLY_COUNTED = 6_000
_SOONEST_USED_UP = ("atd", "sr", "tsr")  # They are drawn first, so that a refusal comes soon.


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
                f"The task {task} has 0 distinct items in this bank: {why_empty(drawn)}."
            )
        # Once a task falls short, the rest are drawn only to find a size that suits them all.
        if per_task and 0 < drawn.size < size:
            size, smallest = drawn.size, task
    if smallest:
        raise _too_few(smallest, size, wanted)
    if not any(drawn.families for drawn in of_task.values()):
        reasons = "; ".join(f"{task}: {why_empty(of_task[task])}" for task in templates_of)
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
