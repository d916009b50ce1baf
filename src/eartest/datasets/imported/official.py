"""Datasets in the official layout: a folder a task, with metadata.json and a file an item."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eartest.audio.io import Samples, read_audio
from eartest.datasets.base import require_unique_ids
from eartest.datasets.imported.dataset import ImportedDataset
from eartest.datasets.imported.fingerprints import (
    checksum,
    file_checksum,
    quick_part,
    remembered,
    with_audio_part,
)
from eartest.datasets.imported.official_codec import Record, decode_record
from eartest.datasets.imported.splits import path_splits, split_named
from eartest.datasets.imported.transfers import composed, lies_in_litter, refuse_lfs_pointer
from eartest.errors import EartestError
from eartest.items import Item
from eartest.records import read_json

METADATA_FILE = "metadata.json"
OFFICIAL_ID = "amu-cai/ART"
# Of several files for one item, the first in this order counts.
_AUDIO_SUFFIXES = (
    *(".flac", ".wav", ".mp3", ".ogg"),
    *(".opus", ".oga", ".m4a", ".m4b", ".mp4", ".aac", ".webm", ".weba", ".mka", ".mkv", ".mov"),
    *(".aiff", ".aif", ".aifc", ".caf", ".au", ".wave", ".w64", ".wma", ".wv", ".amr", ".3gp"),
    *(".mp2", ".mpga", ".ac3", ".spx", ".sph"),
)
_HEAD_BYTES = 4096
_FLAC_CHECKSUM = slice(26, 42)  # Of all its samples. An encoder that cannot seek leaves it zero.


def metadata_files(path: Path) -> list[Path]:
    """Accepts a clone of the release, its `dataset` folder, a task's folder, or a metadata file.

    It also accepts a folder that has one of these for each split, such as `train` and `test`.
    """
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" else []
    if files := _matching(path, METADATA_FILE) or _matching(path, f"dataset/*/{METADATA_FILE}"):
        return files
    folders = [folder for folder in path.glob("*/") if not lies_in_litter(folder.name)]
    if any(split_named(folder.name) and metadata_files(folder) for folder in folders):
        folders.sort(key=lambda folder: composed(folder.name))
        return [file for folder in folders for file in metadata_files(folder)]
    return _matching(path, f"*/{METADATA_FILE}")


def _matching(folder: Path, pattern: str) -> list[Path]:
    files = (file for file in folder.glob(pattern) if not lies_in_litter(file.relative_to(folder)))
    return sorted(files, key=lambda file: composed(file.parent.name))


class _Survey(NamedTuple):
    """What the audio files held when they were looked at."""

    fingerprint: str
    checksums: dict[str, str]


class FolderDataset(ImportedDataset):
    def __init__(self, path: Path, split: str | None = None) -> None:
        files = path_splits(metadata_files(path), root=path if path.is_dir() else path.parent)
        found = self._read_split(files, str(path.resolve()), split)
        self._hold([entry.record.item for entry in found])
        require_unique_ids(self.items, str(path))
        self._folders = {entry.record.item.id: entry.file.parent for entry in found}
        self.refresh()

    def _records_in(self, file: Path) -> list[Record]:
        refuse_lfs_pointer(file)
        records = read_json(file)
        if not isinstance(records, list):
            raise EartestError(f"{file} must hold one JSON array of records.")
        return [decode_record(record, str(file)) for record in records]

    def refresh(self) -> None:
        in_folder = {folder: _audio_files_in(folder) for folder in set(self._folders.values())}
        # A missing file gets the name that it should have had.
        self._files = {
            item_id: in_folder[folder].get(item_id) or folder / f"{item_id}.flac"
            for item_id, folder in self._folders.items()
        }
        self._survey: _Survey | None = None

    @property
    def fingerprint(self) -> str:  # type: ignore[override]
        return self._surveyed().fingerprint

    def audio_checksums(self) -> Mapping[str, str]:
        return self._surveyed().checksums

    def fingerprint_without(self, item_ids: Collection[str]) -> str:
        outlines = (head.outline for head in self._heads() if head.item_id not in item_ids)
        return quick_part(self.items, outlines)

    def audio(self, item: Item) -> Samples:
        return read_audio(self._files[item.id])

    def _surveyed(self) -> _Survey:
        self._survey = self._survey or self._take_survey()
        return self._survey

    def _take_survey(self) -> _Survey:
        checksums: dict[str, str] = {}
        to_read_whole: dict[str, Path] = {}

        def outlines() -> Iterator[bytes]:
            for head in self._heads():
                if head.settles_the_audio:
                    checksums[head.item_id] = checksum(head.outline)
                else:
                    to_read_whole[head.item_id] = self._files[head.item_id]
                yield head.outline

        quick = quick_part(self.items, outlines())
        if not to_read_whole:
            return _Survey(quick, checksums)
        by_file = remembered(self.location, to_read_whole.values(), file_checksum)
        checksums |= {item_id: by_file[file] for item_id, file in to_read_whole.items()}
        return _Survey(with_audio_part(quick, checksums), checksums)

    def _heads(self) -> Iterator["_Head"]:
        for item in self.items:
            path = self._files[item.id]
            # `audio` says what is wrong with a file, if its item is ever asked for.
            with suppress(OSError), path.open("rb") as file:
                yield _Head(item.id, path.stat().st_size, file.read(_HEAD_BYTES))


class _Head(NamedTuple):
    """The size and the first bytes of an item's audio file."""

    item_id: str
    size: int
    start: bytes

    @property
    def outline(self) -> bytes:
        return b"%d" % self.size + self.start

    @property
    def settles_the_audio(self) -> bool:
        has_checksum = self.start.startswith(b"fLaC") and any(self.start[_FLAC_CHECKSUM])
        return has_checksum or self.size == len(self.start)


def _audio_files_in(folder: Path) -> dict[str, Path]:
    """Each audio file, by its name without the ending."""

    def preference(path: Path) -> tuple[int, bool, str]:
        return _AUDIO_SUFFIXES.index(path.suffix.lower()), not path.suffix.islower(), path.name

    audio = (path for path in folder.iterdir() if path.suffix.lower() in _AUDIO_SUFFIXES)
    files: dict[str, Path] = {}
    for path in sorted(audio, key=preference):
        files.setdefault(composed(path.stem), path)
    return files
