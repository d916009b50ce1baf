"""Where accuracy is lost, from runs that take one difficulty away at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from eartest.notes import Note, warning
from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.compare import Paired
from eartest.scoring.metrics import Metrics
from eartest.scoring.naming import CONTROL_MEANINGS
from eartest.scoring.naming import PLAIN as PLAIN
from eartest.scoring.outcomes import MISSING
from eartest.scoring.readings import Reading, Span, outer_bounds
from eartest.scoring.score import Score, series_notes
from eartest.stats.intervals import Difference, Interval, Rows

Step = tuple[str, str]
"""Two conditions, the harder first."""

SPEECH = "fails to follow the spoken question"
HEARING = "fails to hear"
REASONING = "fails to reason"
NO_FAILURE = "no failure found"
CANNOT_TELL = "the data cannot tell"
# Each cause costs what the second condition wins back over the first.
_STEPS = {SPEECH: (PLAIN, "text-question"), HEARING: ("text-question", "described")}
SHOWN_UNDER = {SPEECH: PLAIN, HEARING: "text-question", REASONING: "described"}
"""The condition whose errors show each cause."""
# The second condition is the easier, so a model that does worse under it cannot take that control.
_EASIER = (*_STEPS.values(), (PLAIN, "described"))
_CLEARLY_HARDER = 0.005  # A p-value. Three steps are tested, overall and in each task.
_WORTH_NAMING = 0.05
_GOOD_ENOUGH = 0.85


@dataclass(frozen=True)
class Loss:
    size: float
    """The least that it costs, whatever the unread replies meant."""
    ci95: Interval | None
    at_most: float


@dataclass(frozen=True)
class Finding:
    verdict: str
    causes: list[str]
    """Those whose whole interval lies above five points, largest first."""
    losses: dict[str, Loss]
    conditions: dict[str, Metrics]
    """As scored, by the reader alone."""
    spans: dict[str, Span | None] = field(default_factory=dict)
    """The same with any judges' rulings, whatever the unread replies meant."""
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
    scores = {name: scores[name] for name in CONTROL_MEANINGS if name in scores}
    plain, steps = scores[PLAIN], _Steps(scores)
    overall = steps.finding(np.arange(plain.overall.n), _undecided(scores, task=None))
    task_rows = plain.outcomes.rows_by("task")
    tasks = {}
    for code in plain.tasks:
        if any(code not in score.tasks for score in scores.values()):
            continue
        undecided = _undecided(scores, code)
        if overall.void_because:  # One task has too few items to show that it is an exception.
            tasks[code] = replace(undecided, void_because=overall.void_because)
        else:
            tasks[code] = steps.finding(task_rows[code], undecided)
    caveat = Note("A model that fails to reason may also fail to hear: no control can show that.")
    return Diagnosis(
        overall=overall,
        tasks=tasks,
        complete=all(score.complete for score in scores.values()),
        notes=[*notes, *_void_notes(overall, tasks), *series_notes(scores.values()), caveat],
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


def _undecided(scores: Mapping[str, Score], task: str | None) -> Finding:
    conditions = {name: s.tasks[task] if task else s.overall for name, s in scores.items()}
    spans = {name: score.span(task) for name, score in scores.items()}
    return Finding(CANNOT_TELL, causes=[], losses={}, conditions=conditions, spans=spans)


def _void_notes(overall: Finding, tasks: Mapping[str, Finding]) -> list[Note]:
    findings = {"any task": overall} if overall.void_because else tasks
    return [
        warning(f"no verdict on {name}: {finding.void_because}")
        for name, finding in findings.items()
        if finding.void_because
    ]


class _Steps:
    """The conditions that a verdict rests on, over the items that have a reply in all of them."""

    def __init__(self, scores: Mapping[str, Score]) -> None:
        self._readings = {
            name: scores[name].reading
            for name in SHOWN_UNDER.values()
            if name == PLAIN or (name in scores and scores[name].overall.coverage)
        }
        replied = [(each.least.grid != MISSING).any(axis=1) for each in self._readings.values()]
        self._shared = np.logical_and.reduce(replied)
        self._extremes = {
            (before, after): _extremes(self._readings[before], self._readings[after])
            for before, after in _EASIER
            if before in self._readings and after in self._readings
        }

    def finding(self, rows: Rows, undecided: Finding) -> Finding:
        shared = rows[self._shared[rows]]
        spans = undecided.spans
        if not len(shared):
            return undecided
        if len(shared) < len(rows):
            spans = {name: reading.span(shared) for name, reading in self._readings.items()}
        tests = {step: [p.test(shared) for p in pairs] for step, pairs in self._extremes.items()}
        for step, (*_, most) in tests.items():
            if reason := _why_void(step, most):
                return replace(undecided, void_because=reason)
        losses = {cause: _gain(tests[step]) for cause, step in _STEPS.items() if step in tests}
        if described := spans.get("described"):
            # Whatever is still lost when nothing has to be heard.
            bounds = described.ci95 and (1 - described.ci95[1], 1 - described.ci95[0])
            losses[REASONING] = Loss(1 - described.most, bounds, at_most=1 - described.least)

        plain = spans[PLAIN]
        assert plain is not None
        causes = [c for c, loss in losses.items() if loss.ci95 and loss.ci95[0] > _WORTH_NAMING]
        if not plain.is_below(1 - _WORTH_NAMING):
            causes = []  # A part cannot clearly cost more than the whole.
        causes.sort(key=lambda cause: -losses[cause].size)
        verdict = "; ".join(causes) or (NO_FAILURE if plain.is_above(_GOOD_ENOUGH) else CANNOT_TELL)
        return replace(undecided, verdict=verdict, causes=causes, losses=losses)


def _extremes(before: Reading, after: Reading) -> list[Paired]:
    """The readings that give the least gain and the most, or the one if they are the same."""
    least = Paired(before.most, after.least)
    if not before.unread.any() and not after.unread.any():
        return [least]
    return [least, Paired(before.least, after.most)]


def _gain(extremes: Sequence[Difference]) -> Loss:
    least, most = extremes[0], extremes[-1]
    return Loss(least.difference, outer_bounds(least.ci95, most.ci95), at_most=most.difference)


def _why_void(step: Step, gain: Difference) -> str | None:
    if gain.difference >= 0 or gain.p_value is None or gain.p_value >= _CLEARLY_HARDER:
        return None
    harder, easier = step
    return (
        f"the {easier} control should be easier than {harder}, but scores "
        f"{-100 * gain.difference:.0f} points less. Read its replies: the model may not "
        "follow written questions."
    )
