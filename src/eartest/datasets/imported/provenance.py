"""Telling eartest's own items from others, once they have left their folder."""

import re
from collections.abc import Iterable

from eartest.items import Item

_OWN_PAIR_ID = re.compile(r"pair_[0-9a-f]{12}")


def were_generated(items: Iterable[Item]) -> bool:
    """Other sets have pairs too, so it is the form of the pairs' ids that counts."""
    return any(_OWN_PAIR_ID.fullmatch(item.pair_id or "") for item in items)
