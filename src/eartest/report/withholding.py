"""A score that may be published while its items stay secret."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eartest.errors import EartestError
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.scoring.outcomes import MISSING, Outcomes
from eartest.scoring.score import Score
from eartest.stats.intervals import Rows

_FEWEST_OF_EACH_LABEL = 3
_WITHHELD = Note(
    "To keep the items secret, this report names no weak spot, and leaves out the tasks and "
    "templates from whose figures a label could be worked out."
)


def without_items(score: Score) -> Score:
    """It has no value of a facet, and no figures from which one item's label follows."""
    outcomes = score.outcomes
    if min(_label_counts(outcomes, np.arange(score.overall.n))) == 0 < score.overall.coverage:
        raise EartestError(
            f"All the items that {score.name} replied to have one label, which its score would "
            "give away. Leave that run out, or write the report with its items."
        )
    tasks = _safe_to_show(outcomes, outcomes.rows_by("task"))
    template_rows = outcomes.rows_by("template").items()
    by_task = grouped(template_rows, lambda template: outcomes.items[template[1][0]].task)
    templates = {
        name for task in tasks for name in _safe_to_show(outcomes, dict(by_task.get(task, ())))
    }
    listening = score.listening and replace(
        score.listening,
        items=[],
        templates=[tally for tally in score.listening.templates if tally.name in templates],
    )
    return replace(
        score,
        tasks={name: metrics for name, metrics in score.tasks.items() if name in tasks},
        templates={name: metrics for name, metrics in score.templates.items() if name in templates},
        listening=listening,
        crossed_fours={},
        by={},
        weak_spots=[],
        notes=[*score.notes, _WITHHELD],
    )


def _safe_to_show(outcomes: Outcomes, groups: Mapping[str, Rows]) -> set[str]:
    """Accuracy and the yes rate together show a group's labels, so it must have enough of both.

    So must the groups that are left out, taken together: they are the total less the others.
    """
    counts = {name: _label_counts(outcomes, rows) for name, rows in groups.items()}
    shown = [name for name in groups if min(counts[name]) >= _FEWEST_OF_EACH_LABEL]
    left_out = np.sum([(0, 0), *(counts[name] for name in groups if name not in shown)], axis=0)
    if shown and left_out.any() and left_out.min() < _FEWEST_OF_EACH_LABEL:
        shown.remove(min(shown, key=lambda name: sum(counts[name])))
    return set(shown)


def _label_counts(outcomes: Outcomes, rows: Rows) -> tuple[int, int]:
    """The yes items and the no items that have a reply."""
    labels = outcomes.labels[rows[(outcomes.grid[rows] != MISSING).any(axis=1)]]
    return int(labels.sum()), int((~labels).sum())
