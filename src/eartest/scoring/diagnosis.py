"""Where accuracy is lost, from runs that take one difficulty away at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from eartest.notes import Note, warning
from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.compare import Paired
from eartest.scoring.metrics import Metrics
from eartest.scoring.score import Score
from eartest.stats.intervals import Difference, Interval, Rows

Step = tuple[str, str]
"""Two conditions, the harder first."""

PLAIN = "plain"
SPEECH = "fails to follow the spoken question"
HEARING = "fails to hear"
REASONING = "fails to reason"
NO_FAILURE = "no failure found"
CANNOT_TELL = "the data cannot tell"
# Each cause costs what the second condition wins back over the first.
_STEPS = {SPEECH: (PLAIN, "text-question"), HEARING: ("text-question", "described")}
# The second condition is the easier, so a model that does worse under it cannot take that control.
_EASIER = (*_STEPS.values(), (PLAIN, "described"))
_CLEARLY_HARDER = 0.005  # A p-value. Three steps are tested, overall and in each task.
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
    void_because: str | None = None
    """Why the controls cannot be trusted, if they cannot. There are then no causes or losses."""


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
        (before, after): Paired(scores[before].outcomes, scores[after].outcomes)
        for before, after in _EASIER
        if before in scores and after in scores
    }
    plain = scores[PLAIN]
    conditions = {name: score.overall for name, score in scores.items()}
    overall = _finding(_tests(steps, np.arange(plain.overall.n)), conditions)
    task_rows = plain.outcomes.rows_by("task")
    tasks = {}
    for code in plain.tasks:
        conditions = {name: score.tasks[code] for name, score in scores.items()}
        if overall.void_because:  # One task has too few items to show that it is an exception.
            tasks[code] = _void(conditions, overall.void_because)
        else:
            tasks[code] = _finding(_tests(steps, task_rows[code]), conditions)
    caveat = Note("A model that fails to reason may also fail to hear: no control can show that.")
    return Diagnosis(
        overall=overall,
        tasks=tasks,
        complete=all(score.complete for score in scores.values()),
        notes=[*notes, *_void_notes(overall, tasks), caveat],
    )


def diagnoses_among(scores: Sequence[Score]) -> Iterator[tuple[str, Diagnosis]]:
    """One for each model that was asked the same items plainly and under a control that helps."""
    runs = [(score, score.run) for score in scores if score.run]
    for alike in grouped(runs, lambda scored: _all_but_control(scored[1])).values():
        by_control = {run.spec.condition.control or PLAIN: score for score, run in alike}
        if PLAIN in by_control and by_control.keys() & {"text-question", "described"}:
            yield by_control[PLAIN].name, diagnose_scores(by_control, [])


def _all_but_control(run: Run) -> str:
    condition = replace(run.spec.condition, control=None, snr=None)
    return repr((run.name, run.manifest.dataset.fingerprint, condition, hash(tuple(run.positions))))


def _tests(steps: Mapping[Step, Paired], rows: Rows) -> dict[Step, Difference]:
    shared = {step: paired.shared_among(rows) for step, paired in steps.items()}
    return {step: steps[step].test(rows) for step, rows in shared.items() if len(rows)}


def _void(conditions: dict[str, Metrics], reason: str) -> Finding:
    return Finding(CANNOT_TELL, causes=[], losses={}, conditions=conditions, void_because=reason)


def _void_notes(overall: Finding, tasks: Mapping[str, Finding]) -> list[Note]:
    findings = {"any task": overall} if overall.void_because else tasks
    return [
        warning(f"no verdict on {name}: {finding.void_because}")
        for name, finding in findings.items()
        if finding.void_because
    ]


def _finding(tests: Mapping[Step, Difference], conditions: dict[str, Metrics]) -> Finding:
    for (harder, easier), test in tests.items():
        if test.difference < 0 and test.p_value is not None and test.p_value < _CLEARLY_HARDER:
            return _void(
                conditions,
                f"the {easier} control should be easier than {harder}, but scores "
                f"{-100 * test.difference:.0f} points less. Read its replies: the model may not "
                "follow written questions.",
            )
    losses = {
        cause: Loss(tests[step].difference, tests[step].ci95)
        for cause, step in _STEPS.items()
        if step in tests
    }
    described = conditions.get("described")
    if described and described.accuracy is not None:
        # Whatever is still lost when nothing has to be heard.
        losses[REASONING] = Loss(1 - described.accuracy, _complement(described.ci95))

    causes = [cause for cause, loss in losses.items() if _lowest(loss.ci95) > _WORTH_NAMING]
    if _lowest(_complement(conditions[PLAIN].ci95)) <= _WORTH_NAMING:
        causes = []  # A part cannot clearly cost more than the whole.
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
