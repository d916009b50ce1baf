"""A CSV file of records, one a row, which both its owner and eartest edit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from eartest.files import read_text, write_file
from eartest.tables import Row, as_cell, format_table, read_table, update_table

Record = TypeVar("Record")


@dataclass(frozen=True)
class FactTable(Generic[Record]):
    """One CSV file: a column that names each row, and others that may be absent or empty.

    Format 2 added the `later_columns`. A name that resembles one is not taken for a misspelling,
    because an older table may hold its owner's notes under it.
    """

    file: str
    key: str
    columns: tuple[str, ...]
    later_columns: tuple[str, ...]
    parse: Callable[[Row], Record]

    def read(self, folder: Path) -> dict[str, Record]:
        path = folder / self.file
        return self.read_file(path) if path.exists() else {}

    def read_file(self, path: Path) -> dict[str, Record]:
        return self._records(self._rows(path))

    def read_changes(self, path: Path, folder: Path) -> dict[str, Record]:
        """Read a file of rows for a bank. Where it lacks a column, the bank's own cell holds."""
        table = folder / self.file
        held = (
            {row.label(self.key): row.cells for row in self._rows(table)} if table.exists() else {}
        )
        return self._records(
            replace(row, cells={**held.get(row.label(self.key), {}), **row.cells})
            for row in self._rows(path)
        )

    def write(self, folder: Path, records: Iterable[Record]) -> None:
        write_file(folder / self.file, self._as_text(records))

    def add(self, folder: Path, added: dict[str, Record]) -> list[str]:
        """Add records or change them, and keep every other cell, column and line of the file.

        Returns:
            Each fact that was overwritten, as in `the flies of bat was yes`.
        """
        path = folder / self.file
        held = self.read(folder)
        if held | added == held:
            return []
        if not path.exists():
            self.write(folder, added.values())
            return []

        backup = path.with_suffix(".csv.bak")
        if not backup.exists() and read_text(path) != self._as_text(held.values()):
            write_file(backup, path.read_bytes())
        changed, overwritten = {}, []
        for row in self._rows(path):
            old = self.parse(row)
            name = getattr(old, self.key)
            before, after = self._cells(old), self._cells(added.get(name, old))
            columns = [column for column in after if after[column] != before[column]]
            changed[row.line] = {column: after[column] for column in columns}
            overwritten += [f"the {c} of {name} was {row.text(c)}" for c in columns if row.text(c)]
        appended = [self._filled_cells(added[name]) for name in added if name not in held]
        update_table(path, [self.key], self.columns, changed=changed, appended=appended)
        return overwritten

    def _rows(self, path: Path) -> list[Row]:
        return read_table(path, required=[self.key], optional=self.columns)

    def _records(self, rows: Iterable[Row]) -> dict[str, Record]:
        records: dict[str, Record] = {}
        for row in rows:
            record = self.parse(row)
            name = getattr(record, self.key)
            if name in records and records[name] != record:
                raise row.error(f"{name!r} is listed twice, with different facts.")
            records[name] = record
        return records

    @property
    def _header(self) -> tuple[str, ...]:
        return self.key, *self.columns, *self.later_columns

    def _cells(self, record: Record) -> dict[str, object]:
        return {column: as_cell(getattr(record, column)) for column in self._header}

    def _filled_cells(self, record: Record) -> dict[str, object]:
        return {name: cell for name, cell in self._cells(record).items() if cell not in (None, "")}

    def _as_text(self, records: Iterable[Record]) -> str:
        return format_table(self._header, (list(self._cells(each).values()) for each in records))
