"""CSV tables as people type them and spreadsheets save them."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eartest.errors import EartestError
from eartest.files import read_text, write_file

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 30
_COLUMN_SPELLINGS = {"license": "licence", "filename": "file", "file_name": "file"}
_SHORTEST_MISSPELT = 4
_VOWELS = re.compile("[aeiouy_]")
_TRUTH = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
    # A spreadsheet saves TRUE and FALSE in the language of its menus.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), False),
}
_UNKNOWN = {"", "?", "-", "unknown", "n/a", "na", "null"}
_FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_READS_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,500 may be 1500 or 1.5.


def as_label(text: str) -> str:
    """`Car horn`, `car-horn` and `CAR_HORN` are one label, however their accents are stored."""
    return composed(re.sub(r"[\s_-]+", "_", text.strip().casefold()))


def composed(text: str) -> str:
    """With each accented letter as one character. In file names, macOS stores it as two."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Row:
    """One line of a table. Each method reads a cell, which is empty if its column is absent."""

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

    def required_label(self, column: str) -> str:
        return as_label(self.required(column))

    def labels(self, column: str) -> frozenset[str]:
        parts = re.split(r"[,;|]", self.text(column))
        return frozenset(as_label(part) for part in parts if part.strip())

    def names(self, column: str) -> frozenset[str]:
        """Names that keep their case and may hold commas, so only `|` separates them."""
        return frozenset(part.strip() for part in self.text(column).split("|") if part.strip())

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
        if _READS_TWO_WAYS.fullmatch(value):
            raise self.error(
                f"{column} is {value!r}, which reads two ways. "
                "Write it without a thousands separator."
            )
        if not _NUMBER.fullmatch(value):
            raise self.error(f"{column} is {value!r}; write a plain number such as 1500 or 0.5.")
        return float(value.replace(",", "."))


class _Header(NamedTuple):
    line: int  # Counted from 1.
    separator: str
    names: list[str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Read the rows under the first line that names the required columns, with any separator."""
    lines = io.StringIO(read_text(path, max_megabytes=50)).readlines()
    known = {*required, *optional}
    try:
        header = _find_header(path, lines, required, known)
        _check_column_names(path, header.names, known)
        return _rows_under(header, path, lines)
    except csv.Error as error:
        raise EartestError(
            f"{path} is not a readable table ({error}). Look for an unclosed quote."
        ) from error


def _find_header(path: Path, lines: list[str], required: Sequence[str], known: set[str]) -> _Header:
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], start=1):
        readings = [_as_header(number, line, separator) for separator in _SEPARATORS]
        best = max(readings, key=lambda reading: len(known.intersection(reading.names)))
        if set(required) <= set(best.names):
            return best
    raise EartestError(f"{path} needs a header row with the columns: {', '.join(required)}.")


def _as_header(number: int, line: str, separator: str) -> _Header:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return _Header(line=number, separator=separator, names=_column_names(cells))


def _check_column_names(path: Path, names: list[str], known: set[str]) -> None:
    """A misspelt column would silently drop its facts. Other extra ones are the user's notes."""
    absent = known - set(names)
    for name in names:
        if name in known:
            if names.count(name) > 1:
                raise EartestError(f"{path} has the column {name!r} twice. Remove one.")
        elif meant := [column for column in sorted(absent) if _is_misspelling(name, column)]:
            raise EartestError(
                f"{path} has an unknown column {name!r}. Did you mean {meant[0]!r}? "
                "If the column is your own, give it a name that is less alike."
            )


def _is_misspelling(name: str, column: str) -> bool:
    """A slip of one letter, or of the vowels. Short words are alike by chance, as `user` is."""
    if min(len(name), len(column)) < _SHORTEST_MISSPELT or name[0] != column[0]:
        return False
    likeness = SequenceMatcher(a=name, b=column).ratio()
    is_one_slip = abs(len(name) - len(column)) <= 1 and likeness >= 0.8
    has_same_consonants = _VOWELS.sub("", name) == _VOWELS.sub("", column)
    return is_one_slip or (has_same_consonants and likeness >= 0.65)


def _reader_under(header: _Header, lines: list[str]) -> "Reader":
    return csv.reader(
        lines[header.line :], delimiter=header.separator, skipinitialspace=True, strict=True
    )


def _rows_under(header: _Header, path: Path, lines: list[str]) -> list[Row]:
    reader = _reader_under(header, lines)
    rows = []
    for raw in reader:
        cells = [_unescaped(" ".join(cell.split())) for cell in raw]
        # As when two files are joined. The first cell is nearly always enough to tell.
        repeats_header = all(
            _column_names([cell]) == [name]
            for cell, name in zip_longest(cells, header.names, fillvalue="")
        )
        if repeats_header or not any(cells):
            continue
        row = Row(
            path=path,
            line=header.line + reader.line_num,
            cells=dict(zip(header.names, cells, strict=False)),
        )
        if any(cells[len(header.names) :]):
            raise row.error(
                "more cells than columns. "
                f"Put quotes around a cell that contains {header.separator!r}."
            )
        rows.append(row)
    return rows


def _column_names(cells: Iterable[str]) -> list[str]:
    return [_COLUMN_SPELLINGS.get(name, name) for name in map(as_label, cells)]


def update_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str],
    *,
    changed: Mapping[int, Mapping[str, object]],
    appended: Sequence[Mapping[str, object]],
    removed: Collection[int] = (),
) -> None:
    """Set some cells of a table, and keep the rest as its owner saved it.

    Args:
        path: A table that `read_table` reads.
        required: The columns that it must have, as for `read_table`.
        optional: The columns that it may have.
        changed: For the `line` of a row, its new cells by column. Absent columns are added.
        appended: The cells of new rows.
        removed: The `line` of each row to take out.
    """
    lines = io.StringIO(read_text(path)).readlines()
    header = _find_header(path, lines, required, {*required, *optional})
    written = dict.fromkeys(name for cells in (*changed.values(), *appended) for name in cells)
    added = [name for name in written if name not in header.names]
    names = [*header.names, *added]

    def with_cells(old: Sequence[str], new: Mapping[str, object]) -> list[object]:
        pairs = zip_longest(names, old[: len(header.names)], fillvalue="")
        return [_escaped(new[name]) if name in new else cell for name, cell in pairs]

    reader = _reader_under(header._replace(line=header.line - 1), lines)
    rows = []
    for old in reader:
        is_header = _column_names(old) == header.names
        line = header.line - 1 + reader.line_num
        new = {name: name for name in added} if is_header else changed.get(line, {})
        if line not in removed:
            rows.append(with_cells(old, new))
    rows += [with_cells([], cells) for cells in appended]

    text = "".join(lines[: header.line - 1]) + _as_csv(rows, header.separator)
    saved = path.read_bytes()
    mark = "\ufeff" if saved.startswith(codecs.BOM_UTF8) else ""  # By which Excel knows UTF-8.
    write_file(path, mark + (text.replace("\n", "\r\n") if b"\r\n" in saved else text))


def as_cell(value: object) -> object:
    """A value in the form that `Row.truth`, `Row.number` or `Row.labels` reads back."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        has_three_decimals = value == round(value, 3) and value != round(value, 2)
        # 1.125 could be taken for a thousand and more, but 1.1250 cannot.
        return f"{value:.10g}0" if has_three_decimals else f"{value:.10g}"
    if isinstance(value, frozenset):
        return "|".join(sorted(value))
    return value


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    return _as_csv((map(_escaped, row) for row in (header, *rows)), separator=",")


def _as_csv(rows: Iterable[Iterable[object]], separator: str) -> str:
    output = io.StringIO()
    # With this ending, the writer quotes a cell that holds either of its characters.
    csv.writer(output, delimiter=separator, lineterminator="\r\n").writerows(rows)
    return output.getvalue().replace("\r\n", "\n")


def _escaped(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
