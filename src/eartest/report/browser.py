"""The sample of items that a report lets one listen to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import to_builtins

from eartest.datasets.base import Dataset
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.subsets import Unit
from eartest.errors import EartestError
from eartest.generation.parts import parts_of
from eartest.items import Item
from eartest.models.interface import ACCOUNT_DETAIL
from eartest.notes import Note, warning
from eartest.ordering import grouped, in_turn, rank
from eartest.report.shown import ShownItem, ShownReply, add_evidence
from eartest.runs.run import Run
from eartest.scoring.composition import Decomposed
from eartest.scoring.diagnosis import PARTS, PLAIN, series_among
from eartest.scoring.naming import dataset_name
from eartest.scoring.outcomes import NO_ANSWER, RIGHT, WRONG, kind_of
from eartest.scoring.score import Score
from eartest.scoring.verdicts import Cell, raters

SAMPLE_ITEMS = 300
_FEWER_WITH_PARTS = 3  # Each item then brings the audio of several parts.
ALL_RIGHT, HEARD_WRONG, KNOWN_WRONG = "every part right", "a heard part wrong", "a known part wrong"
OUTCOMES = {NO_ANSWER: "no answer", WRONG: "wrong", RIGHT: "right"}
_LONGEST_REPLY = 1500
_MOST_REPLIES_ALIKE = 5
"""For one item, run and outcome."""


class Browser(NamedTuple):
    units: list[list[dict[str, Any]]]
    """The sample, with twins together."""
    total: int
    notes: list[Note]


class _Parts(NamedTuple):
    """One model's plain run, and its run on the parts."""

    whole: Score
    parts: Score
    decomposed: Decomposed

    def status(self, row: int) -> str:
        """Empty for an item that has no parts."""
        if row not in self.decomposed.part_rows:
            return ""
        asked = self.parts.outcomes.items
        missed = {asked[part].task for part in self.decomposed.missed(row)}
        return HEARD_WRONG if "hear" in missed else KNOWN_WRONG if missed else ALL_RIGHT


class _Source(NamedTuple):
    """A dataset and the runs on it. Ids name an item only within one source."""

    fingerprint: str
    runs: list[tuple[Score, Run]]
    items: list[Item]
    parts: list[_Parts]


def build_browser(
    scores: Sequence[Score], on_parts: Sequence[Score], folder: Path, datasets: Sequence[Dataset]
) -> Browser:
    """Writes the sample's audio under `folder`. It is looked for in `datasets` first."""
    sources = _sources(scores, on_parts)
    units, notes = [], []
    for source, title in zip(sources, _titles(sources), strict=True):
        size = SAMPLE_ITEMS // len(sources)
        sample = _sample(source, max(size // _FEWER_WITH_PARTS, 1) if source.parts else size)
        shown = {item.id: ShownItem.of(item, title) for unit in sample for item in unit}
        for score, run in source.runs:
            _add_replies(score, run, shown)
        parts = _add_parts(source, shown)
        dataset = _find_dataset(source, datasets)
        try:
            if dataset is None:
                raise EartestError("it has gone")
            add_evidence(dataset, shown, folder)
            if parts:
                add_evidence(_parts_set(source, dataset, datasets), parts, folder)
        except EartestError:
            names = ", ".join(score.name for score, _ in source.runs)
            lost = f"The audio of {names} was not found, or has changed."
            notes.append(warning(f"{lost} Pass --dataset if it has moved."))
        units.append(to_builtins([[shown[item.id] for item in unit] for unit in sample]))
    total = sum(len(source.items) for source in sources)
    return Browser(list(in_turn(units)), total, notes)


def _sources(scores: Sequence[Score], on_parts: Sequence[Score]) -> list[_Source]:
    all_runs = [(score, score.run) for score in scores if score.run]
    sources = []
    for fingerprint, runs in grouped(
        all_runs, lambda scored: scored[1].manifest.dataset.fingerprint
    ).items():
        items = {item.id: item for score, _ in runs for item in score.outcomes.items}
        parts = [
            _Parts(series[PLAIN], series[PARTS], Decomposed(series[PLAIN], series[PARTS]))
            for series in series_among([*(score for score, _ in runs), *on_parts])
            if PARTS in series
        ]
        sources.append(_Source(fingerprint, runs, list(items.values()), parts))
    return sources


def _titles(sources: Sequence[_Source]) -> list[str]:
    """A lone dataset needs none, and two of one name get their fingerprints."""
    if len(sources) == 1:
        return [""]
    names = [dataset_name(source.runs[0][1].manifest.dataset) for source in sources]
    return [
        f"{name} ({source.fingerprint})" if names.count(name) > 1 else name
        for name, source in zip(names, sources, strict=True)
    ]


def _find_dataset(source: _Source, datasets: Sequence[Dataset]) -> Dataset | None:
    """Among `datasets`, or else wherever one of the runs last saw it."""
    given = (each for each in datasets if same_dataset(each.fingerprint, source.fingerprint))
    one_run_a_place = {run.manifest.dataset.location: run for _, run in source.runs}
    stored = (run.dataset(download=True) for run in one_run_a_place.values())
    return next((dataset for dataset in chain(given, stored) if dataset is not None), None)


def _parts_set(source: _Source, whole: Dataset, datasets: Sequence[Dataset]) -> Dataset:
    """`diagnose` does not store it, since it follows from the whole."""
    run = source.parts[0].parts.run
    assert run is not None
    wanted = run.manifest.dataset.fingerprint
    found = next((each for each in datasets if each.fingerprint == wanted), None)
    return found or run.dataset() or parts_of(whole)


def _add_parts(source: _Source, shown: Mapping[str, ShownItem]) -> dict[str, ShownItem]:
    """Give each item its parts, with their replies. They are returned too, by their ids."""
    parts: dict[str, ShownItem] = {}
    for each in source.parts:
        asked = each.parts.outcomes.items
        for row, part_rows in each.decomposed.part_rows.items():
            if entry := shown.get(each.whole.outcomes.items[row].id):
                own = sorted((asked[r] for r in part_rows), key=lambda p: (p.task, p.pair_id))
                entry.parts = [parts.setdefault(part.id, ShownItem.of(part)) for part in own]
                for reply in entry.replies:
                    reply.parts = each.status(row) if reply.run == each.whole.name else reply.parts
    for each in source.parts:
        assert each.parts.run is not None
        _add_replies(replace(each.parts, name=each.whole.name), each.parts.run, parts)
    return parts


def _sample(source: _Source, size: int) -> list[Unit]:
    """Whole pairs: an example of each kind of failure, then weak spots, errors and any in turn."""
    units: list[Unit] = list(grouped(source.items, lambda item: item.pair_id or item.id).values())
    units.sort(key=lambda unit: rank(unit[0].id))

    def holding(item_ids: Collection[str]) -> Iterator[Unit]:
        """Evenly over the tasks, and over the templates of each."""
        wanted = (unit for unit in units if any(item.id in item_ids for item in unit))
        return in_turn(
            in_turn(grouped(of_task, lambda unit: unit[0].template).values())
            for of_task in grouped(wanted, lambda unit: unit[0].task).values()
        )

    scores = [score for score, _ in source.runs]
    examples = {shown[0].item for score in scores for shown in score.outcomes.examples.values()}
    in_weak_spots = in_turn(
        holding({item.id for item in _missed(score, WRONG, NO_ANSWER) if spot.covers(item)})
        for score in scores
        for spot in score.weak_spots
    )
    errors = in_turn(
        holding({item.id for item in _missed(score, outcome)})
        for score in scores
        for outcome in (WRONG, NO_ANSWER)
    )
    by_parts = in_turn(
        holding(
            {
                each.whole.outcomes.items[row].id
                for row in _rows_with(each.whole, WRONG)
                if each.status(row) == status
            }
        )
        for each in source.parts
        for status in (ALL_RIGHT, HEARD_WRONG, KNOWN_WRONG)
    )
    any_others = holding({item.id for item in source.items})
    chosen: dict[str, Unit] = {}
    taken = 0
    for unit in chain(holding(examples), in_turn([by_parts, errors, in_weak_spots, any_others])):
        if taken >= size:
            break
        if unit[0].id not in chosen:
            chosen[unit[0].id] = unit
            taken += len(unit)
    return list(chosen.values())


def _missed(score: Score, *outcomes: int) -> list[Item]:
    """The items that had one of these outcomes in any repeat."""
    return [score.outcomes.items[row] for row in _rows_with(score, *outcomes)]


def _rows_with(score: Score, *outcomes: int) -> list[int]:
    return [*map(int, np.flatnonzero(np.isin(score.outcomes.grid, outcomes).any(axis=1)))]


def _add_replies(score: Score, run: Run, shown: dict[str, ShownItem]) -> None:
    """Equal replies of one run are shown once, with their number."""
    rulings = {rater.title: rater.verdicts(run) for rater in raters(run)}
    for row, item, reply in run.counted_replies():
        if item.id not in shown:
            continue
        cell = Cell(row, reply.repeat)
        outcome = int(score.outcomes.grid[cell])
        has_kind = outcome == NO_ANSWER and not score.outcomes.people
        new = ShownReply(
            run=score.name,
            text=_shortened(reply.text),
            outcome=OUTCOMES[outcome],
            kind=kind_of(reply, item).replace("_", " ") if has_kind else "",
            heard=_heard(reply.details or {}),
            p_yes="" if reply.p_yes is None else f"{reply.p_yes:.2f}",
            rulings=[f"{name}: {own[cell].ruling}" for name, own in rulings.items() if cell in own],
            spots=[f"{spot.facet} {spot.title}" for spot in score.weak_spots if spot.covers(item)],
        )
        replies = shown[item.id].replies
        alike = [other for other in replies if (other.run, other.outcome) == (new.run, new.outcome)]
        if new in alike:
            alike[alike.index(new)].times += 1
        elif len(alike) < _MOST_REPLIES_ALIKE:
            replies.append(new)


def _heard(details: Mapping[str, Any]) -> str:
    """What a system of several parts made of the audio, before it answered."""
    if account := details.get(ACCOUNT_DETAIL):
        return f"It heard:\n{_shortened(str(account))}"
    transcript = details.get("transcript")
    return f"Transcript: {_shortened(str(transcript))}" if transcript else ""


def _shortened(text: str) -> str:
    """The end is kept too, since that is where reasoning concludes."""
    if len(text) <= _LONGEST_REPLY:
        return text
    half = _LONGEST_REPLY // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
