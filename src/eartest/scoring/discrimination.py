"""How well a model tells yes items from no items, whichever answer it leans towards."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from eartest.scoring.facet_rows import Rows
from eartest.scoring.outcomes import RIGHT, WRONG, Outcomes
from eartest.stats.intervals import Interval, Variance, family_totals, share_interval, wilson
from eartest.stats.likelihood import Totals


class Figure(NamedTuple):
    value: float | None = None
    ci95: Interval | None = None


def auc(outcomes: Outcomes, rows: Rows) -> Figure:
    """How often a yes item gets a higher P(yes) than a no item. Ties count half."""
    places, repeats = np.nonzero(~np.isnan(outcomes.p_yes[rows]))
    replies = rows[places]
    chances, is_yes = outcomes.p_yes[replies, repeats], outcomes.labels[replies]
    yeses, noes = chances[is_yes], chances[~is_yes]
    if not len(yeses) or not len(noes):
        return Figure()
    # DeLong's placements: the share of the other side that each reply is rightly ordered with.
    yes_placements, no_placements = _share_below(yeses, noes), 1 - _share_below(noes, yeses)
    area = float(yes_placements.mean())
    influence = np.empty(len(replies))
    influence[is_yes] = (yes_placements - area) / len(yeses)
    influence[~is_yes] = (no_placements - area) / len(noes)
    variance = _between_families(influence, outcomes.families[replies])
    return Figure(area, wilson(area, variance))


def _share_below(values: Totals, others: Totals) -> Totals:
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.asarray(below / (2 * len(others)))


def twin_ranking(outcomes: Outcomes, rows: Rows) -> Figure:
    """How often the yes twin has the higher P(yes). Ties count half."""
    pairs = outcomes.pairs_among(rows)
    first, second = pairs[outcomes.labels[pairs[:, 0]] != outcomes.labels[pairs[:, 1]]].T
    lead = outcomes.p_yes[first] - outcomes.p_yes[second]
    lead *= np.where(outcomes.labels[first], 1, -1)[:, None]
    compared = (~np.isnan(lead)).sum(axis=1)
    if not compared.any():
        return Figure()
    wins = np.nansum((np.sign(lead) + 1) / 2, axis=1)
    families = outcomes.families[first]
    interval = share_interval(family_totals(wins, families), family_totals(compared, families))
    return Figure(float(wins.sum() / compared.sum()), interval)


def d_prime(outcomes: Outcomes, rows: Rows) -> Figure:
    """The z-score of the yes rate on yes items, less that on no items. It needs no probability."""
    grid, labels = outcomes.grid[rows], outcomes.labels[rows]
    right, wrong = (grid == RIGHT).sum(axis=1), (grid == WRONG).sum(axis=1)
    total = unseen_variance = 0.0
    influence = np.zeros(len(rows))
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
        influence[side] = slope * (right - observed * (right + wrong))[side] / answers
        if rate != observed:
            unseen_variance += slope**2 * rate * (1 - rate) / answers
    total = round(total, 12) + 0.0  # Or one answer to everything would give -0.00.
    variance = _between_families(influence, outcomes.families[rows])
    if variance.units < 2:
        return Figure(total)
    margin = float(stdtrit(variance.units - 1, 0.975)) * math.sqrt(variance.value + unseen_variance)
    return Figure(total, (total - margin, total + margin))


def _between_families(influence: Totals, families: NDArray[np.intp]) -> Variance:
    units = len(np.unique(families))
    squares = float(np.square(family_totals(influence, families)).sum())
    return Variance(squares * units / max(units - 1, 1), units)
