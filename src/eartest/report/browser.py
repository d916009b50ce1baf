"""The sample of items that a report lets one listen to."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from eartest.audio.io import SAMPLE_RATE, Seconds, encode_mp3
from eartest.bank.store import Bank
from eartest.datasets.base import Dataset
from eartest.datasets.editions import dataset_title
from eartest.datasets.fingerprints import same_dataset
from eartest.datasets.subsets import Unit
from eartest.errors import EartestError
from eartest.files import write_file
from eartest.items import Item, Track
from eartest.ordering import grouped, in_turn, rank
from eartest.runs.folder import Run
from eartest.scoring.outcomes import NO_ANSWER, RIGHT, WRONG, kind_of
from eartest.scoring.score import Score

SAMPLE_ITEMS = 300
_OUTCOMES = {NO_ANSWER: "no answer", WRONG: "wrong", RIGHT: "right"}
_LONGEST_REPLY = 1500
_MOST_REPLIES = 10


# The page's script reads these three records as JSON.


@dataclass
class _ShownReply:
    run: str
    text: str
    outcome: str
    kind: str
    heard: str
    """A cascade's transcript."""
    times: int = 1


@dataclass
class _ShownTrack:
    role: str
    what: str
    start: Seconds
    seconds: Seconds


@dataclass
class _ShownItem:
    id: str
    dataset: str
    """Empty unless the report has several."""
    task: str
    template: str
    question: str
    answer: str
    replies: list[_ShownReply] = field(default_factory=list)
    audio: str | None = None
    seconds: Seconds | None = None
    tracks: list[_ShownTrack] = field(default_factory=list)


class Browser(NamedTuple):
    units: list[list[dict[str, Any]]]
    """The sample, with twins together."""
    total: int
    notes: list[str]


class _Source(NamedTuple):
    """A dataset and the runs on it. Ids name an item only within one source."""

    fingerprint: str
    runs: list[tuple[Score, Run]]
    items: list[Item]


def build_browser(scores: Sequence[Score], folder: Path, datasets: Sequence[Dataset]) -> Browser:
    """Writes the sample's audio under `folder`. It is looked for in `datasets` first."""
    sources = _sources(scores)
    units, notes = [], []
    for source in sources:
        sample = _sample(source, size=SAMPLE_ITEMS // len(sources))
        title = dataset_title(source.fingerprint) if len(sources) > 1 else ""
        shown = {
            item.id: _ShownItem(
                item.id, title, item.task, item.template, item.question, item.answer
            )
            for unit in sample
            for item in unit
        }
        for score, run in source.runs:
            _add_replies(score, run, shown)
        dataset = _find_dataset(source, datasets)
        if dataset is None or not _add_audio(dataset, shown, folder):
            names = ", ".join(score.name for score, _ in source.runs)
            notes.append(
                f"The audio of {names} was not found, or has changed. "
                "Pass --dataset if it has moved."
            )
        units.append([[asdict(shown[item.id]) for item in unit] for unit in sample])
    total = sum(len(source.items) for source in sources)
    return Browser(list(in_turn(units)), total, notes)


def _sources(scores: Sequence[Score]) -> list[_Source]:
    all_runs = [(score, score.run) for score in scores if score.run]
    sources = []
    for fingerprint, runs in grouped(all_runs, lambda scored: scored[1].identity.dataset).items():
        items = {item.id: item for score, _ in runs for item in score.outcomes.items}
        sources.append(_Source(fingerprint, runs, list(items.values())))
    return sources


def _find_dataset(source: _Source, datasets: Sequence[Dataset]) -> Dataset | None:
    """Among `datasets`, or else wherever one of the runs last saw it."""
    given = (each for each in datasets if same_dataset(each.fingerprint, source.fingerprint))
    one_run_a_place = {run.manifest.dataset_location: run for _, run in source.runs}
    stored = (run.dataset(download=True) for run in one_run_a_place.values())
    return next((dataset for dataset in chain(given, stored) if dataset is not None), None)


def _sample(source: _Source, size: int) -> list[Unit]:
    """Whole pairs: an example of each kind of failure, then evenly over templates and outcomes."""
    runs, items = source.runs, source.items

    def how_each_run_did(unit: Unit) -> tuple[tuple[int, ...], ...]:
        results = []
        for score, run in runs:
            rows = [run.positions[item.id] for item in unit if item.id in run.positions]
            results.append(tuple(sorted(score.outcomes.grid.item(row, 0) for row in rows)))
        return tuple(results)

    units: list[Unit] = list(grouped(items, lambda item: item.pair_id or item.id).values())
    units.sort(key=lambda unit: rank(unit[0].id))
    example_ids = {shown[0].item for score, _ in runs for shown in score.outcomes.examples.values()}
    examples = (unit for unit in units if any(item.id in example_ids for item in unit))
    evenly = in_turn(
        in_turn(grouped(of_template, how_each_run_did).values())
        for of_template in grouped(units, lambda unit: unit[0].template).values()
    )
    chosen: dict[str, Unit] = {}
    taken = 0
    for unit in chain(examples, evenly):
        if taken >= size:
            break
        if unit[0].id not in chosen:
            chosen[unit[0].id] = unit
            taken += len(unit)
    return list(chosen.values())


def _add_replies(score: Score, run: Run, shown: dict[str, _ShownItem]) -> None:
    """Equal replies of one run are shown once, with their number."""
    for row, item, reply in run.counted_replies():
        if item.id not in shown:
            continue
        cell = int(score.outcomes.grid[row, reply.repeat])
        outcome, text = _OUTCOMES[cell], reply.text[:_LONGEST_REPLY]
        earlier = [other for other in shown[item.id].replies if other.run == score.name]
        equal = [other for other in earlier if (other.text, other.outcome) == (text, outcome)]
        if equal:
            equal[0].times += 1
        elif len(earlier) < _MOST_REPLIES:
            has_kind = cell == NO_ANSWER and not score.outcomes.people
            kind = kind_of(reply, item).replace("_", " ") if has_kind else ""
            heard = str((reply.details or {}).get("transcript") or "")[:_LONGEST_REPLY]
            shown[item.id].replies.append(_ShownReply(score.name, text, outcome, kind, heard))


def _add_audio(dataset: Dataset, shown: dict[str, _ShownItem], folder: Path) -> bool:
    """Whether all of this dataset's sampled items could be heard."""
    audio_folder = f"audio/{dataset.fingerprint}"

    def add(item: Item) -> None:
        samples, name = dataset.audio(item), f"{audio_folder}/{rank(item.id):x}.mp3"
        write_file(folder / name, encode_mp3(samples))
        entry = shown[item.id]
        entry.audio, entry.seconds = name, len(samples) / SAMPLE_RATE
        if dataset.recipes:
            entry.tracks = [_shown_track(dataset.recipes.bank, track) for track in item.tracks]

    sampled = [item for item in dataset.items if item.id in shown]
    dataset.write_credits(folder / audio_folder, sampled)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(add, dataset.reading_order(sampled)))
    except EartestError:
        return False
    return True


def _shown_track(bank: Bank, track: Track) -> _ShownTrack:
    clip = bank.clips[track.clip]
    if track.role == "question":
        what = "question"
    elif clip.speaker:
        what = f"{clip.speaker}: {clip.text}"
    else:
        what = f"{clip.label} {track.change}" if track.change else clip.label
    return _ShownTrack(track.role, what, track.start / SAMPLE_RATE, track.frames / SAMPLE_RATE)
