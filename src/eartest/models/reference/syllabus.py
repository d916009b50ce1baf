"""Which clips the reference system may learn from: those of a train split, and no others."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from eartest.audio.io import Samples
from eartest.bank.clips import TRAIN, Clip
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import BANK_FOLDER, MANIFEST_FILE
from eartest.models.identity import short_hash
from eartest.notes import tell, warning
from eartest.ordering import grouped, in_turn, rank

_MOST_A_SOURCE = 16  # Clips of one speaker or label.
_MOST_SPEAKERS, _MOST_SPEECH, _MOST_SOUNDS = 60, 400, 1000  # Of a bank's own, to bound the time.


class Example(NamedTuple):
    """A clip of the train split."""

    bank: Bank
    clip: Clip

    def samples(self) -> Samples:
        return self.bank.samples(self.clip)


class Syllabus:
    """The facts of the bank in `folder`, its own train clips, and the bundled train clips."""

    def __init__(self, folder: str | None) -> None:
        bank = open_bank(folder)
        self.facts = bank.facts
        bundled = open_bank().in_split(TRAIN)
        groups = [[Example(bundled, clip) for clip in bundled.clips.values()]]
        # A saved set has a bank too, which holds just the clips that the set plays.
        if folder and not (Path(folder).parent / MANIFEST_FILE).exists():
            train = bank.in_split(TRAIN)
            groups.append([Example(train, c) for c in train.clips.values() if train.is_own(c)])
        self.speech: list[Example] = []
        self.others: list[Example] = []
        for examples in groups:
            speakers = _by_source(examples, "speech")[:_MOST_SPEAKERS]
            self.speech += islice(in_turn(speakers), _MOST_SPEECH)
            labels = _by_source(examples, "sound", "scene", "tune")
            self.others += islice(in_turn(labels), _MOST_SOUNDS)

    def fingerprint(self) -> str:
        """A hash of the clips, and of what each is said to be."""
        speech = [(clip.sha256, bank.speaker(clip)) for bank, clip in self.speech]
        others = [(clip.sha256, clip.label) for _, clip in self.others]
        return short_hash(repr([speech, others]).encode())


def _by_source(examples: Iterable[Example], *kinds: str) -> list[list[Example]]:
    """Some clips of each speaker or label. Those who have most come first."""
    wanted = sorted((e for e in examples if e.clip.kind in kinds), key=lambda e: rank(e.clip.id))
    sources = grouped(wanted, lambda example: example.clip.speaker or example.clip.label).values()
    return sorted((of_source[:_MOST_A_SOURCE] for of_source in sources), key=len, reverse=True)


def bank_to_learn_from(dataset: Dataset, given: str | None) -> str | None:
    """The bank that is `given`, or else the one that holds the facts about a set's own clips.

    It warns if the set plays any clip that would be learnt from.
    """
    if dataset.recipes is None:
        return given
    bank, folder = dataset.recipes.bank, given
    source = dataset.generation and dataset.generation.bank
    if not folder and source and Path(source).is_dir():
        folder = source
    elif not folder and dataset.location and any(map(bank.is_own, bank.clips.values())):
        folder = str(Path(dataset.location) / BANK_FOLDER)
        tell(
            warning(
                "The bank that this set was made from is not here, so the reference system learns "
                "none of its own sounds and voices. Give that bank with --bank."
            )
        )
    syllabus = Syllabus(folder)
    learnt = {clip.sha256 for _, clip in syllabus.speech + syllabus.others}
    played = {bank.clips[track.clip].sha256 for item in dataset for track in item.tracks}
    if shared := learnt & played:
        tell(
            warning(
                f"The reference system learns from {len(shared):,} of the clips that this set "
                "plays, so it hears them better than it would hear others."
            )
        )
    return folder
