"""A generated dataset, and its folder: a manifest, the recipes, and the clips that they use."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from eartest.audio.io import Samples
from eartest.bank.clips import Clip
from eartest.bank.codec import write_credits
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import PAPER, Dataset, Terms, require_unique_ids
from eartest.datasets.generated.codec import encode_item, read_items
from eartest.datasets.licences import licensing_of
from eartest.datasets.recipes import Recipes
from eartest.datasets.spec import GenerationSpec
from eartest.errors import EartestError
from eartest.files import PathLike, new_folder
from eartest.items import Item, other_words_notice
from eartest.notes import Note
from eartest.records import as_record, read_versioned, write_json

FORMAT = 2
MANIFEST_FILE = "dataset.json"
ITEMS_FILE = "items.jsonl"
BANK_FOLDER = "bank"
# Always written, but a set can be opened without them.
_UNSTATED = {
    "eartest": "",
    "seed": 0,
    "items": 0,
    "fingerprint": None,
    "licence": "",
    "notices": [],
}


@dataclass(frozen=True)
class OwnShare:
    """Shares from 0 to 1. The spoken questions are not counted.

    Attributes:
        audio: Of the evidence's length, what is the user's own.
        items: Of the items, those whose evidence is all the user's own.
        imported: Of the evidence's length, what is the user's own but from a public corpus.
    """

    audio: float
    items: float
    imported: float

    def __str__(self) -> str:
        text = (
            f"Your own clips are {_percent(self.audio)} of the evidence audio, and all of the "
            f"evidence in {_percent(self.items)} of the items."
        )
        if self.audio < 1:
            text += " The rest is bundled audio, which is public; --only-own leaves it out."
        if self.imported:
            text += (
                f" Imported corpora, which are {_percent(self.imported)} of the evidence audio, "
                "count as yours but are not private."
            )
        return text


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


class _Manifest(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The content of dataset.json. A field that has its default is left out of the file."""

    format: int
    eartest: str
    seed: Any
    items: int
    fingerprint: str | None
    licence: str
    notices: list[str]
    split: str | None = None
    dials: dict[str, int | float] = {}  # A whole number stays one, since recipes spell it out.
    own_share: OwnShare | None = None
    generation: GenerationSpec | None = None


class GeneratedDataset(Dataset):
    """A dataset whose items are recipes, mixed on demand from the clips of `bank`."""

    recipes: Recipes

    def __init__(
        self,
        items: Sequence[Item],
        bank: Bank,
        seed: int,
        notices: Sequence[str] = (),
        split: str | None = None,
        dials: Mapping[str, float] | None = None,
        own_share: OwnShare | None = None,
        generation: GenerationSpec | None = None,
    ) -> None:
        self.items = items
        self.bank = bank
        self.seed = seed
        self.notices = [Note(notice) for notice in notices]
        self.split = split
        self.dials = dict(dials or {})
        self.own_share = own_share
        self.generation = generation
        self.origin = "generated"
        self.location = ""
        self.recipes = Recipes(bank)
        self.stated_fingerprint: str | None = None

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        lines = (encode_item(item).encode() for item in self.items)
        return _fingerprint(lines, self.clips())

    @property
    def licence(self) -> str:
        """The SPDX id of a licence that all its clips allow, or `other` if there is none."""
        return licensing_of(clip.licence for clip in self.clips()).licence

    def clips(self) -> list[Clip]:
        """The clips that its items use."""
        return self._clips_of(self.items)

    def audio(self, item: Item) -> Samples:
        return self.recipes.render(item.tracks, item.frames or 0)

    def was_edited(self) -> bool:
        return self.stated_fingerprint not in (None, self.fingerprint)

    def evidence_parts(self, item: Item) -> list[str]:
        # Speech counts by its words, whoever says them.
        evidence = (track for track in item.tracks if track.role != "question")
        return [self.bank.clips[track.clip].text or track.clip for track in evidence]

    def terms(self) -> Terms:
        about = (
            f"Generated by eartest with seed {self.seed}, from the tasks of {PAPER}. "
            "Scores on it are not comparable with the paper's. Labels are computed by rule from "
            "the labels of the clips. The clips that come with eartest are model-labelled, and "
            "listeners have not checked them. Items with one `pair_id` are twins with opposite "
            "answers."
        )
        if in_other_words := other_words_notice(self.items):
            about += f" {in_other_words}"
        return Terms(licence=self.licence.lower(), about=about)

    def write_credits(self, folder: Path, items: Iterable[Item]) -> None:
        write_credits(folder, self._clips_of(items), self.bank.notices())

    def save(self, out: PathLike) -> None:
        """Write a folder that stands alone."""
        clips = self.clips()
        with new_folder(Path(out)) as folder:
            items_file = folder / ITEMS_FILE
            with items_file.open("w", encoding="ascii", newline="\n") as file:
                file.writelines(map(encode_item, self.items))
            self.bank.save_copy(folder / BANK_FOLDER, clips)
            self.fingerprint = _file_fingerprint(items_file, clips)
            write_json(folder / MANIFEST_FILE, self._manifest())
        self.location = str(Path(out).resolve())

    def _manifest(self) -> _Manifest:
        return _Manifest(
            format=FORMAT,
            eartest=version("eartest"),
            seed=self.seed,
            items=len(self),
            fingerprint=self.fingerprint,
            licence=self.licence,
            notices=[str(notice) for notice in self.notices],
            split=self.split,
            dials=dict(self.dials),
            own_share=self.own_share,
            generation=self.generation,
        )

    def _clips_of(self, items: Iterable[Item]) -> list[Clip]:
        used = {track.clip for item in items for track in item.tracks}
        return [clip for clip in self.bank.clips.values() if clip.id in used]


def open_generated(folder: Path) -> GeneratedDataset:
    stored = read_versioned(folder / MANIFEST_FILE, FORMAT)
    manifest = as_record(_Manifest, _UNSTATED | stored, folder / MANIFEST_FILE)
    path = folder / ITEMS_FILE
    if not path.is_file():
        raise EartestError(f"{path} is missing. Restore it, or generate the dataset again.")
    bank = open_bank(folder / BANK_FOLDER)
    items = list(read_items(path, bank))
    if not items:
        raise EartestError(f"{path} holds no items.")
    require_unique_ids(items, str(path))
    dataset = GeneratedDataset(
        items,
        bank,
        manifest.seed,
        manifest.notices,
        manifest.split,
        manifest.dials,
        manifest.own_share,
        manifest.generation,
    )
    dataset.location = str(folder.resolve())
    dataset.stated_fingerprint = manifest.fingerprint
    # Computed, not trusted, so that an edited label cannot pass for the set it came from.
    dataset.fingerprint = _file_fingerprint(path, bank.clips.values())
    return dataset


def _file_fingerprint(path: Path, clips: Iterable[Clip]) -> str:
    with path.open("rb") as file:
        return _fingerprint(file, clips)


def _fingerprint(lines: Iterable[bytes], clips: Iterable[Clip]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line.strip())
    for clip in clips:
        digest.update(clip.sha256.encode())
    return digest.hexdigest()[:16]
