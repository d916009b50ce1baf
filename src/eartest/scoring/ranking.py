"""Many runs on the same items: their order, and which of them cannot be told apart."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from eartest.datasets.sources import DatasetSource
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.notes import Note, incomplete, remark_on
from eartest.runs.matching import remarks, require_one_edition, why_not_gateable
from eartest.runs.opening import open_runs
from eartest.runs.run import Run
from eartest.scoring.compare import (
    Contrast,
    Gate,
    Paired,
    corrected,
    on_the_items_of,
    signature_notes,
    train_split_notes,
)
from eartest.scoring.metrics import Metrics, allowing_for_the_stop, measure
from eartest.scoring.naming import alterations, told_apart
from eartest.scoring.outcomes import Outcomes
from eartest.scoring.score import Score
from eartest.stats.intervals import Interval
from eartest.stats.ranking import letters

_WORST_FIRST: tuple[Gate, ...] = ("regression", "incomplete", "inconclusive", "pass")
_MOST_RUNS = 100


@dataclass(frozen=True)
class Place:
    name: str
    n: int
    accuracy: float
    ci95: Interval | None
    complete: bool
    groups: str
    """Runs that share a letter cannot be told apart. Empty against a baseline."""


@dataclass(frozen=True)
class Duel:
    first: str
    second: str
    contrast: Contrast


@dataclass(frozen=True)
class Ranking:
    """Several runs, compared on the same items.

    Args:
        runs: Each run's `name`, `accuracy`, `ci95` and `groups`, the best first. Runs that share a
            letter in `groups` cannot be told apart. Those with replies missing come last.
        pairs: The `contrast` of each `first` and `second` that was tested, corrected for their
            number. Its `difference` is the second's accuracy less the first's.
        baseline: The name of the run that each other was set against, if one was.
        notes: What to know before citing it.
        on_train_split: The names of the runs whose items are from a train split.
        why_no_gate: Why `gate` refuses these runs, if one did not hear what the baseline heard.
        paired: Each run's outcomes beside the baseline's, which `gate` reads.
    """

    runs: list[Place]
    pairs: list[Duel]
    baseline: str | None
    notes: list[Note]
    on_train_split: list[str] = field(default_factory=list)
    why_no_gate: str = ""
    paired: dict[str, Paired] = field(default_factory=dict, repr=False, compare=False)

    @property
    def complete(self) -> bool:
        """Whether every run has all its replies to these items."""
        return all(run.complete for run in self.runs)

    def gate(self, max_drop: float) -> Gate:
        """The worst verdict of any run, each gated against the baseline at `max_drop`."""
        gates = [paired.gate(max_drop, len(self.paired)) for paired in self._gated().values()]
        return min(gates, key=_WORST_FIRST.index)

    def fallen_tasks(self, max_drop: float) -> dict[str, list[str]]:
        """The tasks that fail the gate, by the name of each run that has some."""
        return {
            name: tasks
            for name, paired in self._gated().items()
            if (tasks := paired.fallen_tasks(max_drop, len(self.paired)))
        }

    def _gated(self) -> dict[str, Paired]:
        if self.baseline is None:
            raise EartestError("With more than two runs, --max-drop needs --baseline RUN.")
        if self.why_no_gate:
            raise EartestError(self.why_no_gate)
        return self.paired

    def to_json(self) -> dict[str, Any]:
        """What `eartest compare --json` prints."""
        shown = asdict(replace(self, paired={}))
        del shown["why_no_gate"], shown["paired"]
        return shown | {"complete": self.complete}


def compare_many(
    runs: Sequence[PathLike | Run],
    *,
    baseline: PathLike | Run | None = None,
    dataset: DatasetSource = None,
) -> Ranking:
    """Rank runs with paired tests, on the items that all of them have.

    Args:
        runs: Runs, their folders or predictions files.
        baseline: Test each run against this one alone, and not every two.
        dataset: Where the labels of predictions files are. The default is that of the other runs.

    Returns:
        The runs in order, with their groups and the tests.

    Raises:
        EartestError: If there are under 2 or over 100 runs, one has no replies, or they have no
            item in common.
    """
    sources = list(runs) if baseline is None else [baseline, *(r for r in runs if r != baseline)]
    if not 2 <= len(sources) <= _MOST_RUNS:
        raise EartestError(f"A comparison takes 2 to {_MOST_RUNS} runs, not {len(sources)}.")
    opened = open_runs(sources, dataset)
    for run in opened[1:]:
        require_one_edition(opened[0], run)
    names = told_apart([run.name for run in opened], opened)
    outcomes = {name: Outcomes.of(run) for name, run in zip(names, opened, strict=True)}
    baseline_name = None if baseline is None else names[0]
    shared = _on_shared_items(outcomes)
    places, duels = _ranked(shared, baseline_name)
    refusals = (why_not_gateable(opened[0], run) for run in opened[1:])
    named = zip(names, opened, strict=True)
    on_train_split = [name for name, run in named if run.manifest.dataset.is_train]
    notes = [
        *train_split_notes(on_train_split),
        *_notes(opened, places),
        *signature_notes(opened, outcomes.values()),
    ]
    candidates = [] if baseline is None else names[1:]
    paired = {name: Paired(shared[names[0]], shared[name]) for name in candidates}
    refusal = next(filter(None, refusals), "")
    return Ranking(places, duels, baseline_name, notes, on_train_split, refusal, paired)


def _on_shared_items(runs: Mapping[str, Outcomes]) -> dict[str, Outcomes]:
    return dict(zip(runs, on_the_items_of(list(runs.values())), strict=True))


def _ranked(
    outcomes: Mapping[str, Outcomes], baseline: str | None
) -> tuple[list[Place], list[Duel]]:
    """The order and the tests, of runs that have the same items."""
    wanted = [pair for pair in combinations(outcomes, 2) if baseline in (None, pair[0])]
    contrasts = corrected({pair: _contrast(outcomes, *pair) for pair in wanted})
    metrics = {name: _overall(own) for name, own in outcomes.items()}
    order = sorted(outcomes, key=lambda name: _precedence(metrics[name]))
    p_values = {pair: c.p_value for pair, c in contrasts.items() if c.p_value is not None}
    groups = letters(order, p_values) if baseline is None else dict.fromkeys(order, "")
    places = [_place(name, metrics[name], groups[name]) for name in order]
    return places, [Duel(*pair, contrast) for pair, contrast in contrasts.items()]


def _precedence(overall: Metrics, is_control: bool = False) -> tuple[int, float]:
    """Complete runs by accuracy, then controls in the order given, then incomplete runs."""
    if overall.coverage < 1:
        return 2, -(overall.accuracy or 0)
    return (1, 0) if is_control else (0, -(overall.accuracy or 0))


def best_first(scores: Iterable[Score]) -> list[Score]:
    return sorted(scores, key=lambda score: _precedence(score.overall, _is_control(score)))


def why_unranked(score: Score) -> str:
    """Empty if it is ranked."""
    if not score.complete:
        return f"incomplete: {score.overall.coverage:.1%} of replies"
    return "control" if _is_control(score) else ""


def _is_control(score: Score) -> bool:
    return bool(score.run and alterations(score.run))


def places_among(scores: Sequence[Score]) -> list[Place]:
    """The ranked scores, best first. There are none unless all of them can be compared."""
    outcomes = {s.name: s.outcomes for s in scores if not why_unranked(s)}
    try:
        return _ranked(_on_shared_items(outcomes), baseline=None)[0] if len(outcomes) > 1 else []
    except EartestError:
        return []


def _contrast(outcomes: Mapping[str, Outcomes], first: str, second: str) -> Contrast:
    paired = Paired(outcomes[first], outcomes[second])
    if not paired.shared.any():
        raise EartestError(f"No item has a reply in both {first} and {second}. Finish them first.")
    return paired.contrast(np.flatnonzero(paired.shared))


def _overall(outcomes: Outcomes) -> Metrics:
    metrics = measure(outcomes, np.arange(len(outcomes.items)))
    return allowing_for_the_stop(metrics, outcomes) if outcomes.is_sequential else metrics


def _place(name: str, overall: Metrics, groups: str) -> Place:
    accuracy, complete = overall.accuracy or 0, overall.coverage == 1
    return Place(name, overall.n, accuracy, overall.ci95, complete, groups)


def _notes(runs: Sequence[Run], places: Sequence[Place]) -> Iterator[Note]:
    if lacking := [place.name for place in places if not place.complete]:
        yield incomplete(f"replies are missing from {', '.join(lacking)}.")
    if any(len(run.items) > places[0].n for run in runs):
        yield Note(f"Only the {places[0].n:,} items that all the runs have are compared.")
    for run in runs[1:]:
        yield from (remark_on(n, f"{runs[0].name}, {run.name}") for n in remarks(runs[0], run))
    yield Note(
        "Each p carries Holm's correction for the number of tests, and the intervals do not. "
        "Groups and p hold for this set's sounds and voices only."
    )
