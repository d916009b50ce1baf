"""The composition gap: how a model does on items whose every part it answers rightly."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.ordering import grouped
from eartest.runs.run import Run
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, Outcomes
from eartest.scoring.readings import Reading, Span
from eartest.scoring.score import Score
from eartest.stats.attribution import Attribution, FactScores, attribute
from eartest.stats.intervals import Interval, Rows
from eartest.tasks.names import SKILLS


@dataclass(frozen=True)
class Composition:
    """Accuracies, in which a reply that gives no answer is not right."""

    parts: float
    whole: float
    """On the items that have parts."""
    whole_given_parts: float | None
    """On the `n` items whose every part was right. None if there are none."""
    ci95: Interval | None
    """Of `whole_given_parts`."""
    n: int
    items: int
    """Those that have parts."""
    spans: dict[str, Span | None]
    """With intervals, for `hear`, `know`, `parts`, `whole` and `whole_given_parts`."""


def whole_of(run: Run | None) -> str | None:
    """For a run on parts, the fingerprint of the set whose parts they are."""
    generation = run.manifest.dataset.generation if run else None
    return generation.parts_of.fingerprint if generation and generation.parts_of else None


class _Skill(NamedTuple):
    forms: NDArray[np.intp]
    """For each fact, the rows of its two parts."""
    of_item: NDArray[np.intp]


class Decomposed:
    """The items of one run, with the replies that another run has to their parts."""

    def __init__(self, whole: Score, parts: Score) -> None:
        self._whole, self._parts = whole.reading, parts.reading
        items, asked = whole.outcomes.items, parts.outcomes.items
        has_reply = (parts.outcomes.grid != MISSING).any(axis=1)
        replied: dict[str, list[int]] = defaultdict(list)
        for row in np.flatnonzero(has_reply).tolist():
            for item_id in asked[row].part_of:
                replied[item_id].append(row)
        self.part_rows: dict[int, list[int]] = {
            row: own
            for row, item in enumerate(items)
            if (own := replied.get(item.id)) and len(own) == asked[own[0]].part_of[item.id]
        }
        """By an item's row, the rows of its parts. Only items with a reply to all are here."""
        self._is_right = _rates(self._parts.least) > 0.5
        self._skills = [self._skill(skill) for skill in SKILLS]

    def _skill(self, skill: str) -> _Skill:
        asked = self._parts.least.items
        used = sorted({row for own in self.part_rows.values() for row in own})
        pairs = grouped((r for r in used if asked[r].task == skill), lambda r: asked[r].pair_id)
        numbers = {pair_id: number for number, pair_id in enumerate(pairs)}
        own = {
            row: sorted({numbers[asked[r].pair_id] for r in rows if asked[r].task == skill})
            for row, rows in self.part_rows.items()
        }
        widest = max(map(len, own.values()), default=0)
        of_item = np.full((len(self._whole.least.items), max(widest, 1)), -1)
        for row, facts in own.items():
            of_item[row, : len(facts)] = facts
        return _Skill(np.array([*pairs.values()], np.intp).reshape(-1, 2), of_item)

    def missed(self, row: int) -> list[int]:
        """The rows of an item's parts that were not right, in at least half of their repeats."""
        return [part for part in self.part_rows[row] if not self._is_right[part]]

    def with_parts(self, rows: Rows) -> Rows:
        """Those of the rows that have a reply, and one to each of their parts."""
        has_reply = (self._whole.least.grid[rows] != MISSING).any(axis=1)
        return np.compress(has_reply & np.isin(rows, [*self.part_rows]), rows)

    def composition(self, rows: Rows) -> Composition | None:
        if not len(rows := self.with_parts(rows)):
            return None
        asked = np.unique([part for row in rows for part in self.part_rows[row]])
        skills = np.array([self._parts.least.items[row].task for row in asked])
        given = rows[[not self.missed(row) for row in rows]]
        spans = {
            **{skill: _span(self._parts, asked[skills == skill]) for skill in SKILLS},
            "parts": (parts := self._parts.span(asked)),
            "whole": (whole := self._whole.span(rows)),
            "whole_given_parts": (given_parts := _span(self._whole, given)),
        }
        assert parts is not None
        assert whole is not None
        return Composition(
            parts=parts.least,
            whole=whole.least,
            whole_given_parts=given_parts.least if given_parts else None,
            ci95=given_parts.ci95 if given_parts else None,
            n=len(given),
            items=len(rows),
            spans=spans,
        )

    def needs_knowledge(self, rows: Rows) -> bool:
        return bool((self._skills[-1].of_item[rows] >= 0).any())

    def attributions(self, rows: Rows) -> list[Attribution]:
        """One for each extreme of what unread replies meant. All the rows must have parts."""
        found = []
        for parts in _extremes(self._parts):
            heard, known = (
                FactScores(_fact_scores(parts, skill.forms), skill.of_item[rows])
                for skill in self._skills
            )
            for whole in _extremes(self._whole):
                errors = 1 - _rates(whole)[rows]
                found.append(attribute(errors, heard, known, whole.families[rows]))
        return found


def _span(reading: Reading, rows: Rows) -> Span | None:
    return reading.span(rows) if len(rows) else None


def _extremes(reading: Reading) -> list[Outcomes]:
    return [reading.least] if reading.most is reading.least else [reading.least, reading.most]


def _rates(outcomes: Outcomes, outcome: int = RIGHT) -> NDArray[np.float64]:
    """For each item, the share of its replies that have this outcome."""
    replies = np.maximum((outcomes.grid != MISSING).sum(axis=1), 1)
    return np.asarray((outcomes.grid == outcome).sum(axis=1) / replies)


def _fact_scores(parts: Outcomes, forms: NDArray[np.intp]) -> NDArray[np.float64]:
    """Two unread replies are no sign of guessing, so they score 0 and not -1."""
    scores = _rates(parts)[forms].sum(axis=1) - 1
    is_unread = (_rates(parts, NO_ANSWER)[forms] > 0).any(axis=1)
    return np.where(is_unread, scores.clip(min=0), scores)
