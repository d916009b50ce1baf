"""Tables on stdout."""

import io
import sys
from collections.abc import Iterable
from textwrap import wrap

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from eartest.display.tables import Table, one_line
from eartest.notes import is_urgent

_UNWRAPPED = 400
_BRIEF = 80
_IN_ASCII = str.maketrans("█░", "#.")


def show(tables: Iterable[Table | None]) -> None:
    _print(tables, Console(width=None if sys.stdout.isatty() else _UNWRAPPED, highlight=False))


def show_in_brief(table: Table) -> None:
    """In 80 columns, with no rules. A note without a space, such as a signature, stays whole."""
    console = Console(width=_UNWRAPPED, highlight=False)
    rows = [table.header, *table.rows]
    widths = [max(len(one_line(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = [(line, "bold") for line in wrap(one_line(table.title), _BRIEF)]
    for row in rows:
        cells = (
            format(one_line(cell), f"{'>' if table.is_numeric(column) else '<'}{widths[column]}")
            for column, cell in enumerate(row)
        )
        lines.append(("  ".join(cells).rstrip(), ""))
    lines.append(("", ""))
    for note in table.notes:
        wrapped = wrap(one_line(note), _BRIEF, break_long_words=False, break_on_hyphens=False)
        lines += [(line, "yellow" if is_urgent(note) else "") for line in wrapped]
    for line, style in lines:
        console.print(
            Text(line.translate(_IN_ASCII) if console.options.ascii_only else line, style)
        )


def as_text(tables: Iterable[Table | None]) -> str:
    text = io.StringIO()
    plain = Console(file=text, width=_UNWRAPPED, color_system=None, force_jupyter=False)
    _print(tables, plain)
    return text.getvalue().rstrip()


def _print(tables: Iterable[Table | None], console: Console) -> None:
    for table in filter(None, tables):
        console.print(Text(one_line(table.title), "bold"))
        if table.rows:
            console.print(_drawn(table), crop=False)
        for note in table.notes:
            console.print(Text(one_line(note), "yellow" if is_urgent(note) else ""))
        console.print()


def _drawn(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(
        box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0)
    )
    for column, name in enumerate(map(one_line, table.header)):
        if table.is_numeric(column):
            # Where the terminal is narrow, headers give way and figures do not.
            widest = max(len(str(row[column])) for row in table.rows)
            drawn.add_column(Text(name), justify="right", min_width=widest, overflow="fold")
        else:
            drawn.add_column(Text(name), overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(one_line(cell)) for cell in row))
    return drawn
