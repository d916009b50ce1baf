"""The paper's study of small random subsets."""

from dataclasses import dataclass

import numpy as np

from eartest.datasets.subsets import HUMAN_PER_TASK
from eartest.scoring.outcomes import MISSING, RIGHT
from eartest.scoring.score import Score
from eartest.stats.intervals import drawn_means


@dataclass(frozen=True)
class SubsetStudy:
    """How accuracy varies over random subsets of 24 items a task, for one repeat at a time."""

    items: int
    draws: int
    mean: float
    sd: float
    low: float
    high: float


def subset_study(result: Score, draws: int = 1000) -> SubsetStudy | None:
    """Repeat the paper's study of how accuracy varies over random subsets of 24 items a task.

    Args:
        result: The score of a run.
        draws: How many subsets to draw. They are the same on every call.

    Returns:
        The `mean` and `sd` of accuracy, and its 2.5th and 97.5th percentiles as `low` and `high`.
        None unless the run is complete and larger than one subset.

    Raises:
        Nothing.
    """
    outcomes = result.outcomes
    task_rows = list(outcomes.rows_by("task").values())
    size = sum(min(len(rows), HUMAN_PER_TASK) for rows in task_rows)
    if size == len(outcomes.items) or (outcomes.grid == MISSING).any():
        return None
    right = (outcomes.grid == RIGHT).astype(float)
    accuracies = drawn_means(right, task_rows, HUMAN_PER_TASK, draws)
    low, high = np.percentile(accuracies, [2.5, 97.5]).tolist()
    mean, sd = float(np.mean(accuracies)), float(np.std(accuracies, ddof=1))
    return SubsetStudy(items=size, draws=draws, mean=mean, sd=sd, low=low, high=high)
