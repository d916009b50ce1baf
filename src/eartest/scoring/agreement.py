"""Accuracy by each judge, and how far judges, the reader and people agree."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from eartest.models.names import PRESETS
from eartest.notes import Note, warning
from eartest.runs.manifest import REPLYING_MODEL
from eartest.runs.run import Run
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.verdicts import Cell, Verdict, raters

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


def agreements(rulings: Mapping[str, Mapping[Key, object]]) -> list[Agreement]:
    """For each two raters, over the cases that both have ruled on."""
    from sklearn.metrics import cohen_kappa_score

    found = []
    for first, second in combinations(rulings, 2):
        shared = [key for key in rulings[first] if key in rulings[second]]
        if not shared:
            continue
        ones = [str(rulings[first][key]) for key in shared]
        others = [str(rulings[second][key]) for key in shared]
        agreed = sum(one == other for one, other in zip(ones, others, strict=True))
        varied = len({*ones, *others}) > 1  # Kappa is undefined if there is only one ruling.
        kappa = float(cohen_kappa_score(ones, others)) if varied else None
        found.append(Agreement(first, second, len(shared), agreed / len(shared), kappa))
    return found


def judging_of(run: Run, outcomes: Outcomes) -> Judging | None:
    """None if no judge or reviewer has ruled on the run."""
    judges, warnings = {}, []
    rulings: dict[str, dict[Cell, str]] = {}
    for rater in raters(run):
        verdicts = {
            cell: verdict
            for cell, verdict in rater.verdicts(run).items()
            if outcomes.grid[cell] != MISSING
        }
        if not verdicts:
            continue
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
