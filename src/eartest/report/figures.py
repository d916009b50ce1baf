"""The report's figures. Each is drawn at any width, so that its text stays legible on a phone."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from eartest.dials import DIALS
from eartest.display.rendering import render
from eartest.display.tables import Table, one_line
from eartest.ordering import grouped
from eartest.report.standings import Standings
from eartest.scoring.curves import Curve, curve_table
from eartest.scoring.ranking import why_unranked
from eartest.scoring.readings import Span
from eartest.scoring.score import Score
from eartest.tasks.names import in_task_order

WIDE, NARROW = 780, 358
_LETTER_WIDTH = 7.4
_LINE_HEIGHT = 17
_BOLD_LETTER_WIDTH = 8.6
_NARROWEST_CELL, _USUAL_CELL, _WIDEST_CELL = 39, 86, 118


class Figure(NamedTuple):
    wide: str
    narrow: str


class ShownCurve(NamedTuple):
    name: str
    title: str
    figure: Figure
    tables: list[Table]


class Line(NamedTuple):
    """Accuracies of one model or several, along one axis."""

    title: str
    axis: str
    labels: list[str]
    spans: dict[str, list[Span | None]]
    """By model. None where replies are missing."""
    places: list[float]
    """Where each lies on the axis, from 0 to 1."""
    criterion: float | None = None
    threshold: tuple[float, str] | None = None
    """Its place on the axis, and its label."""


class _Row(NamedTuple):
    """One run in a figure. Its whole name stands above its marks."""

    score: Score
    span: Span
    tasks: dict[str, Span | None]
    lines: Sequence[str] = ()
    is_ranked: bool = True
    top: int = 0
    marks_top: int = 0


class _Band(NamedTuple):
    """As many tasks of the heat map as fit side by side, each with the lines of its name."""

    names: dict[str, list[str]]
    top: int
    rows_top: int


def figures(standings: Standings) -> dict[str, Figure]:
    own, compared = _rows(standings.scores, by_task=True), _rows(standings.as_compared)
    tasks = in_task_order(code for row in own for code in row.tasks)
    scope = f"On {standings.shared_items}." if standings.shared_items else ""

    def overall(name: str, marks_height: int, width: int) -> str:
        rows, height = _laid_out(compared, width, marks_height)
        values = {"rows": rows, "height": height, "scope": _wrapped(scope, width)}
        return render("eartest.report", f"{name}.svg", width=width, **values)

    def heat_map(width: int) -> str:
        rows, height = _laid_out(own, width, marks_height=34)
        cell, bands = _bands(tasks, width, height)
        bottom = bands[-1].rows_top + height if bands else 0
        values = {"rows": rows, "cell": cell, "bands": bands, "bottom": bottom}
        return render("eartest.report", "heat_map.svg", width=width, **values)

    return {
        "leaderboard": _twice(lambda width: overall("leaderboard", 24, width)),
        "heat_map": _twice(heat_map),
        "relevance": _twice(lambda width: overall("relevance", 4, width)),
    }


def _bands(tasks: Sequence[str], width: int, height: int) -> tuple[int, list[_Band]]:
    """The width of a cell, and the bands. Long names get wider cells and then more lines."""
    needed = int(max(map(len, tasks), default=0) * _BOLD_LETTER_WIDTH) + 4
    even_share = min((width - 4) // max(len(tasks), 1), _USUAL_CELL)
    cell = min(max(needed, even_share, _NARROWEST_CELL), _WIDEST_CELL)
    across, letters = (width - 4) // cell, int((cell - 3) / _BOLD_LETTER_WIDTH)
    bands, top = [], 0
    for start in range(0, len(tasks), across):
        names = {task: textwrap.wrap(one_line(task), letters) for task in tasks[start:][:across]}
        bands.append(_Band(names, top, top + _LINE_HEIGHT * max(map(len, names.values())) + 7))
        top = bands[-1].rows_top + height + 8
    return cell, bands


def shown_curves(curves: Sequence[Curve]) -> Iterator[ShownCurve]:
    """Curves of different models with the same settings share a figure."""

    def axis(curve: Curve) -> object:
        return curve.dial, curve.criterion, tuple(point.setting for point in curve.points)

    for alike in grouped(curves, axis).values():
        are_of_other_models = len({curve.model for curve in alike}) == len(alike)
        yield from map(_together, [alike] if are_of_other_models else [[each] for each in alike])


def _together(curves: Sequence[Curve]) -> ShownCurve:
    first, is_alone = curves[0], len(curves) == 1
    whose = first.model if is_alone else f"{len(curves)} models"
    line = Line(
        title=whose,
        axis=f"{first.dial} ({first.unit}), from easy to hard",
        labels=[point.label for point in first.points],
        spans={
            curve.model: [p.span if p.metrics.coverage == 1 else None for p in curve.points]
            for curve in curves
        },
        places=[place / (len(first.points) - 1) for place in range(len(first.points))],
        criterion=first.criterion,
        threshold=_threshold_mark(first) if is_alone else None,
    )
    title, tables = f"{whose}, by {DIALS[first.dial].meaning}", [*map(curve_table, curves)]
    return ShownCurve(f"{first.dial}-{whose}", title, line_figure(line), tables)


def _threshold_mark(curve: Curve) -> tuple[float, str] | None:
    """Settings are evenly spaced in the figure, whatever their values."""
    if curve.threshold is None:
        return None
    for place, (easier, harder) in enumerate(pairwise(point.setting for point in curve.points)):
        if easier is None or harder is None:
            continue
        if 0 <= (way := (curve.threshold - easier) / (harder - easier)) <= 1:
            label = DIALS[curve.dial].shown(round(curve.threshold, 2), digits=3)
            return (place + way) / (len(curve.points) - 1), f"threshold: about {label}"
    return None


def line_figure(line: Line) -> Figure:
    def draw(width: int) -> str:
        key = [_wrapped(model, width - 20) for model in line.spans] if len(line.spans) > 1 else []
        values = {"line": line, "title": _wrapped(line.title, width), "key": key, "width": width}
        return render("eartest.report", "curve.svg", **values)

    return _twice(draw)


def _twice(draw: Callable[[int], str]) -> Figure:
    return Figure(wide=draw(WIDE), narrow=draw(NARROW))


def _rows(scores: Sequence[Score], *, by_task: bool = False) -> list[_Row]:
    """One for each run that has replies, not yet laid out."""
    return [
        _Row(score, span, {code: score.span(code) for code in score.tasks if by_task})
        for score in scores
        if (span := score.span())
    ]


def _laid_out(rows: Sequence[_Row], width: int, marks_height: int) -> tuple[list[_Row], int]:
    """The rows, and their height in all."""
    placed, top = [], 0
    for row in rows:
        name, unranked = row.score.name, why_unranked(row.score)
        lines = _wrapped(f"{name} [{unranked}]" if unranked else name, width)
        marks_top = top + _LINE_HEIGHT * len(lines) + 3
        placed.append(
            row._replace(lines=lines, is_ranked=not unranked, top=top, marks_top=marks_top)
        )
        top = marks_top + marks_height
    return placed, top


def _wrapped(name: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(name), int((width - 30) / _LETTER_WIDTH))
