"""Which block a new listener gets: every item is heard once before any is heard again."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from eartest.items import Item
from eartest.study.design import Study, parts, parts_of_block


class Progress(NamedTuple):
    """How far one listener has come."""

    block: int
    answered: set[str]
    """The items' ids."""
    promise: float
    """How far they can be counted on to answer the rest, from 0 to 1."""


def neediest_block(tested: Sequence[Item], study: Study, listeners: Sequence[Progress]) -> int:
    """The block after which the least heard items take the fewest further listeners."""
    ids = [[item.id for item in part] for part in parts(tested, study)]
    blocks = [
        [item_id for part in parts_of_block(block, study) for item_id in ids[part]]
        for block in range(study.blocks)
    ]
    expected = {item.id: 0.0 for item in tested}
    answered: Counter[str] = Counter()
    given: Counter[str] = Counter()
    for listener in listeners:
        answered.update(listener.answered)
        given.update(blocks[listener.block])
        for item_id in blocks[listener.block]:
            expected[item_id] += 1 if item_id in listener.answered else listener.promise
    least = min(expected.values())
    is_wanting = [any(expected[item_id] == least for item_id in part) for part in ids]
    holders = Counter(listener.block for listener in listeners)

    def urgency(block: int) -> tuple[float, ...]:
        means = (fmean(count[i] for i in blocks[block]) for count in (expected, answered, given))
        # Of blocks that are otherwise alike, a new one links listeners who share no item so far.
        return _blocks_left_after(block, is_wanting, study), *means, holders[block]

    return min(range(study.blocks), key=urgency)


def _blocks_left_after(block: int, is_wanting: Sequence[bool], study: Study) -> int:
    """How many more it takes to hold every wanting part."""
    count, reach = 0, block + study.overlap
    for part in range(reach, block + study.blocks):
        if part >= reach and is_wanting[part % study.blocks]:
            count, reach = count + 1, part + study.overlap
    return count
