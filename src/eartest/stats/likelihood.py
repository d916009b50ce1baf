"""Evidence about a mean gain per item, by empirical likelihood over families.

A t-interval shrinks to nothing when few families differ, so one more wrong reply can raise its
lower end. Here each end moves only in the direction that a reply does. Each end also allows for a
family that went wholly the other way and was not drawn, as an exact binomial interval does.
"""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Totals = NDArray[np.float64]
Tally = Counter[tuple[float, float]]
"""How many families have each total gain and number of items. An item's gain is from -1 to 1."""

Z_95 = float(ndtri(0.975))
# With this weight, all-or-nothing families give almost exactly Clopper and Pearson's interval.
_WEIGHT_OF_THE_UNSEEN = 2 / 3
_HAIR = 1e-9
_MOST_STEPS = 100


class _AgainstTheWorst:
    """The evidence that a mean gain is above some value, given a family that lost every item.

    With a `sign` of -1, gains and losses change places.
    """

    def __init__(self, tally: Tally, sign: int) -> None:
        usual_size = sum(size * count for (_, size), count in tally.items()) / tally.total()
        kinds = [(sign * gain, size, count) for (gain, size), count in tally.items()]
        unseen = (-usual_size, usual_size, _WEIGHT_OF_THE_UNSEEN)
        self._gains, self._sizes, self._weights = np.array([*kinds, unseen]).T
        self._items = float(self._weights @ self._sizes)
        self._mean = float(self._weights @ self._gains) / self._items
        self._stake = 0.0

    def z_score(self, value: float) -> float:
        """The root of twice the log-likelihood ratio. It is 0 if the mean is not above `value`."""
        if value >= self._mean - _HAIR:
            return 0.0
        surpluses = self._gains - max(value, _HAIR - 1) * self._sizes

        def growth(stake: float) -> tuple[float, float]:
            returns = surpluses / (1 + stake * surpluses)
            return float(self._weights @ returns), -float(self._weights @ (returns * returns))

        # The likelihood ratio is the most that a fixed stake on each surplus would have won.
        self._stake = zero_of(growth, 0, (_HAIR - 1) / float(surpluses.min()), self._stake)
        return math.sqrt(max(0.0, 2 * float(self._weights @ np.log1p(self._stake * surpluses))))

    def lowest_mean(self) -> float:
        def excess(value: float) -> tuple[float, float]:
            z_score = self.z_score(value)
            wealth = 1 + self._stake * (self._gains - value * self._sizes)
            slope = -self._stake * float(self._weights @ (self._sizes / wealth))
            return z_score - Z_95, slope / z_score if z_score else 0

        if self._mean <= _HAIR - 1:
            return -1.0
        squares = float(self._weights @ np.square(self._gains - self._mean * self._sizes))
        guess = self._mean - Z_95 * math.sqrt(squares) / self._items
        return zero_of(excess, -1, self._mean, guess)


def zero_of(
    falling: Callable[[float], tuple[float, float]], low: float, high: float, guess: float
) -> float:
    """By Newton's method, from a function's value and slope. Where the slope is 0, it bisects.

    Every score needs it, and SciPy's solvers take longer to import than a score takes.
    """
    point = guess if low <= guess < high and guess > -1 else (low + high) / 2
    for _ in range(_MOST_STEPS):
        value, slope = falling(point)
        low, high = (point, high) if value > 0 else (low, point)
        if abs(value) < _HAIR or high - low < _HAIR**2 + 1e-13 * abs(point):
            break
        step = point - value / slope if slope else low
        point = step if low < step < high else (low + high) / 2
    return point


def tally_of(gains: Totals, sizes: Totals) -> Tally:
    """From the totals of each family. Those without items are left out."""
    return Counter(zip(gains[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True))


def gain_interval(tally: Tally) -> tuple[float, float]:
    """A 95% interval for the gain per item."""
    return _AgainstTheWorst(tally, 1).lowest_mean(), -_AgainstTheWorst(tally, -1).lowest_mean()


def gain_z_score(tally: Tally, value: float) -> float:
    """Negative if the gain is below `value`. It passes 1.96 where `gain_interval` ends."""
    return _AgainstTheWorst(tally, 1).z_score(value) or -_AgainstTheWorst(tally, -1).z_score(-value)
