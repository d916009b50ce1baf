"""A 95% interval for a mean that stays valid however often it is looked at.

It is a confidence sequence by betting (Waudby-Smith and Ramdas, 2024), with a mixture of fixed
stakes. A gambler bets that each value will lie above some mean. If that mean is the true one, the
chance that their wealth ever grows 40-fold is at most 2.5%, so a mean that lets it is ruled out.
Another gambler bets on below.
"""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from eartest.stats.intervals import Difference, Interval

# Shares of the gambler's wealth. Large ones find a large difference soon, and small ones a small.
_STAKES = np.array([0.9, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04])
_ENOUGH = math.log(1 / 0.025)
_HALVINGS = 24


class ConfidenceSequence:
    """Values lie between `lowest` and 1: that is 0 for an accuracy, and -1 for a difference."""

    def __init__(self, lowest: float, values: Iterable[float] = ()) -> None:
        self._lowest = lowest
        self._least: Counter[float] = Counter(values)
        self._most = self._least.copy()

    def add(self, least: float, most: float) -> None:
        """The two differ where replies are missing. Each gambler then gets the worse for them."""
        self._least[least] += 1
        self._most[most] += 1

    def is_above(self, mean: float) -> bool:
        return _log_wealth(self._least, mean, worst=self._lowest) >= _ENOUGH

    def is_below(self, mean: float) -> bool:
        return _log_wealth(self._most, mean, worst=1) >= _ENOUGH

    def interval(self) -> Interval:
        return _end(self._least, self._lowest, 1), _end(self._most, 1, self._lowest)

    def p_value(self, mean: float) -> float:
        """Two-sided, and below 0.05 just when `interval` leaves out `mean`."""
        above = _log_wealth(self._least, mean, worst=self._lowest)
        return min(1.0, 2 * math.exp(-max(above, _log_wealth(self._most, mean, worst=1), 0)))


def widened(general: Interval, fixed: Interval, sequential: Interval, lowest: float) -> Interval:
    """`sequential`, with the margins by which `general` passes `fixed`."""
    low, high = np.add(sequential, np.subtract(general, fixed)).tolist()
    return max(lowest, low), min(1.0, high)


def sequential_difference(
    sequence: ConfidenceSequence, fixed: Difference, general: Difference | None = None
) -> Difference:
    """In place of the test `fixed`. With `general`, it is widened as much as that one is."""
    ordinary = general or fixed
    if fixed.ci95 is None or ordinary.ci95 is None or ordinary.p_value is None:
        return ordinary
    low, high = widened(ordinary.ci95, fixed.ci95, sequence.interval(), lowest=-1)
    p_value = max(sequence.p_value(0), ordinary.p_value if general else 0)
    if low <= 0 <= high:
        p_value = max(p_value, 0.05)
    return Difference(fixed.difference, (low, high), p_value, detectable=None)


def _log_wealth(values: Counter[float], mean: float, worst: float) -> float:
    """After betting against `mean` on every value. The value `worst` loses the whole stake."""
    returns = (np.fromiter(values, float) - mean) / (mean - worst)
    by_stake = np.log1p(np.outer(_STAKES, returns)) @ np.fromiter(values.values(), float)
    return float(np.logaddexp.reduce(by_stake)) - math.log(len(_STAKES))


def _end(values: Counter[float], worst: float, best: float) -> float:
    """The mean furthest from `worst` that is ruled out, by bisection."""
    ruled_out, possible = worst, best
    for _ in range(_HALVINGS):
        middle = (ruled_out + possible) / 2
        if _log_wealth(values, middle, worst) >= _ENOUGH:
            ruled_out = middle
        else:
            possible = middle
    return ruled_out
