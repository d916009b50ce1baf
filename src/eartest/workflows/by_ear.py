"""Auditing a set by ear: the reference system answers it, and listens to each of its clips."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eartest.audio.effects import Varispeed
from eartest.audio.io import to_frames
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.display.tables import Cell, Table, number
from eartest.files import PathLike
from eartest.models.options import ModelOptions
from eartest.models.reference.hearing import Odds
from eartest.models.reference.model import Ears, Reference
from eartest.models.reference.syllabus import bank_to_learn_from
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.progress import progress
from eartest.scoring.score import Score
from eartest.scoring.tables import ACCURACY_COLUMNS, accuracy_cells
from eartest.workflows.evaluate import evaluate

_CLIPS_A_SPEAKER = 3
_QUIET = to_frames(0.5)
# By so much, in log-odds, another value must beat the stated one, and in such a share of hearings.
_CLEARLY_ANOTHER, _CLEARLY_A_LIKE_ONE = 1.5, 2
_OFTEN = 0.2


class Suspect(NamedTuple):
    """A `clip` that has one `label`, and is often `heard` as another. It is in so many `items`."""

    clip: str
    label: str
    heard: str
    items: int


@dataclass(frozen=True)
class ByEar:
    score: Score
    suspects: list[Suspect]
    notices: list[Note]

    @property
    def accuracy(self) -> float | None:
        return self.score.overall.accuracy

    def tables(self) -> list[Table]:
        rows = {**self.score.tasks, "overall": self.score.overall}
        accuracies = [[name, *accuracy_cells(metrics)] for name, metrics in rows.items()]
        suspects: list[list[Cell]] = [[*each[:3], number(each.items)] for each in self.suspects]
        title = f"Clips that it keeps hearing as something else: {len(suspects):,}"
        return [
            Table("by_ear", f"By ear: {self.score.name}", ["task", *ACCURACY_COLUMNS], accuracies),
            Table("suspects", title, Suspect._fields, suspects, self.notices),
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "n": self.score.overall.n,
            "tasks": {code: metrics.accuracy for code, metrics in self.score.tasks.items()},
            "suspects": [suspect._asdict() for suspect in self.suspects],
            "notices": self.notices,
        }


def audit_by_ear(
    dataset: DatasetSource,
    *,
    tagger: str | None = None,
    bank: PathLike | None = None,
    limit: int | None = None,
    show_progress: bool = False,
) -> ByEar:
    """Have the reference system answer a set, and name the clips that it hears as something else.

    Args:
        dataset: Anything that `open_dataset` takes. Only a generated set has clips to name.
        tagger: A model of AudioSet's classes, as in `ModelOptions`.
        bank: The bank to learn from, if it is not the one that the set was generated from.
        limit: The most items to answer. Every clip is listened to all the same.
        show_progress: Show progress on stderr.

    Returns:
        Its `accuracy` and whole `score`, and the `suspects`. Each of those has the id of its
        `clip`, its `label`, what was `heard`, and the number of `items` that play it. A speaker's
        label is their language or gender.

    Raises:
        EartestError: If the dataset cannot be opened, or the tagger fails.
    """
    opened = open_dataset(dataset)
    folder = bank_to_learn_from(opened, None if bank is None else str(bank))
    model = Reference("", ModelOptions(tagger=tagger, bank=folder))
    score = evaluate(model, opened, limit=limit, in_memory=True, show_progress=show_progress).score
    if opened.recipes is None:
        return ByEar(score, [], [Note("This set holds only finished audio, so it has no clips.")])
    suspects = sorted(suspects_in(opened, model.ears, show_progress), key=lambda s: -s.items)
    notices = [Note("The system may be the one that is wrong, so listen to each suspect.")]
    if tagger is None:
        notices.append(Note("Only sounds with train clips were checked. --tagger checks the rest."))
    return ByEar(score, suspects, notices)


def suspects_in(dataset: Dataset, ears: Ears, show_progress: bool = False) -> Iterator[Suspect]:
    assert dataset.recipes is not None
    bank = dataset.recipes.bank
    uses = Counter(clip for item in dataset for clip in {track.clip for track in item.tracks})
    speeds: dict[str, Counter[float]] = defaultdict(Counter)
    for track in (track for item in dataset for track in item.tracks):
        changed = (effect.speed for effect in track.effects if isinstance(effect, Varispeed))
        speeds[track.clip][next(changed, 1)] += 1
    counted = {track.clip for item in dataset if item.task == "aa" for track in item.tracks}
    sounds = [clip for clip in bank.of_kind("sound", "scene") if clip.id in uses]
    speech = [clip for clip in bank.of_kind("speech") if clip.id in uses]
    speakers = grouped(speech, lambda clip: clip.speaker).values()
    # A clip is seldom anything that the set does not hold, and fewer rivals mean fewer alarms.
    labels = {clip.label for clip in sounds}
    with progress("Listening to clips", len(sounds) + len(speakers), show_progress) as advance:
        for clip in sounds:
            if heard := _other_sound(ears, bank, clip, speeds[clip.id], labels, clip.id in counted):
                yield Suspect(clip.id, clip.label, heard, uses[clip.id])
            advance(1)
        for clips in speakers:
            for stated, heard in _other_traits(ears, bank, clips[:_CLIPS_A_SPEAKER]):
                yield from (Suspect(clip.id, stated, heard, uses[clip.id]) for clip in clips)
            advance(1)


def _other_sound(
    ears: Ears,
    bank: Bank,
    clip: Clip,
    speeds: Counter[float],
    labels: Collection[str],
    is_counted: bool,
) -> str | None:
    """It is heard at each speed at which the set plays it, since a quick moo is like a bleat."""
    ear, samples = ears.listener.sounds, bank.samples(clip)
    lead = 0 if is_counted else _CLEARLY_ANOTHER  # One misheard event spoils a whole count.
    heard: Counter[str | None] = Counter()
    for speed, plays in speeds.items():
        odds = ear.odds(Varispeed(speed).apply(samples))
        rivals = {label: odds[label] for label in odds.keys() & labels if ear.knows(label)}
        heard[_another(bank, clip.label, rivals, lead)] += plays
    right = heard.pop(None, 0)
    return heard.most_common(1)[0][0] if heard.total() >= _OFTEN * (heard.total() + right) else None


def _other_traits(ears: Ears, bank: Bank, clips: Sequence[Clip]) -> Iterator[tuple[str, str]]:
    """What is stated of a speaker, and what all these clips of theirs sound like."""
    audios = [np.pad(bank.samples(clip), _QUIET) for clip in clips]
    turns = [t for heard in ears.hear(audios, [None] * len(audios)) for t in heard.hearing.turns]
    speaker = bank.speaker(clips[0])
    for stated, hearings in (
        (speaker.language, [turn.language for turn in turns]),
        (speaker.gender, [turn.traits.get("gender", {}) for turn in turns]),
    ):
        others = {_another(bank, stated, odds, _CLEARLY_A_LIKE_ONE) for odds in hearings}
        if len(hearings) > 1 and len(others) == 1 and (heard := others.pop()):
            yield stated, heard


def _another(bank: Bank, stated: str, odds: Odds[str], lead: float) -> str | None:
    """The likeliest of the values that beat the stated one by `lead`, or by more if it is alike."""

    def beats(other: str) -> bool:
        are_alike = bank.facts.same(stated, other) is None
        return odds[other] > odds[stated] * math.exp(_CLEARLY_A_LIKE_ONE if are_alike else lead)

    return max(filter(beats, odds), key=odds.__getitem__, default=None) if stated in odds else None
