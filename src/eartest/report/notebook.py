"""A result as a notebook or `print` shows it."""

from eartest.report import facet_tables, score_tables, sentences
from eartest.report.findings import curve_table
from eartest.report.glossary import with_meanings
from eartest.report.naming import distinctly_named
from eartest.report.rendering import render
from eartest.report.tables import Table
from eartest.report.terminal import as_text
from eartest.scoring.curves import Curve
from eartest.scoring.score import Score


def score_as_html(score: Score) -> str:
    return render("notebook.html", tables=_tables(score))


def score_as_text(score: Score) -> str:
    return as_text(_tables(score))


def curve_as_text(curve: Curve) -> str:
    return f"{as_text([curve_table(curve)])}\n{sentences.curve(curve)}"


def _tables(score: Score) -> list[Table]:
    [score] = distinctly_named([score])
    rows = {**score.tasks, "overall": score.overall}
    has_probabilities = score.overall.auc is not None
    tables = [
        *facet_tables.by_facets(score),
        score_tables.task_table(score),
        facet_tables.discrimination(rows, first_column="task") if has_probabilities else None,
        facet_tables.weak_spots([score]),
    ]
    return with_meanings(tables)
