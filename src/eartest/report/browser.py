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


def build_browser(scores: Sequence[Score], folder: Path, datasets: Sequence[Dataset]) -> Browser:
    """Writes the sample's audio under `folder`. It is looked for in `datasets` first."""
    runs = [(score, score.run) for score in scores if score.run]
    all_items = {item.id: item for score in scores for item in score.outcomes.items}
    units = _sample(runs, list(all_items.values()))
    shown = {
        item.id: _ShownItem(item.id, item.task, item.template, item.question, item.answer)
        for unit in units
        for item in unit
    }
    for score, run in runs:
        _add_replies(score, run, shown)

    notes = []
    one_run_a_dataset = {
        (run.identity.dataset, run.manifest.dataset_location): (score, run) for score, run in runs
    }
    for score, run in one_run_a_dataset.values():
        given = (dataset for dataset in datasets if dataset.fingerprint == run.identity.dataset)
        dataset = next(given, None) or run.dataset(download=True)
        if dataset is None or not _add_audio(dataset, shown, folder):
            notes.append(
                f"The audio of {score.name} was not found, or has changed. "
                "Pass --dataset if it has moved."
            )
    as_json = [[asdict(shown[item.id]) for item in unit] for unit in units]
    return Browser(as_json, total=len(all_items), notes=notes)


def _sample(runs: Sequence[tuple[Score, Run]], items: Sequence[Item]) -> list[Unit]:
    """Whole pairs: an example of each kind of failure, then evenly over templates and outcomes."""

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
    size = 0
    for unit in chain(examples, evenly):
        if size >= SAMPLE_ITEMS:
            break
        if unit[0].id not in chosen:
            chosen[unit[0].id] = unit
            size += len(unit)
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

    def add(item: Item) -> None:
        samples, name = dataset.audio(item), f"audio/{rank(item.id):x}.mp3"
        write_file(folder / name, encode_mp3(samples))
        entry = shown[item.id]
        entry.audio, entry.seconds = name, len(samples) / SAMPLE_RATE
        if dataset.recipes:
            entry.tracks = [_shown_track(dataset.recipes.bank, track) for track in item.tracks]

    sampled = [item for item in dataset.items if item.id in shown]
    dataset.write_credits(folder / "audio" / dataset.fingerprint, sampled)
    wanted = [item for item in sampled if shown[item.id].audio is None]
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(add, dataset.reading_order(wanted)))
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
