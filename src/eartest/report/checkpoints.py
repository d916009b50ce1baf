"""Runs that are named like `step-1000`, as a curve over training."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eartest.report.figures import Line
from eartest.report.score_tables import metrics_table
from eartest.report.tables import Table
from eartest.scoring.score import Score

_STEP = re.compile(
    r"(?<![a-z])(step|checkpoint|ckpt|epoch|iter|iteration)s?[-_ =]?([0-9]{1,12})(k\b)?", re.I
)


class Checkpoints(NamedTuple):
    name: str
    line: Line
    table: Table


class _Kind(NamedTuple):
    """What the runs of one series have in common."""

    name: str
    unit: str
    dataset: str


def checkpoint_series(scores: Sequence[Score]) -> Iterator[Checkpoints]:
    """The number is looked for in a run's name, and then in its folder's."""
    series: dict[_Kind, dict[int, Score]] = {}
    for score in scores:
        names = (score.name, score.run.folder.name if score.run else "")
        if score.run and (found := next(filter(None, map(_STEP.search, names)), None)):
            name = f"{found.string[: found.start(2)]}N{found.string[found.end() :]}"
            kind = _Kind(name, found[1].lower(), score.run.identity.dataset)
            series.setdefault(kind, {})[int(found[2]) * (1000 if found[3] else 1)] = score
    for (name, unit, _), by_step in series.items():
        if len(by_step) < 2:
            continue
        steps = sorted(by_step)
        rows = {str(step): by_step[step].overall for step in steps}
        places = [(step - steps[0]) / (steps[-1] - steps[0]) for step in steps]
        title = f"Accuracy by {unit}"
        table = metrics_table("steps", title, first_column=unit, rows=rows, notes=(), owner=name)
        yield Checkpoints(name, Line(name, unit, list(rows), list(rows.values()), places), table)
