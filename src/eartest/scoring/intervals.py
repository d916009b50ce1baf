"""Intervals and tests on totals per cluster. A cluster is a pair or a four, with all its repeats."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Totals = NDArray[np.float64]
Interval = tuple[float, float]
Variance = tuple[float, int]

_POWER = 0.8
_ROUNDING = 1e-18


class Difference(NamedTuple):
    difference: float
    ci95: Interval | None
    p_value: float | None
    detectable: float | None
    """The smallest true difference that so many items would find four times in five."""


def cluster_totals(values: NDArray[np.generic], clusters: NDArray[np.intp]) -> Totals:
    return np.bincount(clusters, weights=values).astype(np.float64)


def ratio_variance(sums: Totals, counts: Totals) -> Variance:
    """The variance of sums.sum() / counts.sum(), and the number of clusters behind it."""
    size = int(np.count_nonzero(counts))
    if size < 2:
        return math.nan, size
    residuals = sums - counts * sums.sum() / counts.sum()
    variance = float(size / (size - 1) * np.square(residuals).sum() / counts.sum() ** 2)
    return (0.0 if variance < _ROUNDING else variance), size


def _combined(*parts: Variance) -> tuple[float, float]:
    """Variance between items plus that between listeners, with Satterthwaite's degrees of freedom."""
    varying = [(variance, size - 1) for variance, size in parts if variance > 0]
    total = sum(variance for variance, _ in varying)
    return total, total**2 / sum(
        variance**2 / freedom for variance, freedom in varying
    ) if varying else parts[0][1] - 1


def share_interval(
    sums: Totals, counts: Totals, listeners: Sequence[Variance] = ()
) -> Interval | None:
    """Wilson's interval at the effective sample size."""
    variance, size = ratio_variance(sums, counts)
    if size < 2:
        return None
    share = float(sums.sum() / counts.sum())
    variance, freedom = _combined((variance, size), *listeners)
    if variance == 0 and 0 < share < 1:
        return share, share
    effective = share * (1 - share) / variance if variance else size
    spread = float(stdtrit(freedom, 0.975)) ** 2 / effective
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def paired_difference(
    sums: Totals, counts: Totals, listeners: Sequence[Variance] = ()
) -> Difference:
    """A t-test of per-item differences, summed by cluster."""
    variance, size = ratio_variance(sums, counts)
    difference = float(sums.sum() / counts.sum())
    if size < 2:
        return Difference(difference, None, None, None)
    variance, freedom = _combined((variance, size), *listeners)
    if variance == 0:
        # Clusters that all moved alike give no spread to go by. Bound the share that could differ, and test signs.
        unseen = 1 - 0.05 ** (1 / size)
        bounds = difference - unseen * (1 + difference), difference + unseen * (1 - difference)
        return Difference(difference, bounds, 0.5 ** (size - 1) if difference else 1.0, None)
    error, quantile = math.sqrt(variance), float(stdtrit(freedom, 0.975))
    bounds = max(-1.0, difference - quantile * error), min(1.0, difference + quantile * error)
    p_value = 2 * float(stdtr(freedom, -abs(difference) / error))
    return Difference(
        difference, bounds, p_value, (quantile + float(stdtrit(freedom, _POWER))) * error
    )


def holm(p_values: dict[str, float]) -> dict[str, float]:
    adjusted, highest = {}, 0.0
    for index, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = adjusted[name] = min(1.0, max(highest, p_values[name] * (len(p_values) - index)))
    return adjusted
