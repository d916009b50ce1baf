"""Reading the slots of an imported item, which are all that it says about its evidence."""

from collections.abc import Mapping
from typing import Any

from eartest.items import Facets, Item


def slot_values(item: Item, *prefixes: str) -> list[str]:
    """The values of the slots whose names begin with one of `prefixes`, in the order of names."""
    return [str(value) for key, value in sorted(item.slots.items()) if key.startswith(prefixes)]


def slots_as_facets(slots: Mapping[str, Any]) -> Facets:
    facets = {}
    for name, value in slots.items():
        values = value if isinstance(value, list) else [value]
        if values:
            facets[name] = tuple(map(str, values))
    return facets
