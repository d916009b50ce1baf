"""Rulings on replies, by judges and by people, and how a run folder stores them.

Each rater has a manifest and a log of its own, so the replies are never touched.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from eartest.errors import EartestError
from eartest.files import read_versioned, safe_file_name, write_json
from eartest.runs.codec import differences
from eartest.runs.folder import Run
from eartest.runs.log import read_log
from eartest.validation import validated

FORMAT = 1
Source = Literal["judge", "person"]
_FOLDER = "verdicts"


class Cell(NamedTuple):
    """Which reply of a run is meant."""

    row: int
    repeat: int


class Verdict(NamedTuple):
    """A field is None where it was not asked, or could not be read."""

    relevant: bool | None
    correct: bool | None = None
    kind: str | None = None

    @property
    def ruling(self) -> str:
        if self.relevant is False:
            return "irrelevant"
        if not self.relevant or self.correct is None:
            return "unreadable"
        return "correct" if self.correct else "incorrect"


@dataclass(frozen=True)
class _Manifest:
    name: str
    source: Source
    identity: dict[str, Any]
    """The settings that must stay the same while it rules."""


class Rater(NamedTuple):
    name: str
    source: Source
    log: Path

    def verdicts(self, run: Run) -> dict[Cell, Verdict]:
        """Its first verdict on each reply in the run's scope."""
        found: dict[Cell, Verdict] = {}
        for record in read_log(self.log):
            row, repeat = run.positions.get(str(record.get("id"))), record.get("repeat")
            if row is not None and isinstance(repeat, int) and 0 <= repeat < run.manifest.repeats:
                verdict = Verdict(record.get("relevant"), record.get("correct"), record.get("kind"))
                found.setdefault(Cell(row, repeat), verdict)
        return found


def encode_verdict(
    run: Run, cell: Cell, verdict: Verdict, said: Sequence[str] | None = None
) -> dict[str, Any]:
    """A line of a rater's log. `said` is a judge's own words."""
    record = {
        "id": run.items[cell.row].id,
        "repeat": cell.repeat,
        "relevant": verdict.relevant,
        "correct": verdict.correct,
        "kind": verdict.kind,
    }
    return record if said is None else {**record, "said": list(said)}


def raters(run: Run) -> Iterator[Rater]:
    for path in sorted((run.folder / _FOLDER).glob("*.json")):
        manifest = _read_manifest(path)
        yield Rater(manifest.name, manifest.source, path.with_suffix(".jsonl"))


def register(run: Run, name: str, source: Source, identity: dict[str, Any]) -> Rater:
    """Begin a rater's log, or go on with it if its settings are unchanged."""
    name_hash = hashlib.sha256(name.encode()).hexdigest()[:6]
    path = run.folder / _FOLDER / f"{source}-{safe_file_name(name)}-{name_hash}.json"
    rater = Rater(name, source, path.with_suffix(".jsonl"))
    has_ruled = path.exists() and any(read_log(rater.log))
    if not has_ruled:
        write_json(path, {"format": FORMAT, "name": name, "source": source, "identity": identity})
    elif changed := differences(_read_manifest(path).identity, identity):
        raise EartestError(
            f"{name} has judged this run with other settings: {changed}. "
            f"Move {rater.log} away to judge anew."
        )
    return rater


def _read_manifest(path: Path) -> _Manifest:
    return validated(_Manifest, read_versioned(path, FORMAT), str(path))
