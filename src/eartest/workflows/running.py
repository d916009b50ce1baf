"""Carry out the plan of one run, score it, and leave a report in its folder."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eartest.report.html import write_light_report
from eartest.runs.plan import RunPlan
from eartest.runs.runner import execute
from eartest.scoring.score import Score, score


class Evaluation(NamedTuple):
    score: Score
    folder: Path | None
    """None for a run in memory."""
    reused: int
    asked: int
    stopped: str | None
    """Why replies are missing, if any are."""

    def _repr_html_(self) -> str:
        return self.score._repr_html_()


def run_and_score(plan: RunPlan) -> Evaluation:
    """The back end is left open, so that a caller can run it under another condition."""
    execution = execute(plan)
    result = score(execution.run)
    if not plan.in_memory:
        with suppress(OSError):  # On a full disk the score is still worth printing.
            write_light_report(result, plan.folder)
    return Evaluation(
        result,
        None if plan.in_memory else plan.folder,
        reused=execution.reused,
        asked=execution.asked,
        stopped=execution.stopped,
    )
