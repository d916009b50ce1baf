"""Reading and writing a run folder: its manifest, its items with their labels, and its log."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, Self

from filelock import FileLock, Timeout

from eartest.datasets.base import Dataset
from eartest.datasets.generated.editions import DEFAULT_EDITION, EDITIONS, Edition
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.imported.transfers import lies_in_litter
from eartest.datasets.sources import DatasetSource, find_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, write_lines
from eartest.items import Item
from eartest.records import LogWriter, json_line, read_log, read_versioned, write_json
from eartest.runs import codec
from eartest.runs.manifest import CountedReply, LogEntry, LoggedReply, RunIdentity, RunManifest
from eartest.runs.stimuli import Stimuli, write_stimuli

MANIFEST_FILE = "run.json"
ITEMS_FILE = "items.jsonl"
REPLIES_FILE = "replies.jsonl"
LOCK_FILE = ".lock"


class Appendable(Protocol):
    def append(self, records: Iterable[dict[str, Any]]) -> None: ...


class StoredReply(NamedTuple):
    """The released form of `CountedReply`: the item's row, and the log's line as it is stored."""

    item: int
    repeat: int
    record: dict[str, Any]

    @property
    def text(self) -> str:
        return str(self.record["text"])


class Run:
    """A run, to be read. Its scope is the items and repeats that were last asked for."""

    def __init__(self, folder: Path, manifest: RunManifest, items: Sequence[Item]) -> None:
        self.folder = folder
        self.manifest = manifest
        self.items = items

    @property
    def identity(self) -> RunIdentity:
        return self.manifest.identity

    @property
    def name(self) -> str:
        return self.identity.name or self.identity.model

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's row, by its id."""
        return {item.id: row for row, item in enumerate(self.items)}

    def log(self) -> Iterator[LogEntry]:
        """Every reply and failure, in scope or not."""
        return filter(None, map(codec.decode_entry, self.records()))

    def counted_replies(self) -> Iterator[CountedReply]:
        """The first reply that was stored for each item and repeat in scope."""
        repeats = self.manifest.repeats
        seen = bytearray(len(self.items) * repeats)
        for entry in self.log():
            row = self.positions.get(entry.item_id)
            if row is None or not isinstance(entry, LoggedReply) or not 0 <= entry.repeat < repeats:
                continue
            cell = row * repeats + entry.repeat
            if not seen[cell]:
                seen[cell] = True
                yield CountedReply(row, self.items[row], entry)

    def dataset(self, *, download: bool = False) -> Dataset | None:
        """The dataset that it was asked on, or None if that has gone or changed."""
        location = self.manifest.dataset_location
        return find_dataset(self.identity.dataset, location, download=download)

    def open_log(self) -> AbstractContextManager[Appendable]:
        """For the one who is asking its model."""
        return LogWriter(self.folder / REPLIES_FILE)

    def store_manifest(self) -> None:
        write_manifest(self.folder, self.manifest)

    def store_items(self) -> None:
        write_items(self.folder, self.items)

    def store_stimuli(self, stimuli: Stimuli) -> None:
        write_stimuli(self.folder, stimuli)

    def require_folder(self) -> None:
        """Raise if there is no folder in which to keep verdicts on it."""

    def narrowed_to(self, items: Sequence[Item]) -> Self:
        """The same run, with only these of its items in scope."""
        narrowed = copy(self)
        narrowed.items = items
        vars(narrowed).pop("positions", None)
        return narrowed

    # The released, untyped forms of `manifest`, `log` and `counted_replies`.

    @property
    def settings(self) -> SimpleNamespace:
        return SimpleNamespace(**codec.encode_manifest(self.manifest))

    def records(self) -> Iterator[dict[str, Any]]:
        return read_log(dict, self.folder / REPLIES_FILE)

    def replies(self) -> Iterator[StoredReply]:
        for row, _, reply in self.counted_replies():
            yield StoredReply(row, reply.repeat, codec.encode_entry(reply))


def open_run(folder: PathLike | Run, *, dataset: DatasetSource = None) -> Run:
    """Open a run to read its items and replies. It needs neither the model nor the dataset.

    Args:
        folder: The run's folder, or a predictions file of the official client. A run that is open
            already is returned as it is.
        dataset: For a predictions file, the dataset that holds its labels.

    Returns:
        The run, with its `manifest`, its `items` and its `counted_replies()`. If it was stored
        without facets, its items get them from the dataset where that is still there.

    Raises:
        EartestError: If the folder is not a run, is damaged, or needs a newer eartest.
    """
    if isinstance(folder, Run):
        return folder
    path = Path(folder)
    if path.is_file():
        from eartest.runs.predictions import open_runs  # It builds on this module.

        return open_runs([path], dataset)[0]
    if not (path / MANIFEST_FILE).is_file():
        raise EartestError(f"{path} is not a run folder: it has no {MANIFEST_FILE}.")
    stored = read_versioned(path / MANIFEST_FILE, codec.FORMAT)
    run = Run(path, codec.decode_manifest(stored, str(path / MANIFEST_FILE)), _read_items(path))
    if stored["format"] < codec.FIRST_WITH_FACETS and (asked_on := run.dataset()):
        run.items = _with_facets(run.items, asked_on)
    return run


def _read_items(folder: Path) -> list[Item]:
    path = folder / ITEMS_FILE
    try:
        with path.open("rb") as file:
            return list(codec.decode_items(json.loads(line) for line in file if line.strip()))
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise EartestError(
            f"{path} is missing or damaged. Repeat the run command to restore it."
        ) from error


def _with_facets(items: Sequence[Item], dataset: Dataset) -> list[Item]:
    whole = {item.id: item for item in dataset.items}
    sources = (whole.get(item.id, item) for item in items)
    return [
        replace(item, facets=source.facets, slots=source.slots)
        for item, source in zip(items, sources, strict=True)
    ]


def read_manifest(folder: Path) -> RunManifest | None:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        return None
    return codec.decode_manifest(read_versioned(path, codec.FORMAT), str(path))


def read_entries(folder: Path) -> Iterator[LogEntry]:
    return filter(None, map(codec.decode_entry, read_log(dict, folder / REPLIES_FILE)))


def has_replies(folder: Path) -> bool:
    return any(isinstance(entry, LoggedReply) for entry in read_entries(folder))


def edition_to_use(folder_for: Callable[[str], Path]) -> Edition:
    """The newest edition on which a run was begun in the folder for it, or else the default.

    `folder_for` takes a dataset's fingerprint. So a command that names no dataset goes on with
    its run after a new edition has come out.
    """
    for edition in reversed(EDITIONS):
        folder = folder_for(edition.fingerprint)
        manifest = read_manifest(folder)
        if manifest is None or manifest.identity.dataset != edition.fingerprint:
            continue
        if manifest.listeners or has_replies(folder):
            return edition
    return DEFAULT_EDITION


def write_manifest(folder: Path, manifest: RunManifest) -> None:
    write_json(folder / MANIFEST_FILE, codec.encode_manifest(manifest))


def write_items(folder: Path, items: Iterable[Item]) -> None:
    write_lines(folder / ITEMS_FILE, (json_line(codec.encode_item(item)) for item in items))


def identity_changes(stored: RunIdentity, wanted: RunIdentity) -> str:
    """In words, why a stored run is not the one that is wanted. Empty if it is."""
    if same_dataset(stored.dataset, wanted.dataset):
        stored = replace(stored, dataset=wanted.dataset)
    return codec.differences(codec.encode_identity(stored), codec.encode_identity(wanted))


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
    if not folder.exists() or (folder / MANIFEST_FILE).exists():
        return
    if not folder.is_dir() or any(_is_users(entry.name) for entry in folder.iterdir()):
        raise EartestError(f"{folder} holds something that is not a run. Choose another --out.")


def _is_users(name: str) -> bool:
    return not name.startswith(".") and not lies_in_litter(name)


def was_set_aside(folder: Path) -> bool:
    return folder.suffix.startswith(".old-")


def set_aside(folder: Path) -> Path:
    """Move a run to a numbered folder beside it. The caller holds the lock, which stays."""
    folder = folder.resolve()
    number = 1
    while (old := folder.with_name(f"{folder.name}.old-{number}")).exists():
        number += 1
    old.mkdir()
    # The manifest goes last: if this is cut short, what is left is still a run.
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name == MANIFEST_FILE):
        # macOS moves `._x` along with `x`.
        if entry.name != LOCK_FILE and not lies_in_litter(entry.name):
            entry.rename(old / entry.name)
    return old
