"""Which items of a run have each value of each facet."""

import re
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from eartest.items import Item

Rows = NDArray[np.intp]
"""Positions in a run's list of items."""
FacetRows = Mapping[str, Mapping[str, Rows]]
"""By facet, and then by value."""


def facet_rows(items: Sequence[Item]) -> FacetRows:
    """Values come in the order of their numbers, if they have one, or else of their names."""
    found: dict[str, dict[str, array[int]]] = defaultdict(lambda: defaultdict(lambda: array("q")))
    for row, item in enumerate(items):
        for facet, values in item.facets.items():
            for value in values:
                found[facet][value].append(row)
    return {
        facet: {value: np.array(rows[value], np.intp) for value in sorted(rows, key=_in_order)}
        for facet, rows in found.items()
    }


def _in_order(value: str) -> tuple[int, str]:
    number = re.match(r"[0-9]{1,9}", value)
    return int(number[0]) if number else -1, value
