"""The report's figures. Each is drawn at any width, so that its text stays legible on a phone."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from eartest.dials import DIALS
from eartest.report.naming import best_first, standing
from eartest.report.rendering import render
from eartest.report.tables import one_line
from eartest.scoring.curves import CRITERION, Curve
from eartest.scoring.score import Score
from eartest.tasks.names import in_task_order

WIDE, NARROW = 780, 358
_LETTER_WIDTH = 7.4
_LINE_HEIGHT = 17


class Figure(NamedTuple):
    wide: str
    narrow: str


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
        return render(f"{name}.svg", rows=rows, height=height, width=width, tasks=tasks)

    marks_heights = {"leaderboard": 24, "heat_map": 34, "relevance": 4}
    return {name: _twice(partial(drawn, name, height)) for name, height in marks_heights.items()}


def curve_figure(curve: Curve) -> Figure:
    labels = ["off" if point.setting is None else f"{point.setting:g}" for point in curve.points]

    def drawn(width: int) -> str:
        title = _wrapped(curve.model, width)
        dial = DIALS[curve.dial]
        return render(
            "curve.svg",
            curve=curve,
            dial=dial,
            labels=labels,
            title=title,
            width=width,
            criterion=CRITERION,
        )

    return _twice(drawn)


def _twice(draw: Callable[[int], str]) -> Figure:
    return Figure(wide=draw(WIDE), narrow=draw(NARROW))


def _rows(scores: Sequence[Score], width: int, marks_height: int) -> tuple[list[_Row], int]:
    """The rows, and their height in all."""
    rows, top = [], 0
    for score in scores:
        unranked = standing(score)
        lines = _wrapped(f"{score.name} [{unranked}]" if unranked else score.name, width)
        marks_top = top + _LINE_HEIGHT * len(lines) + 3
        rows.append(_Row(score, lines, is_ranked=not unranked, top=top, marks_top=marks_top))
        top = marks_top + marks_height
    return rows, top


def _wrapped(name: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(name), int((width - 30) / _LETTER_WIDTH))
