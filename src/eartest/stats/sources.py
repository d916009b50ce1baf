"""How much of a result is owed to the particular sounds and voices that a set happens to hold.

A model's skill varies from one sound or voice to the next, and a set draws on few of them. Each is
treated as a random effect, whose variance is estimated by the method of moments.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from eartest.stats.intervals import Groups, Rows, Variance
from eartest.stats.likelihood import Totals

_FEWEST_SOURCES = 3
# The spread between sources is estimated from at most so many, which bounds time and memory.
_MOST_SOURCES = 100
_MOST_ITEMS = 20_000


def between_sources(
    values: Totals, kinds: Iterable[Sequence[Rows]], families: Groups, likes: Groups
) -> list[Variance] | None:
    """What other sources of each kind would add to the variance of the mean of `values`.

    A kind, such as the voices, lists for each source the rows in which it is heard. Only rows with
    equal `likes` are set against each other. None if there are no sources, or they vary too little.
    """
    variances = []
    for of_kind in kinds:
        sources = [heard for heard in of_kind if len(heard)]
        if not sources:
            continue
        # One that is heard in every item, as in a row of `--by voice`, is not a matter of chance.
        varying = sorted((heard for heard in sources if len(heard) < len(values)), key=len)[::-1]
        if len(varying) < _FEWEST_SOURCES:
            return None
        effects = _spread_of_effects(values, varying[:_MOST_SOURCES], families, likes)
        if effects is None:
            return None
        concentration = sum((len(heard) / len(values)) ** 2 for heard in varying)
        variances.append(Variance(effects.value * concentration, effects.units))
    return variances or None


def _spread_of_effects(
    values: Totals, sources: Sequence[Rows], families: Groups, likes: Groups
) -> Variance | None:
    """The variance of one source's effect on a value."""
    count = min(len(values), _MOST_ITEMS)
    heard = np.zeros((count, len(sources)))
    for column, rows in enumerate(sources):
        heard[rows[rows < count], column] = 1
    # Only differences between like items count, or a hard template would pass for a hard voice.
    likes = _renumbered(likes[:count])
    heard = _centred(heard, likes)
    residuals = _centred(values[:count, None], likes)

    overlaps = heard.T @ heard
    weight = float(np.square(overlaps).sum())
    if weight < 1e-9:
        return None
    by_family = _sums(heard * residuals, _renumbered(families[:count]))
    observed = np.square(by_family.sum(axis=0)).sum()
    by_chance = np.square(by_family).sum()
    freedom = weight**2 / float(np.square(overlaps @ overlaps).sum())
    return Variance(max(0.0, float(observed - by_chance) / weight), units=round(freedom) + 1)


def _renumbered(groups: Groups) -> Groups:
    return np.unique(groups, return_inverse=True)[1]


def _sums(table: Totals, groups: Groups) -> Totals:
    """One row for each group."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(table[order], starts)


def _centred(table: Totals, groups: Groups) -> Totals:
    means = _sums(table, groups) / np.bincount(groups)[:, None]
    return np.asarray(table - means[groups])
