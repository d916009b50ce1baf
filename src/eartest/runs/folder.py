"""The run folder: its settings, its items with their labels, and the log of raw replies."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from eartest.datasets.base import checked_answer
from eartest.errors import EartestError
from eartest.files import PathLike, json_line, read_versioned, write_json, write_lines
from eartest.items import Item
from eartest.runs.log import read_log

FORMAT = 1
SETTINGS_FILE = "run.json"
ITEMS_FILE = "items.jsonl"
REPLIES_FILE = "replies.jsonl"
LOCK_FILE = ".lock"
_ITEM_FIELDS = ("id", "task", "template", "question", "answer", "pair_id", "four_id", "transcript")


@dataclass
class RunSettings:
    identity: dict[str, Any]
    """What must not change between the parts of a run: the model, the protocol and the dataset's fingerprint."""
    dataset_location: str = ""
    dataset_origin: str = "imported"
    dataset_items: int = 0
    repeats: int = 1
    paper_protocol: bool = False
    listeners: list[str] | None = None
    """Set where people answered; each takes the place of a repeat."""
    served: dict[str, str] = field(default_factory=dict)
    keeps_seconds: float | None = None
    prices: dict[str, float | None] | None = None
    versions: dict[str, str] = field(default_factory=dict)


class StoredReply(NamedTuple):
    item: int
    """An index into the run's items."""
    repeat: int
    record: dict[str, Any]

    @property
    def text(self) -> str:
        return str(self.record["text"])


class Run:
    """Read-only. Its scope is the items and repeats last asked for; other replies stay in the log."""

    def __init__(self, folder: Path, settings: RunSettings, items: Sequence[Item]) -> None:
        self.folder = folder
        self.settings = settings
        self.items = items

    @property
    def name(self) -> str:
        return str(self.settings.identity.get("name") or self.settings.identity["model"])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {item.id: index for index, item in enumerate(self.items)}

    def records(self) -> Iterator[dict[str, Any]]:
        return read_log(self.folder / REPLIES_FILE)

    def replies(self) -> Iterator[StoredReply]:
        """The first reply stored for each item and repeat in scope."""
        repeats = self.settings.repeats
        seen = bytearray(len(self.items) * repeats)
        for record in self.records():
            item, repeat = self.positions.get(str(record.get("id"))), record.get("repeat")
            if item is None or not isinstance(repeat, int) or not 0 <= repeat < repeats:
                continue
            if isinstance(record.get("text"), str) and not seen[item * repeats + repeat]:
                seen[item * repeats + repeat] = 1
                yield StoredReply(item, repeat, record)


def open_run(folder: PathLike | Run) -> Run:
    if isinstance(folder, Run):
        return folder
    path = Path(folder)
    settings = read_settings(path)
    if settings is None:
        raise EartestError(f"{path} is not a run folder: it has no {SETTINGS_FILE}.")
    try:
        with (path / ITEMS_FILE).open("rb") as file:
            items = [_item(json.loads(line)) for line in file if line.strip()]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise EartestError(
            f"{path / ITEMS_FILE} is missing or damaged. Repeat the run command to restore it."
        ) from error
    return Run(path, settings, items)


def _item(record: dict[str, Any]) -> Item:
    shared: dict[str, Any] = {
        name: record[name] and sys.intern(record[name]) for name in _ITEM_FIELDS[1:]
    }
    shared["answer"] = checked_answer(record["answer"], record["id"])
    return Item(record["id"], **shared)


def read_settings(folder: Path) -> RunSettings | None:
    if not (folder / SETTINGS_FILE).is_file():
        return None
    record = read_versioned(folder / SETTINGS_FILE, FORMAT)
    if "identity" not in record:
        raise EartestError(f"{folder / SETTINGS_FILE} is damaged: it does not say what was run.")
    return RunSettings(
        **{entry.name: record[entry.name] for entry in fields(RunSettings) if entry.name in record}
    )


def write_settings(folder: Path, settings: RunSettings) -> None:
    write_json(folder / SETTINGS_FILE, {"format": FORMAT, **vars(settings)})


def write_items(folder: Path, items: Iterable[Item]) -> None:
    write_lines(
        folder / ITEMS_FILE,
        (json_line({name: getattr(i, name) for name in _ITEM_FIELDS}) for i in items),
    )


def differences(stored: dict[str, Any], wanted: dict[str, Any]) -> str:
    wanted = json.loads(json.dumps(wanted))
    changed = [key for key in {**stored, **wanted} if stored.get(key) != wanted.get(key)]
    return "; ".join(f"{key} was {stored.get(key)!r}, now {wanted.get(key)!r}" for key in changed)


@contextmanager
def sole_writer(folder: Path, lock: str = LOCK_FILE) -> Iterator[None]:
    """The system frees the lock when its process dies, so none is ever stale."""
    folder.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / lock, timeout=0)
    try:
        held.acquire()
    except Timeout as error:
        raise EartestError(
            f"Another process is writing to {folder}. Wait for it, or use another folder."
        ) from error
    try:
        yield
    finally:
        held.release()


def require_run_or_empty(folder: Path) -> None:
    if folder.exists() and not (folder / SETTINGS_FILE).exists():
        others = (
            [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
            if folder.is_dir()
            else [folder]
        )
        if others:
            raise EartestError(f"{folder} holds something that is not a run. Choose another --out.")


def set_aside(folder: Path) -> Path:
    """Move a run to a numbered folder beside it. The caller holds the lock, which stays."""
    folder = folder.resolve()
    number = 1
    while (old := folder.with_name(f"{folder.name}.old-{number}")).exists():
        number += 1
    old.mkdir()
    # The settings go last: if this is cut short, what is left is still a run.
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name == SETTINGS_FILE):
        if entry.name != LOCK_FILE:
            entry.rename(old / entry.name)
    return old
