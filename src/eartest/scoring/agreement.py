"""Accuracy by each judge, what listeners miss, and how far raters or listeners agree."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eartest.models.names import PRESETS
from eartest.notes import Note, warning
from eartest.runs.manifest import REPLYING_MODEL
from eartest.runs.run import Run
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.verdicts import Cell, Rater, Verdict, raters
from eartest.stats.fits import agreement

Key = TypeVar("Key", bound=Hashable)

_READER_RULINGS = {NO_ANSWER: "irrelevant", WRONG: "incorrect", RIGHT: "correct"}
# By the language model inside, which is what a judge might favour.
_LINEAGES = {
    "Qwen": r"qwen|audio-flamingo-3",
    "Llama": r"llama|\bgama\b",
    "Google": r"gemma|gemini",
    "Mistral": r"mistral|mixtral|voxtral",
    "OpenAI": r"\bgpt-",
    "Phi": r"\bphi-",
    "T5": r"\bt5\b",
    "SmolLM": r"smollm",
}


@dataclass(frozen=True)
class JudgeScore:
    """Unreadable verdicts stay in the denominators."""

    source: str
    judged: int
    coverage: float
    accuracy: float
    relevance: float
    relative_accuracy: float | None
    unreadable: int
    kinds: dict[str, int]


@dataclass(frozen=True)
class Agreement:
    first: str
    second: str
    n: int
    share: float
    kappa: float | None


@dataclass(frozen=True)
class Judging:
    judges: dict[str, JudgeScore]
    agreement: list[Agreement]
    warnings: list[Note]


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

    def to_json(self) -> dict[str, Any]:
        """Its items go under the key `clips`."""
        return {"clips" if key == "items" else key: part for key, part in asdict(self).items()}


def agreements(rulings: Mapping[str, Mapping[Key, object]]) -> list[Agreement]:
    """For each two raters, over the cases that both have ruled on."""
    found = []
    for first, second in combinations(rulings, 2):
        shared = [key for key in rulings[first] if key in rulings[second]]
        if not shared:
            continue
        ones = [str(rulings[first][key]) for key in shared]
        others = [str(rulings[second][key]) for key in shared]
        found.append(Agreement(first, second, len(shared), *agreement(ones, others)))
    return found


def verdicts_on(run: Run, outcomes: Outcomes) -> dict[Rater, dict[Cell, Verdict]]:
    """Those of each rater that has ruled on a reply that the run has."""
    found = {}
    for rater in raters(run):
        verdicts = rater.verdicts(run).items()
        if on_replies := {cell: v for cell, v in verdicts if outcomes.grid[cell] != MISSING}:
            found[rater] = on_replies
    return found


def judging_of(
    run: Run, outcomes: Outcomes, by_rater: Mapping[Rater, Mapping[Cell, Verdict]]
) -> Judging | None:
    """None if no judge or reviewer has ruled on the run."""
    judges, warnings = {}, []
    rulings: dict[str, dict[Cell, str]] = {}
    for rater, verdicts in by_rater.items():
        name = rater.title
        rulings[name] = {cell: verdict.ruling for cell, verdict in verdicts.items()}
        judges[name] = _judge_score(rater.source, verdicts.values(), outcomes.statuses.total())
        if rater.source == "judge" and (lineage := shared_lineage(rater.name, run)):
            both = f"the judge {name} and the model are both of the {lineage} lineage"
            warnings.append(warning(f"{both}; judges favour their own."))
    if not judges:
        return None
    return Judging(judges, agreements({"reader": _reader_rulings(outcomes), **rulings}), warnings)


def _judge_score(source: str, verdicts: Collection[Verdict], replies: int) -> JudgeScore:
    rulings = Counter(verdict.ruling for verdict in verdicts)
    kinds = Counter(verdict.kind for verdict in verdicts if verdict.kind)
    relevant = sum(bool(verdict.relevant) for verdict in verdicts)
    return JudgeScore(
        source,
        judged=len(verdicts),
        coverage=len(verdicts) / replies,
        accuracy=rulings["correct"] / len(verdicts),
        relevance=relevant / len(verdicts),
        relative_accuracy=rulings["correct"] / relevant if relevant else None,
        unreadable=rulings["unreadable"],
        kinds=dict(kinds.most_common()),
    )


def _reader_rulings(outcomes: Outcomes) -> dict[Cell, str]:
    replied = (Cell(row, repeat) for row, repeat in np.argwhere(outcomes.grid != MISSING).tolist())
    return {cell: _READER_RULINGS[int(outcomes.grid[cell])] for cell in replied}


def shared_lineage(judge: str, run: Run) -> str | None:
    """The line of language models, such as Qwen, that both the judge and the model come from."""
    model = run.manifest.model.name
    names = (
        model,
        PRESETS[model].model if model in PRESETS else None,
        run.manifest.model.weights.get("weights"),
        run.manifest.model.weights.get(REPLYING_MODEL),
    )
    model_names = " ".join(name for name in names if name).lower()
    for lineage, sign in _LINEAGES.items():
        if re.search(sign, judge.lower()) and re.search(sign, model_names):
            return lineage
    return None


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
