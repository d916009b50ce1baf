"""Accuracy along one dial, and where it falls through 75%."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from eartest.dials import DIALS, Dial, Setting
from eartest.display.tables import Cell, Table, percent
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.metrics import Metrics
from eartest.scoring.naming import settings_of
from eartest.scoring.score import Score
from eartest.scoring.tables import ACCURACY_COLUMNS, accuracy_cells
from eartest.stats.fits import never_rising

CRITERION = 0.75
"""Halfway between guessing and no error."""
Verdict = Literal["falls", "never falls", "never reaches", "uneven", "incomplete"]


@dataclass(frozen=True)
class Point:
    setting: Setting
    metrics: Metrics

    @property
    def label(self) -> str:
        return "off" if self.setting is None else f"{self.setting:g}"


class ClearPoints(NamedTuple):
    """The hardest point that is clearly above 75%, and the easiest that is clearly below."""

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
            and `incomplete` if replies are missing.
        threshold: The setting at which it falls, by interpolation. None if it does not, or if it
            does so between off and the first setting.
        threshold_ci95: The settings between which it falls, the lower number first. At one,
            accuracy is clearly above 75%, and at the other clearly below. An end is None where no
            setting that was tried shows that, or where that setting is off.
        notes: What to know before citing it.
    """

    model: str
    dial: str
    unit: str
    points: list[Point]
    verdict: Verdict
    threshold: float | None
    threshold_ci95: tuple[float | None, float | None]
    notes: list[Note] = field(default_factory=list)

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
    points = [Point(setting, scores[setting].overall) for setting in settings]
    undecided = Curve(model, dial.name, dial.unit, points, "incomplete", None, (None, None))
    if not all(score.complete for score in scores.values()):
        return undecided

    metrics = [point.metrics for point in points]
    fitted = never_rising([m.accuracy or 0 for m in metrics], weights=[m.n for m in metrics])
    first_below = next((i for i, value in enumerate(fitted) if value < CRITERION), len(points))
    if any(map(_is_below, points[:first_below])) or any(map(_is_above, points[first_below:])):
        return replace(undecided, verdict="uneven")
    clear = clear_points(points)
    easy_end = clear.last_above.setting if clear.last_above else None
    hard_end = clear.first_below.setting if clear.first_below else None
    bounds = (easy_end, hard_end) if dial.harder_upwards else (hard_end, easy_end)
    curve = replace(undecided, threshold_ci95=bounds)
    if first_below == len(points):
        return replace(curve, verdict="never falls")
    if first_below == 0:
        return replace(curve, verdict="never reaches")
    easier, harder = settings[first_below - 1], settings[first_below]
    if easier is None or harder is None:
        return replace(curve, verdict="falls")
    above, below = fitted[first_below - 1], fitted[first_below]
    threshold = easier + (harder - easier) * (above - CRITERION) / (above - below)
    return replace(curve, verdict="falls", threshold=threshold)


def clear_points(points: Sequence[Point]) -> ClearPoints:
    """Nothing is known of the curve between two settings, so these bound the threshold."""
    return ClearPoints(
        last_above=next(filter(_is_above, reversed(points)), None),
        first_below=next(filter(_is_below, points), None),
    )


def _is_above(point: Point) -> bool:
    return min(point.metrics.ci95 or (0, 1)) > CRITERION


def _is_below(point: Point) -> bool:
    return max(point.metrics.ci95 or (0, 1)) < CRITERION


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
    title = f"{curve.model}, by {DIALS[curve.dial].meaning}"
    return Table(f"curve_{curve.dial}", title, header, rows, curve.notes, owner=curve.model)


def curve_sentence(curve: Curve) -> str:
    dial = DIALS[curve.dial]
    easiest, hardest = (dial.shown(curve.points[end].setting) for end in (0, -1))
    about = f"Along {dial.name}, {dial.meaning}, {curve.model}"
    if curve.verdict == "incomplete":
        return f"{about} lacks replies, so it has no threshold yet."
    if curve.verdict == "uneven":
        return f"{about} has no threshold: its accuracy does not fall steadily as the dial hardens."
    if curve.verdict == "never falls":
        verdict = f"never falls below {CRITERION:.0%}, as far as {hardest}"
    elif curve.verdict == "never reaches":
        verdict = f"never reaches {CRITERION:.0%}, even at its easiest, {easiest}"
    elif curve.threshold is None:
        verdict = f"falls through {CRITERION:.0%} by the first setting that is not off"
    else:
        verdict = f"falls through {CRITERION:.0%} at about {curve.threshold:.3g} {dial.unit}"
    return f"{about} {verdict}. {' '.join(_certainty(curve))}"


def _certainty(curve: Curve) -> Iterator[str]:
    dial = DIALS[curve.dial]
    low, high = curve.threshold_ci95
    above, below = (
        dial.shown(point.setting) if point else None for point in clear_points(curve.points)
    )
    if low is not None and high is not None:
        yield f"The 95% interval is {low:g} to {dial.shown(high)}."
    elif above and below:
        yield f"It is clearly above at {above}, and clearly below at {below}."
    elif above:
        yield f"It is clearly above at {above}. No harder setting is clearly below."
    elif below:
        yield f"It is clearly below at {below}. No easier setting is clearly above."
    else:
        yield "No setting that was tried is clearly above or below."
