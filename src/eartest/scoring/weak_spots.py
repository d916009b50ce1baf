"""The few facets and templates on which a model is reliably worse than on like items.

Like items have the same label and template, or for a template the same label and task, so neither
a hard task nor a leaning towards yes makes a weak spot. Once a spot is named, the search goes on
without its items, so that whatever merely occurs with it is not named too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.items import Item
from eartest.ordering import grouped
from eartest.scoring.outcomes import MISSING, RIGHT, Outcomes
from eartest.stats.intervals import Groups, Rows
from eartest.stats.likelihood import Totals
from eartest.stats.shuffling import clearest_shortfall

_ORDERED_FACETS = ("count", "duration", "depth")
_TEMPLATE = "template"
# Together they are under 5%, to leave room for the luck of the shuffles.
_FALSE_FACET, _FALSE_TEMPLATE = 0.03, 0.012
_FEWEST_FAMILIES = 5
_MOST_SPOTS = 6


@dataclass(frozen=True)
class WeakSpot:
    """One value of a facet, a range of values or a template, on which a model does worse.

    Args:
        facet: The facet's name, such as `voice`, or `template`.
        value: The value. For a range, it is the one at which the range begins.
        values: All the values that it covers.
        title: Those values in words, such as `5 or more`.
        n: The items that have it, and have like items without it.
        accuracy: The accuracy on those.
        like_items: The accuracy on items of the same templates and labels that do not have it.
            For a template, it is on the templates of its task that are not weak spots.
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
        if self.facet == _TEMPLATE and item.template in self.values:
            return True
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
    replied = replies > 0
    search = _Search(outcomes, accuracies, unexplained=replied.copy())
    spots = [
        _measured(outcomes.likes, accuracies, candidate, replied, replied, p_value)
        for candidate, p_value in search.among(_candidates(outcomes), outcomes.likes, _FALSE_FACET)
    ]
    # Templates come second, or one that often has a weak sound would be blamed for it.
    by_template = outcomes.rows_by("template").items()
    templates = (_Candidate(_TEMPLATE, (name,), name, rows) for name, rows in by_template)
    weak_templates = search.among(templates, outcomes.likes_in_task, _FALSE_TEMPLATE)
    others = replied.copy()
    for template, _ in weak_templates:
        others[template.rows] = False
    spots += [
        _measured(outcomes.likes_in_task, accuracies, template, replied, others, p_value)
        for template, p_value in weak_templates
    ]
    return sorted(spots, key=lambda spot: spot.p_value)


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


@dataclass(frozen=True)
class _Search:
    outcomes: Outcomes
    accuracies: Totals
    unexplained: NDArray[np.bool_]

    def among(
        self, candidates: Iterable[_Candidate], likes: Groups, false_alarm: float
    ) -> list[tuple[_Candidate, float]]:
        """Those with a significant shortfall, the clearest first, each with its p-value."""
        found: list[tuple[_Candidate, float]] = []
        remaining = list(candidates)
        while len(found) < _MOST_SPOTS and (remaining := self._testable(remaining)):
            tables = _like_families(self.outcomes.items, likes.tolist(), self.unexplained)
            rows = [self._unexplained_rows(candidate) for candidate in remaining]
            place, p_value = clearest_shortfall(self.accuracies, rows, tables)
            if p_value > false_alarm:
                break
            found.append((remaining[place], p_value))
            self.unexplained[remaining[place].rows] = False
        return found

    def _unexplained_rows(self, candidate: _Candidate) -> Rows:
        return candidate.rows.compress(self.unexplained[candidate.rows])

    def _testable(self, candidates: Iterable[_Candidate]) -> list[_Candidate]:
        families = self.outcomes.families
        return [
            candidate
            for candidate in candidates
            if len(np.unique(families[self._unexplained_rows(candidate)])) >= _FEWEST_FAMILIES
        ]


def _like_families(
    items: Sequence[Item], likes: Sequence[int], searched: NDArray[np.bool_]
) -> list[Rows]:
    """Tables of rows, with a line for each family. In one table, each column holds like items."""
    in_order = sorted(
        np.flatnonzero(searched).tolist(), key=lambda row: (items[row].pair_id or "", likes[row])
    )
    families = grouped(in_order, lambda row: items[row].family).values()
    alike = grouped(families, lambda rows: tuple(likes[row] for row in rows))
    return [np.array(table, np.intp) for table in alike.values()]


def _measured(
    likes: Groups,
    accuracies: Totals,
    candidate: _Candidate,
    replied: NDArray[np.bool_],
    comparable: NDArray[np.bool_],
    p_value: float,
) -> WeakSpot:
    others = comparable.copy()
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
