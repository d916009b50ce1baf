"""What a run is meant to find out, so that it can stop as soon as that is known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eartest.datasets.imported.fingerprints import same_dataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.runs.manifest import Conclusion, Finding
from eartest.runs.run import Run
from eartest.stats.betting import ConfidenceSequence


class Reference(NamedTuple):
    """A stored run to set another against."""

    name: str
    accuracies: Mapping[str, float]
    """By item id."""


def require_valid_drop(max_drop: float) -> None:
    if not 0 <= max_drop < 1:
        raise EartestError(
            f"--max-drop is a share between 0 and 1, not {max_drop:g}. For two points write 0.02."
        )


@dataclass(frozen=True)
class Goal:
    until_width: float | None = None
    reference: Reference | None = None
    max_drop: float | None = None

    def __post_init__(self) -> None:
        if self.until_width is not None and not 0 < self.until_width < 1:
            raise EartestError(
                f"--until-width is a share between 0 and 1, not {self.until_width:g}. "
                "For an interval that is five points from end to end, write 0.05."
            )
        if self.max_drop is not None:
            require_valid_drop(self.max_drop)
            if self.reference is None:
                raise EartestError("--max-drop applies only with --against RUN.")

    def finding(self, accuracy: ConfidenceSequence, gain: ConfidenceSequence) -> Finding | None:
        """None while the goal is not met. `gain` is over the reference."""
        if self.reference:
            is_gate, margin = self.max_drop is not None, -(self.max_drop or 0)
            if gain.is_above(margin):
                return "pass" if is_gate else "better"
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
    wanted = 1 if run.manifest.listeners else run.manifest.repeats
    lacking = sum(replies[item.id] < wanted for item in run.items if item.id in asked)
    if lacking and must_be_complete:
        raise EartestError(
            f"{run.name} lacks replies to {lacking:,} items, and a gate needs it whole. "
            "Finish it, or give the --limit that it had."
        )
    is_same = same_dataset(run.identity.dataset, fingerprint)
    name = run.name if is_same else f"{run.name} (on another dataset with the same item ids)"
    return Reference(name, {item_id: right[item_id] / n for item_id, n in replies.items()})
