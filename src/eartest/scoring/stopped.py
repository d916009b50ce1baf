"""What changes in the score of a run that could stop early."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eartest.items import Item
from eartest.notes import Note
from eartest.runs.manifest import Conclusion
from eartest.runs.rounds import blocks_of
from eartest.scoring.facet_rows import Rows
from eartest.scoring.metrics import Metrics
from eartest.scoring.outcomes import MISSING, RIGHT, Outcomes
from eartest.stats.betting import ConfidenceSequence
from eartest.stats.intervals import Interval
from eartest.stats.likelihood import Totals


def sequence_over(
    items: Sequence[Item], rows: Rows, values: Totals, lowest: float
) -> ConfidenceSequence:
    """`values` has one entry for each of `rows`."""
    value_of = {items[row].id: value for row, value in zip(rows, values.tolist(), strict=True)}
    blocks = blocks_of([items[row] for row in rows])
    means = (sum(value_of[item.id] for item in block) / len(block) for block in blocks)
    return ConfidenceSequence(lowest, means)


def allowing_for_the_stop(overall: Metrics, outcomes: Outcomes) -> Metrics:
    """The same, with intervals that hold although the run chose when to stop."""
    if overall.ci95 is None:
        return overall
    replies = (outcomes.grid != MISSING).sum(axis=1)
    rows = np.flatnonzero(replies)

    def interval(hits: Totals) -> Interval:
        return sequence_over(outcomes.items, rows, hits[rows] / replies[rows], 0).interval()

    ci95 = interval((outcomes.grid == RIGHT).sum(axis=1))
    general = overall.ci95_general and widened(overall.ci95_general, overall.ci95, ci95, lowest=0)
    strict = interval(outcomes.strict.sum(axis=1)) if overall.coverage == 1 else overall.strict_ci95
    return replace(overall, ci95=ci95, ci95_general=general, strict_ci95=strict)


def widened(general: Interval, fixed: Interval, sequential: Interval, lowest: float) -> Interval:
    """`sequential`, with the margins by which `general` passes `fixed`."""
    low, high = np.add(sequential, np.subtract(general, fixed)).tolist()
    return max(lowest, low), min(1.0, high)


def why_it_stopped(conclusion: Conclusion, items: int) -> Note:
    against, drop = conclusion.against, f"{conclusion.max_drop or 0:.1%}"
    match conclusion.finding:
        case None:
            opening = "It has not reached its goal yet"
        case "undecided":
            opening = f"It used all {items:,} items and did not reach its goal"
        case finding:
            reason = {
                "narrow": f"the interval is at most {conclusion.until_width or 0:.1%} wide",
                "better": f"it is clearly better than {against}",
                "worse": f"it is clearly worse than {against}",
                "pass": f"a drop of more than {drop} from {against} is ruled out",
                "regression": f"it is clearly more than {drop} below {against}",
            }[finding]
            opening = f"It stopped after {items:,} items, because {reason}"
    difference = ""
    if conclusion.difference is not None and conclusion.ci95:
        low, high = conclusion.ci95
        difference = (
            f" Its difference from {against} is {conclusion.difference:+.1%} "
            f"({low:+.1%} to {high:+.1%})."
        )
    return Note(
        f"{opening}.{difference} The overall intervals of accuracy are sequential, so they allow "
        "for stopping early; the others do not."
    )
