"""The scores of several models under several conditions, and what they say together."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from eartest.display.tables import Cell, Number, Table
from eartest.notes import Level, Note, incomplete, remark_on, warning
from eartest.ordering import grouped
from eartest.scoring.reversals import Stability, stability
from eartest.scoring.score import Score, series_notes


@dataclass(frozen=True)
class Suite:
    """What came of a suite. `print` shows its table of models by conditions.

    Args:
        conditions: Their names, in the order given.
        scores: By model, and then by condition. A run that only failed has none.
        failures: In the same way, why each run that is not complete stopped.
        report: The page of its report, or None if no run got a reply.
    """

    conditions: list[str]
    scores: dict[str, dict[str, Score]]
    failures: dict[str, dict[str, str]] = field(default_factory=dict)
    report: Path | None = None

    @property
    def ranking_holds(self) -> bool | None:
        """False if two models clearly change places, and None if there is no ranking to test."""
        return self._stability.holds

    @property
    def finding(self) -> str:
        """Whether the ranking holds, or which pair reverses where. Only complete runs count."""
        left_out = " Runs that are not complete are left out." if self.failures else ""
        return self._stability.sentence + left_out

    @cached_property
    def _stability(self) -> Stability:
        return stability(
            {
                model: {name: score.reading for name, score in own.items() if score.complete}
                for model, own in self.scores.items()
            }
        )

    def to_json(self) -> dict[str, Any]:
        """What `eartest suite --json` prints."""
        return {
            "scores": {
                model: {name: asdict(score.overall) for name, score in own.items()}
                for model, own in self.scores.items()
            },
            "ranking_holds": self.ranking_holds,
            "finding": self.finding,
            "reversals": [asdict(each) for each in self._stability.reversals],
            "failures": self.failures,
            "notes": list(_notes(self)),
            "report": self.report and str(self.report),
        }

    def __str__(self) -> str:
        from eartest.display.terminal import as_text  # Slow to import, and seldom needed.

        return f"{self.finding}\n\n{as_text([suite_table(self)])}"


def suite_table(suite: Suite) -> Table:
    """In the order of the first condition."""

    def accuracy(model: str, condition: str) -> float:
        score = suite.scores[model].get(condition)
        return (score.overall.accuracy or 0) if score and score.complete else -1

    def cell(model: str, condition: str) -> Cell:
        score = suite.scores[model].get(condition)
        if score is None or not score.complete:
            return Number(None, f"stopped at {score.overall.coverage:.0%}" if score else "failed")
        own, bounds = accuracy(model, condition), score.overall.ci95
        interval = f" [{100 * bounds[0]:.1f}, {100 * bounds[1]:.1f}]" if bounds else ""
        is_best = own == max(accuracy(other, condition) for other in suite.scores)
        return Number(own, f"{own:.1%}{interval}", is_best)

    models = sorted(suite.scores, key=lambda model: -accuracy(model, suite.conditions[0]))
    rows: list[list[Cell]] = [[m, *(cell(m, each) for each in suite.conditions)] for m in models]
    title = "Accuracy under each condition [95% interval]"
    return Table("suite", title, ["model", *suite.conditions], rows, list(_notes(suite)))


def failure_notes(suite: Suite) -> Iterator[Note]:
    for model, own in suite.failures.items():
        for reason, conditions in grouped(own, own.__getitem__).items():
            yield incomplete(f"{model}, under {', '.join(conditions)}. {reason}")


def _notes(suite: Suite) -> Iterator[Note]:
    yield from failure_notes(suite)
    if any(" --" in reason for own in suite.failures.values() for reason in own.values()):
        yield Note("In a suite's file, a flag is a key. To ask a run anew, rename its table.")
    runs = {
        (m, name): s for m, own in suite.scores.items() for name, s in own.items() if s.complete
    }
    yield from series_notes(runs.values())
    for (model, condition), score in runs.items():
        warnings = (note for note in score.notes if note.level is Level.WARNING)
        yield from (remark_on(note, f"{model}, {condition}") for note in warnings)
    for condition, of_condition in grouped(runs, lambda run: run[1]).items():
        alike = grouped(of_condition, lambda run: runs[run].signature)
        if len({frozenset(i.id for i in runs[run].outcomes.items) for run in of_condition}) > 1:
            yield warning(f"under {condition}, the models were not all asked the same items.")
        for signature, own in alike.items():
            whose = f", for {', '.join(model for model, _ in own)}" if len(alike) > 1 else ""
            yield Note(f"Signature of {condition}{whose}: {signature}")
