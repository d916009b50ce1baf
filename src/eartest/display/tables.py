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
        kept = [place for place, name in enumerate(self.header) if name not in names]
        rows = [[row[place] for place in kept] for row in self.rows]
        return replace(self, header=[self.header[place] for place in kept], rows=rows)

    def is_numeric(self, column: int) -> bool:
        return all(isinstance(row[column], Number) for row in self.rows)


def number(value: float | None, form: str = ",") -> Number:
    return Number(value, MISSING_VALUE if value is None else format(value, form))


def percent(value: float | None, sign: str = "") -> Number:
    return number(value, f"{sign}.1%")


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
