"""The fixed order in which a run that may stop early asks its items.

A block is a crossed four, two pairs, or two yes and two no items that have no twins. It counts as
one observation. A round holds a block from each task, or a share in proportion to the task's size,
and a run is judged only at the end of a round.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from eartest.items import Item
from eartest.ordering import grouped, in_turn, rank

Block = list[Item]
Round = list[Block]

_BLOCK_ITEMS = 4


def in_rounds(items: Sequence[Item]) -> list[Round]:
    """It depends on the items' ids alone, so every model is asked in the same order."""
    by_task = grouped(items, lambda item: item.task)
    blocks_by_task = [_shuffled_blocks(by_task[task]) for task in sorted(by_task)]
    count = max(1, sum(map(len, blocks_by_task)) // len(blocks_by_task))
    rounds: list[Round] = [[] for _ in range(count)]
    for blocks in blocks_by_task:
        for place, block in enumerate(blocks):
            rounds[int((place + 0.5) / len(blocks) * count)].append(block)
    return [blocks for blocks in rounds if blocks]


def items_of(rounds: Sequence[Round]) -> list[Item]:
    return [item for blocks in rounds for block in blocks for item in block]


def blocks_of(items: Sequence[Item]) -> Iterator[Block]:
    """Whole families of one task, in the order given. It finds the blocks of `in_rounds` again."""
    for of_task in grouped(items, lambda item: item.task).values():
        block: Block = []
        for family in grouped(of_task, lambda item: item.family).values():
            block += family
            if len(block) >= _BLOCK_ITEMS:
                yield block
                block = []
        if block:
            yield block


def _shuffled_blocks(items: Sequence[Item]) -> list[Block]:
    """One that is not full comes last."""
    ordered = sorted(items, key=lambda item: (rank(f"round {item.family}"), item.id))
    by_size = grouped(grouped(ordered, lambda item: item.family).values(), len)
    lone = [item for (item,) in by_size.pop(1, [])]
    alternating = in_turn(
        [item for item in lone if item.answer == label] for label in ("yes", "no")
    )
    families = chain.from_iterable(by_size[size] for size in sorted(by_size, reverse=True))
    blocks = blocks_of([*chain.from_iterable(families), *alternating])
    return sorted(blocks, key=lambda b: (len(b) < _BLOCK_ITEMS, rank(f"block {b[0].family}")))
