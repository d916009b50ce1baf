"""Westfall and Young's test of many shortfalls at once, which corrects for the number tried.

Each candidate's shortfall is set against the worst of all candidates when the values are shuffled.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from eartest.stats.intervals import Rows
from eartest.stats.likelihood import Totals

_SHUFFLES = 499
_CELLS_AT_ONCE = 500_000


def clearest_shortfall(
    values: Totals, candidates: Sequence[Rows], tables: Sequence[Rows]
) -> tuple[int, float]:
    """Which of the candidates has the most clearly low values, and the p-value of that.

    Each of `tables` holds rows. A shuffle exchanges its lines, such as like families.
    """

    def totals(columns: Totals) -> Totals:
        return np.array([columns[rows].sum(axis=0) for rows in candidates])

    # By candidate; the first column is the real values, and each other is one shuffle.
    table = np.hstack([totals(values[:, None]), *map(totals, _shuffles(values, tables))])
    spread = table.std(axis=1, keepdims=True)
    shortfalls = (table.mean(axis=1, keepdims=True) - table) / np.where(
        spread > 1e-9, spread, np.inf
    )
    worst = shortfalls.max(axis=0)
    # The real values inflate their own spread, so they are left out when it comes to choosing.
    by_chance = table[:, 1:]
    clarity = (by_chance.mean(axis=1) - table[:, 0]) / np.maximum(by_chance.std(axis=1), 1e-3)
    return int(np.argmax(clarity)), float(np.mean(worst >= worst[0] - 1e-9))


def _shuffles(values: Totals, tables: Sequence[Rows]) -> Iterator[Totals]:
    """A column for each shuffle, a few at a time."""
    random = np.random.default_rng(0)
    at_once = max(1, _CELLS_AT_ONCE // len(values))
    for done in range(0, _SHUFFLES, at_once):
        count = min(at_once, _SHUFFLES - done)
        shuffled = np.zeros((len(values), count))
        for table in tables:
            orders = random.random((count, len(table))).argsort(axis=1)
            shuffled[table] = values[table][orders].transpose(1, 2, 0)
        yield shuffled
