"""Intervals and tests on totals per family, since its items and repeats are not independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from eartest.stats.likelihood import Totals, gain_interval, gain_p_value

Interval = tuple[float, float]
Rows = NDArray[np.intp]
"""Positions in an array of values."""
Groups = NDArray[np.intp]
"""For each value, the number of its group, such as its family."""

_POWER = 0.8
_ROUNDING = 1e-18


class Variance(NamedTuple):
    value: float
    units: int
    """The number of families, listeners or sources that it was estimated from."""


class Figure(NamedTuple):
    value: float | None = None
    ci95: Interval | None = None


class Difference(NamedTuple):
    difference: float
    ci95: Interval | None
    p_value: float | None
    detectable: float | None
    """The smallest true difference that so many items would find four times in five, if any."""


def family_totals(values: NDArray[np.generic], families: Groups) -> Totals:
    return np.bincount(families, weights=values).astype(np.float64)


def ratio_variance(sums: Totals, counts: Totals) -> Variance:
    """The variance of `sums.sum() / counts.sum()`, where each entry is one independent unit."""
    units = int(np.count_nonzero(counts))
    if units < 2:
        return Variance(math.nan, units)
    residuals = sums - counts * sums.sum() / counts.sum()
    variance = float(units / (units - 1) * np.square(residuals).sum() / counts.sum() ** 2)
    return Variance(0.0 if variance < _ROUNDING else variance, units)


def _combined(items: Variance, further: Sequence[Variance]) -> tuple[float, float]:
    """The sum of the variances, and Satterthwaite's degrees of freedom for it."""
    varying = [part for part in (items, *further) if part.value > _ROUNDING]
    if not varying:
        return 0, items.units - 1
    total = sum(part.value for part in varying)
    return total, total**2 / sum(part.value**2 / (part.units - 1) for part in varying)


def share_interval(
    hits: Totals, tries: Totals, families: Groups, further: Sequence[Variance] = ()
) -> Interval | None:
    """For `hits.sum() / tries.sum()`. `further` is what varies besides, such as the listeners."""
    sums, counts = family_totals(hits, families), family_totals(tries, families)
    between_families = ratio_variance(sums, counts)
    if between_families.units < 2:
        return None
    return wilson(float(sums.sum() / counts.sum()), between_families, further)


def wilson(
    share: float, between_families: Variance, further: Sequence[Variance] = ()
) -> Interval | None:
    """Wilson's interval at the effective sample size. None for fewer than two families."""
    if between_families.units < 2:
        return None
    variance, freedom = _combined(between_families, further)
    if variance == 0 and 0 < share < 1:
        return share, share
    effective_size = share * (1 - share) / variance if variance else between_families.units
    spread = float(stdtrit(freedom, 0.975)) ** 2 / effective_size
    centre = share + spread / 2
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = (centre - half_width) / (1 + spread), (centre + half_width) / (1 + spread)
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def spanning(one: Interval | None, other: Interval | None) -> Interval | None:
    """The narrowest interval that holds both. None if either is."""
    if one is None or other is None:
        return None
    return min(*one, *other), max(*one, *other)


def paired_difference(sums: Totals, counts: Totals, further: Sequence[Variance] = ()) -> Difference:
    """Test the differences between two runs, item by item, summed by family."""
    between_families = ratio_variance(sums, counts)
    difference = float(sums.sum() / counts.sum())
    if between_families.units < 2:
        return Difference(difference, ci95=None, p_value=None, detectable=None)
    gains, sizes = sums[counts > 0], counts[counts > 0]
    (low, high), p_value = gain_interval(gains, sizes), gain_p_value(gains, sizes)

    variance, freedom = _combined(between_families, further)
    error, quantile = math.sqrt(variance), float(stdtrit(freedom, 0.975))
    if any(part.value > _ROUNDING for part in further):
        # A t-test can add further variances. The more cautious of the two stands.
        low = max(-1.0, min(low, difference - quantile * error))
        high = min(1.0, max(high, difference + quantile * error))
        p_value = max(p_value, 2 * float(stdtr(freedom, -abs(difference) / error)))
    detectable = (high - low) / 2 + float(stdtrit(freedom, _POWER)) * error
    return Difference(
        difference,
        ci95=(low, high),
        p_value=p_value,
        detectable=detectable if variance and detectable <= 1 else None,
    )


def drawn_means(table: Totals, strata: Sequence[Rows], size: int, draws: int) -> Totals:
    """Means over `size` random rows from each stratum, in one column of `table` after another."""
    random = np.random.default_rng(0)
    means = np.empty(draws)
    for draw in range(draws):
        drawn = [random.choice(rows, min(len(rows), size), replace=False) for rows in strata]
        means[draw] = table[np.concatenate(drawn), draw % table.shape[1]].mean()
    return means
