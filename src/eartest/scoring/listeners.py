"""What only a run of people has: agreement between listeners, and the items that they miss."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eartest.runs.run import Run
from eartest.scoring.agreement import Agreement, agreements
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.responses import responses_csv as responses_csv  # Its released home.


@dataclass(frozen=True)
class Tally:
    name: str
    answers: int
    wrong: int
    unclear: int

    @property
    def missed(self) -> float:
        return (self.wrong + self.unclear) / self.answers


@dataclass(frozen=True)
class Listening:
    listeners: list[Tally]
    agreement: list[Agreement]
    items: list[Tally]
    """Those that anyone missed or called unclear, worst first. So are `templates`."""
    templates: list[Tally]

    @property
    def clips(self) -> list[Tally]:
        """The released name of `items`."""
        return self.items

    def to_json(self) -> dict[str, Any]:
        return {"clips" if key == "items" else key: part for key, part in asdict(self).items()}


def listening_of(run: Run, outcomes: Outcomes) -> Listening | None:
    """None for a model's run."""
    if run.manifest.listeners is None:
        return None
    grid = outcomes.grid
    columns = dict(zip(run.manifest.listeners, grid.T, strict=False))
    # Agreement is on what was said. Good listeners are nearly always right, so agreement on being
    # right would leave kappa no room.
    said = {name: _said(column, outcomes) for name, column in columns.items()}
    items = [_tally(item.id, row) for item, row in zip(run.items, grid, strict=True)]
    templates = [_tally(name, grid[rows]) for name, rows in outcomes.rows_by("template").items()]
    return Listening(
        listeners=[_tally(name, column) for name, column in columns.items() if said[name]],
        agreement=agreements(said),
        items=_worst_first(items),
        templates=_worst_first(templates),
    )


def _said(column: NDArray[np.int8], outcomes: Outcomes) -> dict[int, str]:
    """One listener's answer in each row that they heard."""
    said = {}
    for row in np.flatnonzero(column != MISSING).tolist():
        label = outcomes.items[row].answer
        opposite = "no" if label == "yes" else "yes"
        said[row] = {RIGHT: label, WRONG: opposite, NO_ANSWER: "unclear"}[column[row]]
    return said


def _tally(name: str, cells: NDArray[np.int8]) -> Tally:
    return Tally(
        name,
        answers=int((cells != MISSING).sum()),
        wrong=int((cells == WRONG).sum()),
        unclear=int((cells == NO_ANSWER).sum()),
    )


def _worst_first(tallies: list[Tally]) -> list[Tally]:
    missed = (tally for tally in tallies if tally.wrong or tally.unclear)
    return sorted(missed, key=lambda tally: (-tally.missed, -tally.answers))
