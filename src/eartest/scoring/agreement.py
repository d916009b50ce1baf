"""Accuracy by each judge, and how far judges, the reader and people agree."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from eartest.models.presets import PRESETS
from eartest.runs.folder import Run
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.verdicts import raters

Key = TypeVar("Key", bound=Hashable)

_READER_RULINGS = {NO_ANSWER: "irrelevant", WRONG: "incorrect", RIGHT: "correct"}
# By the language model inside, which is what a judge might favour.
_FAMILIES = {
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
    warnings: list[str]


def agreements(rulings: Mapping[str, Mapping[Key, object]]) -> list[Agreement]:
    """For each two raters, over the cases that both have ruled on."""
    from sklearn.metrics import cohen_kappa_score

    found = []
    for first, second in combinations(rulings, 2):
        if shared := [key for key in rulings[first] if key in rulings[second]]:
            ones, others = ([str(rulings[name][key]) for key in shared] for name in (first, second))
            share = sum(one == other for one, other in zip(ones, others, strict=True)) / len(shared)
            kappa = float(cohen_kappa_score(ones, others)) if len({*ones, *others}) > 1 else None
            found.append(Agreement(first, second, len(shared), share, kappa))
    return found


def judging_of(run: Run, outcomes: Outcomes) -> Judging | None:
    judges, warnings = {}, []
    rulings: dict[str, dict[tuple[int, int], str]] = {}
    for rater in raters(run):
        verdicts = {
            key: verdict
            for key, verdict in rater.verdicts(run).items()
            if outcomes.grid[key] != MISSING
        }
        if not verdicts:
            continue
        name = rater.name if rater.source == "judge" else f"{rater.name} (person)"
        rulings[name] = {key: verdict.ruling for key, verdict in verdicts.items()}
        counts, judged = Counter(rulings[name].values()), len(verdicts)
        relevant = sum(bool(verdict.relevant) for verdict in verdicts.values())
        kinds = dict(
            Counter(verdict.kind for verdict in verdicts.values() if verdict.kind).most_common()
        )
        shares = judged / outcomes.statuses.total(), counts["correct"] / judged, relevant / judged
        relative = counts["correct"] / relevant if relevant else None
        judges[name] = JudgeScore(
            rater.source, judged, *shares, relative, counts["unreadable"], kinds
        )
        if rater.source == "judge" and (family := shared_family(rater.name, run)):
            warnings.append(
                f"Warning: the judge {name} and the model are both of the {family} family; judges favour their own."
            )
    if not judges:
        return None
    replied = map(tuple, np.argwhere(outcomes.grid != MISSING).tolist())
    reader = {
        (item, repeat): _READER_RULINGS[int(outcomes.grid[item, repeat])]
        for item, repeat in replied
    }
    return Judging(judges, agreements({"reader": reader, **rulings}), warnings)


def shared_family(judge: str, run: Run) -> str | None:
    model = run.settings.identity["model"]
    names = " ".join(
        [model, PRESETS[model].model if model in PRESETS else "", *run.settings.served.values()]
    )
    both = (judge.lower(), names.lower())
    return next(
        (
            family
            for family, sign in _FAMILIES.items()
            if all(re.search(sign, name) for name in both)
        ),
        None,
    )
