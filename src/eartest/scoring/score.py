"""A run's score: metrics overall, by task and by template, and what a reader should know about them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from eartest.datasets.subsets import HUMAN_PER_TASK
from eartest.files import PathLike
from eartest.runs.folder import Run, open_run
from eartest.runs.settings import Prices
from eartest.scoring.agreement import Judging, judging_of
from eartest.scoring.listeners import Listening, listening_of
from eartest.scoring.metrics import Metrics, measure
from eartest.scoring.outcomes import MISSING, RIGHT, Failure, Outcomes, Usage, usage_of
from eartest.scoring.paper import Standing, standing
from eartest.tasks.names import in_task_order, in_template_order

_ONE_SIDED = 0.9
_ENOUGH_ANSWERS = 18


@dataclass(frozen=True)
class SubsetStudy:
    """How accuracy varies over random subsets of 24 items a task, for one repeat at a time."""

    items: int
    draws: int
    mean: float
    sd: float
    low: float
    high: float


@dataclass
class Score:
    name: str
    overall: Metrics
    tasks: dict[str, Metrics]
    templates: dict[str, Metrics]
    outcomes: Outcomes = field(repr=False)
    notes: list[str]
    run: Run | None = field(default=None, repr=False)
    usage: Usage | None = None
    paper: Standing | None = None
    judging: Judging | None = None
    listening: Listening | None = None

    @property
    def complete(self) -> bool:
        return self.overall.coverage == 1

    @property
    def comparable(self) -> bool:
        return self.paper is not None and self.paper.comparable

    @property
    def failures(self) -> dict[str, tuple[float, list[Failure]]]:
        """Each kind's share of all replies, with examples."""
        replies = self.outcomes.statuses.total()
        return {
            kind: (count / replies, self.outcomes.examples[kind])
            for kind, count in self.outcomes.kinds.most_common()
        }

    def to_json(self, details: bool = False) -> dict[str, Any]:
        summary = {
            "overall": asdict(self.overall),
            "tasks": {code: asdict(row) for code, row in self.tasks.items()},
        }
        if not details:
            return summary
        optional = {"usage": self.usage, "judging": self.judging, "listening": self.listening}
        return summary | {
            "name": self.name,
            "templates": {name: asdict(row) for name, row in self.templates.items()},
            "failures": {kind: share for kind, (share, _) in self.failures.items()},
            "statuses": dict(self.outcomes.statuses),
            "audio_cut": self.outcomes.audio_cut,
            "paper": self.paper and self.paper._asdict(),
            **{name: part and asdict(part) for name, part in optional.items()},
            "notes": self.notes,
        }


def score(run: PathLike | Run, *, prices: Prices | None = None) -> Score:
    opened = open_run(run)
    settings = opened.settings
    result = score_outcomes(opened.name, Outcomes.of(opened), settings.dataset_origin)
    result.run, result.usage = opened, usage_of(opened, prices)
    result.paper = standing(
        settings, len(opened.items), result.overall.coverage, result.outcomes.audio_cut
    )
    result.judging = judging_of(opened, result.outcomes)
    result.listening = listening_of(opened, result.outcomes)
    words_only = (
        "asr" in settings.identity.get("model_settings", {})
        or settings.identity.get("control") == "transcript"
    )
    if (
        words_only
        and len(result.outcomes.twins)
        and settings.identity.get("control") != "described"
    ):
        result.notes.insert(
            0,
            "About 50% is the expected result: this system reads only words, and "
            "twins share their words but not their answer.",
        )
    result.notes += result.judging.warnings if result.judging else []
    return result


def score_outcomes(name: str, outcomes: Outcomes, origin: str) -> Score:
    tasks, templates = outcomes.rows_by("task"), outcomes.rows_by("template")
    result = Score(
        name,
        measure(outcomes, np.arange(len(outcomes.items))),
        {code: measure(outcomes, tasks[code]) for code in in_task_order(tasks)},
        {code: measure(outcomes, templates[code]) for code in in_template_order(templates)},
        outcomes,
        [],
    )
    result.notes += _notes(result, origin)
    return result


def subset_study(result: Score, draws: int = 1000) -> SubsetStudy | None:
    """None unless the run is complete and larger than one subset."""
    outcomes, random = result.outcomes, np.random.default_rng(0)
    tasks = list(outcomes.rows_by("task").values())
    size = sum(min(len(rows), HUMAN_PER_TASK) for rows in tasks)
    if size == len(outcomes.items) or (outcomes.grid == MISSING).any():
        return None
    right, shares = outcomes.grid == RIGHT, []
    for draw in range(draws):
        rows = np.concatenate(
            [random.choice(rows, min(len(rows), HUMAN_PER_TASK), replace=False) for rows in tasks]
        )
        shares.append(right[rows, draw % right.shape[1]].mean())
    low, high = np.percentile(shares, [2.5, 97.5]).tolist()
    return SubsetStudy(
        size, draws, float(np.mean(shares)), float(np.std(shares, ddof=1)), low, high
    )


def _notes(result: Score, origin: str) -> Iterator[str]:
    overall, outcomes = result.overall, result.outcomes
    if not result.complete and outcomes.people:
        yield f"INCOMPLETE: {1 - overall.coverage:.1%} of the items have not been heard by anyone."
    elif not result.complete:
        yield (
            f"INCOMPLETE: {int((outcomes.grid == MISSING).sum()):,} of {outcomes.grid.size:,} replies are missing. "
            "Accuracy leaves them out; strict accuracy counts them as wrong."
        )
    if outcomes.audio_cut:
        yield (
            f"{outcomes.audio_cut:,} replies heard only the start of their audio, which is longer than the model keeps."
        )
    if unusual := [
        f"{count:,} {status.replace('_', ' ')}"
        for status, count in outcomes.statuses.items()
        if status != "ok"
    ]:
        yield f"Replies that did not end normally: {', '.join(unusual)}."
    answered = outcomes.statuses.total() * (overall.relevance or 0)
    if overall.yes_rate is not None and answered >= _ENOUGH_ANSWERS:
        share, word = max((overall.yes_rate, "yes"), (1 - overall.yes_rate, "no"))
        if share >= _ONE_SIDED:
            yield (
                f'Warning: {share:.0%} of the answers are "{word}", so accuracy mostly reflects the balance of labels.'
            )
    rows = {"overall": overall, **result.tasks}
    if flat := [name for name, row in rows.items() if row.ci95 and row.ci95[0] == row.ci95[1]]:
        yield (
            f"Zero-width intervals ({', '.join(flat)}): every pair scored alike, as "
            "when twins get one answer. That is not precision."
        )
    yield "95% intervals treat twins and repeats as one cluster, and hold for this set's sounds and voices only."
    if origin == "generated":
        unheard = "" if outcomes.people else ", and listeners have not yet checked its items"
        yield f"This is a generated set: scores are not comparable with the paper's{unheard}."
