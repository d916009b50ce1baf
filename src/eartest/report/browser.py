"""The sample of items that a report lets one listen to."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

from eartest.audio.io import SAMPLE_RATE, encode_mp3
from eartest.bank.store import write_credits
from eartest.datasets.base import Dataset
from eartest.datasets.generated import GeneratedDataset
from eartest.datasets.sources import open_dataset
from eartest.errors import EartestError
from eartest.files import write_file
from eartest.items import Item
from eartest.ordering import grouped, in_turn, rank
from eartest.scoring.outcomes import NO_ANSWER, RIGHT, WRONG, kind_of
from eartest.scoring.score import Score

SAMPLE_CLIPS = 300
_OUTCOMES = {NO_ANSWER: "no answer", WRONG: "wrong", RIGHT: "right"}
_LONGEST_REPLY = 1500
_MOST_REPLIES = 10


def browser_data(
    scores: Sequence[Score], folder: Path, datasets: Sequence[Dataset]
) -> dict[str, Any]:
    """Writes the sample's audio under `folder`."""
    everything = {item.id: item for score in scores for item in score.outcomes.items}
    units = _sample(scores, list(everything.values()))
    entries = {item.id: _entry(item) for unit in units for item in unit}
    notes = []
    for score in scores:
        _add_replies(score, entries)
    for (fingerprint, location), score in {
        _source(score): score for score in scores if score.run
    }.items():
        try:
            dataset = next((d for d in datasets if d.fingerprint == fingerprint), None)
            dataset = dataset or (open_dataset(location) if location else None)
            if dataset is None or dataset.fingerprint != fingerprint:
                raise EartestError("not the dataset that was run")
            _add_audio(dataset, entries, folder)
            if isinstance(dataset, GeneratedDataset):
                write_credits(
                    folder / "audio" / fingerprint,
                    dataset.bank.clips.values(),
                    dataset.bank.notices(),
                )
        except EartestError:
            notes.append(
                f"The audio of {score.name} was not found, or has changed. Pass --dataset if it has moved."
            )
    return {
        "units": [[entries[item.id] for item in unit] for unit in units],
        "total": len(everything),
        "notes": notes,
    }


def _source(score: Score) -> tuple[str, str]:
    assert score.run is not None
    return score.run.settings.identity["dataset"], score.run.settings.dataset_location


def _sample(scores: Sequence[Score], items: Sequence[Item]) -> list[list[Item]]:
    """Whole pairs: the examples of each kind of failure first, then evenly over templates and outcomes."""
    examples = {
        e.item for score in scores for shown in score.outcomes.examples.values() for e in shown[:1]
    }
    rows = [
        (score.outcomes.grid[:, 0].tolist(), score.run.positions) for score in scores if score.run
    ]

    def outcomes(unit: list[Item]) -> object:
        return tuple(
            tuple(sorted(grid[at[item.id]] for item in unit if item.id in at)) for grid, at in rows
        )

    units = sorted(
        grouped(items, lambda item: item.pair_id or item.id).values(),
        key=lambda unit: rank(unit[0].id),
    )
    templates = grouped(units, lambda unit: unit[0].template)
    spread = in_turn(in_turn(grouped(members, outcomes).values()) for members in templates.values())
    chosen: dict[str, list[Item]] = {}
    clips = 0
    for unit in chain(
        (unit for unit in units if any(item.id in examples for item in unit)), spread
    ):
        if clips < SAMPLE_CLIPS and unit[0].id not in chosen:
            chosen[unit[0].id] = unit
            clips += len(unit)
    return list(chosen.values())


def _entry(item: Item) -> dict[str, Any]:
    return {
        name: getattr(item, name) for name in ("id", "task", "template", "question", "answer")
    } | {"replies": []}


def _add_replies(score: Score, entries: dict[str, dict[str, Any]]) -> None:
    assert score.run is not None
    listeners = score.run.settings.listeners
    for reply in score.run.replies():
        item = score.run.items[reply.item]
        if item.id not in entries:
            continue
        outcome, text = (
            int(score.outcomes.grid[reply.item, reply.repeat]),
            reply.text[:_LONGEST_REPLY],
        )
        own = [shown for shown in entries[item.id]["replies"] if shown["run"] == score.name]
        if same := next(
            (
                shown
                for shown in own
                if (shown["text"], shown["outcome"]) == (text, _OUTCOMES[outcome])
            ),
            None,
        ):
            same["times"] += 1
        elif len(own) < _MOST_REPLIES:
            kind = (
                kind_of(reply, item).replace("_", " ")
                if outcome == NO_ANSWER and listeners is None
                else ""
            )
            heard = str(reply.record.get("details", {}).get("transcript") or "")[:_LONGEST_REPLY]
            shown = {
                "run": score.name,
                "text": text,
                "outcome": _OUTCOMES[outcome],
                "kind": kind,
                "heard": heard,
            }
            entries[item.id]["replies"].append(shown | {"times": 1})


def _add_audio(dataset: Dataset, entries: dict[str, dict[str, Any]], folder: Path) -> None:
    def add(item: Item) -> None:
        samples, name = dataset.audio(item), f"audio/{rank(item.id):x}.mp3"
        write_file(folder / name, encode_mp3(samples))
        entries[item.id] |= {
            "audio": name,
            "seconds": len(samples) / SAMPLE_RATE,
            "tracks": _timeline(dataset, item),
        }

    wanted = [
        item for item in dataset.items if item.id in entries and "audio" not in entries[item.id]
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, dataset.reading_order(wanted)))


def _timeline(dataset: Dataset, item: Item) -> list[dict[str, Any]]:
    if not isinstance(dataset, GeneratedDataset):
        return []
    timeline = []
    for track in item.tracks:
        clip = dataset.bank.clips[track.clip]
        what = (
            f"{clip.speaker}: {clip.text}"
            if clip.speaker
            else " ".join(filter(None, (clip.label, track.change)))
        )
        times = {"start": track.start / SAMPLE_RATE, "seconds": track.frames / SAMPLE_RATE}
        timeline.append(
            {"role": track.role, "what": "question" if track.role == "question" else what, **times}
        )
    return timeline
