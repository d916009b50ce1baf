"""A paired comparison of two runs on the same items."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.runs.folder import Run, differences, open_run
from eartest.scoring.intervals import (
    Difference,
    Interval,
    cluster_totals,
    holm,
    paired_difference,
    ratio_variance,
)
from eartest.scoring.outcomes import MISSING, RIGHT, Outcomes, Usage, usage_of
from eartest.tasks.names import in_task_order

Gate = Literal["pass", "regression", "inconclusive", "incomplete"]
_PROTOCOL = (
    "mode",
    "prompt",
    "system",
    "shot",
    "control",
    "snr",
    "max_tokens",
    "temperature",
    "top_p",
)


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
    notes: list[str]

    def gate(self, max_drop: float) -> Gate:
        """Passes only if the whole interval rules out a drop of more than `max_drop`."""
        if not 0 <= max_drop < 1:
            raise EartestError(
                f"--max-drop is a share between 0 and 1, not {max_drop:g}. For two points write 0.02."
            )
        low, high = self.overall.ci95 or (-1, 1)
        if not self.complete:
            return "incomplete"
        return "pass" if low >= -max_drop else "regression" if high < -max_drop else "inconclusive"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Paired:
    """Two runs' accuracy on each item that both have replies to. Rows are those of `outcomes`, the smaller run."""

    def __init__(self, first: Outcomes, second: Outcomes) -> None:
        self.outcomes = min(first, second, key=lambda outcomes: len(outcomes.items))
        self._people = first.people, second.people
        self._grids = []
        for side in (first, second):
            rows = {item.id: row for row, item in enumerate(side.items)}
            for item in self.outcomes.items:
                other = side.items[rows[item.id]] if item.id in rows else None
                if other is None or (other.question, other.answer) != (item.question, item.answer):
                    problem = (
                        "is in only one of them"
                        if other is None
                        else "has another question or label in each"
                    )
                    raise EartestError(
                        f"Neither run's items are a subset of the other's: {item.id} {problem}. Use one dataset."
                    )
            self._grids.append(side.grid[[rows[item.id] for item in self.outcomes.items]])
        replies = [(grid != MISSING).sum(axis=1) for grid in self._grids]
        self.shared = (replies[0] > 0) & (replies[1] > 0)
        self.accuracy = [
            (g == RIGHT).sum(axis=1) / np.maximum(n, 1)
            for g, n in zip(self._grids, replies, strict=True)
        ]
        self.complete = all(
            bool(count.all() if people else (grid != MISSING).all())
            for grid, count, people in zip(self._grids, replies, self._people, strict=True)
        )

    def test(self, rows: NDArray[np.intp]) -> Difference:
        clusters = self.outcomes.clusters[rows]
        sums = cluster_totals(self.accuracy[1][rows] - self.accuracy[0][rows], clusters)
        listeners = [
            ratio_variance((grid[rows] == RIGHT).sum(axis=0), (grid[rows] != MISSING).sum(axis=0))
            for grid, people in zip(self._grids, self._people, strict=True)
            if people
        ]
        return paired_difference(sums, cluster_totals(np.ones(len(rows)), clusters), listeners)

    def rows_by_task(self) -> dict[str, NDArray[np.intp]]:
        tasks = {
            code: rows[self.shared[rows]] for code, rows in self.outcomes.rows_by("task").items()
        }
        return {code: tasks[code] for code in in_task_order(tasks) if len(tasks[code])}


def compare(first: PathLike | Run, second: PathLike | Run) -> Comparison:
    runs = open_run(first), open_run(second)
    paired = Paired(*map(Outcomes.of, runs))
    if not paired.shared.any():
        raise EartestError("No item has a reply in both runs. Finish them first.")

    def contrast(rows: NDArray[np.intp], test: Difference, adjusted: float | None) -> Contrast:
        one, other = (float(accuracy[rows].mean()) for accuracy in paired.accuracy)
        return Contrast(
            len(rows),
            one,
            other,
            test.difference,
            test.ci95,
            test.p_value,
            adjusted,
            test.detectable,
        )

    tasks, everything = paired.rows_by_task(), np.flatnonzero(paired.shared)
    tests, overall = (
        {code: paired.test(rows) for code, rows in tasks.items()},
        paired.test(everything),
    )
    adjusted = holm(
        {code: test.p_value for code, test in tests.items() if test.p_value is not None}
    )
    return Comparison(
        (runs[0].name, runs[1].name),
        contrast(everything, overall, overall.p_value),
        {code: contrast(tasks[code], test, adjusted.get(code)) for code, test in tests.items()},
        (usage_of(runs[0]), usage_of(runs[1])),
        paired.complete,
        _notes(runs, paired),
    )


def _notes(runs: tuple[Run, Run], paired: Paired) -> list[str]:
    notes, sizes = [], sorted(len(run.items) for run in runs)
    first, second = (run.settings.identity for run in runs)
    if not paired.complete:
        notes.append(
            f"INCOMPLETE: replies are missing; {int(paired.shared.sum()):,} items have one in both runs."
        )
    if sizes[0] != sizes[1]:
        notes.append(
            f"One run's {sizes[0]:,} items are a subset of the other's {sizes[1]:,}; only those are compared."
        )
    if first["dataset"] != second["dataset"]:
        notes.append(
            "The runs name different datasets, which share these items' ids, questions and labels."
        )
    asked = [{key: identity.get(key) for key in _PROTOCOL} for identity in (first, second)]
    if all(run.settings.listeners is None for run in runs) and (changed := differences(*asked)):
        notes.append(f"The runs were asked differently: {changed}.")
    return [
        *notes,
        "Intervals hold for this set's sounds and voices only. Task p-values carry Holm's correction.",
    ]
