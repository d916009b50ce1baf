"""The numbers for one group of items."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from eartest.scoring.outcomes import MISSING, RIGHT, WRONG, Outcomes
from eartest.stats.betting import widened
from eartest.stats.discrimination import auc, d_prime, twin_ranking
from eartest.stats.intervals import Interval, Rows, allowing_for, ratio_variance, share_interval
from eartest.stats.likelihood import Totals

Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class Metrics:
    """None where undefined. Only `strict_accuracy` counts a missing reply as wrong."""

    n: int
    coverage: float
    accuracy: float | None
    strict_accuracy: float | None
    relevance: float | None
    relative_accuracy: float | None
    yes_rate: float | None
    pair_accuracy: float | None
    ci95: Interval | None
    strict_ci95: Interval | None
    repeat_sd: float | None
    """The standard deviation of accuracy between repeats, or between listeners."""
    ci95_general: Interval | None = None
    """For accuracy on other sounds and voices of the same kinds. `ci95` is for this set's own."""
    auc: float | None = None
    auc_ci95: Interval | None = None
    twin_ranking: float | None = None
    twin_ranking_ci95: Interval | None = None
    d_prime: float | None = None
    d_prime_ci95: Interval | None = None

    def flat(self) -> dict[str, float]:
        """The figures that are defined, with each interval as `NAME_low` and `NAME_high`."""
        numbers = {}
        for name, value in vars(self).items():
            if isinstance(value, tuple):
                numbers[f"{name}_low"], numbers[f"{name}_high"] = map(float, value)
            elif value is not None:
                numbers[name] = float(value)
        return numbers


def measure(outcomes: Outcomes, rows: Rows) -> Metrics:
    grid, strictly_right = outcomes.grid[rows], outcomes.strict[rows]
    replied = grid != MISSING
    right, wrong = grid == RIGHT, grid == WRONG
    answered = right | wrong
    # A right answer to a yes item is a yes, and so is a wrong answer to a no item.
    said_yes = answered & (right == outcomes.labels[rows, None])
    if outcomes.people:
        # Listeners are given only some items each, so an item is covered once anyone has heard it.
        expected, covered = replied, replied.any(axis=1)
    else:
        expected, covered = np.ones_like(replied), replied
    ci95 = _interval(outcomes, rows, right, replied)
    is_all_strict = np.array_equal(right, strictly_right) and np.array_equal(replied, expected)
    labels, families, twins = outcomes.labels, outcomes.families, outcomes.pairs_among(rows)
    area = auc(outcomes.p_yes[rows], labels[rows], families[rows])
    ranking = twin_ranking(outcomes.p_yes, labels, families, twins)
    sensitivity = d_prime(right.sum(axis=1), wrong.sum(axis=1), labels[rows], families[rows])
    pairs = outcomes.grid[twins]  # By pair, twin and repeat.
    return Metrics(
        n=len(rows),
        coverage=float(covered.mean()),
        accuracy=_share(right, replied),
        strict_accuracy=_share(strictly_right, expected),
        relevance=_share(answered, replied),
        relative_accuracy=_share(right, answered),
        yes_rate=_share(said_yes, answered),
        pair_accuracy=_share((pairs == RIGHT).all(axis=1), (pairs != MISSING).all(axis=1)),
        ci95=ci95,
        strict_ci95=ci95 if is_all_strict else _interval(outcomes, rows, strictly_right, expected),
        repeat_sd=_spread_between_repeats(right, replied),
        ci95_general=ci95 and _general_interval(outcomes, rows, right, replied, ci95),
        auc=area.value,
        auc_ci95=area.ci95,
        twin_ranking=ranking.value,
        twin_ranking_ci95=ranking.ci95,
        d_prime=sensitivity.value,
        d_prime_ci95=sensitivity.ci95,
    )


def _share(part: Cells, whole: Cells) -> float | None:
    total = np.count_nonzero(whole)
    return float(np.count_nonzero(part) / total) if total else None


def _interval(outcomes: Outcomes, rows: Rows, hits: Cells, asked: Cells) -> Interval | None:
    interval = share_interval(hits.sum(axis=1), asked.sum(axis=1), outcomes.families[rows])
    if interval is None or not outcomes.people:
        return interval
    listeners = ratio_variance(hits.sum(axis=0), asked.sum(axis=0))
    return allowing_for([listeners], float(hits.sum() / asked.sum()), interval)


def _general_interval(
    outcomes: Outcomes, rows: Rows, right: Cells, replied: Cells, ci95: Interval
) -> Interval | None:
    replies = replied.sum(axis=1)
    asked = replies > 0
    accuracies = right.sum(axis=1)[asked] / replies[asked]
    further = outcomes.between_sources(rows[asked], accuracies)
    accuracy = float(right.sum() / replied.sum())
    return None if further is None else allowing_for(further, accuracy, ci95)


def _spread_between_repeats(right: Cells, replied: Cells) -> float | None:
    hits, asked = right.sum(axis=0), replied.sum(axis=0)
    accuracies = hits[asked > 0] / asked[asked > 0]
    return float(np.std(accuracies, ddof=1)) if len(accuracies) > 1 else None


def allowing_for_the_stop(overall: Metrics, outcomes: Outcomes) -> Metrics:
    """The same, with intervals that hold although the run chose when to stop."""
    if overall.ci95 is None:
        return overall
    replies = (outcomes.grid != MISSING).sum(axis=1)
    rows = np.flatnonzero(replies)

    def interval(hits: Totals) -> Interval:
        return outcomes.sequence(rows, hits[rows] / replies[rows], lowest=0).interval()

    ci95 = interval((outcomes.grid == RIGHT).sum(axis=1))
    general = overall.ci95_general and widened(overall.ci95_general, overall.ci95, ci95, lowest=0)
    strict = interval(outcomes.strict.sum(axis=1)) if overall.coverage == 1 else overall.strict_ci95
    return replace(overall, ci95=ci95, ci95_general=general, strict_ci95=strict)
