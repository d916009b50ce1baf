"""Where accuracy is lost, from runs that take one difficulty away at a time."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eartest.scoring.compare import Paired
from eartest.scoring.intervals import Interval
from eartest.scoring.metrics import Metrics
from eartest.scoring.score import Score

PLAIN = "plain"
SPEECH, HEARING, REASONING = (
    "fails to follow the spoken question",
    "fails to hear",
    "fails to reason",
)
NO_FAILURE, CANNOT_TELL = "no failure found", "the data cannot tell"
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
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def diagnose_scores(scores: Mapping[str, Score], notes: list[str]) -> Diagnosis:
    """`scores` holds `plain` and whichever controls could be run, all on the same items."""
    steps = {
        cause: Paired(scores[before].outcomes, scores[after].outcomes)
        for cause, (before, after) in _STEPS.items()
        if before in scores and after in scores
    }

    def finding(rows: NDArray[np.intp], conditions: dict[str, Metrics]) -> Finding:
        tests = {
            cause: step.test(rows[step.shared[rows]])
            for cause, step in steps.items()
            if step.shared[rows].any()
        }
        losses = {cause: Loss(test.difference, test.ci95) for cause, test in tests.items()}
        told = conditions.get("described")
        if told and told.accuracy is not None:
            losses[REASONING] = Loss(
                1 - told.accuracy, told.ci95 and (1 - told.ci95[1], 1 - told.ci95[0])
            )
        sure = [
            cause for cause, loss in losses.items() if loss.ci95 and loss.ci95[0] > _WORTH_NAMING
        ]
        causes = sorted(sure, key=lambda cause: -losses[cause].size)
        good = (conditions[PLAIN].ci95 or (0, 1))[0] >= _GOOD_ENOUGH
        return Finding(
            "; ".join(causes) or (NO_FAILURE if good else CANNOT_TELL), causes, losses, conditions
        )

    plain = scores[PLAIN]
    tasks = plain.outcomes.rows_by("task")
    return Diagnosis(
        finding(
            np.arange(plain.overall.n), {name: result.overall for name, result in scores.items()}
        ),
        {
            code: finding(
                tasks[code], {name: result.tasks[code] for name, result in scores.items()}
            )
            for code in plain.tasks
        },
        all(result.complete for result in scores.values()),
        [*notes, "A model that fails to reason may also fail to hear: no control can show that."],
    )
