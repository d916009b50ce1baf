"""The report's figures. Each is drawn at any width, so that its text stays legible on a phone."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from eartest.display.rendering import render
from eartest.display.tables import Table, one_line
from eartest.scoring.curves import CRITERION, Curve, curve_table
from eartest.scoring.metrics import Metrics
from eartest.scoring.ranking import best_first, why_unranked
from eartest.scoring.score import Score
from eartest.tasks.names import in_task_order

WIDE, NARROW = 780, 358
_LETTER_WIDTH = 7.4
_LINE_HEIGHT = 17


class Figure(NamedTuple):
    wide: str
    narrow: str


class ShownCurve(NamedTuple):
    name: str
    figure: Figure
    table: Table


class Line(NamedTuple):
    """Accuracies along one axis."""

    title: str
    axis: str
    labels: list[str]
    metrics: list[Metrics]
    places: list[float]
    """Where each lies on the axis, from 0 to 1."""
    criterion: float | None = None


class _Row(NamedTuple):
    """One run in a figure. Its whole name stands above its marks."""

    score: Score
    lines: list[str]
    is_ranked: bool
    top: int
    marks_top: int


def figures(scores: Sequence[Score]) -> dict[str, Figure]:
    ranked = best_first(score for score in scores if score.overall.accuracy is not None)
    tasks = in_task_order(code for score in scores for code in score.tasks)

    def drawn(name: str, marks_height: int, width: int) -> str:
        rows, height = _rows(ranked, width, marks_height)
        return render(
            "eartest.report", f"{name}.svg", rows=rows, height=height, width=width, tasks=tasks
        )

    marks_heights = {"leaderboard": 24, "heat_map": 34, "relevance": 4}
    return {name: _twice(partial(drawn, name, height)) for name, height in marks_heights.items()}


def shown_curve(curve: Curve) -> ShownCurve:
    line = Line(
        title=curve.model,
        axis=f"{curve.dial} ({curve.unit}), from easy to hard",
        labels=[point.label for point in curve.points],
        metrics=[point.metrics for point in curve.points],
        places=[place / (len(curve.points) - 1) for place in range(len(curve.points))],
        criterion=CRITERION,
    )
    return ShownCurve(f"{curve.dial}-{curve.model}", line_figure(line), curve_table(curve))


def line_figure(line: Line) -> Figure:
    return _twice(
        lambda width: render(
            "eartest.report", "curve.svg", line=line, title=_wrapped(line.title, width), width=width
        )
    )


def _twice(draw: Callable[[int], str]) -> Figure:
    return Figure(wide=draw(WIDE), narrow=draw(NARROW))


def _rows(scores: Sequence[Score], width: int, marks_height: int) -> tuple[list[_Row], int]:
    """The rows, and their height in all."""
    rows, top = [], 0
    for score in scores:
        unranked = why_unranked(score)
        lines = _wrapped(f"{score.name} [{unranked}]" if unranked else score.name, width)
        marks_top = top + _LINE_HEIGHT * len(lines) + 3
        rows.append(_Row(score, lines, is_ranked=not unranked, top=top, marks_top=marks_top))
        top = marks_top + marks_height
    return rows, top


def _wrapped(name: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(name), int((width - 30) / _LETTER_WIDTH))
