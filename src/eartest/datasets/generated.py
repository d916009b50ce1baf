"""A generated dataset, and its folder: a manifest, the recipes, and a copy of the clips that they use."""

import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eartest.audio.io import Samples
from eartest.bank.clips import Clip
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import Dataset, checked_answer, require_unique_ids
from eartest.datasets.packed import TrackPacker
from eartest.datasets.render import Renderer
from eartest.errors import EartestError
from eartest.files import PathLike, json_line, new_folder, read_versioned, write_json
from eartest.items import Item, Track

FORMAT = 1
MANIFEST_FILE = "dataset.json"
ITEMS_FILE = "items.jsonl"
_BANK_FOLDER = "bank"
_LONGEST_FRAMES = 16_000 * 600
# Each of these allows a collection under CC BY-SA 4.0.
_SHAREABLE = ("CC-BY-SA-", "CC-BY-3", "CC-BY-4", "CC-BY-2", "CC0", "MIT", "BSD", "PUBLIC-DOMAIN")


class GeneratedDataset(Dataset):
    def __init__(
        self, items: Sequence[Item], bank: Bank, seed: int, notices: Sequence[str] = ()
    ) -> None:
        self.items = items
        self.bank = bank
        self.seed = seed
        self.notices = list(notices)
        self.origin = "generated"
        self.location = ""
        self.stated_fingerprint: str | None = None
        self._renderer = Renderer(bank)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        return _fingerprint((_line(item).encode() for item in self.items), self.clips())

    @property
    def licence(self) -> str:
        shareable = all(
            clip.licence.upper().replace(" ", "-").startswith(_SHAREABLE) for clip in self.clips()
        )
        return "CC-BY-SA-4.0" if shareable else "other"

    def clips(self) -> list[Clip]:
        used = {track.clip for item in self.items for track in item.tracks}
        return [clip for clip in self.bank.clips.values() if clip.id in used]

    def audio(self, item: Item) -> Samples:
        return self.render(item.tracks, item.frames or 0)

    def render(self, tracks: Iterable[Track], frames: int) -> Samples:
        return self._renderer.render(tracks, frames)

    def save(self, out: PathLike) -> None:
        with new_folder(Path(out)) as folder:
            with (folder / ITEMS_FILE).open("w", encoding="ascii", newline="\n") as file:
                file.writelines(map(_line, self.items))
            self.bank.save_copy(folder / _BANK_FOLDER, self.clips())
            manifest = {
                "format": FORMAT,
                "eartest": version("eartest"),
                "seed": self.seed,
                "items": len(self),
            }
            details = {
                "fingerprint": self.fingerprint,
                "licence": self.licence,
                "notices": self.notices,
            }
            write_json(folder / MANIFEST_FILE, manifest | details)
        self.location = str(Path(out).resolve())


def open_generated(folder: Path) -> GeneratedDataset:
    manifest = read_versioned(folder / MANIFEST_FILE, FORMAT)
    path = folder / ITEMS_FILE
    if not path.is_file():
        raise EartestError(f"{path} is missing. Restore it, or generate the dataset again.")
    items = list(_read_items(path))
    if not items:
        raise EartestError(f"{path} holds no items.")
    require_unique_ids(items, str(path))
    bank = open_bank(folder / _BANK_FOLDER)
    dataset = GeneratedDataset(items, bank, manifest.get("seed", 0), manifest.get("notices", ()))
    dataset.location = str(folder.resolve())
    dataset.stated_fingerprint = manifest.get("fingerprint")
    # Computed, not trusted, so that an edited label cannot pass for the set it came from.
    with path.open("rb") as file:
        dataset.fingerprint = _fingerprint(file, bank.clips.values())
    return dataset


def _fingerprint(lines: Iterable[bytes], clips: Iterable[Clip]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line.strip())
    for clip in clips:
        digest.update(clip.sha256.encode())
    return digest.hexdigest()[:16]


def _line(item: Item) -> str:
    return json_line(
        {name: getattr(item, name) for name in Item.__slots__} | {"tracks": tuple(item.tracks)}
    )


def _read_items(path: Path) -> Iterator[Item]:
    packer = TrackPacker()
    slots: dict[str, Any] = {}
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                # What items have in common is held once.
                for name in ("task", "template", "question", "transcript", "pair_id", "four_id"):
                    record[name] = record[name] and sys.intern(record[name])
                record["slots"] = slots.setdefault(repr(record["slots"]), record["slots"])
                record["answer"] = checked_answer(record["answer"], record["id"])
                record["tracks"] = packer.pack(record["tracks"])
                if not 0 < record["frames"] <= _LONGEST_FRAMES:
                    raise ValueError("its length is impossible")
                yield Item(**record)
            except (ValueError, TypeError, KeyError) as error:
                raise EartestError(
                    f"{path}, line {number} is damaged ({error}). Restore the file."
                ) from error
