"""The few facets on which a model is reliably worse than on like items.

Like items have the same template and label, so neither a hard task nor a leaning towards yes makes
a weak spot. Once a spot is named, the search goes on without its items, so that whatever merely
occurs with it is not named too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.items import Item
from eartest.ordering import grouped
from eartest.scoring.outcomes import MISSING, RIGHT, Outcomes
from eartest.stats.intervals import Rows
from eartest.stats.likelihood import Totals
from eartest.stats.shuffling import clearest_shortfall

_ORDERED_FACETS = ("count", "duration")
_FALSE_ALARM = 0.04  # Under 5%, to leave room for the luck of the shuffles.
_FEWEST_FAMILIES = 5
_MOST_SPOTS = 6


@dataclass(frozen=True)
class WeakSpot:
    """One value of a facet, or a range of values, on which a model does worse.

    Args:
        facet: The facet's name, such as `voice`.
        value: The value. For a range, it is the one at which the range begins.
        values: All the values that it covers.
        title: Those values in words, such as `5 or more`.
        n: The items that have it, and have like items without it.
        accuracy: The accuracy on those.
        like_items: The accuracy on items of the same templates and labels that do not have it.
        p_value: Corrected for the number of values tried. It is never under 0.002.
    """

    facet: str
    value: str
    values: tuple[str, ...]
    title: str
    n: int
    accuracy: float
    like_items: float
    p_value: float

    def covers(self, item: Item) -> bool:
        """Whether `item` has one of its values."""
        return not set(self.values).isdisjoint(item.facets.get(self.facet, ()))


class _Candidate(NamedTuple):
    facet: str
    values: tuple[str, ...]
    title: str
    rows: Rows


def weak_spots(outcomes: Outcomes) -> list[WeakSpot]:
    """The clearest comes first. The same replies always give the same spots."""
    replies = (outcomes.grid != MISSING).sum(axis=1)
    accuracies = (outcomes.grid == RIGHT).sum(axis=1) / np.maximum(replies, 1)
    candidates = list(_candidates(outcomes))
    unexplained = replies > 0
    spots: list[WeakSpot] = []
    while len(spots) < _MOST_SPOTS:
        found = _clearest(outcomes, accuracies, candidates, unexplained)
        if found is None:
            break
        candidate, p_value = found
        spots.append(_measured(outcomes, accuracies, candidate, replies > 0, p_value))
        unexplained[candidate.rows] = False
    return spots


def _candidates(outcomes: Outcomes) -> Iterator[_Candidate]:
    for facet, rows_of in outcomes.facets.items():
        values = tuple(rows_of)
        for value, rows in rows_of.items():
            yield _Candidate(facet, (value,), value, rows)
        if facet not in _ORDERED_FACETS:
            continue
        for place in range(1, len(values) - 1):
            for span, words in ((values[place:], "or more"), (values[place::-1], "or less")):
                rows = np.unique(np.concatenate([rows_of[value] for value in span]))
                yield _Candidate(facet, span, f"{values[place]} {words}", rows)


def _clearest(
    outcomes: Outcomes,
    accuracies: Totals,
    candidates: Sequence[_Candidate],
    searched: NDArray[np.bool_],
) -> tuple[_Candidate, float] | None:
    """The candidate with the clearest shortfall and its p-value, if that is significant."""
    tested = []
    for candidate in candidates:
        rows = candidate.rows[searched[candidate.rows]]
        if len(np.unique(outcomes.families[rows])) >= _FEWEST_FAMILIES:
            tested.append((candidate, rows))
    if not tested:
        return None
    tables = _like_families(outcomes, searched)
    place, p_value = clearest_shortfall(accuracies, [rows for _, rows in tested], tables)
    candidate, _ = tested[place]
    return None if p_value > _FALSE_ALARM else (candidate, p_value)


def _like_families(outcomes: Outcomes, searched: NDArray[np.bool_]) -> list[Rows]:
    """Tables of rows, with a line for each family. In one table, each column holds like items."""
    items, likes = outcomes.items, outcomes.likes.tolist()
    in_order = sorted(
        np.flatnonzero(searched).tolist(), key=lambda row: (items[row].pair_id or "", likes[row])
    )
    families = grouped(in_order, lambda row: items[row].family).values()
    alike = grouped(families, lambda rows: tuple(likes[row] for row in rows))
    return [np.array(table, np.intp) for table in alike.values()]


def _measured(
    outcomes: Outcomes,
    accuracies: Totals,
    candidate: _Candidate,
    replied: NDArray[np.bool_],
    p_value: float,
) -> WeakSpot:
    likes, others = outcomes.likes, replied.copy()
    others[candidate.rows] = False
    other_items = np.bincount(likes, weights=others)
    other_accuracy = np.bincount(likes, weights=accuracies * others) / np.maximum(other_items, 1)
    rows = candidate.rows[replied[candidate.rows] & (other_items[likes[candidate.rows]] > 0)]
    return WeakSpot(
        facet=candidate.facet,
        value=candidate.values[0],
        values=candidate.values,
        title=candidate.title,
        n=len(rows),
        accuracy=float(accuracies[rows].mean()),
        like_items=float(other_accuracy[likes[rows]].mean()),
        p_value=p_value,
    )
