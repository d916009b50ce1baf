"""The interval and p-value of a paired difference, by empirical likelihood over families.

A t-interval shrinks to nothing when few families differ, so one more wrong reply can raise its
lower end. Here each end moves only in the direction that a reply does. Each end also allows for a
family that went wholly the other way and was not drawn, as an exact binomial interval does.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Totals = NDArray[np.float64]

# With this weight, all-or-nothing families give almost exactly Clopper and Pearson's interval.
_WEIGHT_OF_THE_UNSEEN = 2 / 3
_HAIR = 1e-9


class _AgainstTheWorst:
    """The evidence that a mean gain is above some value, given a family that lost every item."""

    def __init__(self, gains: Totals, sizes: Totals) -> None:
        kinds, families = np.unique(np.stack([gains, sizes]), axis=1, return_counts=True)
        usual_size = sizes.mean()
        self._gains = np.append(kinds[0], -usual_size)
        self._sizes = np.append(kinds[1], usual_size)
        self._weights = np.append(families, _WEIGHT_OF_THE_UNSEEN)
        self._mean = float(self._weights @ self._gains / (self._weights @ self._sizes))

    def z_score(self, value: float) -> float:
        """The root of twice the log-likelihood ratio. It is 0 if the mean is not above `value`."""
        if value >= self._mean - _HAIR:
            return 0.0
        surpluses = self._gains - value * self._sizes
        # The likelihood ratio is the most that a fixed stake on each surplus would have won.
        stake = _zero_of(
            lambda stake: self._weights @ (surpluses / (1 + stake * surpluses)),
            between=(0, (_HAIR - 1) / float(surpluses.min())),
        )
        return math.sqrt(max(0.0, 2 * float(self._weights @ np.log1p(stake * surpluses))))

    def lowest_mean(self) -> float:
        def excess(value: float) -> float:
            return self.z_score(value) - float(ndtri(0.975))

        return -1.0 if excess(_HAIR - 1) <= 0 else _zero_of(excess, (_HAIR - 1, self._mean))


def _zero_of(function: Callable[[float], float], between: tuple[float, float]) -> float:
    from scipy.optimize import brentq  # Slow to import, and a plain score does not need it.

    return float(brentq(function, *between))


def gain_interval(gains: Totals, sizes: Totals) -> tuple[float, float]:
    """A 95% interval for the gain per item, from each family's total gain and number of items."""
    low = _AgainstTheWorst(gains, sizes).lowest_mean()
    high = -_AgainstTheWorst(-gains, sizes).lowest_mean()
    return low, high


def gain_p_value(gains: Totals, sizes: Totals) -> float:
    """Two-sided, and below 0.05 just when `gain_interval` leaves out 0."""
    z_score = max(_AgainstTheWorst(signed, sizes).z_score(0) for signed in (gains, -gains))
    return 2 * float(ndtr(-z_score))
