"""Runs that are named like `step-1000`, as a curve over training."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eartest.display.tables import Cell, Table
from eartest.report.figures import Line, ShownCurve, line_figure
from eartest.scoring.naming import TRAIN_SPLIT, full_name
from eartest.scoring.score import Score
from eartest.scoring.tables import ACCURACY_COLUMNS, accuracy_cells

_STEP = re.compile(
    r"(?<![a-z])(step|checkpoint|ckpt|epoch|iter|iteration)s?[-_ =]?"
    r"([0-9]{1,12}(?:\.[0-9]{1,6})?)([km]\b)?",
    re.IGNORECASE,
)
_MULTIPLES = {"": 1, "k": 1000, "m": 1_000_000}


class _Kind(NamedTuple):
    """What the runs of one series have in common."""

    name: str
    unit: str
    dataset: str


def checkpoint_series(scores: Sequence[Score]) -> Iterator[ShownCurve]:
    """The number is looked for in a run's name, and then in its folder's."""
    series: dict[_Kind, list[tuple[float, Score]]] = {}
    for score in scores:
        if score.run is None:
            continue
        names = (full_name(score.run), score.run.folder.name)
        if found := next(filter(None, map(_STEP.search, names)), None):
            name = f"{found.string[: found.start(2)]}N{found.string[found.end() :]}"
            if score.on_train_split and TRAIN_SPLIT not in name:
                name = f"{name} ({TRAIN_SPLIT})"
            kind = _Kind(name, found[1].lower(), score.run.manifest.dataset.fingerprint)
            step = float(found[2]) * _MULTIPLES[(found[3] or "").lower()]
            series.setdefault(kind, []).append((step, score))
    for kind, runs in series.items():
        complete = sorted((run for run in runs if run[1].complete), key=lambda run: run[0])
        if len({step for step, _ in complete}) > 1:
            yield _checkpoints(kind, complete, left_out=len(runs) - len(complete))


def _checkpoints(kind: _Kind, runs: Sequence[tuple[float, Score]], left_out: int) -> ShownCurve:
    steps, scores = zip(*runs, strict=True)
    labels = [f"{step:.12g}" for step in steps]
    places = [(step - steps[0]) / (steps[-1] - steps[0]) for step in steps]
    title = f"{kind.name} [{left_out} incomplete left out]" if left_out else kind.name
    line = Line(title, kind.unit, labels, {title: [score.span() for score in scores]}, places)
    rows: list[list[Cell]] = [
        [label, *accuracy_cells(score.overall)] for label, score in zip(labels, scores, strict=True)
    ]
    header = [kind.unit, *ACCURACY_COLUMNS]
    table = Table("steps", f"Accuracy by {kind.unit}", header, rows, owner=kind.name)
    return ShownCurve(kind.name, table.title, line_figure(line), [table])
