"""What became of every item and repeat of a run, read from its log in one pass."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.items import Item
from eartest.reader import strict_reading
from eartest.runs.log import CountedReply, LoggedReply
from eartest.runs.rounds import blocks_of
from eartest.runs.run import Run
from eartest.scoring.failures import failure_kind
from eartest.stats.betting import ConfidenceSequence
from eartest.stats.intervals import Groups, Rows, Variance
from eartest.stats.likelihood import Totals
from eartest.stats.sources import between_sources

MISSING, NO_ANSWER, WRONG, RIGHT = range(4)
_KINDS_OF_SOURCE = (("sound", "scene"), ("voice",))
_EXAMPLES = 3
_EXAMPLE_LENGTH = 300


class Failure(NamedTuple):
    """An example of a reply that gives no answer."""

    item: str
    reply: str


def kind_of(reply: LoggedReply, item: Item) -> str:
    return failure_kind(reply.text, reply.status, item.transcript or item.question)


class Outcomes:
    """`grid` has a row for each item and a column for each repeat or listener.

    Each cell is MISSING, NO_ANSWER, WRONG or RIGHT. `strict` says which cells are right by the
    official rule, and `p_yes` holds each reply's P(yes), or NaN.
    """

    def __init__(
        self,
        items: Sequence[Item],
        repeats: int,
        replies: Iterable[CountedReply],
        people: bool = False,
    ) -> None:
        self.items = items
        self.people = people
        self.is_sequential = False
        """Whether the run could stop early, which ordinary intervals do not allow for."""
        self.grid = np.full((len(items), repeats), MISSING, np.int8)
        self.strict = np.zeros(self.grid.shape, bool)
        self.p_yes = np.full(self.grid.shape, np.nan)
        self.audio_cut = 0
        self.statuses: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()
        self.examples: dict[str, list[Failure]] = {}
        for row, item, reply in replies:
            self._add(row, item, reply)

    @classmethod
    def of(cls, run: Run) -> "Outcomes":
        people = run.manifest.listeners is not None
        outcomes = cls(run.items, run.repeats, run.counted_replies(), people)
        outcomes.is_sequential = run.manifest.conclusion is not None
        return outcomes

    def only(self, rows: Sequence[int]) -> "Outcomes":
        """The grids of some of the items, in this order, without the tallies of all replies."""
        part = Outcomes([self.items[row] for row in rows], self.grid.shape[1], (), self.people)
        part.is_sequential = self.is_sequential
        part.grid, part.strict, part.p_yes = self.grid[rows], self.strict[rows], self.p_yes[rows]
        return part

    def _add(self, row: int, item: Item, reply: LoggedReply) -> None:
        answer = reply.answer
        if answer == item.answer:
            self.grid[row, reply.repeat] = RIGHT
            self.strict[row, reply.repeat] = strict_reading(reply.shown_text) == answer
        else:
            self.grid[row, reply.repeat] = NO_ANSWER if answer is None else WRONG
        if answer is None and not self.people:
            self._add_failure(item, reply)
        if reply.p_yes is not None:
            self.p_yes[row, reply.repeat] = reply.p_yes
        self.audio_cut += reply.audio_cut
        self.statuses[reply.status] += 1

    def _add_failure(self, item: Item, reply: LoggedReply) -> None:
        kind = kind_of(reply, item)
        self.kinds[kind] += 1
        examples = self.examples.setdefault(kind, [])
        text = reply.text[:_EXAMPLE_LENGTH]
        if len(examples) < _EXAMPLES and all(text != example.reply for example in examples):
            examples.append(Failure(item.id, text))

    @property
    def missing(self) -> int:
        """The wanted replies that it lacks. No listener is meant to hear every item."""
        lacking = (self.grid == MISSING).all(axis=1) if self.people else self.grid == MISSING
        return int(lacking.sum())

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        """For each item, whether its answer is yes."""
        return np.array([item.answer == "yes" for item in self.items])

    @cached_property
    def families(self) -> Groups:
        """For each item, the number of its family."""
        return _numbered(item.family for item in self.items)

    @cached_property
    def likes(self) -> Groups:
        """For each item, a number that it shares with those of the same template and label."""
        return _numbered(f"{item.template} {item.answer}" for item in self.items)

    @cached_property
    def likes_in_task(self) -> Groups:
        """For each item, a number that it shares with those of the same task and label."""
        return _numbered(f"{item.task} {item.answer}" for item in self.items)

    @cached_property
    def facets(self) -> dict[str, dict[str, Rows]]:
        """The rows that have each value of each facet. Values are in the order of their numbers."""
        found: dict[str, dict[str, array[int]]] = defaultdict(
            lambda: defaultdict(lambda: array("q"))
        )
        for row, item in enumerate(self.items):
            for facet, values in item.facets.items():
                for value in values:
                    found[facet][value].append(row)
        return {
            facet: {value: np.array(rows[value], np.intp) for value in sorted(rows, key=_in_order)}
            for facet, rows in found.items()
        }

    @cached_property
    def twins(self) -> Rows:
        """The two rows of each whole pair."""
        first_rows: dict[str, int] = {}
        rows = array("q")
        for row, item in enumerate(self.items):
            if item.pair_id in first_rows:
                rows.extend((first_rows.pop(item.pair_id), row))
            elif item.pair_id:
                first_rows[item.pair_id] = row
        return np.array(rows, np.intp).reshape(-1, 2)

    def pairs_among(self, rows: Rows) -> Rows:
        """The two rows of each whole pair of which either twin is among `rows`."""
        is_among = np.zeros(len(self.items), bool)
        is_among[rows] = True
        return self.twins[is_among[self.twins].any(axis=1)]

    def rows_by(self, attribute: str) -> dict[str, Rows]:
        """The rows under each value of an attribute of the items, such as `task`."""
        values = [getattr(item, attribute) for item in self.items]
        numbers = _numbered(values)
        distinct = dict.fromkeys(values)
        return {value: np.flatnonzero(numbers == number) for number, value in enumerate(distinct)}

    def between_sources(self, rows: Rows, values: Totals) -> list[Variance] | None:
        """What other sounds and voices would add to the variance of `values`, one for each row."""
        places = np.full(len(self.items), -1)
        places[rows] = np.arange(len(rows))
        kinds = []
        for facets in _KINDS_OF_SOURCE:
            found = (places[own] for facet in facets for own in self.facets.get(facet, {}).values())
            kinds.append([among[among >= 0] for among in found])
        return between_sources(values, kinds, self.families[rows], self.likes[rows])

    def sequence(self, rows: Rows, values: Totals, lowest: float) -> ConfidenceSequence:
        """Over the blocks of a run that could stop early. There is one value for each row."""
        items = [self.items[row] for row in rows]
        value_of = {item.id: value for item, value in zip(items, values.tolist(), strict=True)}
        means = (
            sum(value_of[item.id] for item in block) / len(block) for block in blocks_of(items)
        )
        return ConfidenceSequence(lowest, means)


def _in_order(value: str) -> tuple[int, str]:
    number = re.match(r"[0-9]{1,9}", value)
    return int(number[0]) if number else -1, value


def _numbered(names: Iterable[str]) -> Groups:
    """Each name as a number, counted from 0 in the order in which names first come."""
    numbers: dict[str, int] = {}
    return np.fromiter((numbers.setdefault(name, len(numbers)) for name in names), np.intp)
