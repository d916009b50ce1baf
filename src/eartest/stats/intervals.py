"""Intervals and tests on totals per family, since its items and repeats are not independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from eartest.stats.likelihood import Z_95, Totals, gain_interval, gain_z_score, tally_of, zero_of

Interval = tuple[float, float]
Rows = NDArray[np.intp]
"""Positions in an array of values."""
Groups = NDArray[np.intp]
"""For each value, the number of its group, such as its family."""

_POWER = 0.8
_ROUNDING = 1e-18
_CLEAREST = 8.0  # A z-score. Further out, t quantiles lose their precision.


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


def _varying(parts: Sequence[Variance]) -> list[Variance]:
    return [part for part in parts if part.value > _ROUNDING]


def _squared_margin(parts: Sequence[Variance], z_score: float = Z_95) -> float:
    """Banerjee's sum, in which each variance has a t quantile of its own.

    Pooled degrees of freedom would rise just when a variance from few units is underestimated.
    """
    tail = ndtr(-z_score)
    return sum(float(stdtrit(part.units - 1, tail)) ** 2 * part.value for part in _varying(parts))


def share_interval(hits: Totals, tries: Totals, families: Groups) -> Interval | None:
    """For `hits.sum() / tries.sum()`. One more hit lowers neither end. None for one family."""
    sums, counts = family_totals(hits, families), family_totals(tries, families)
    tally = tally_of(2 * sums - counts, counts)
    if tally.total() < 2:
        return None
    low, high = gain_interval(tally)
    return (low + 1) / 2, (high + 1) / 2


def allowing_for(further: Sequence[Variance], share: float, interval: Interval) -> Interval:
    """The interval of a share, widened by what varies besides the items, such as the listeners."""
    (low, high), (further_low, further_high) = interval, wilson(share, further)
    if further_low == further_high:
        return interval
    return (
        max(0.0, share - math.hypot(share - low, share - further_low)),
        min(1.0, share + math.hypot(high - share, further_high - share)),
    )


def wilson(share: float, parts: Sequence[Variance]) -> Interval:
    """Wilson's interval at the sample size that these variances imply. It may have no width."""
    if not 0 < share < 1 or not _varying(parts):
        return share, share
    spread = _squared_margin(parts) / (share * (1 - share))
    centre = share + spread / 2
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (centre - half_width) / (1 + spread), (centre + half_width) / (1 + spread)


def with_the_unseen(share: float, families: int) -> Interval:
    """Where a share could lie although all these families agree, since others were not drawn."""
    seen = math.pow(0.025, 1 / families)
    return share * seen, 1 - (1 - share) * seen


def spanning(one: Interval | None, other: Interval | None) -> Interval | None:
    """The narrowest interval that holds both. None if either is."""
    if one is None or other is None:
        return None
    return min(*one, *other), max(*one, *other)


def paired_difference(
    sums: Totals, counts: Totals, further: Sequence[Variance] = (), null: float = 0
) -> Difference:
    """Test the differences between two runs, item by item, summed by family, against `null`."""
    between_families = ratio_variance(sums, counts)
    difference = float(sums.sum() / counts.sum())
    if between_families.units < 2:
        return Difference(difference, ci95=None, p_value=None, detectable=None)
    tally = tally_of(sums, counts)
    (low, high), z_score = gain_interval(tally), abs(gain_z_score(tally, null))
    if _varying(further):
        below, above = difference - low, high - difference
        own_error = (below if null < difference else above) / Z_95
        z_score = _z_score_allowing_for(further, abs(difference - null), own_error, most=z_score)
        margin = math.sqrt(_squared_margin(further))
        low = max(-1.0, difference - math.hypot(below, margin))
        high = min(1.0, difference + math.hypot(above, margin))

    parts = _varying([between_families, *further])
    for_power = sum(float(stdtrit(part.units - 1, _POWER)) ** 2 * part.value for part in parts)
    detectable = (high - low) / 2 + math.sqrt(for_power)
    return Difference(
        difference,
        ci95=(low, high),
        p_value=2 * float(ndtr(-z_score)),
        detectable=detectable if parts and detectable <= 1 else None,
    )


def _z_score_allowing_for(
    further: Sequence[Variance], distance: float, own_error: float, most: float
) -> float:
    """That of the level at which the widened margin would just reach so far."""

    def room(z_score: float) -> tuple[float, float]:
        margin = math.sqrt((z_score * own_error) ** 2 + _squared_margin(further, z_score))
        return distance - margin, 0

    return zero_of(room, 0, min(most, _CLEAREST), guess=Z_95)


def drawn_means(table: Totals, strata: Sequence[Rows], size: int, draws: int) -> Totals:
    """Means over `size` random rows from each stratum, in one column of `table` after another."""
    random = np.random.default_rng(0)
    means = np.empty(draws)
    for draw in range(draws):
        drawn = [random.choice(rows, min(len(rows), size), replace=False) for rows in strata]
        means[draw] = table[np.concatenate(drawn), draw % table.shape[1]].mean()
    return means
