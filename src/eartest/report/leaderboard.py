"""Tables that set runs side by side. The scores must have distinct names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eartest.display.tables import Cell, Number, Table, percent
from eartest.notes import Note, remark_on, warning
from eartest.scoring.caveats import paper_notes
from eartest.scoring.metrics import Metrics
from eartest.scoring.ranking import best_first, why_unranked
from eartest.scoring.score import Score
from eartest.scoring.tables import metrics_table
from eartest.tasks.names import in_task_order

_GROUPS = "Runs that share a letter cannot be told apart. The best figure is in bold."


def leaderboard_table(scores: Sequence[Score], letters: Mapping[str, str]) -> Table:
    ranked = best_first(scores)
    rows = {score.name: score.overall for score in ranked}
    table = metrics_table(
        "leaderboard", "Leaderboard", first_column="run", rows=rows, notes=shared_notes(scores)
    )
    return _marked(table, ranked, letters, contests=[table.header.index("accuracy")])


def by_task_table(scores: Sequence[Score], letters: Mapping[str, str]) -> Table:
    codes = in_task_order(code for score in scores for code in score.tasks)
    rows: list[list[Cell]] = [
        [score.name, *map(_accuracy, [score.overall, *map(score.tasks.get, codes)])]
        for score in scores
    ]
    header = ["run", "overall", *codes]
    table = Table("by_task", "Accuracy by task [95% interval]", header, rows, shared_notes(scores))
    return _marked(table, scores, letters, contests=range(1, len(header)))


def _accuracy(metrics: Metrics | None) -> Number:
    if metrics is None or metrics.ci95 is None:
        return percent(metrics.accuracy if metrics else None)
    low, high = metrics.ci95
    return replace(percent(metrics.accuracy), aside=f"[{100 * low:.1f}, {100 * high:.1f}]")


def _marked(
    table: Table, scores: Sequence[Score], letters: Mapping[str, str], contests: Sequence[int]
) -> Table:
    """With the best of each column in `contests` in bold, and columns for groups and standing."""
    header, rows = list(table.header), [list(row) for row in table.rows]
    if letters:
        ranked = [row for row, score in zip(rows, scores, strict=True) if score.name in letters]
        for column in contests:
            _embolden_best(ranked, column)
    further = {
        "group": [letters.get(score.name, "") for score in scores],
        "standing": [why_unranked(score) for score in scores],
    }
    for name, cells in further.items():
        if any(cells):
            header.append(name)
            rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    notes = [_GROUPS, *table.notes] if letters else table.notes
    return replace(table, header=header, rows=rows, notes=notes)


def _embolden_best(rows: Sequence[list[Cell]], column: int) -> None:
    figures = [(row, cell) for row in rows if isinstance(cell := row[column], Number)]
    best = max(cell.value or 0 for _, cell in figures)
    for row, cell in figures:
        row[column] = replace(cell, is_best=cell.value == best)


def shared_notes(scores: Sequence[Score]) -> list[str]:
    """Each note once, with the runs that it is about unless that is all of them."""
    notes: list[str] = []
    ranked = [score for score in scores if why_unranked(score) != "control"]
    if len(ranked) > 1 and not _same_items(ranked):
        notes.append(
            warning(
                "these runs were not asked the same items, so their scores do not compare directly."
            )
        )
    runs_with: dict[Note, list[str]] = {}
    for score in scores:
        for note in (*paper_notes(score.paper, score.overall), *score.notes):
            runs_with.setdefault(note, []).append(score.name)
    for note, names in runs_with.items():
        notes.append(note if len(names) == len(scores) else remark_on(note, ", ".join(names)))
    return notes


def _same_items(scores: Sequence[Score]) -> bool:
    """Ids are not enough, since two imported sets may share them."""
    asked = {
        frozenset((item.id, item.question, item.answer) for item in score.outcomes.items)
        for score in scores
    }
    return len(asked) == 1
