"""Datasets in the official release's layout: a folder for each task, with metadata.json and a FLAC file an item."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from eartest.audio.io import Samples, read_audio
from eartest.datasets.base import Dataset, Origin, checked_answer, require_unique_ids
from eartest.errors import EartestError
from eartest.files import read_json
from eartest.items import Item
from eartest.tasks.names import TASK_FOLDERS

METADATA_FILE = "metadata.json"
REQUIRED_FIELDS = ("instance_id", "template_id", "question", "answer")
OFFICIAL_ITEMS = 9000
_AUDIO_SUFFIXES = (".flac", ".wav", ".mp3", ".ogg")
_HASHED_BYTES = 4096  # A FLAC header holds a checksum of all its samples.


def item_from_record(record: object, source: str) -> Item:
    if not isinstance(record, Mapping):
        raise EartestError(f"{source} must be a list of records, and holds {str(record)[:40]!r}.")
    fields = {key.strip().casefold(): value for key, value in record.items()}
    for name in REQUIRED_FIELDS[:-1]:
        if not isinstance(fields.get(name), str) or not fields[name].strip():
            which = fields.get("instance_id") or f"with the fields {', '.join(fields)}"
            raise EartestError(f"In {source}, the record {which} has no text in {name!r}.")
    item_id, template = fields["instance_id"].strip(), fields["template_id"].strip().lower()
    if not re.fullmatch(r"\w[\w.-]*", item_id) or not re.fullmatch(r"\w[\w.-]*", template):
        raise EartestError(
            f"In {source}, {item_id!r} or its template id is not a plain name. Both name files."
        )
    optional = {
        name: str(fields[name]) for name in ("pair_id", "four_id", "transcript") if fields.get(name)
    }
    answer = checked_answer(fields.get("answer"), item_id)
    slots = _slots(fields.get("slots"), item_id)
    return Item(
        item_id, template.partition("_")[0], template, fields["question"], answer, slots, **optional
    )  # type: ignore[arg-type]


def _slots(value: Any, item_id: str) -> dict[str, Any]:
    try:
        slots = dict((json.loads(value) if isinstance(value, str) and value else value) or {})
    except (ValueError, TypeError) as error:
        raise EartestError(f"The slots of the item {item_id} are not a JSON object.") from error
    return {key: slot for key, slot in slots.items() if slot is not None}


def record_from_item(item: Item) -> dict[str, Any]:
    question = hashlib.sha256(item.question.encode()).hexdigest()[:6]
    return {
        "template_id": item.template,
        "question_id": f"{item.template}_{question}",
        "instance_id": item.id,
        "question": item.question,
        "slots": dict(item.slots),
        "answer": item.answer,
        "pair_id": item.pair_id,
        "four_id": item.four_id,
        "transcript": item.transcript,
    }


def origin_of(items: Sequence[Item]) -> Origin:
    """The release publishes no checksums, so it is known by its shape."""
    if any(item.pair_id for item in items):
        return "generated"
    shape = {
        (task, answer): OFFICIAL_ITEMS // 18 for task in TASK_FOLDERS for answer in ("yes", "no")
    }
    numbered = all(re.fullmatch(r"[a-z]+_\d+", item.id) for item in items)
    return (
        "official"
        if numbered and Counter((item.task, item.answer) for item in items) == shape
        else "imported"
    )


def fingerprint_of(items: Iterable[Item], audio_marks: Iterable[bytes]) -> str:
    digest = hashlib.sha256(
        json.dumps(sorted((item.id, item.question, item.answer) for item in items)).encode()
    )
    for mark in audio_marks:
        digest.update(mark)
    return digest.hexdigest()[:16]


def metadata_files(path: Path) -> list[Path]:
    """Accepts a clone of the repository, its `dataset` folder, one task's folder, or one metadata file."""
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" else []
    patterns = (METADATA_FILE, f"dataset/*/{METADATA_FILE}", f"*/{METADATA_FILE}")
    return next((files for pattern in patterns if (files := sorted(path.glob(pattern)))), [])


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
                items.append(item_from_record(record, str(file)))
                self._folders[items[-1].id] = file.parent
        if not items:
            raise EartestError(f"{path} holds no items.")
        require_unique_ids(items, str(path))
        self.items = items
        self.origin = origin_of(items)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        def mark(path: Path) -> bytes:
            with path.open("rb") as file:
                return b"%d" % path.stat().st_size + file.read(_HASHED_BYTES)

        return fingerprint_of(
            self.items, (mark(p) for p in map(self._audio_file, self.items) if p.is_file())
        )

    def audio(self, item: Item) -> Samples:
        return read_audio(self._audio_file(item))

    def _audio_file(self, item: Item) -> Path:
        paths = [self._folders[item.id] / f"{item.id}{suffix}" for suffix in _AUDIO_SUFFIXES]
        return next((path for path in paths if path.is_file()), paths[0])
