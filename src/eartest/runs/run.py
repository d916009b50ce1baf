"""A run, in a folder or in memory: its spec, its items with their labels, and its log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eartest.datasets.base import Dataset
from eartest.datasets.sources import find_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, new_folder, write_lines
from eartest.items import Item
from eartest.records import LogWriter, json_line
from eartest.runs.log import (
    CountedReply,
    LogEntry,
    LoggedFailure,
    LoggedReply,
    StoredItem,
    read_entries,
    read_items,
)
from eartest.runs.manifest import (
    FORMAT,
    MANIFEST_FILE,
    Manifest,
    Stimuli,
    read_manifest,
    read_stimuli,
    write_manifest,
    write_stimuli,
)
from eartest.runs.spec import RunSpec, with_items

ITEMS_FILE = "items.jsonl"
REPLIES_FILE = "replies.jsonl"
_FIRST_FORMAT_WITH_FACETS = 2

Append = Callable[[Iterable[LogEntry]], None]


@dataclass(eq=False, repr=False)
class Run:
    """One model's replies to one dataset under one condition.

    Only the replies to its `items` and `repeats` count, though its log may hold others.
    """

    spec: RunSpec
    manifest: Manifest
    items: Sequence[Item]
    folder: Path = Path("in memory")
    """For a run in memory, this only names it in messages."""
    entries: list[LogEntry] | None = None
    """The log, if that is in memory."""
    stimuli: Stimuli | None = None
    asked_on: Dataset | None = None
    """The dataset, if it is open already."""

    def __fspath__(self) -> str:
        """A run may be given wherever its folder may."""
        return str(self.folder)

    @property
    def name(self) -> str:
        return self.spec.name or self.manifest.model.name

    @property
    def repeats(self) -> int:
        listeners = self.manifest.listeners
        return self.spec.replies_each if listeners is None else max(len(listeners), 1)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's row, by its id."""
        return {item.id: row for row, item in enumerate(self.items)}

    def log(self) -> Iterator[LogEntry]:
        """Every reply and failure, whether it counts or not."""
        if self.entries is None:
            return read_entries(self.folder / REPLIES_FILE)
        return iter(self.entries)

    def counted_replies(self) -> Iterator[CountedReply]:
        """The first reply that was stored for each of its items and repeats."""
        repeats = self.repeats
        seen = bytearray(len(self.items) * repeats)
        for entry in self.log():
            row = self.positions.get(entry.item_id)
            if row is None or not isinstance(entry, LoggedReply) or not 0 <= entry.repeat < repeats:
                continue
            cell = row * repeats + entry.repeat
            if not seen[cell]:
                seen[cell] = True
                yield CountedReply(row, self.items[row], entry)

    def lacking(self) -> NDArray[np.bool_]:
        """For each item and repeat, whether its reply is missing."""
        lacks = np.ones((len(self.items), self.repeats), bool)
        for row, _, reply in self.counted_replies():
            lacks[row, reply.repeat] = False
        return lacks

    def failed_ids(self) -> set[str]:
        """The items for which a request has ever failed."""
        return {entry.item_id for entry in self.log() if isinstance(entry, LoggedFailure)}

    def heard_ids(self) -> set[str]:
        """The items that have a reply, and the examples that came with them."""
        replies = (entry for entry in self.log() if isinstance(entry, LoggedReply))
        return {key for reply in replies for key in (reply.item_id, reply.example) if key}

    def dataset(self, *, download: bool = False) -> Dataset | None:
        """The dataset that it was asked on, or None if that has gone or changed."""
        if self.asked_on is not None:
            return self.asked_on
        facts = self.manifest.dataset
        return find_dataset(facts.fingerprint, facts.location, download=download)

    def narrowed_to(self, items: Sequence[Item]) -> Self:
        """The same run, in which only these items count."""
        narrowed = copy(self)
        narrowed.items = items
        vars(narrowed).pop("positions", None)
        return narrowed

    def require_folder(self) -> None:
        """Raise if there is no folder in which to keep verdicts on it."""
        if self.entries is not None:
            raise EartestError(
                "This run is in memory, and verdicts are kept in a run's folder. "
                "Pass `run.save(folder)` in its place."
            )

    @contextmanager
    def appending(self, *, durable: bool = False) -> Iterator[Append]:
        """Yield a function that adds entries to its log."""
        if self.entries is not None:
            yield self.entries.extend
            return
        with LogWriter(self.folder / REPLIES_FILE, durable=durable) as log:
            yield lambda entries: log.append(entry.to_json() for entry in entries)

    def store(self) -> None:
        """Write all but its log, unless it is in memory. The caller holds the folder's lock."""
        if self.entries is None:
            self._write_into(self.folder)

    def store_manifest(self) -> None:
        if self.entries is None:
            write_manifest(self.folder, self.spec, self.manifest)

    def save(self, folder: PathLike) -> "Run":
        """Write it into a new folder, and return the run that is there."""
        with new_folder(Path(folder)) as draft:
            self._write_into(draft)
            write_lines(draft / REPLIES_FILE, (json_line(each.to_json()) for each in self.log()))
        return read_run(Path(folder))

    def _write_into(self, folder: Path) -> None:
        write_manifest(folder, self.spec, self.manifest)
        write_lines(folder / ITEMS_FILE, (json_line(StoredItem.of(item)) for item in self.items))
        if self.stimuli:
            write_stimuli(folder, self.stimuli)


def read_run(folder: Path) -> Run:
    if not (folder / MANIFEST_FILE).is_file():
        raise EartestError(f"{folder} is not a run folder: it has no {MANIFEST_FILE}.")
    try:
        items = list(read_items(folder / ITEMS_FILE))
    except EartestError as error:
        read_manifest(folder)  # A newer format is the likelier cause.
        raise EartestError(
            f"{folder / ITEMS_FILE} is missing or damaged. Repeat the run command to restore it."
        ) from error
    return _with_items(folder, items)


def read_run_to_resume(folder: Path) -> Run | None:
    """None if there is none. Resuming writes its items anew, so they may be damaged."""
    if not (folder / MANIFEST_FILE).is_file():
        return None
    try:
        items = list(read_items(folder / ITEMS_FILE))
    except EartestError:
        items = []
    return _with_items(folder, items)


def _with_items(folder: Path, items: list[Item]) -> Run:
    spec, manifest, stored_format = read_manifest(folder)
    run = Run(spec, manifest, items, folder, stimuli=read_stimuli(folder))
    if stored_format < FORMAT and len(items) != manifest.dataset.items:
        run.spec = with_items(spec, [item.id for item in items])
    if stored_format < _FIRST_FORMAT_WITH_FACETS and (dataset := run.dataset()):
        whole = {item.id: item for item in dataset.items}
        sources = (whole.get(item.id, item) for item in items)
        run.items = [
            replace(item, facets=source.facets, slots=source.slots)
            for item, source in zip(items, sources, strict=True)
        ]
    return run


def has_replies(folder: Path) -> bool:
    return any(isinstance(entry, LoggedReply) for entry in read_entries(folder / REPLIES_FILE))
