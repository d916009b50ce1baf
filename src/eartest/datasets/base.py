"""What every dataset offers, wherever it came from."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from eartest.audio.io import Samples
from eartest.datasets.licences import UNSTATED, joined, licensing_of
from eartest.datasets.recipes import Recipes
from eartest.datasets.spec import GenerationSpec
from eartest.errors import EartestError
from eartest.items import Item, slot_values
from eartest.tasks.names import TASK_FOLDERS

Origin = Literal["generated", "official", "imported"]

PAPER = (
    'Christop et al., "A Benchmark for Audio Reasoning Capabilities of Multimodal Large Language '
    'Models", EACL 2026'
)


class Terms(NamedTuple):
    """What a dataset's card says of it."""

    licence: str
    about: str


class Dataset(ABC):
    """Items with their audio. `open_dataset` and `generate` return one.

    It has a length, and iterating or indexing it gives its items.

    Attributes:
        items: All its items.
        fingerprint: A hash of its questions, labels and audio.
        origin: `generated` by eartest, the whole `official` release, or `imported`.
        location: What `open_dataset` takes to open it again.
        recipes: The means to take its items apart, or None if it holds only finished audio.
        dials: The dials that were set when it was generated, such as `{"pitch": 1}`.
        split: `train`, `validation` or `test`. None, as for a set that was generated without
            one, counts as `test`.
        generation: What `generate` was asked for. None if it was imported, or did not store that.
    """

    items: Sequence[Item]
    fingerprint: str
    origin: Origin
    location: str
    recipes: Recipes | None = None
    dials: Mapping[str, float] = MappingProxyType({})
    split: str | None = None
    generation: GenerationSpec | None = None

    @abstractmethod
    def audio(self, item: Item) -> Samples:
        """The whole audio of `item`, as 16 kHz mono floats."""

    def speaks_its_questions(self) -> bool:
        """Whether every question is known to be in the audio. If not, a model gets it in writing.

        It is in the benchmark's own items, and wherever an item's transcript holds it.
        """
        return self.origin != "imported" or all(map(_is_spoken, self.items))

    def reading_order(self, items: Sequence[Item]) -> Sequence[Item]:
        """These `items`, in the order in which their audio is cheapest to read."""
        return items

    def audio_checksums(self) -> Mapping[str, str]:
        """A checksum of each item's audio, by its id, where the audio is stored finished.

        An item whose audio is missing has none.
        """
        return {}

    def fingerprint_without(self, item_ids: Collection[str]) -> str:
        """The fingerprint that it had while the audio files of these items were missing."""
        return self.fingerprint

    def refresh(self) -> None:  # noqa: B027
        """Forget what is known of its audio files, which may have changed since it was opened."""

    def was_edited(self) -> bool:
        """Whether it is known to differ from what was first saved."""
        return False

    def evidence_parts(self, item: Item) -> list[str] | None:
        """Names for what `item` plays, to find items that share none. None if it cannot tell."""
        if self.origin == "generated":
            return None  # An export's slots describe only its question.
        return slot_values(item, "sound", "utterance", "dialogue") or slot_values(item, "speaker")

    def licence_of(self, item: Item) -> str | None:
        """The licences of all that `item` plays, joined by AND. None if it cannot tell."""
        if self.recipes:
            clips = self.recipes.bank.clips
            return joined(clips[track.clip].licence for track in item.tracks)
        return "CC-BY-4.0" if self.origin == "official" else None

    def terms(self) -> Terms:
        """Its licence and a description, for the card of an export."""
        licences = (self.licence_of(item) or UNSTATED for item in self.items)
        about = "A copy, with its labels unchanged, under the licence of its source."
        if all(item.task in TASK_FOLDERS for item in self.items):
            about += f" The tasks are those of {PAPER}."
        return Terms(licensing_of(licences).licence.lower(), about)

    def write_credits(self, folder: Path, items: Iterable[Item]) -> None:  # noqa: B027
        """Write into `folder` the credits, if it has any, that go with the audio of `items`."""

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __getitem__(self, position: int) -> Item:
        return self.items[position]


def _is_spoken(item: Item) -> bool:
    if item.task in TASK_FOLDERS and re.fullmatch(rf"{item.task}_\d{{7}}", item.id):
        return True  # A part of the official release.
    question, transcript = (
        re.sub(r"\W", "", text).casefold() for text in (item.question, item.transcript or "")
    )
    return question in transcript


def require_unique_ids(items: Iterable[Item], source: str) -> None:
    for item_id, count in Counter(item.id for item in items).most_common(1):
        if count > 1:
            raise EartestError(
                f"{source} has {count} items with the id {item_id}. Give each its own."
            )
