"""A table as data, and its forms as text. A model's words in a cell stay text in every form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eartest.printable import printable
from eartest.stats.intervals import Interval
from eartest.tables import format_table

MISSING_VALUE = "n/a"


@dataclass(frozen=True)
class Number:
    """Shown as `text`, and exported to CSV as `value`."""

    value: float | None
    text: str
    is_best: bool = False
    """It is set in bold."""
    aside: str = ""
    """Its interval, which Markdown and LaTeX add in a table that has no columns for one."""

    def __str__(self) -> str:
        return self.text


Cell = str | Number


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    owner: str | None = None
    """The run that it is about, if it is about one."""

    def without(self, *names: str) -> "Table":
        """The same table, less the columns with these names."""
        return self._of_columns([n for n, name in enumerate(self.header) if name not in names])

    def leading_with(self, *names: str) -> "Table":
        """The same table, with any columns of these names straight after its first."""
        moved = [self.header.index(name) for name in names if name in self.header]
        return self._of_columns(list(dict.fromkeys([0, *moved, *range(len(self.header))])))

    def _of_columns(self, places: Sequence[int]) -> "Table":
        rows = [[row[place] for place in places] for row in self.rows]
        return replace(self, header=[self.header[place] for place in places], rows=rows)

    def is_numeric(self, column: int) -> bool:
        return all(isinstance(row[column], Number) for row in self.rows)


def number(value: float | None, form: str = ",") -> Number:
    without_minus_zero = form.replace(".", "z.")
    return Number(value, MISSING_VALUE if value is None else format(value, without_minus_zero))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(value: float | None, sign: str = "") -> Number:
    return number(value, f"{sign}.1%")


def in_points(least: float, most: float) -> str:
    """A range of shares in whole points, or one figure if its ends round alike."""
    return " to ".join(dict.fromkeys(f"{100 * share:z.0f}" for share in (least, most)))


def interval(bounds: Interval | None, sign: str = "") -> list[Number]:
    return [percent(bound, sign) for bound in bounds or (None, None)]


def one_line(cell: Cell) -> str:
    """Without line breaks, and with terminal escapes and other control characters spelt out."""
    return printable(" ".join(str(cell).split()))


def as_csv(table: Table) -> str:
    def plain(cell: Cell) -> object:
        if isinstance(cell, str):
            return one_line(cell)
        return None if cell.value is None else round(cell.value, 6)

    header = [one_line(name) for name in table.header]
    return format_table(header, ([plain(cell) for cell in row] for row in table.rows))


def as_markdown(table: Table) -> str:
    def marked(cell: Cell) -> str:
        if isinstance(cell, str):
            return escaped(cell)
        figure = f"**{escaped(cell)}**" if cell.is_best else escaped(cell)
        return f"{figure} {escaped(cell.aside)}".strip()

    def escaped(cell: Cell) -> str:
        text = one_line(cell).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"([\\`*_\[\]|~$]|:(?=//))", r"\\\1", text)

    rule = "|".join(
        "---:" if table.is_numeric(column) else "---" for column in range(len(table.header))
    )
    header, *rows = (f"| {' | '.join(map(marked, row))} |" for row in (table.header, *table.rows))
    notes = [f"\n{escaped(note)}" for note in table.notes]
    return "\n".join([f"## {escaped(table.title)}", "", header, f"|{rule}|", *rows, *notes, ""])
