"""The numbers for one group of items."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eartest.scoring.intervals import Interval, cluster_totals, ratio_variance, share_interval
from eartest.scoring.outcomes import MISSING, RIGHT, WRONG, Outcomes


@dataclass(frozen=True)
class Metrics:
    """None where undefined. Only `strict_accuracy` counts a missing reply as wrong, as the official rule does."""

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


def _share(part: NDArray[np.bool_], whole: NDArray[np.bool_]) -> float | None:
    total = np.count_nonzero(whole)
    return float(np.count_nonzero(part) / total) if total else None


def measure(outcomes: Outcomes, rows: NDArray[np.intp]) -> Metrics:
    grid, strict = outcomes.grid[rows], outcomes.strict[rows]
    replied, right, answered = grid != MISSING, grid == RIGHT, grid >= WRONG
    # Listeners are given only some items each, so an item is covered once anyone has heard it.
    expected = replied if outcomes.people else np.ones_like(replied)
    twins = outcomes.grid[outcomes.twins[np.isin(outcomes.twins[:, 0], rows)]]
    by_repeat = [
        share
        for hits, asked in zip(right.T, replied.T, strict=True)
        if (share := _share(hits, asked)) is not None
    ]

    def interval(hits: NDArray[np.bool_], asked: NDArray[np.bool_]) -> Interval | None:
        totals = [
            cluster_totals(values.sum(axis=1), outcomes.clusters[rows]) for values in (hits, asked)
        ]
        between_listeners = (
            [ratio_variance(hits.sum(axis=0), asked.sum(axis=0))] if outcomes.people else []
        )
        return share_interval(totals[0], totals[1], between_listeners)

    return Metrics(
        n=len(rows),
        coverage=float((replied.any(axis=1) if outcomes.people else replied).mean()),
        accuracy=_share(right, replied),
        strict_accuracy=_share(strict, expected),
        relevance=_share(answered, replied),
        relative_accuracy=_share(right, answered),
        yes_rate=_share(answered & (right == outcomes.labels[rows, None]), answered),
        pair_accuracy=_share((twins == RIGHT).all(axis=1), (twins != MISSING).all(axis=1)),
        ci95=interval(right, replied),
        strict_ci95=interval(strict, expected),
        repeat_sd=float(np.std(by_repeat, ddof=1)) if len(by_repeat) > 1 else None,
    )
