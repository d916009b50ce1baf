"""Where accuracy is lost, from runs that take one difficulty away, and runs on the parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from eartest.notes import Note, warning
from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.compare import Paired
from eartest.scoring.composition import Composition, Decomposed, whole_of
from eartest.scoring.metrics import Metrics
from eartest.scoring.naming import CONTROL_MEANINGS
from eartest.scoring.naming import PLAIN as PLAIN
from eartest.scoring.outcomes import MISSING
from eartest.scoring.readings import Reading, Span, outer_bounds
from eartest.scoring.score import Score, series_notes
from eartest.stats.intervals import Difference, Figure, Interval, Rows, spanning

Step = tuple[str, str]
"""Two conditions, the harder first."""

SPEECH = "fails to follow the spoken question"
HEARING = "fails to hear"
KNOWING = "fails to know"
COMBINING = "fails to combine"
REASONING = "fails to reason"
"""Knowing or combining, where there are no parts to tell which."""
NO_FAILURE = "no failure found"
CANNOT_TELL = "the data cannot tell"
# Each cause costs what the second condition wins back over the first.
_STEPS = {SPEECH: (PLAIN, "text-question"), HEARING: ("text-question", "described")}
_CONDITIONS = (PLAIN, "text-question", "described")
PARTS, WRITTEN_PARTS = "parts", "parts-text-question"
"""The runs on parts. The second is needed only if the model fails to follow spoken questions."""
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
    composition: Composition | None = None
    """None where no item has parts."""


@dataclass(frozen=True)
class Diagnosis:
    overall: Finding
    tasks: dict[str, Finding]
    complete: bool
    notes: list[Note]

    @property
    def composition(self) -> Composition | None:
        return self.overall.composition

    @property
    def blames_speech(self) -> bool:
        return any(SPEECH in finding.causes for finding in (self.overall, *self.tasks.values()))

    def to_json(self) -> dict[str, Any]:
        record = asdict(self)
        return record | {"composition": record["overall"]["composition"]}


def diagnose_scores(scores: Mapping[str, Score], notes: list[Note]) -> Diagnosis:
    """`scores` holds `plain` and any controls, all on the same items, and any runs on parts."""
    all_scores, steps = scores.values(), _Steps(scores)
    scores = {name: scores[name] for name in CONTROL_MEANINGS if name in scores}
    plain = scores[PLAIN]
    overall = steps.finding(np.arange(plain.overall.n), _undecided(scores, task=None))
    task_rows = plain.outcomes.rows_by("task")
    tasks = {}
    for code in plain.tasks:
        if any(code not in score.tasks for score in scores.values()):
            continue
        tasks[code] = steps.finding(task_rows[code], _undecided(scores, code))
    return Diagnosis(
        overall=overall,
        tasks=tasks,
        complete=all(score.complete for score in all_scores),
        notes=[*_void_notes(overall, tasks), *notes, *series_notes(all_scores), *_caveats(tasks)],
    )


def _caveats(tasks: Mapping[str, Finding]) -> Iterator[Note]:
    if any(COMBINING in finding.losses for finding in tasks.values()):
        yield Note("A failure to hear hides later ones, which show once the hearing is mended.")
    if by_controls := [code for code, finding in tasks.items() if REASONING in finding.losses]:
        yield Note(
            f"In {', '.join(by_controls)}, no parts tell knowing from combining, so both count as "
            "reasoning. A model that fails to reason there may also fail to hear."
        )


def series_among(scores: Sequence[Score]) -> Iterator[dict[str, Score]]:
    """Each model's runs on the same items and their parts, by the names that a diagnosis gives."""
    runs = [(score, score.run) for score in scores if score.run]
    on_parts = [(score, run) for score, run in runs if whole_of(run)]
    for alike in grouped(runs, lambda scored: _all_but_control(scored[1])).values():
        series = {run.spec.condition.control or PLAIN: score for score, run in alike}
        _, whole = alike[0]
        for score, run in on_parts:
            name = {None: PARTS, "text-question": WRITTEN_PARTS}.get(run.spec.condition.control)
            is_of_these = whole_of(run) == whole.manifest.dataset.fingerprint
            if name and is_of_these and _how_asked(run) == _how_asked(whole):
                series[name] = score
        if PLAIN in series and series.keys() & {"text-question", "described", PARTS}:
            yield series


def _how_asked(run: Run) -> str:
    return repr((run.name, replace(run.spec.condition, control=None, snr=None, shot=None)))


def _all_but_control(run: Run) -> str:
    dataset, shot = run.manifest.dataset.fingerprint, run.spec.condition.shot
    return repr((_how_asked(run), shot, dataset, hash(tuple(run.positions))))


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
        replied = {name: s for name, s in scores.items() if name == PLAIN or s.overall.coverage}
        self._readings = {name: replied[name].reading for name in _CONDITIONS if name in replied}
        has_reply = [(each.least.grid != MISSING).any(axis=1) for each in self._readings.values()]
        self._shared = np.logical_and.reduce(has_reply)
        self._extremes = {
            (before, after): _extremes(self._readings[before], self._readings[after])
            for before, after in _EASIER
            if before in self._readings and after in self._readings
        }
        self._plain = Decomposed(replied[PLAIN], replied[PARTS]) if PARTS in replied else None
        # What is still lost with a written question is divided, so that speech counts only once.
        whole, parts = replied.get("text-question"), replied.get(WRITTEN_PARTS, replied.get(PARTS))
        self._divided = Decomposed(whole, parts) if whole and parts else self._plain
        self._are_parts_written = WRITTEN_PARTS in replied
        shared = np.flatnonzero(self._shared)
        # One task has too few items to show that it is an exception.
        self._harmful = _harmful(self._tests(shared)) if len(shared) else {}

    def _tests(self, rows: Rows) -> dict[Step, list[Difference]]:
        return {step: [p.test(rows) for p in pairs] for step, pairs in self._extremes.items()}

    def finding(self, rows: Rows, undecided: Finding) -> Finding:
        if self._plain:
            undecided = replace(undecided, composition=self._plain.composition(rows))
        shared = rows[self._shared[rows]]
        spans = undecided.spans
        if not len(shared):
            return undecided
        if len(shared) < len(rows):
            spans = {name: reading.span(shared) for name, reading in self._readings.items()}
        tests = self._tests(shared)
        losses = {cause: _gain(tests[step]) for cause, step in _STEPS.items() if step in tests}
        # Spoken parts say nothing of a model that does not follow speech.
        can_take_parts = self._are_parts_written or SPEECH not in _clear(losses)
        by_parts = self._by_parts(shared) if can_take_parts else {}
        for step, reason in {**_harmful(tests), **self._harmful}.items():
            if not by_parts or step == _STEPS[SPEECH]:
                return replace(undecided, void_because=reason)
        if by_parts:
            losses |= by_parts
        elif described := spans.get("described"):
            # Whatever is still lost when nothing has to be heard.
            bounds = described.ci95 and (1 - described.ci95[1], 1 - described.ci95[0])
            losses[REASONING] = Loss(1 - described.most, bounds, at_most=1 - described.least)

        plain = spans[PLAIN]
        assert plain is not None
        # One step cannot clearly cost more than the whole.
        causes = _clear(losses) if plain.is_below(1 - _WORTH_NAMING) else []
        verdict = "; ".join(causes) or (NO_FAILURE if plain.is_above(_GOOD_ENOUGH) else CANNOT_TELL)
        return replace(undecided, verdict=verdict, causes=causes, losses=losses)

    def _by_parts(self, rows: Rows) -> dict[str, Loss]:
        if self._divided is None or not len(rows := self._divided.with_parts(rows)):
            return {}
        extremes = zip(*self._divided.attributions(rows), strict=True)
        losses = dict(zip((HEARING, KNOWING, COMBINING), map(_spanning, extremes), strict=True))
        if not self._divided.needs_knowledge(rows):
            del losses[KNOWING]
        return losses


def _clear(losses: Mapping[str, Loss]) -> list[str]:
    """The causes that surely cost enough to be named, largest first."""
    causes = [c for c, loss in losses.items() if loss.ci95 and loss.ci95[0] > _WORTH_NAMING]
    return sorted(causes, key=lambda cause: -losses[cause].size)


def _spanning(extremes: Sequence[Figure]) -> Loss:
    sizes = [figure.value or 0 for figure in extremes]
    return Loss(min(sizes), reduce(spanning, (each.ci95 for each in extremes)), at_most=max(sizes))


def _harmful(tests: Mapping[Step, Sequence[Difference]]) -> dict[Step, str]:
    reasons = {step: _why_void(step, extremes[-1]) for step, extremes in tests.items()}
    return {step: reason for step, reason in reasons.items() if reason}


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
