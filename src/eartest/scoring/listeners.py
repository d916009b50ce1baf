"""What only a run of people has: agreement between listeners, and the clips that they stumble on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.runs.folder import Run, open_run
from eartest.scoring.agreement import Agreement, agreements
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes, answer_of
from eartest.tables import format_table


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
    clips: list[Tally]
    """Those that anyone missed or called unclear, worst first. So are `templates`."""
    templates: list[Tally]


def listening_of(run: Run, outcomes: Outcomes) -> Listening | None:
    if run.settings.listeners is None:
        return None
    grid = outcomes.grid
    columns = dict(zip(run.settings.listeners, grid.T, strict=False))
    # On what was said, not on being right: good listeners are nearly always right, which would leave kappa no room.
    said = {
        name: {
            row: "unclear"
            if column[row] == NO_ANSWER
            else (column[row] == RIGHT) == outcomes.labels[row]
            for row in np.flatnonzero(column != MISSING).tolist()
        }
        for name, column in columns.items()
    }
    return Listening(
        [_tally(name, column) for name, column in columns.items() if said[name]],
        agreements(said),
        _worst_first([_tally(item.id, row) for item, row in zip(run.items, grid, strict=True)]),
        _worst_first(
            [_tally(name, grid[rows]) for name, rows in outcomes.rows_by("template").items()]
        ),
    )


def _tally(name: str, cells: NDArray[np.int8]) -> Tally:
    return Tally(
        name,
        int((cells != MISSING).sum()),
        int((cells == WRONG).sum()),
        int((cells == NO_ANSWER).sum()),
    )


def _worst_first(tallies: list[Tally]) -> list[Tally]:
    return sorted(
        (t for t in tallies if t.wrong or t.unclear),
        key=lambda tally: (-tally.missed, -tally.answers),
    )


def responses_csv(run: PathLike | Run) -> str:
    """One row for each reply of a model, or each answer of a listener."""
    opened = open_run(run)
    listeners, rows = opened.settings.listeners, []
    for reply in opened.replies():
        item, answer, record = opened.items[reply.item], answer_of(reply), reply.record
        who = listeners[reply.repeat] if listeners else reply.repeat + 1
        asked = [item.id, item.task, item.template, item.question, item.answer]
        rows.append(
            [
                who,
                *asked,
                reply.text,
                answer,
                int(answer == item.answer),
                record.get("seconds"),
                record.get("plays"),
            ]
        )
    if not rows:
        raise EartestError(f"{opened.folder} holds no replies yet.")
    header = [
        "item",
        "task",
        "template",
        "question",
        "label",
        "reply",
        "answer",
        "correct",
        "seconds",
        "plays",
    ]
    return format_table(["listener" if listeners else "repeat", *header], rows)
