"""What every dataset offers, wherever it came from."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from eartest.audio.io import Samples
from eartest.errors import EartestError
from eartest.items import Answer, Item

# "official" is the whole release; "imported" is anything else that was not made here.
Origin = Literal["generated", "official", "imported"]


class Dataset(ABC):
    items: Sequence[Item]
    fingerprint: str
    origin: Origin
    location: str
    """What `open_dataset` takes to open it again."""

    @abstractmethod
    def audio(self, item: Item) -> Samples:
        """16 kHz mono."""

    def reading_order(self, items: Sequence[Item]) -> Sequence[Item]:
        """The order in which these items' audio is cheapest to read."""
        return items

    def __len__(self) -> int:
        return len(self.items)


def checked_answer(value: object, item_id: str) -> Answer:
    match value.strip().casefold() if isinstance(value, str) else value:
        case "yes":
            return "yes"
        case "no":
            return "no"
    raise EartestError(f"The item {item_id} has the answer {value!r}; it must be yes or no.")


def require_unique_ids(items: Iterable[Item], source: str) -> None:
    for item_id, count in Counter(item.id for item in items).most_common(1):
        if count > 1:
            raise EartestError(
                f"{source} has {count} items with the id {item_id}. Give each its own."
            )
