"""A report's tables and figures, as files of their own."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import Path

from eartest.display.latex import as_latex
from eartest.display.tables import Table, as_csv, as_markdown
from eartest.files import safe_file_name, write_file
from eartest.report.contents import Contents


def export_tables(contents: Contents, folder: Path) -> None:
    """A table about one run is named after it, as in `tasks-my-model`."""
    stems: set[str] = set()
    for table in contents.tables:
        stem = _unused(f"{table.name}-{table.owner}" if table.owner else table.name, stems)
        stems.add(stem)
        write_file(folder / f"{stem}.md", as_markdown(table))
        write_file(folder / f"{stem}.tex", as_latex(table))
        write_file(folder / f"{stem}.csv", as_csv(_with_owner(table)))


def export_figures(contents: Contents, folder: Path) -> None:
    stems = dict(contents.figures)
    for curve in (*contents.curves, *contents.checkpoints):
        stems[_unused(f"curve-{curve.name}", stems)] = curve.figure
    for stem, figure in stems.items():
        write_file(folder / f"{stem}.svg", figure.wide)


def _unused(name: str, taken: Collection[str]) -> str:
    """A name that is fit for a file, even where letter case is ignored."""
    kind, dash, whose = name.partition("-")
    stem = kind + dash + (safe_file_name(whose) if dash else "")
    lowered = {other.lower() for other in taken}
    numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(choice for choice in numbered if choice.lower() not in lowered)


def _with_owner(table: Table) -> Table:
    """A CSV file has no title to say whose it is."""
    if not table.owner:
        return table
    rows = [[*row, table.owner] for row in table.rows]
    return replace(table, header=[*table.header, "run"], rows=rows)
