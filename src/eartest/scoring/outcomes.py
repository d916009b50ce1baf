"""What became of every item and repeat of a run, read from its log in one pass."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.items import Answer, Item
from eartest.runs.asking import TOKEN_FIELDS
from eartest.runs.folder import Run, StoredReply
from eartest.runs.settings import Prices
from eartest.scoring.failures import failure_kind
from eartest.scoring.reader import read_answer, strict_reading

MISSING, NO_ANSWER, WRONG, RIGHT = range(4)
_EXAMPLES = 3
_EXAMPLE_LENGTH = 300


class Failure(NamedTuple):
    item: str
    reply: str


@dataclass(frozen=True)
class Usage:
    """Over everything in the log, since all of it was paid for."""

    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    median_seconds: float | None
    p95_seconds: float | None


def answer_of(reply: StoredReply) -> Answer | None:
    return None if reply.record.get("status") == "blocked" else read_answer(reply.text)


def kind_of(reply: StoredReply, item: Item) -> str:
    return failure_kind(
        reply.text, reply.record.get("status", "ok"), item.transcript or item.question
    )


class Outcomes:
    def __init__(
        self,
        items: Sequence[Item],
        repeats: int,
        replies: Iterable[StoredReply],
        people: bool = False,
    ) -> None:
        self.items = items
        self.people = people
        self.grid = np.full((len(items), repeats), MISSING, np.int8)
        self.strict = np.zeros(self.grid.shape, bool)
        self.audio_cut = 0
        self.statuses: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()
        self.examples: dict[str, list[Failure]] = {}
        for reply in replies:
            self._add(reply)

    @classmethod
    def of(cls, run: Run) -> "Outcomes":
        return cls(
            run.items, run.settings.repeats, run.replies(), run.settings.listeners is not None
        )

    def _add(self, reply: StoredReply) -> None:
        item, answer, status = (
            self.items[reply.item],
            answer_of(reply),
            reply.record.get("status", "ok"),
        )
        self.grid[reply.item, reply.repeat] = (
            NO_ANSWER if answer is None else RIGHT if answer == item.answer else WRONG
        )
        self.strict[reply.item, reply.repeat] = (
            status != "blocked" and strict_reading(reply.text) == item.answer
        )
        self.audio_cut += bool(reply.record.get("audio_cut"))
        self.statuses[status] += 1
        if answer is None and not self.people:
            kind = kind_of(reply, item)
            self.kinds[kind] += 1
            shown, text = self.examples.setdefault(kind, []), reply.text[:_EXAMPLE_LENGTH]
            if len(shown) < _EXAMPLES and all(text != example.reply for example in shown):
                shown.append(Failure(item.id, text))

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        return np.array([item.answer == "yes" for item in self.items])

    @cached_property
    def clusters(self) -> NDArray[np.intp]:
        return numbered(item.family for item in self.items)

    @cached_property
    def twins(self) -> NDArray[np.intp]:
        """The two rows of each whole pair."""
        waiting: dict[str, int] = {}
        rows = array("q")
        for row, item in enumerate(self.items):
            if item.pair_id and waiting.setdefault(item.pair_id, row) != row:
                rows.extend((waiting.pop(item.pair_id), row))
        return np.array(rows, np.intp).reshape(-1, 2)

    def rows_by(self, attribute: str) -> dict[str, NDArray[np.intp]]:
        names = [getattr(item, attribute) for item in self.items]
        numbers = numbered(names)
        return {
            name: np.flatnonzero(numbers == number)
            for number, name in enumerate(dict.fromkeys(names))
        }


def numbered(names: Iterable[str]) -> NDArray[np.intp]:
    numbers: dict[str, int] = {}
    return np.fromiter((numbers.setdefault(name, len(numbers)) for name in names), np.intp)


def usage_of(run: Run, prices: Prices | None = None) -> Usage:
    if prices is None and run.settings.prices:
        prices = Prices(**run.settings.prices)  # type: ignore[arg-type]
    tokens: Counter[str] = Counter()
    seconds = array("f")
    for record in run.records():
        tokens.update({name: record[name] for name in TOKEN_FIELDS if name in record})
        if "seconds" in record:
            seconds.append(record["seconds"])
    cost = prices.cost(*(tokens[name] for name in TOKEN_FIELDS)) if prices and tokens else None
    median, slow = np.percentile(seconds, [50, 95]).tolist() if seconds else (None, None)
    return Usage(tokens.get("input_tokens"), tokens.get("output_tokens"), cost, median, slow)
