"""How well a model tells yes items from no items, whichever answer it leans towards."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from eartest.stats.intervals import (
    Figure,
    Groups,
    Rows,
    Variance,
    family_totals,
    share_interval,
    spanning,
    wilson,
    with_the_unseen,
)
from eartest.stats.likelihood import Totals

Labels = NDArray[np.bool_]
"""For each item, whether its answer is yes."""

_SIGNIFICANT_Z = 2.576  # p < 0.01.


def auc(p_yes: Totals, labels: Labels, families: Groups) -> Figure:
    """How often a yes item gets a higher P(yes) than a no item. Ties count half.

    `p_yes` has a row for each item and a column for each repeat, with NaN where it is unknown.
    """
    rows, repeats = np.nonzero(~np.isnan(p_yes))
    chances, is_yes = p_yes[rows, repeats], labels[rows]
    yeses, noes = chances[is_yes], chances[~is_yes]
    if not len(yeses) or not len(noes):
        return Figure()
    # DeLong's placements: the share of the other side that each reply is rightly ordered with.
    yes_placements, no_placements = _share_below(yeses, noes), 1 - _share_below(noes, yeses)
    area = float(yes_placements.mean())
    influence = np.empty(len(rows))
    influence[is_yes] = (yes_placements - area) / len(yeses)
    influence[~is_yes] = (no_placements - area) / len(noes)
    variance = _between_families(influence, families[rows], is_yes)
    if variance.units < 2:
        return Figure(area)
    return Figure(area, spanning(wilson(area, [variance]), with_the_unseen(area, variance.units)))


def _share_below(values: Totals, others: Totals) -> Totals:
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.asarray(below / (2 * len(others)))


def twin_ranking(p_yes: Totals, labels: Labels, families: Groups, twins: Rows) -> Figure:
    """How often the yes twin has the higher P(yes). `twins` holds the two rows of each pair."""
    first, second = twins[labels[twins[:, 0]] != labels[twins[:, 1]]].T
    lead = (p_yes[first] - p_yes[second]) * np.where(labels[first], 1, -1)[:, None]
    compared = (~np.isnan(lead)).sum(axis=1)
    if not compared.any():
        return Figure()
    wins = np.nansum((np.sign(lead) + 1) / 2, axis=1)
    interval = share_interval(wins, compared, families[first])
    return Figure(float(wins.sum() / compared.sum()), interval)


def d_prime(right: Totals, wrong: Totals, labels: Labels, families: Groups) -> Figure:
    """The z-score of the yes rate on yes items, less that on no items. It needs no probability."""
    total = unseen_variance = 0.0
    influence, rates = np.zeros(len(labels)), []
    # The z-score of a false yes is minus that of a right no, so the two sides add up.
    for side in (labels, ~labels):
        answers = int((right + wrong)[side].sum())
        if not answers:
            return Figure()
        observed = right[side].sum() / answers
        # A rate of 0 or 1 has no z-score, so it is moved in by half an answer.
        rate = min(max(observed, 0.5 / answers), 1 - 0.5 / answers)
        z_score = float(ndtri(rate))
        slope = math.sqrt(2 * math.pi) * math.exp(z_score**2 / 2)
        total += z_score
        rates.append(rate)
        influence[side] = slope * (right - observed * (right + wrong))[side] / answers
        if rate != observed:
            unseen_variance += slope**2 * rate * (1 - rate) / answers
    total = round(total, 12) + 0.0  # Or one answer to everything would give -0.00.
    answered = right + wrong > 0
    variance = _between_families(influence[answered], families[answered], labels[answered])
    if variance.units < 2:
        return Figure(total)
    margin = float(stdtrit(variance.units - 1, 0.975)) * math.sqrt(variance.value + unseen_variance)
    low, high = ndtri([with_the_unseen(rate, variance.units) for rate in rates]).sum(axis=0)
    return Figure(total, spanning((total - margin, total + margin), (float(low), float(high))))


def _between_families(influence: Totals, families: Groups, labels: Labels) -> Variance:
    """It is known only as well as the side that fewer families have."""
    units = min(len(np.unique(families[side])) for side in (labels, ~labels))
    squares = float(np.square(family_totals(influence, families)).sum())
    return Variance(squares * units / max(units - 1, 1), units)


def leaning(wrong: Totals, labels: Labels, families: Groups) -> float:
    """How many more false yeses there are than false noes. It is 0 if that may be chance."""
    surplus = family_totals(np.where(labels, -wrong, wrong), families)
    # If it leaned neither way, each family's surplus would as likely have had the other sign.
    by_chance = np.sqrt(np.square(surplus).sum())
    return float(surplus.sum()) if abs(surplus.sum()) >= _SIGNIFICANT_Z * by_chance else 0
