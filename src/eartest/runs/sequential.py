"""The stop rule of a run that has a goal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from eartest.asking.loop import Errand, StopRule
from eartest.items import Item
from eartest.runs.errands import ItemErrand
from eartest.runs.goals import Goal
from eartest.runs.manifest import Conclusion, Finding, LoggedReply
from eartest.runs.rounds import Block, in_rounds, items_of
from eartest.stats.betting import ConfidenceSequence


class UntilKnown(StopRule[LoggedReply]):
    """Counts a round only when all earlier ones are in, so the order of replies changes nothing."""

    def __init__(
        self, goal: Goal, items: Sequence[Item], repeats: int, earlier: Iterable[LoggedReply]
    ) -> None:
        self._goal = goal
        self._repeats = repeats
        self._rounds = in_rounds(items)
        self._labels = {item.id: item.answer for item in items}
        self._replies: Counter[str] = Counter()
        self._right: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._counted_rounds = 0
        self._accuracy, self._gain = ConfidenceSequence(lowest=0), ConfidenceSequence(lowest=-1)
        self.finding: Finding | None = None
        self.observe(list(earlier))

    def observe(self, results: Sequence[LoggedReply]) -> None:
        for reply in results:
            self._replies[reply.item_id] += 1
            self._right[reply.item_id] += reply.answer == self._labels[reply.item_id]
        self._count_settled_rounds()

    def observe_failure(self, errand: Errand[LoggedReply]) -> None:
        assert isinstance(errand, ItemErrand)
        self._given_up.add(errand.item.id)
        self._count_settled_rounds()

    def reason_to_stop(self) -> str | None:
        return "The run has reached its goal." if self.finding else None

    def counted_items(self) -> list[Item]:
        return items_of(self._rounds[: self._counted_rounds])

    def missing_replies(self) -> int:
        """Among the counted items."""
        return sum(self._repeats - self._replies[item.id] for item in self.counted_items())

    def conclusion(self) -> Conclusion:
        reference = self._goal.reference
        replied = [item.id for item in self.counted_items() if self._replies[item.id]]
        if reference is None or not replied:
            return self._goal.conclusion(self.finding)
        gain = fmean(self._right[i] / self._replies[i] - reference.accuracies[i] for i in replied)
        return self._goal.conclusion(self.finding, gain, self._gain.interval())

    def _count_settled_rounds(self) -> None:
        while self.finding is None:
            blocks = self._rounds[self._counted_rounds]
            if not all(self._is_settled(item) for block in blocks for item in block):
                return
            for block in blocks:
                self._count(block)
            self._counted_rounds += 1
            self.finding = self._goal.finding(self._accuracy, self._gain)
            if self.finding is None and self._counted_rounds == len(self._rounds):
                self.finding = "undecided"

    def _is_settled(self, item: Item) -> bool:
        return self._replies[item.id] == self._repeats or item.id in self._given_up

    def _count(self, block: Block) -> None:
        wanted = len(block) * self._repeats
        right = sum(self._right[item.id] for item in block)
        missing = wanted - sum(self._replies[item.id] for item in block)
        least, most = right / wanted, (right + missing) / wanted
        self._accuracy.add(least, most)
        if reference := self._goal.reference:
            theirs = fmean(reference.accuracies[item.id] for item in block)
            self._gain.add(least - theirs, most - theirs)
