"""A score on one screen: a bar for each task, the findings and the signature."""

from eartest.display.tables import Cell, Table, counted, interval, number, percent
from eartest.report.sentences import about_run
from eartest.scoring.caveats import ABOUT_INTERVALS, paper_notes
from eartest.scoring.metrics import Metrics
from eartest.scoring.score import Score, task_table
from eartest.scoring.usage import usage_notes
from eartest.tasks.names import TASK_TOPICS

_MOST_SPOTS = 2
_BAR = 20
_SCALE = "0%------50%-----100%"


def in_brief(score: Score) -> Table:
    rows = [[code, TASK_TOPICS.get(code, ""), *_cells(m)] for code, m in score.tasks.items()]
    rows.append(["overall", "", *_cells(score.overall)])
    findings = [statement.text for statement in about_run(score, items=True)]
    notes: list[str] = [
        note
        for note in (*paper_notes(score.paper, score.overall), *score.notes)
        if not note.startswith(ABOUT_INTERVALS) and note not in findings[0]
    ]
    if (more := len(findings) - 1 - _MOST_SPOTS) > 0:
        findings[-more:] = [f"The report has {counted(more, 'more weak spot')}."]
    notes += [*usage_notes(score.usage), "Signature:", score.signature]
    return Table(
        "brief",
        f"{task_table(score).title} (--details shows more)",
        ["task", "", "n", _SCALE, "accuracy", "95% interval"],
        rows,
        [*findings, *notes],
    )


def _cells(metrics: Metrics) -> list[Cell]:
    filled = round((metrics.accuracy or 0) * _BAR)
    bounds = " to ".join(map(str, interval(metrics.ci95))) if metrics.ci95 else ""
    return [
        number(metrics.n),
        "█" * filled + "░" * (_BAR - filled),
        percent(metrics.accuracy),
        bounds,
    ]
