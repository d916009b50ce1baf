"""Where accuracy is lost, from runs that take one difficulty away at a time."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from eartest.notes import Note
from eartest.scoring.compare import Paired
from eartest.scoring.intervals import Interval
from eartest.scoring.metrics import Metrics
from eartest.scoring.outcomes import Rows
from eartest.scoring.score import Score

PLAIN = "plain"
SPEECH = "fails to follow the spoken question"
HEARING = "fails to hear"
REASONING = "fails to reason"
NO_FAILURE = "no failure found"
CANNOT_TELL = "the data cannot tell"
# Each cause costs what the second condition wins back over the first.
_STEPS = {SPEECH: (PLAIN, "text-question"), HEARING: ("text-question", "described")}
_WORTH_NAMING = 0.05
_GOOD_ENOUGH = 0.85


@dataclass(frozen=True)
class Loss:
    size: float
    ci95: Interval | None


@dataclass(frozen=True)
class Finding:
    verdict: str
    causes: list[str]
    """Those whose whole interval lies above five points, largest first."""
    losses: dict[str, Loss]
    conditions: dict[str, Metrics]


@dataclass(frozen=True)
class Diagnosis:
    overall: Finding
    tasks: dict[str, Finding]
    complete: bool
    notes: list[Note]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def diagnose_scores(scores: Mapping[str, Score], notes: list[Note]) -> Diagnosis:
    """`scores` holds `plain` and whichever controls could be run, all on the same items."""
    steps = {
        cause: Paired(scores[before].outcomes, scores[after].outcomes)
        for cause, (before, after) in _STEPS.items()
        if before in scores and after in scores
    }
    plain = scores[PLAIN]
    overall = {name: score.overall for name, score in scores.items()}
    task_rows = plain.outcomes.rows_by("task")
    tasks = {}
    for code in plain.tasks:
        conditions = {name: score.tasks[code] for name, score in scores.items()}
        tasks[code] = _finding(steps, task_rows[code], conditions)
    caveat = Note("A model that fails to reason may also fail to hear: no control can show that.")
    return Diagnosis(
        overall=_finding(steps, np.arange(plain.overall.n), overall),
        tasks=tasks,
        complete=all(score.complete for score in scores.values()),
        notes=[*notes, caveat],
    )


def _finding(steps: Mapping[str, Paired], rows: Rows, conditions: dict[str, Metrics]) -> Finding:
    losses = {}
    for cause, step in steps.items():
        shared = step.shared_among(rows)
        if len(shared):
            test = step.test(shared)
            losses[cause] = Loss(test.difference, test.ci95)
    described = conditions.get("described")
    if described and described.accuracy is not None:
        # Whatever is still lost when nothing has to be heard.
        losses[REASONING] = Loss(1 - described.accuracy, _complement(described.ci95))

    causes = [cause for cause, loss in losses.items() if _lowest(loss.ci95) > _WORTH_NAMING]
    causes.sort(key=lambda cause: -losses[cause].size)
    if causes:
        verdict = "; ".join(causes)
    else:
        verdict = NO_FAILURE if _lowest(conditions[PLAIN].ci95) >= _GOOD_ENOUGH else CANNOT_TELL
    return Finding(verdict, causes, losses, conditions)


def _lowest(interval: Interval | None) -> float:
    low, _ = interval or (0, 1)
    return low


def _complement(interval: Interval | None) -> Interval | None:
    if interval is None:
        return None
    low, high = interval
    return 1 - high, 1 - low
