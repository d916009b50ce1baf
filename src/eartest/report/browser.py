"""The sample of items that a report lets one listen to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import to_builtins

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds
from eartest.bank.store import Bank
from eartest.datasets.base import Dataset
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.subsets import Unit
from eartest.errors import EartestError
from eartest.files import write_file
from eartest.items import Item, Track
from eartest.models.interface import ACCOUNT_DETAIL
from eartest.notes import Note, warning
from eartest.ordering import grouped, in_turn, rank
from eartest.runs.run import Run
from eartest.scoring.naming import dataset_name
from eartest.scoring.outcomes import NO_ANSWER, RIGHT, WRONG, kind_of
from eartest.scoring.score import Score
from eartest.scoring.verdicts import Cell, raters

SAMPLE_ITEMS = 300
OUTCOMES = {NO_ANSWER: "no answer", WRONG: "wrong", RIGHT: "right"}
_LONGEST_REPLY = 1500
_MOST_REPLIES_ALIKE = 5
"""For one item, run and outcome."""


# The page's script reads these three records as JSON.


@dataclass
class _ShownReply:
    run: str
    text: str
    outcome: str
    kind: str
    heard: str
    """A cascade's transcript."""
    p_yes: str
    rulings: list[str]
    spots: list[str]
    """The weak spots of its run that its item lies in."""
    times: int = field(default=1, compare=False)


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
    notes: list[Note]


class _Source(NamedTuple):
    """A dataset and the runs on it. Ids name an item only within one source."""

    fingerprint: str
    runs: list[tuple[Score, Run]]
    items: list[Item]


def build_browser(scores: Sequence[Score], folder: Path, datasets: Sequence[Dataset]) -> Browser:
    """Writes the sample's audio under `folder`. It is looked for in `datasets` first."""
    sources = _sources(scores)
    units, notes = [], []
    for source, title in zip(sources, _titles(sources), strict=True):
        sample = _sample(source, size=SAMPLE_ITEMS // len(sources))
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
            lost = f"The audio of {names} was not found, or has changed."
            notes.append(warning(f"{lost} Pass --dataset if it has moved."))
        units.append(to_builtins([[shown[item.id] for item in unit] for unit in sample]))
    total = sum(len(source.items) for source in sources)
    return Browser(list(in_turn(units)), total, notes)


def _sources(scores: Sequence[Score]) -> list[_Source]:
    all_runs = [(score, score.run) for score in scores if score.run]
    sources = []
    for fingerprint, runs in grouped(
        all_runs, lambda scored: scored[1].manifest.dataset.fingerprint
    ).items():
        items = {item.id: item for score, _ in runs for item in score.outcomes.items}
        sources.append(_Source(fingerprint, runs, list(items.values())))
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
    any_others = holding({item.id for item in source.items})
    chosen: dict[str, Unit] = {}
    taken = 0
    for unit in chain(holding(examples), in_turn([errors, in_weak_spots, any_others])):
        if taken >= size:
            break
        if unit[0].id not in chosen:
            chosen[unit[0].id] = unit
            taken += len(unit)
    return list(chosen.values())


def _missed(score: Score, *outcomes: int) -> list[Item]:
    """The items that had one of these outcomes in any repeat."""
    rows = np.flatnonzero(np.isin(score.outcomes.grid, outcomes).any(axis=1))
    return [score.outcomes.items[row] for row in rows]


def _add_replies(score: Score, run: Run, shown: dict[str, _ShownItem]) -> None:
    """Equal replies of one run are shown once, with their number."""
    rulings = {rater.title: rater.verdicts(run) for rater in raters(run)}
    for row, item, reply in run.counted_replies():
        if item.id not in shown:
            continue
        cell = Cell(row, reply.repeat)
        outcome = int(score.outcomes.grid[cell])
        has_kind = outcome == NO_ANSWER and not score.outcomes.people
        new = _ShownReply(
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


def encode_mp3(samples: Samples) -> bytes:
    """Every browser plays it. libsndfile offers only LAME's slow search, not its quick one."""
    import av  # Slow to import, and a run's own page has no audio.

    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "fltp"
    encoder.bit_rate, encoder.options = 32_000, {"compression_level": "7"}
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))


def _shown_track(bank: Bank, track: Track) -> _ShownTrack:
    clip = bank.clips[track.clip]
    if track.role == "question":
        what = "question"
    elif clip.speaker:
        what = f"{clip.speaker}: {clip.text}"
    else:
        what = f"{clip.label} {track.change}" if track.change else clip.label
    return _ShownTrack(track.role, what, track.start / SAMPLE_RATE, track.frames / SAMPLE_RATE)
