"""Datasets in Parquet, as the Hugging Face hub stores them. Audio is read a row group at a time."""

import json
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from eartest.audio.io import Samples, read_audio
from eartest.datasets.base import require_unique_ids
from eartest.datasets.imported.dataset import ImportedDataset
from eartest.datasets.imported.fingerprints import checksum, quick_part, remembered, with_audio_part
from eartest.datasets.imported.official_codec import FIELDS, REQUIRED_FIELDS, Record, decode_record
from eartest.datasets.imported.splits import PathSplit
from eartest.datasets.imported.transfers import refuse_lfs_pointer
from eartest.errors import EartestError, MissingAudioError
from eartest.items import Item
from eartest.ordering import grouped


class _RowGroup(NamedTuple):
    file: Path
    number: int


class _Place(NamedTuple):
    group: _RowGroup
    row: int


class _Layout(NamedTuple):
    """Where each row of one file lies, and the size of each row group."""

    places: list[_Place]
    group_sizes: list[int]


class ParquetDataset(ImportedDataset):
    def __init__(
        self, files: Mapping[Path, PathSplit], location: str, split: str | None = None
    ) -> None:
        self._places: dict[str, _Place] = {}
        self._lock = threading.Lock()
        self._open_audio: Any = None
        self.refresh()
        items: dict[str, Item] = {}
        group_sizes: list[int] = []
        by_file = grouped(self._read_split(files, location, split), lambda entry: entry.file)
        # A file without rows counts towards the fingerprint too, unless it may be another split's.
        for file in by_file if self.is_one_of_several else files:
            entries = by_file.get(file, [])
            require_unique_ids((entry.record.item for entry in entries), str(file))
            layout = _layout_of(file)
            group_sizes += layout.group_sizes
            for entry in entries:
                item = entry.record.item
                # The hub's task configs repeat the rows of `all`.
                first = items.setdefault(item.id, item)
                first_place = self._places.setdefault(item.id, layout.places[entry.position])
                if (first.question, first.answer) != (item.question, item.answer):
                    raise EartestError(
                        f"{file} and {first_place.group.file} disagree about the item {item.id}."
                    )
        self._hold(list(items.values()))
        self._quick_part = quick_part(self.items, (b"%d," % size for size in group_sizes))

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process gets a lock of its own, and no open row group."""
        return vars(self) | {"_lock": None, "_open_audio": None, "_open_group": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _records_in(self, file: Path) -> list[Record]:
        refuse_lfs_pointer(file)
        records = []
        try:
            with pyarrow.parquet.ParquetFile(file) as table:
                columns = _columns(file, table, REQUIRED_FIELDS)
                wanted = [columns[name] for name in FIELDS if name in columns]
                class_names = _class_names(table)
                for number in range(table.num_row_groups):
                    for row in table.read_row_group(number, wanted).to_pylist():
                        for column in row.keys() & class_names.keys():
                            row[column] = class_names[column].get(row[column])
                        records.append(decode_record(row, str(file)))
        except (pyarrow.ArrowException, OSError) as error:
            raise EartestError(
                f"{file} is not readable Parquet ({error}). Download it again."
            ) from error
        return records

    def refresh(self) -> None:
        self._open_group: _RowGroup | None = None
        self._checksums: dict[str, str] | None = None

    @property
    def fingerprint(self) -> str:  # type: ignore[override]
        return with_audio_part(self._quick_part, self.audio_checksums())

    def audio_checksums(self) -> Mapping[str, str]:
        if self._checksums is None:
            files = sorted({place.group.file for place in self._places.values()})
            by_file = remembered(self.location, files, _audio_checksums)
            self._checksums = {
                item_id: found
                for item_id, (group, row) in self._places.items()
                if (found := by_file[group.file].get(f"{group.number} {row}"))
            }
        return self._checksums

    def reading_order(self, items: Sequence[Item]) -> Sequence[Item]:
        return sorted(items, key=lambda item: self._places[item.id])

    def audio(self, item: Item) -> Samples:
        group, row = self._places[item.id]
        with self._lock:
            if group != self._open_group:
                self._open_audio = _audio_column(group)
                self._open_group = group
            cell = self._open_audio[row].as_py()
        content = _content(cell)
        if content is None:
            raise _why_no_audio(cell, item, group.file)
        return read_audio(content, f"The audio of {item.id} in {group.file}")


def _content(cell: object) -> bytes | None:
    """The bytes of the audio file that a cell holds."""
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) and content else None


def _why_no_audio(cell: object, item: Item, file: Path) -> EartestError:
    fields = cell if isinstance(cell, dict) else {"path": cell}
    if isinstance(cell, list) or fields.get("array"):
        held = "decoded samples"
    elif isinstance(path := fields.get("path"), str) and path:
        held = f"only the path {path!r}"
    else:
        return MissingAudioError(f"The audio of {item.id} is missing from {file}.")
    return EartestError(
        f"For {item.id}, {file} holds {held}, and not the bytes of an audio file. "
        "Write it again with each file's content in the field `bytes` of the column `audio`."
    )


def _audio_checksums(file: Path) -> dict[str, str]:
    """By the numbers of the row group and the row. Audio that cannot be read has none."""
    checksums = {}
    for number in range(pyarrow.parquet.read_metadata(file).num_row_groups):
        try:
            cells = _audio_column(_RowGroup(file, number))
        except EartestError:
            continue  # `audio` gives the cause, if one of these items is ever asked for.
        for row, cell in enumerate(cells):
            if content := _content(cell.as_py()):
                checksums[f"{number} {row}"] = checksum(content)
    return checksums


def _layout_of(file: Path) -> _Layout:
    metadata = pyarrow.parquet.read_metadata(file)
    layout = _Layout([], [])
    for number in range(metadata.num_row_groups):
        group, about = _RowGroup(file, number), metadata.row_group(number)
        layout.places.extend(_Place(group, row) for row in range(about.num_rows))
        layout.group_sizes.append(about.total_byte_size)
    return layout


def _columns(file: Path, table: Any, required: Sequence[str]) -> dict[str, str]:
    """Each column's name as the file spells it, by its name in lower case."""
    columns = {name.casefold(): name for name in table.schema_arrow.names}
    if missing := [name for name in required if name not in columns]:
        raise EartestError(
            f"{file} lacks the columns {', '.join(missing)}. It has: {', '.join(columns.values())}."
        )
    return columns


def _class_names(table: Any) -> dict[str, dict[int, str]]:
    """`datasets` stores a class label as a number, and its names in the schema."""
    metadata = table.schema_arrow.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in features.items()
        if "names" in feature
    }


def _audio_column(group: _RowGroup) -> Any:
    try:
        with pyarrow.parquet.ParquetFile(group.file) as table:
            column = _columns(group.file, table, ["audio"])["audio"]
            return table.read_row_group(group.number, [column]).column(0)
    except (pyarrow.ArrowException, OSError) as error:
        raise EartestError(
            f"The audio in {group.file} is corrupt ({error}). Download it again."
        ) from error
