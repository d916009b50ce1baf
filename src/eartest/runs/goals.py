"""What a run is meant to find out, and the rule that stops it as soon as that is known."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from eartest.asking.loop import Errand, StopRule
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.ordering import grouped
from eartest.runs.log import LoggedReply
from eartest.runs.manifest import Conclusion, Finding
from eartest.runs.rounds import Block, in_rounds, items_of
from eartest.runs.run import Run
from eartest.stats.betting import ConfidenceSequence
from eartest.stats.gates import TaskWatch


class Reference(NamedTuple):
    """A stored run to set another against."""

    name: str
    accuracies: Mapping[str, float]
    """By item id."""


@dataclass(frozen=True)
class Goal:
    until_width: float | None = None
    reference: Reference | None = None
    max_drop: float | None = None

    def watches(self, sizes: Mapping[str, int]) -> dict[str, TaskWatch]:
        """For a gate, one for each task, from its number of items. A lone task is the whole."""
        if self.max_drop is None or len(sizes) < 2:
            return {}
        return {task: TaskWatch(size, len(sizes), self.max_drop) for task, size in sizes.items()}

    def finding(
        self,
        accuracy: ConfidenceSequence,
        gain: ConfidenceSequence,
        tasks: Collection[TaskWatch] = (),
    ) -> Finding | None:
        """None while the goal is not met. `gain` is over the reference."""
        if self.reference:
            is_gate, margin = self.max_drop is not None, -(self.max_drop or 0)
            if any(task.has_fallen() for task in tasks):
                return "regression"
            if gain.is_above(margin):
                if not is_gate:
                    return "better"
                return "pass" if all(task.is_safe() for task in tasks) else None
            if gain.is_below(margin):
                return "regression" if is_gate else "worse"
        if self.until_width is not None:
            low, high = accuracy.interval()
            if high - low <= self.until_width:
                return "narrow"
        return None

    def conclusion(
        self,
        finding: Finding | None = None,
        gain: float | None = None,
        gain_ci95: tuple[float, float] | None = None,
    ) -> Conclusion:
        against = self.reference.name if self.reference else None
        return Conclusion(self.until_width, against, self.max_drop, finding, gain, gain_ci95)


def reference_on(
    run: Run, items: Sequence[Item], fingerprint: str, *, must_be_complete: bool
) -> Reference:
    """A stored run's accuracy on those of `items` that it has replies to.

    `fingerprint` is that of their dataset. An export shares items with its source, and so does a
    set with another dial, which sounds otherwise.
    """
    asked = {item.id: (item.question, item.answer) for item in items}
    replies: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for _, item, reply in run.counted_replies():
        if asked.get(item.id) == (item.question, item.answer):
            replies[item.id] += 1
            right[item.id] += reply.answer == item.answer
    if not replies:
        raise EartestError(
            f"{run.name} has no reply to any of these items. Use its dataset and its tasks."
        )
    wanted = 1 if run.manifest.listeners else run.repeats
    lacking = sum(replies[item.id] < wanted for item in run.items if item.id in asked)
    if lacking and must_be_complete:
        raise EartestError(
            f"{run.name} lacks replies to {lacking:,} items, and a gate needs it whole. "
            "Finish it, or give the --limit that it had."
        )
    is_same = same_dataset(run.manifest.dataset.fingerprint, fingerprint)
    name = run.name if is_same else f"{run.name} (on another dataset with the same item ids)"
    return Reference(name, {item_id: right[item_id] / n for item_id, n in replies.items()})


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
        self._tasks = goal.watches(Counter(item.task for item in items))
        self.finding: Finding | None = None
        self.observe(list(earlier))

    def observe(self, results: Sequence[LoggedReply]) -> None:
        for reply in results:
            self._replies[reply.item_id] += 1
            self._right[reply.item_id] += reply.answer == self._labels[reply.item_id]
        self._count_settled_rounds()

    def observe_failure(self, errand: Errand[LoggedReply]) -> None:
        self._given_up.add(errand.key)
        self._count_settled_rounds()

    def reason_to_stop(self) -> str | None:
        return "The run has reached its goal." if self.finding else None

    def counted_items(self) -> list[Item]:
        return items_of(self._rounds[: self._counted_rounds])

    def missing_replies(self) -> int:
        """Among the counted items."""
        return sum(self._repeats - self._replies[item.id] for item in self.counted_items())

    def fallen_tasks(self) -> list[str]:
        """Those that fail the gate."""
        return [task for task, watch in self._tasks.items() if watch.has_fallen()]

    def conclusion(self) -> Conclusion:
        reference = self._goal.reference
        replied = [item.id for item in self.counted_items() if self._replies[item.id]]
        if reference is None or not replied:
            return self._goal.conclusion(self.finding)
        gain = fmean(self._right[i] / self._replies[i] - reference.accuracies[i] for i in replied)
        conclusion = self._goal.conclusion(self.finding, gain, self._gain.interval())
        return replace(conclusion, fallen_tasks=tuple(self.fallen_tasks()))

    def _count_settled_rounds(self) -> None:
        while self.finding is None:
            blocks = self._rounds[self._counted_rounds]
            if not all(self._is_settled(item) for block in blocks for item in block):
                return
            for block in blocks:
                self._count(block)
            self._counted_rounds += 1
            self.finding = self._goal.finding(self._accuracy, self._gain, self._tasks.values())
            if self.finding is None and self._counted_rounds == len(self._rounds):
                self.finding = "undecided"

    def _is_settled(self, item: Item) -> bool:
        return self._replies[item.id] == self._repeats or item.id in self._given_up

    def _count(self, block: Block) -> None:
        least, most = self._accuracy_on(block)
        self._accuracy.add(least, most)
        if self._goal.reference:
            self._gain.add(*self._gain_on(block))
        if watch := self._tasks.get(block[0].task):
            for family in grouped(block, lambda item: item.family).values():
                least, most = self._gain_on(family)
                watch.add(least * len(family), most * len(family), len(family))

    def _accuracy_on(self, items: Sequence[Item]) -> tuple[float, float]:
        """If all the missing replies were wrong, and if they were right."""
        wanted = len(items) * self._repeats
        right = sum(self._right[item.id] for item in items)
        missing = wanted - sum(self._replies[item.id] for item in items)
        return right / wanted, (right + missing) / wanted

    def _gain_on(self, items: Sequence[Item]) -> tuple[float, float]:
        assert self._goal.reference is not None
        theirs = fmean(self._goal.reference.accuracies[item.id] for item in items)
        least, most = self._accuracy_on(items)
        return least - theirs, most - theirs
