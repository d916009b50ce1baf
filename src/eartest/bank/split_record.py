"""A bank's splits.csv, which says where each tie went. Its owner edits it too."""

from collections.abc import Container, Mapping
from pathlib import Path

from eartest.bank.clips import SPLITS
from eartest.bank.recordings import Tie
from eartest.bank.wording import words_of
from eartest.files import write_file
from eartest.tables import Row, as_label, format_table, read_table, update_table

SPLITS_FILE = "splits.csv"
_COLUMNS = ("kind", "name", "split")
_KINDS = ("speaker", "recording", "tune", "words")


def read_sides(folder: Path) -> dict[Tie, str]:
    sides: dict[Tie, str] = {}
    for tie, row in _rows(folder):
        if (side := row.choice("split", SPLITS)) and sides.setdefault(tie, side) != side:
            raise row.error(f"the {tie.kind} {tie.name!r} is in both splits. Keep one of the rows.")
    return sides


def write_sides(folder: Path, sides: Mapping[Tie, str]) -> None:
    """Set these rows, and keep every other row, column and cell."""
    path, rows = folder / SPLITS_FILE, _rows(folder)
    listed = {tie for tie, _ in rows}
    new = sorted((*tie, side) for tie, side in sides.items() if tie not in listed)
    if not path.exists():
        write_file(path, format_table(_COLUMNS, new))
        return
    changed = {row.line: {"split": sides[tie]} for tie, row in rows if tie in sides}
    appended = [dict(zip(_COLUMNS, cells, strict=True)) for cells in new]
    update_table(path, _COLUMNS, (), changed=changed, appended=appended)


def require_known(folder: Path, known: Container[Tie]) -> None:
    """A misspelt row would leave what it was meant for to chance."""
    unknown = [(tie, row) for tie, row in _rows(folder) if row.text("split") and tie not in known]
    if unknown:
        (tie, row), *others = unknown
        lines = ", ".join(str(other.line) for _, other in others)
        raise row.error(
            f"no clip has the {tie.kind} {row.text('name')!r}. Correct or delete the row, or add "
            "its clips first. A recording goes by its take_of in clips.jsonl, or else by its id."
            + (f" No clip fits these lines either: {lines}." if others else "")
        )


def _rows(folder: Path) -> list[tuple[Tie, Row]]:
    path = folder / SPLITS_FILE
    rows = read_table(path, required=_COLUMNS) if path.exists() else []
    return [(_tie_in(row), row) for row in rows]


def _tie_in(row: Row) -> Tie:
    row.required("kind")
    kind, name = row.choice("kind", _KINDS), row.required("name")
    return Tie(kind, as_label(words_of(name) if kind == "words" else name))
