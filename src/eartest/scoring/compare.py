"""A paired comparison of two runs on the same items."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from eartest.datasets.sources import DatasetSource
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.items import Item
from eartest.notes import Note, incomplete, warning
from eartest.ordering import grouped
from eartest.runs.matching import remarks, require_one_edition, signature, why_not_gateable
from eartest.runs.opening import open_runs
from eartest.runs.run import Run
from eartest.runs.spec import require_valid_drop
from eartest.scoring.naming import full_name, told_apart
from eartest.scoring.outcomes import MISSING, RIGHT, Outcomes
from eartest.scoring.usage import Usage, usage_of
from eartest.stats.betting import ConfidenceSequence, sequential_difference
from eartest.stats.gates import FALSE_ALARM
from eartest.stats.intervals import (
    Difference,
    Interval,
    Rows,
    Variance,
    family_totals,
    paired_difference,
    ratio_variance,
)
from eartest.stats.likelihood import Totals
from eartest.stats.ranking import Key, holm
from eartest.tasks.names import in_task_order

Gate = Literal["pass", "regression", "inconclusive", "incomplete"]


@dataclass(frozen=True)
class Contrast:
    """`difference` is the second run's accuracy less the first's."""

    n: int
    first: float
    second: float
    difference: float
    ci95: Interval | None
    p_value: float | None
    p_adjusted: float | None
    """Holm's correction over the tasks. The overall test is one test, and stands as it is."""
    detectable: float | None
    ci95_general: Interval | None = None
    """For the difference on other sounds and voices of the same kinds."""
    p_general: float | None = None
    """Its p-value, corrected as `p_adjusted` is."""

    @property
    def significant_in_general(self) -> bool:
        return self.p_general is not None and self.p_general < 0.05

    @property
    def significant(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < 0.05


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    overall: Contrast
    tasks: dict[str, Contrast]
    usage: tuple[Usage, Usage]
    complete: bool
    notes: list[Note]
    on_train_split: list[str] = field(default_factory=list)
    why_no_gate: str = ""
    paired: "Paired | None" = field(default=None, repr=False, compare=False)

    def gate(self, max_drop: float) -> Gate:
        """Passes if a drop of over `max_drop` is ruled out overall, and is certain in no task."""
        return self._gated().gate(max_drop)

    def fallen_tasks(self, max_drop: float) -> list[str]:
        """The tasks that fail the gate."""
        return self._gated().fallen_tasks(max_drop)

    def _gated(self) -> "Paired":
        if self.why_no_gate:
            raise EartestError(self.why_no_gate)
        assert self.paired is not None
        return self.paired

    def to_json(self) -> dict[str, Any]:
        shown = asdict(replace(self, paired=None))
        return {key: value for key, value in shown.items() if key not in ("why_no_gate", "paired")}


class _Side:
    """One run's outcomes on the items that are compared, in their order."""

    def __init__(self, outcomes: Outcomes, items: Sequence[Item]) -> None:
        grid = outcomes.grid[_rows_of(items, outcomes)]
        self._people = outcomes.people
        self._right = grid == RIGHT
        self._replied = grid != MISSING
        self.has_reply = self._replied.any(axis=1)
        self.complete = bool(self.has_reply.all() if self._people else self._replied.all())

    def accuracy(self, rows: Rows) -> float:
        """Over all replies to these items, as in a score."""
        return float(self._right[rows].sum() / self._replied[rows].sum())

    def by_item(self, rows: Rows) -> Totals:
        """Each item's accuracy. One with more replies weighs more, as in `accuracy`."""
        right, replies = self._right[rows].sum(axis=1), self._replied[rows].sum(axis=1)
        for_uneven_replies = self.accuracy(rows) * (replies.mean() - replies)
        return np.asarray((right + for_uneven_replies) / replies.mean(), np.float64)

    def between_listeners(self, rows: Rows) -> list[Variance]:
        if not self._people:
            return []
        return [ratio_variance(self._right[rows].sum(axis=0), self._replied[rows].sum(axis=0))]


def _rows_of(items: Sequence[Item], outcomes: Outcomes) -> list[int]:
    """Where these items are in `outcomes`, which must hold them all, unchanged."""
    rows = {item.id: row for row, item in enumerate(outcomes.items)}
    for item in items:
        other = outcomes.items[rows[item.id]] if item.id in rows else None
        if other is None:
            problem = "is in only one of them"
        elif (other.question, other.answer) != (item.question, item.answer):
            problem = "has another question or label in each"
        else:
            continue
        raise EartestError(f"The runs cannot be compared: {item.id} {problem}. Use one dataset.")
    return [rows[item.id] for item in items]


def _smallest(runs: Iterable[Outcomes]) -> Outcomes:
    """Of equals, one that could stop early, since its order of items makes its blocks."""
    return min(runs, key=lambda outcomes: (len(outcomes.items), not outcomes.is_sequential))


def on_the_items_of(runs: Sequence[Outcomes]) -> list[Outcomes]:
    """Each run, on only the items that all of them have."""
    shared = set.intersection(*({item.id for item in outcomes.items} for outcomes in runs))
    items = [item for item in _smallest(runs).items if item.id in shared]
    if not items:
        raise EartestError(
            "The runs have no item in common. Use one dataset, and the same --tasks and --subset."
        )
    return [outcomes.only(_rows_of(items, outcomes)) for outcomes in runs]


class Paired:
    """Two runs side by side. Rows are those of the run with fewer items."""

    def __init__(self, first: Outcomes, second: Outcomes) -> None:
        self._smaller = _smallest([first, second])
        self._is_sequential = first.is_sequential or second.is_sequential
        self.first = _Side(first, self._smaller.items)
        self.second = _Side(second, self._smaller.items)
        self.shared = self.first.has_reply & self.second.has_reply
        self.complete = self.first.complete and self.second.complete

    def shared_among(self, rows: Rows) -> Rows:
        """Those of `rows` to which both runs have a reply."""
        return rows.compress(self.shared[rows])

    def rows_by_task(self) -> dict[str, Rows]:
        """Only shared rows, and only tasks that have some."""
        all_rows = self._smaller.rows_by("task")
        shared = {code: self.shared_among(all_rows[code]) for code in in_task_order(all_rows)}
        return {code: rows for code, rows in shared.items() if len(rows)}

    def test(self, rows: Rows, further: Sequence[Variance] = ()) -> Difference:
        test = self._fixed_test(rows, further)
        if not self._is_sequential:
            return test
        if further:
            return sequential_difference(self._sequence(rows), self._fixed_test(rows), general=test)
        return sequential_difference(self._sequence(rows), test)

    def _sequence(self, rows: Rows) -> ConfidenceSequence:
        return self._smaller.sequence(rows, self._gains(rows), lowest=-1)

    def _fixed_test(
        self, rows: Rows, further: Sequence[Variance] = (), null: float = 0
    ) -> Difference:
        families = self._smaller.families[rows]
        listeners = self.first.between_listeners(rows) + self.second.between_listeners(rows)
        return paired_difference(
            sums=family_totals(self._gains(rows), families),
            counts=family_totals(np.ones(len(rows)), families),
            further=[*listeners, *further],
            null=null,
        )

    def gate(self, max_drop: float, candidates: int = 1) -> Gate:
        """The chance of a false alarm is shared with the other `candidates` for one baseline."""
        require_valid_drop(max_drop)
        if not self.complete:
            return "incomplete"
        if self.fallen_tasks(max_drop, candidates):
            return "regression"
        rows = np.flatnonzero(self.shared)
        low, high = self.test(rows).ci95 or (-1, 1)
        if low >= -max_drop:
            return "pass"
        if high >= -max_drop:
            return "inconclusive"
        if self._is_sequential:
            chance = self._sequence(rows).p_value(-max_drop) / 2
        else:
            chance = self._chance_of_such_a_drop(rows, max_drop)
        return "regression" if chance < FALSE_ALARM / candidates else "inconclusive"

    def fallen_tasks(self, max_drop: float, candidates: int = 1) -> list[str]:
        """Those in which a drop of more than `max_drop` is certain. A lone task is the whole.

        A run stops for a task only where it foresees this very test, so it serves those too.
        """
        require_valid_drop(max_drop)
        tasks = self.rows_by_task()
        if len(tasks) < 2 or not self.complete:
            return []
        level = FALSE_ALARM / (len(tasks) * candidates)
        return [
            code
            for code, rows in tasks.items()
            if self._chance_of_such_a_drop(rows, max_drop) < level
        ]

    def _chance_of_such_a_drop(self, rows: Rows, max_drop: float) -> float:
        """The one-sided p-value, if the true drop were `max_drop`."""
        test = self._fixed_test(rows, null=-max_drop)
        return 1 if test.p_value is None or test.difference >= -max_drop else test.p_value / 2

    def general_test(self, rows: Rows) -> Difference | None:
        """For other sounds and voices, on which each model would be stronger and weaker anew."""
        further = self._smaller.between_sources(rows, self._gains(rows))
        return None if further is None else self.test(rows, further)

    def contrasts(self, groups: Mapping[str, Rows]) -> dict[str, Contrast]:
        """One for each group of rows, corrected for the number of groups."""
        return corrected({name: self.contrast(rows) for name, rows in groups.items()})

    def contrast(self, rows: Rows) -> Contrast:
        test, general = self.test(rows), self.general_test(rows)
        return Contrast(
            n=len(rows),
            first=self.first.accuracy(rows),
            second=self.second.accuracy(rows),
            difference=test.difference,
            ci95=test.ci95,
            p_value=test.p_value,
            p_adjusted=test.p_value,
            detectable=test.detectable,
            ci95_general=general.ci95 if general else None,
            p_general=general.p_value if general else None,
        )

    def _gains(self, rows: Rows) -> Totals:
        return self.second.by_item(rows) - self.first.by_item(rows)


def corrected(contrasts: Mapping[Key, Contrast]) -> dict[Key, Contrast]:
    """With Holm's correction for their number."""
    here = holm({key: c.p_value for key, c in contrasts.items() if c.p_value is not None})
    general = holm({key: c.p_general for key, c in contrasts.items() if c.p_general is not None})
    return {
        key: replace(contrast, p_adjusted=here.get(key), p_general=general.get(key))
        for key, contrast in contrasts.items()
    }


def compare(
    first: PathLike | Run, second: PathLike | Run, *, dataset: DatasetSource = None
) -> Comparison:
    """Test whether two runs differ, overall and in each task, on the items that both answered.

    Args:
        first: A run, its folder or a predictions file.
        second: Another. Differences are its accuracy less the first's.
        dataset: Where the labels of a predictions file are. The default is that of the other run.

    Returns:
        The difference with its interval and p-value, `overall` and for the `tasks`. Its method
        `gate(max_drop)` gives the verdict of a regression gate, or refuses runs that did not
        hear the same, and `fallen_tasks(max_drop)` names the tasks that fail it.

    Raises:
        EartestError: If no item has a reply in both, or one has another question or label in each.
    """
    one, other = open_runs([first, second], dataset)
    require_one_edition(one, other)
    outcomes = [Outcomes.of(one), Outcomes.of(other)]
    paired = Paired(*on_the_items_of(outcomes))
    if not paired.shared.any():
        raise EartestError("No item has a reply in both runs. Finish them first.")

    on_train_split = [run.name for run in (one, other) if run.manifest.dataset.is_train]
    return Comparison(
        names=_names_of(one, other),
        overall=paired.contrast(np.flatnonzero(paired.shared)),
        tasks=paired.contrasts(paired.rows_by_task()),
        usage=(usage_of(one), usage_of(other)),
        complete=paired.complete,
        notes=[
            *train_split_notes(on_train_split),
            *_notes(one, other, paired),
            *signature_notes([one, other], outcomes),
        ],
        on_train_split=on_train_split,
        why_no_gate=why_not_gateable(one, other),
        paired=paired,
    )


def _names_of(one: Run, other: Run) -> tuple[str, str]:
    if one.name != other.name:
        return one.name, other.name
    first, second = told_apart([full_name(one), full_name(other)], [one, other])
    return first, second


def train_split_notes(names: Sequence[str]) -> Iterator[Note]:
    if names:
        yield warning(
            f"{', '.join(names)} ran on a train split, which a model may have learnt from. "
            "These are not test scores."
        )


def signature_notes(runs: Sequence[Run], outcomes: Iterable[Outcomes]) -> Iterator[Note]:
    """Each signature once, with the runs that have it unless that is all of them."""
    signed = zip(runs, outcomes, strict=True)
    for line, alike in grouped(signed, lambda each: signature(each[0], each[1].missing)).items():
        of = "" if len(alike) == len(runs) else f" of {', '.join(run.name for run, _ in alike)}"
        yield Note(f"Signature{of}: {line}")


def _notes(first: Run, second: Run, paired: Paired) -> Iterator[Note]:
    if not paired.complete:
        shared = int(paired.shared.sum())
        yield incomplete(f"replies are missing; {shared:,} items have one in both runs.")
    fewer, more = sorted((len(first.items), len(second.items)))
    if len(paired.shared) < fewer:
        yield Note(
            f"Only the {len(paired.shared):,} items that both runs have are compared. For more, "
            "run one on the other's items; those of a listening test are --subset human."
        )
    elif fewer != more:
        yield Note(
            f"One run's {fewer:,} items are a subset of the other's {more:,}; "
            "only those are compared."
        )
    yield from remarks(first, second)
    yield Note(
        "The 95% interval and p hold for this set's sounds and voices only. To say that one model "
        "is the better on other sounds and voices, use the general interval. "
        "Task p-values carry Holm's correction."
    )
