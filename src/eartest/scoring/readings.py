"""What a run's replies show for certain. Every finding about a model is drawn from this.

A score counts a reply that the reader cannot read as not right. A finding may not, since the reply
may have meant the right answer. So a finding is stated only if it holds at both extremes.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eartest.scoring.metrics import Metrics, allowing_for_the_stop, measure
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.verdicts import Cell, Verdict
from eartest.scoring.weak_spots import WeakSpot, weak_spots
from eartest.stats.intervals import Interval, Rows

Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class Span:
    """Accuracy if every unread reply was wrong, and if every one was right."""

    least: float
    most: float
    ci95: Interval | None
    """From the lower bound of `least` to the upper bound of `most`."""
    ci95_general: Interval | None
    guessing: float
    """What always giving the more common label scores."""

    @property
    def unread(self) -> float:
        return self.most - self.least

    def is_above(self, level: float) -> bool:
        return self.ci95 is not None and self.ci95[0] > level

    def is_below(self, level: float) -> bool:
        return self.ci95 is not None and self.ci95[1] < level

    def __str__(self) -> str:
        return f"{self.least:.1%} to {self.most:.1%}" if self.unread else f"{self.least:.1%}"


class Reading:
    """A reply is unread unless the reader or a rater finds an answer in it, and none disagrees."""

    def __init__(self, scored: Outcomes, verdicts: Iterable[Mapping[Cell, Verdict]] = ()) -> None:
        right, wrong = scored.grid == RIGHT, scored.grid == WRONG
        found = {"correct": right, "incorrect": wrong}
        for of_rater in verdicts:
            for cell, verdict in of_rater.items():
                if verdict.ruling in found:
                    found[verdict.ruling][cell] = True
        grid = np.select(
            [scored.grid == MISSING, right == wrong, right], [MISSING, NO_ANSWER, RIGHT], WRONG
        )
        self.is_judged = not np.array_equal(grid, scored.grid)
        """Whether rulings changed anything."""
        self.unread: Cells = grid == NO_ANSWER
        self.least = _with_grid(scored, grid) if self.is_judged else scored
        self.most = self._if_right(self.unread)
        self._spans: dict[bytes, Span | None] = {}

    @property
    def is_as_scored(self) -> bool:
        return not self.is_judged and self.most is self.least

    def span(self, rows: Rows, scored: Metrics | None = None) -> Span | None:
        """None if these items have no reply. Their `scored` metrics save measuring them again."""
        key = rows.tobytes()
        if key not in self._spans:
            self._spans[key] = self._span(rows, scored)
        return self._spans[key]

    def _span(self, rows: Rows, scored: Metrics | None) -> Span | None:
        low = scored if scored and not self.is_judged else _measured(self.least, rows)
        high = _measured(self.most, rows) if self.unread[rows].any() else low
        if low.accuracy is None or high.accuracy is None:
            return None
        return Span(
            low.accuracy,
            high.accuracy,
            outer_bounds(low.ci95, high.ci95),
            outer_bounds(low.ci95_general, high.ci95_general),
            guessing(self.least, rows),
        )

    def weak_spots(self) -> list[WeakSpot]:
        """Those that remain if unread replies were right within them, and wrong elsewhere."""
        spots = weak_spots(self.most)
        if not spots or self.most is self.least:
            return spots
        within = np.array([any(spot.covers(item) for spot in spots) for item in self.least.items])
        suspected = {(spot.facet, value) for spot in spots for value in spot.values}
        return [
            spot
            for spot in weak_spots(self._if_right(self.unread & within[:, None]))
            if all((spot.facet, value) in suspected for value in spot.values)
        ]

    def _if_right(self, cells: Cells) -> Outcomes:
        if not cells.any():
            return self.least
        return _with_grid(self.least, np.where(cells, RIGHT, self.least.grid))


def guessing(outcomes: Outcomes, rows: Rows) -> float:
    yes_share = float(outcomes.labels[rows].mean())
    return max(yes_share, 1 - yes_share)


def outer_bounds(low: Interval | None, high: Interval | None) -> Interval | None:
    return (min(low[0], high[0]), max(low[1], high[1])) if low and high else None


def _with_grid(outcomes: Outcomes, grid: NDArray[np.generic]) -> Outcomes:
    changed = copy(outcomes)
    changed.grid = grid.astype(np.int8)
    return changed


def _measured(outcomes: Outcomes, rows: Rows) -> Metrics:
    metrics = measure(outcomes, rows)
    stopped = outcomes.is_sequential and len(rows) == len(outcomes.items)
    return allowing_for_the_stop(metrics, outcomes) if stopped else metrics
