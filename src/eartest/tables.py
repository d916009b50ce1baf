"""CSV tables as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from eartest.errors import EartestError
from eartest.files import read_text

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 30
_COLUMN_SPELLINGS = {"license": "licence", "filename": "file", "file_name": "file"}
_TRUTH = {
    "yes": True,
    "y": True,
    "true": True,
    "1": True,
    "no": False,
    "n": False,
    "false": False,
    "0": False,
}
_UNKNOWN = {"", "?", "-", "unknown", "n/a", "na", "null"}
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_label(text: str) -> str:
    """`Car horn`, `car-horn` and `CAR_HORN` are one label."""
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]

    def error(self, problem: str) -> EartestError:
        return EartestError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        value = self.cells.get(column, "")
        return "" if value.casefold() in _UNKNOWN else value

    def required(self, column: str) -> str:
        if not self.text(column):
            raise self.error(f"the column {column!r} is empty.")
        return self.text(column)

    def label(self, column: str) -> str:
        return as_label(self.text(column))

    def labels(self, column: str) -> frozenset[str]:
        return frozenset(
            as_label(part) for part in re.split(r"[,;|]", self.text(column)) if part.strip()
        )

    def choice(
        self, column: str, choices: Collection[str], synonyms: Mapping[str, str] | None = None
    ) -> str:
        value = self.label(column)
        value = (synonyms or {}).get(value, value)
        if value and value not in choices:
            raise self.error(
                f"{column} is {self.text(column)!r}; write one of: {', '.join(choices)}."
            )
        return value

    def truth(self, column: str) -> bool | None:
        value = self.label(column)
        if value and value not in _TRUTH:
            raise self.error(
                f"{column} is {self.text(column)!r}; write yes or no, or leave it empty."
            )
        return _TRUTH.get(value)

    def number(self, column: str) -> float | None:
        value = self.text(column)
        if not value:
            return None
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", value):
            raise self.error(
                f"{column} is {value!r}, which reads two ways. Write it without a thousands separator."
            )
        if not re.fullmatch(r"(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", value):
            raise self.error(f"{column} is {value!r}; write a plain number such as 1500 or 0.5.")
        return float(value.replace(",", "."))


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Read the rows under the first line that names the required columns, whatever separates them."""
    lines = io.StringIO(read_text(path, max_megabytes=50)).readlines()
    known = [*required, *optional]
    try:
        start, separator, header = _find_header(path, lines, required, known)
        reader = csv.reader(
            lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True
        )
        rows = []
        for raw in reader:
            cells = [_unescaped(" ".join(cell.split())) for cell in raw]
            if not any(cells) or _column_names(cells) == header:
                continue
            row = Row(path, start + 1 + reader.line_num, dict(zip(header, cells, strict=False)))
            if any(cells[len(header) :]):
                raise row.error(
                    f"more cells than columns. Put quotes around a cell that contains {separator!r}."
                )
            rows.append(row)
    except csv.Error as error:
        raise EartestError(
            f"{path} is not a readable table ({error}). Look for an unclosed quote."
        ) from error
    return rows


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], known: list[str]
) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        splits = {
            s: _column_names(next(csv.reader([line], delimiter=s, skipinitialspace=True)))
            for s in _SEPARATORS
        }
        separator = max(splits, key=lambda s: len(set(known) & set(splits[s])))
        header = splits[separator]
        if not set(required) <= set(header):
            continue
        for name in header:
            if name in known and header.count(name) > 1:
                raise EartestError(f"{path} has the column {name!r} twice. Remove one.")
            # A misspelt column would silently drop its facts; other extra columns are the user's notes.
            if name not in known and (
                close := get_close_matches(name, set(known) - set(header), n=1, cutoff=0.65)
            ):
                raise EartestError(
                    f"{path} has an unknown column {name!r}. Did you mean {close[0]!r}?"
                )
        return index, separator, header
    raise EartestError(f"{path} needs a header row with the columns: {', '.join(required)}.")


def _column_names(cells: Iterable[str]) -> list[str]:
    return [_COLUMN_SPELLINGS.get(as_label(cell), as_label(cell)) for cell in cells]


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\r\n")
    for row in (header, *rows):
        writer.writerow(
            f"'{c}" if isinstance(c, str) and c.lstrip().startswith(_FORMULA_STARTS) else c
            for c in row
        )
    return output.getvalue().replace("\r\n", "\n")
