"""How much of a result is owed to the particular sounds and voices that a set happens to hold.

A model's skill varies from one sound or voice to the next, and a set draws on few of them. Each is
treated as a random effect, whose variance is estimated by the method of moments.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.scoring.facet_rows import FacetRows, Rows
from eartest.stats.intervals import Variance
from eartest.stats.likelihood import Totals

_KINDS = (("sound", "scene"), ("voice",))
_FEWEST_SOURCES = 3
# The spread between sources is estimated from at most so many, which bounds time and memory.
_MOST_SOURCES = 100
_MOST_ITEMS = 20_000


class Grouping(NamedTuple):
    """What each item of a run has in common with others."""

    families: NDArray[np.intp]
    likes: NDArray[np.intp]
    """Equal for items of one template and label."""
    facets: FacetRows


def between_sources(grouping: Grouping, rows: Rows, values: Totals) -> list[Variance] | None:
    """What other sounds, and other voices, would add to the variance of the mean of `values`.

    `values` has one entry for each of `rows`. The result is None if the items do not say what is
    heard in them, or vary too little to tell.
    """
    places = np.full(len(grouping.families), -1)
    places[rows] = np.arange(len(rows))
    variances = []
    for facets in _KINDS:
        found = (places[own] for facet in facets for own in grouping.facets.get(facet, {}).values())
        sources = [heard for among in found if len(heard := among[among >= 0])]
        if not sources:
            continue
        # One that is heard in every item, as in a row of `--by voice`, is not a matter of chance.
        varying = sorted((heard for heard in sources if len(heard) < len(rows)), key=len)[::-1]
        if len(varying) < _FEWEST_SOURCES:
            return None
        effects = _spread_of_effects(grouping, rows[:_MOST_ITEMS], values, varying[:_MOST_SOURCES])
        if effects is None:
            return None
        concentration = sum((len(heard) / len(rows)) ** 2 for heard in varying)
        variances.append(Variance(effects.value * concentration, effects.units))
    return variances or None


def _spread_of_effects(
    grouping: Grouping, rows: Rows, values: Totals, sources: Sequence[Rows]
) -> Variance | None:
    """The variance of one source's effect on an item's value. A source is places in `rows`."""
    heard = np.zeros((len(rows), len(sources)))
    for column, places in enumerate(sources):
        heard[places[places < len(rows)], column] = 1
    # Only differences between like items count, or a hard template would pass for a hard voice.
    likes = _renumbered(grouping.likes[rows])
    heard = _centred(heard, likes)
    residuals = _centred(values[: len(rows), None], likes)

    overlaps = heard.T @ heard
    weight = float(np.square(overlaps).sum())
    if weight < 1e-9:
        return None
    by_family = _sums(heard * residuals, _renumbered(grouping.families[rows]))
    observed = np.square(by_family.sum(axis=0)).sum()
    by_chance = np.square(by_family).sum()
    freedom = weight**2 / float(np.square(overlaps @ overlaps).sum())
    return Variance(max(0.0, float(observed - by_chance) / weight), units=round(freedom) + 1)


def _renumbered(groups: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.unique(groups, return_inverse=True)[1]


def _sums(table: Totals, groups: NDArray[np.intp]) -> Totals:
    """One row for each group."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(table[order], starts)


def _centred(table: Totals, groups: NDArray[np.intp]) -> Totals:
    means = _sums(table, groups) / np.bincount(groups)[:, None]
    return np.asarray(table - means[groups])
