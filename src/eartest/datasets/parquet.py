"""Datasets in Parquet, as the Hugging Face hub stores them. The audio is read a row group at a time."""

import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from eartest.audio.io import Samples, read_audio
from eartest.datasets.base import Dataset, require_unique_ids
from eartest.datasets.official import REQUIRED_FIELDS, fingerprint_of, item_from_record, origin_of
from eartest.errors import EartestError
from eartest.items import Item

_FIELDS = (*REQUIRED_FIELDS, "slots", "pair_id", "four_id", "transcript")


class _Place(NamedTuple):
    file: Path
    group: int
    row: int


class ParquetDataset(Dataset):
    def __init__(self, files: Sequence[Path], location: str) -> None:
        self.location = location
        self._places: dict[str, _Place] = {}
        self._lock = threading.Lock()
        self._open: tuple[tuple[Path, int], Any] | None = None
        items: dict[str, Item] = {}
        sizes: list[bytes] = []
        for file in files:
            try:
                rows = list(_rows(file, sizes))
            except (pyarrow.ArrowException, OSError) as error:
                raise EartestError(
                    f"{file} is not readable Parquet ({error}). Download it again."
                ) from error
            require_unique_ids((item for item, _ in rows), str(file))
            for item, place in rows:
                # The hub's task configs repeat the rows of `all`.
                first = items.setdefault(item.id, item)
                if (first.question, first.answer) != (item.question, item.answer):
                    raise EartestError(
                        f"{file} and {self._places[item.id].file} disagree about the item {item.id}."
                    )
                self._places.setdefault(item.id, place)
        if not items:
            raise EartestError(f"{location} holds no items.")
        self.items = list(items.values())
        self.origin = origin_of(self.items)
        self.fingerprint = fingerprint_of(self.items, sizes)

    def reading_order(self, items: Sequence[Item]) -> Sequence[Item]:
        return sorted(items, key=lambda item: self._places[item.id])

    def audio(self, item: Item) -> Samples:
        file, group, row = self._places[item.id]
        with self._lock:
            if self._open is None or self._open[0] != (file, group):
                self._open = (file, group), _audio_column(file, group)
            cell = self._open[1][row].as_py()
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            raise EartestError(f"The audio of {item.id} is missing from {file}.")
        return read_audio(content, f"The audio of {item.id}")


def _columns(file: Path, table: Any, required: Sequence[str]) -> dict[str, str]:
    columns = {name.casefold(): name for name in table.schema_arrow.names}
    if missing := [name for name in required if name not in columns]:
        raise EartestError(
            f"{file} lacks the columns {', '.join(missing)}. It has: {', '.join(columns.values())}."
        )
    return columns


def _audio_column(file: Path, group: int) -> Any:
    try:
        with pyarrow.parquet.ParquetFile(file) as table:
            return table.read_row_group(group, [_columns(file, table, ["audio"])["audio"]]).column(
                0
            )
    except (pyarrow.ArrowException, OSError) as error:
        raise EartestError(
            f"The audio in {file} is corrupt ({error}). Download it again."
        ) from error


def _rows(file: Path, sizes: list[bytes]) -> Iterator[tuple[Item, _Place]]:
    with pyarrow.parquet.ParquetFile(file) as table:
        columns = _columns(file, table, REQUIRED_FIELDS)
        # `datasets` stores a class label as a number, and its names in the schema.
        features = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}")).get(
            "info", {}
        )
        classes = {
            name: dict(enumerate(f["names"]))
            for name, f in features.get("features", {}).items()
            if "names" in f
        }
        for group in range(table.num_row_groups):
            sizes.append(b"%d," % table.metadata.row_group(group).total_byte_size)
            records = table.read_row_group(
                group, [columns[name] for name in _FIELDS if name in columns]
            ).to_pylist()
            for row, record in enumerate(records):
                named = {
                    name: classes[name].get(value) if name in classes else value
                    for name, value in record.items()
                }
                yield item_from_record(named, str(file)), _Place(file, group, row)
