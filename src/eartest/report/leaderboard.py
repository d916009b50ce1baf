"""Tables that set runs side by side. The scores must have distinct names."""

from collections.abc import Sequence
from dataclasses import replace

from eartest.display.tables import Cell, Number, Table, percent
from eartest.notes import Note, remark_on, warning
from eartest.report.standings import Standings
from eartest.scoring.caveats import paper_notes
from eartest.scoring.metrics import Metrics
from eartest.scoring.ranking import why_unranked
from eartest.scoring.score import Score
from eartest.scoring.tables import metrics_table
from eartest.tasks.names import in_task_order

_GROUPS = (
    "Runs that share a letter cannot be told apart in accuracy, for which an unread reply is not "
    "right. The highest figure is in bold, where the ranked runs have the same items."
)


def leaderboard_table(standings: Standings) -> Table:
    scores = standings.as_compared
    rows = {score.name: score.overall for score in scores}
    title = f"Leaderboard, on {standings.shared_items}" if standings.shared_items else "Leaderboard"
    table = metrics_table(
        "leaderboard", title, first_column="run", rows=rows, notes=_notes(standings)
    )
    if not all(score.reading.is_as_scored for score in scores):
        table = _with_column(table, "could be", [str(score.span() or "") for score in scores])
    return _marked(table, standings, contests=[table.header.index("accuracy")])


def by_task_table(standings: Standings) -> Table:
    codes = in_task_order(code for score in standings.scores for code in score.tasks)
    rows: list[list[Cell]] = [
        [own.name, *map(_accuracy, [compared.overall, *map(own.tasks.get, codes)])]
        for own, compared in zip(standings.scores, standings.as_compared, strict=True)
    ]
    title = "Accuracy by task [95% interval]"
    table = Table("by_task", title, ["run", "overall", *codes], rows, _notes(standings))
    ranked = [score for score in standings.scores if score.name in standings.letters]
    even = [n for n, code in enumerate(codes, 2) if _same_items(ranked, code)]
    return _marked(table, standings, contests=[1, *even])


def _accuracy(metrics: Metrics | None) -> Number:
    if metrics is None or metrics.ci95 is None:
        return percent(metrics.accuracy if metrics else None)
    low, high = metrics.ci95
    return replace(percent(metrics.accuracy), aside=f"[{100 * low:.1f}, {100 * high:.1f}]")


def _marked(table: Table, standings: Standings, contests: Sequence[int]) -> Table:
    """With the best of each column in `contests` in bold, and columns for groups and standing."""
    rows, letters = [list(row) for row in table.rows], standings.letters
    for column in contests if letters else ():
        _embolden_best(rows[: len(letters)], column)
    table = replace(table, rows=rows, notes=[_GROUPS, *table.notes] if letters else table.notes)
    table = _with_column(table, "group", [letters.get(s.name, "") for s in standings.scores])
    return _with_column(table, "standing", [why_unranked(score) for score in standings.scores])


def _with_column(table: Table, name: str, cells: Sequence[str]) -> Table:
    """Unless it would be empty."""
    rows = [[*row, cell] for row, cell in zip(table.rows, cells, strict=True)]
    return replace(table, header=[*table.header, name], rows=rows) if any(cells) else table


def _embolden_best(rows: Sequence[list[Cell]], column: int) -> None:
    figures = [(row, cell) for row in rows if isinstance(cell := row[column], Number)]
    best = max(cell.value or 0 for _, cell in figures)
    for row, cell in figures:
        row[column] = replace(cell, is_best=cell.value == best)


def _notes(standings: Standings) -> list[str]:
    """Each note once, with the runs that it is about unless that is all of them."""
    notes: list[str] = []
    scores = standings.scores
    if standings.shared_items:
        notes.append(
            f"The order, the groups and the overall figures are on {standings.shared_items}. "
            "Figures by task, and the notes below, are on each run's own items."
        )
    ranked = [score for score in standings.as_compared if why_unranked(score) != "control"]
    if len(ranked) > 1 and not _same_items(ranked):
        unordered = "" if standings.letters else ", and their order is no ranking"
        notes.append(
            warning(
                "these runs were not asked the same items, so their scores do not compare "
                f"directly{unordered}."
            )
        )
    runs_with: dict[Note, list[str]] = {}
    for score in scores:
        for note in (*paper_notes(score.paper, score.overall), *score.notes):
            runs_with.setdefault(note, []).append(score.name)
    for note, names in runs_with.items():
        notes.append(note if len(names) == len(scores) else remark_on(note, ", ".join(names)))
    return notes


def _same_items(scores: Sequence[Score], task: str | None = None) -> bool:
    """Ids are not enough, since two imported sets may share them."""
    asked = {
        frozenset(
            (item.id, item.question, item.answer)
            for item in score.outcomes.items
            if task in (None, item.task)
        )
        for score in scores
    }
    return len(asked) == 1
