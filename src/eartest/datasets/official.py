"""Datasets in the official layout: a folder a task, with metadata.json and a FLAC file an item."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from eartest.audio.io import Samples, read_audio
from eartest.datasets.base import Dataset, Origin, require_unique_ids
from eartest.datasets.official_codec import decode_record
from eartest.errors import EartestError
from eartest.files import read_json
from eartest.items import Item
from eartest.tasks.names import TASK_FOLDERS

METADATA_FILE = "metadata.json"
OFFICIAL_ID = "amu-cai/ART"
OFFICIAL_ITEMS = 9000
_OFFICIAL_SHAPE = {(task, answer): 500 for task in TASK_FOLDERS for answer in ("yes", "no")}
_AUDIO_SUFFIXES = (".flac", ".wav", ".mp3", ".ogg")
_HASHED_BYTES = 4096  # A FLAC header holds a checksum of all its samples.


def origin_of(items: Sequence[Item]) -> Origin:
    """The release publishes no checksums, so it is known by its shape."""
    if any(item.pair_id for item in items):
        return "generated"
    numbered = all(re.fullmatch(r"[a-z]+_\d+", item.id) for item in items)
    shape = Counter((item.task, item.answer) for item in items)
    return "official" if numbered and shape == _OFFICIAL_SHAPE else "imported"


def fingerprint_of(items: Iterable[Item], audio_marks: Iterable[bytes]) -> str:
    """`audio_marks` stand in for the audio, which would take too long to hash whole."""
    labelled = sorted((item.id, item.question, item.answer) for item in items)
    digest = hashlib.sha256(json.dumps(labelled).encode())
    for mark in audio_marks:
        digest.update(mark)
    return digest.hexdigest()[:16]


def metadata_files(path: Path) -> list[Path]:
    """Accepts a clone of the release, its `dataset` folder, a task's folder, or a metadata file."""
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" else []
    for pattern in (METADATA_FILE, f"dataset/*/{METADATA_FILE}", f"*/{METADATA_FILE}"):
        if files := sorted(path.glob(pattern)):
            return files
    return []


class FolderDataset(Dataset):
    def __init__(self, path: Path) -> None:
        self.location = str(path.resolve())
        self._folders: dict[str, Path] = {}
        items = []
        for file in metadata_files(path):
            records = read_json(file)
            if not isinstance(records, list):
                raise EartestError(f"{file} must hold one JSON array of records.")
            for record in records:
                item = decode_record(record, str(file))
                items.append(item)
                self._folders[item.id] = file.parent
        if not items:
            raise EartestError(f"{path} holds no items.")
        require_unique_ids(items, str(path))
        self.items = items
        self.origin = origin_of(items)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        files = map(self._audio_file, self.items)
        return fingerprint_of(self.items, (_mark(file) for file in files if file.is_file()))

    def audio(self, item: Item) -> Samples:
        return read_audio(self._audio_file(item))

    def _audio_file(self, item: Item) -> Path:
        """The item's file, or the name that it should have had."""
        paths = [self._folders[item.id] / f"{item.id}{suffix}" for suffix in _AUDIO_SUFFIXES]
        return next((path for path in paths if path.is_file()), paths[0])


def _mark(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"%d" % path.stat().st_size + file.read(_HASHED_BYTES)
