"""What a set and its audit say of twins that could not share their words."""

from collections import Counter
from collections.abc import Iterable

from eartest.items import Item


def other_words_notice(items: Iterable[Item]) -> str | None:
    counts = Counter(item.task for item in items if item.has_other_words_than_twin)
    if not counts:
        return None
    where = ", ".join(f"{count:,} of {task}" for task, count in counts.items())
    return (
        f"Some items ({where}) have twins that say other words, because their speakers have no "
        "sentence in common. A system that only reads the words is not held to 50% on them. "
        "Their slot `twin_words` marks them."
    )
