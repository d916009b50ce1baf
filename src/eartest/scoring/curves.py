"""Accuracy along one dial, and where it falls through 75%."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from eartest.dials import DIALS, Dial, Setting
from eartest.display.tables import Cell, Table, percent
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.metrics import Metrics
from eartest.scoring.naming import settings_of
from eartest.scoring.readings import Span, guessing
from eartest.scoring.score import Score, series_notes
from eartest.scoring.tables import ACCURACY_COLUMNS, accuracy_cells
from eartest.stats.fits import never_rising

Verdict = Literal["falls", "never falls", "never reaches", "uneven", "unclear", "incomplete"]


@dataclass(frozen=True)
class Point:
    setting: Setting
    metrics: Metrics
    """As scored, by the reader alone."""
    span: Span | None = None
    """With any judges' rulings, whatever the unread replies meant."""

    @property
    def label(self) -> str:
        return "off" if self.setting is None else f"{self.setting:zg}"


class ClearPoints(NamedTuple):
    """The hardest point that is clearly above the criterion, and the easiest clearly below."""

    last_above: Point | None
    first_below: Point | None


@dataclass(frozen=True)
class Curve:
    """A model's accuracy at each setting of a dial.

    Args:
        model: The model's name.
        dial: The dial's name.
        unit: The unit of its settings.
        points: Each `setting` with its `metrics`, from easy to hard. A setting of None is off.
        verdict: Whether accuracy `falls` through 75%, `never falls` below it or `never reaches`
            it. It is `uneven` if a setting lies clearly on the wrong side of 75% for all three,
            `unclear` if that hangs on what unread replies meant, and `incomplete` if replies are
            missing.
        threshold: The setting at which it falls, by interpolation. None if it does not, or if it
            does so between off and the first setting, or if unread replies leave open between
            which two settings it falls.
        threshold_ci95: The settings between which it falls, the lower number first. At one,
            accuracy is clearly above 75%, and at the other clearly below. An end is None where no
            setting that was tried shows that, or where that setting is off.
        notes: What to know before citing it.
        threshold_range: Where it falls if all unread replies were wrong, and if all were right.
            `threshold` is the middle of these.
        criterion: Halfway between guessing and no error. It takes the place of 75% on a set in
            which one label is the more common.
    """

    model: str
    dial: str
    unit: str
    points: list[Point]
    verdict: Verdict
    threshold: float | None
    threshold_ci95: tuple[float | None, float | None]
    notes: list[Note] = field(default_factory=list)
    threshold_range: tuple[float | None, float | None] = (None, None)
    criterion: float = 0.75

    @property
    def complete(self) -> bool:
        """Whether every wanted reply is stored."""
        return self.verdict != "incomplete"

    def to_json(self) -> dict[str, Any]:
        """What `eartest stress --json` prints."""
        return asdict(self)

    def __str__(self) -> str:
        from eartest.display.terminal import as_text  # Slow to import, and seldom needed.

        return f"{as_text([curve_table(self)])}\n{curve_sentence(self)}"


def curve_of(model: str, dial: Dial, scores: Mapping[Setting, Score]) -> Curve:
    settings = sorted(scores, key=dial.hardness)
    points = [Point(each, scores[each].overall, scores[each].span()) for each in settings]
    guess = max(guessing(s.outcomes, np.arange(s.overall.n)) for s in scores.values())
    notes, criterion = list(series_notes(scores.values())), (1 + guess) / 2
    curve = Curve(model, dial.name, dial.unit, points, "incomplete", None, (None, None), notes)
    curve = replace(curve, criterion=criterion)
    if not all(score.complete for score in scores.values()):
        return curve

    spans = [point.span for point in points if point.span]
    earliest = _crossing(curve, [span.least for span in spans])
    latest = _crossing(curve, [span.most for span in spans])
    above = [place for place, span in enumerate(spans) if span.is_above(criterion)]
    below = [place for place, span in enumerate(spans) if span.is_below(criterion)]
    if max([*above, earliest.first_below - 1]) >= min([*below, latest.first_below]):
        return replace(curve, verdict="uneven")
    easy_end, hard_end = (point.setting if point else None for point in clear_points(curve))
    bounds = (easy_end, hard_end) if dial.harder_upwards else (hard_end, easy_end)
    curve = replace(curve, threshold_ci95=bounds)
    if earliest.first_below == len(points):
        return replace(curve, verdict="never falls")
    if latest.first_below == 0:
        return replace(curve, verdict="never reaches")
    if earliest.first_below == 0 or latest.first_below == len(points):
        return replace(curve, verdict="unclear")
    curve = replace(curve, verdict="falls", threshold_range=(earliest.setting, latest.setting))
    if earliest.first_below < latest.first_below or None in curve.threshold_range:
        return curve
    return replace(curve, threshold=((earliest.setting or 0) + (latest.setting or 0)) / 2)


class _Crossing(NamedTuple):
    first_below: int
    setting: float | None


def _crossing(curve: Curve, accuracies: Sequence[float]) -> _Crossing:
    """On the closest curve that never rises."""
    points, criterion = curve.points, curve.criterion
    fitted = never_rising(accuracies, weights=[point.metrics.n for point in points])
    place = next((i for i, value in enumerate(fitted) if value < criterion), len(points))
    if place in (0, len(points)):
        return _Crossing(place, None)
    easier, harder = points[place - 1].setting, points[place].setting
    if easier is None or harder is None:
        return _Crossing(place, None)
    above, below = fitted[place - 1], fitted[place]
    return _Crossing(place, easier + (harder - easier) * (above - criterion) / (above - below))


def clear_points(curve: Curve) -> ClearPoints:
    """Nothing is known of the curve between two settings, so these bound the threshold."""
    above = [p for p in curve.points if p.span and p.span.is_above(curve.criterion)]
    below = [p for p in curve.points if p.span and p.span.is_below(curve.criterion)]
    return ClearPoints(above[-1] if above else None, below[0] if below else None)


def curves_among(scores: Sequence[Score]) -> Iterator[Curve]:
    """A curve for each set of runs of one model that differ in one dial and nothing else."""
    runs = [(score, score.run) for score in scores if score.run]
    for dial in DIALS.values():
        for alike in grouped(runs, lambda scored: _all_but(dial, scored[1])).values():  # noqa: B023
            by_setting = {settings_of(run).get(dial.name): score for score, run in alike}
            if dial.in_recipes:
                by_setting.pop(None, None)  # That is the usual mixture of amounts, and not off.
            # One noisy run beside a plain one is a control, as in a diagnosis.
            if len(by_setting.keys() - {None}) >= 2:
                yield curve_of(alike[0][1].name, dial, by_setting)


def _all_but(dial: Dial, run: Run) -> str:
    condition = run.spec.condition
    control = None if condition.control == "noisy" else condition.control
    plain = replace(condition, control=control, snr=None, reverb=None, telephone=None)
    others = {name: value for name, value in settings_of(run).items() if name != dial.name}
    asked = len(run.items) if dial.name == "events" else hash(frozenset(run.positions))
    dataset = None if dial.in_recipes else run.manifest.dataset.fingerprint
    return repr((run.name, plain.settings(), others, asked, dataset))


def curve_table(curve: Curve) -> Table:
    rows: list[list[Cell]] = [
        [
            point.label,
            *accuracy_cells(point.metrics),
            percent(point.metrics.yes_rate),
            percent(point.metrics.coverage),
        ]
        for point in curve.points
    ]
    header = [f"{curve.dial} ({curve.unit})", *ACCURACY_COLUMNS, "yes rate", "coverage"]
    if any(p.span and {p.span.least, p.span.most} != {p.metrics.accuracy} for p in curve.points):
        header.append("could be")
        for row, point in zip(rows, curve.points, strict=True):
            row.append(str(point.span or ""))
    title = f"{curve.model}, by {DIALS[curve.dial].meaning}"
    return Table(f"curve_{curve.dial}", title, header, rows, curve.notes, owner=curve.model)


def curve_sentence(curve: Curve) -> str:
    dial = DIALS[curve.dial]
    about = f"Along {dial.name}, {dial.meaning}, {curve.model}"
    if curve.verdict == "incomplete":
        return f"{about} lacks replies, so it has no threshold yet."
    if curve.verdict == "uneven":
        return f"{about} has no threshold: its accuracy does not fall steadily as the dial hardens."
    easiest, hardest = (dial.shown(curve.points[end].setting) for end in (0, -1))
    level = f"{curve.criterion:.0%}"
    ends = [
        None if end is None else dial.shown(round(end, 2), digits=3)
        for end in curve.threshold_range
    ]
    if curve.verdict == "unclear":
        verdict = f"may or may not fall through {level}, since too many replies are unread"
    elif curve.verdict == "never falls":
        verdict = f"never falls below {level}, as far as {hardest}"
    elif curve.verdict == "never reaches":
        verdict = f"never reaches {level}, even at its easiest, {easiest}"
    elif ends[1] is None:
        verdict = f"falls through {level} by the first setting that is not off"
    elif ends[0] == ends[1]:
        verdict = f"falls through {level} at about {ends[0]}"
    else:
        between = f"between {ends[0] or 'off'} and {ends[1]}"
        verdict = f"falls through {level} {between}, depending on what its unread replies meant"
    return f"{about} {verdict}. {' '.join(_certainty(curve))}"


def _certainty(curve: Curve) -> Iterator[str]:
    dial = DIALS[curve.dial]
    low, high = curve.threshold_ci95
    above, below = (dial.shown(point.setting) if point else None for point in clear_points(curve))
    if low is not None and high is not None:
        yield f"The 95% interval is {low:zg} to {dial.shown(high)}."
    elif above and below:
        yield f"It is clearly above at {above}, and clearly below at {below}."
    elif above:
        yield f"It is clearly above at {above}. No harder setting is clearly below."
    elif below:
        yield f"It is clearly below at {below}. No easier setting is clearly above."
    else:
        yield "No setting that was tried is clearly above or below."
