"""Rulings on replies, by judges and by people, and how a run folder stores them.

Each rater has a manifest and a log of its own, so the replies are never touched. In format 2 a
person's log may rule on a reply again, and the last line counts.
"""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from eartest.errors import EartestError
from eartest.files import safe_file_name
from eartest.records import as_record, read_log, read_versioned, write_json
from eartest.runs.codec import differences
from eartest.runs.run import Run

FORMAT = 2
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

    @property
    def title(self) -> str:
        return self.name if self.source == "judge" else f"{self.name} (person)"

    def verdicts(self, run: Run) -> dict[Cell, Verdict]:
        """Its verdict on each reply in the run's scope, in the order in which it came to them.

        A judge's first verdict counts. A person may put a slip right, so their last one does.
        """
        found: dict[Cell, Verdict] = {}
        for record in read_log(dict, self.log):
            row, repeat = run.positions.get(str(record.get("id"))), record.get("repeat")
            if row is not None and isinstance(repeat, int) and 0 <= repeat < run.manifest.repeats:
                cell = Cell(row, repeat)
                verdict = Verdict(record.get("relevant"), record.get("correct"), record.get("kind"))
                if self.source == "person" or cell not in found:
                    found[cell] = verdict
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
        if not path.name.startswith("."):  # macOS leaves a `._` file beside each that it copies.
            manifest = _read_manifest(path)
            yield Rater(manifest.name, manifest.source, path.with_suffix(".jsonl"))


def register(run: Run, name: str, source: Source, identity: dict[str, Any]) -> Rater:
    """Begin a rater's log, or go on with it if its settings are unchanged."""
    rater = _known_rater(run, name, source) or _new_rater(run, name, source)
    path = rater.log.with_suffix(".json")
    has_ruled = path.exists() and any(read_log(dict, rater.log))
    if has_ruled and (changed := differences(_read_manifest(path).identity, identity)):
        raise EartestError(
            f"{name} has judged this run with other settings: {changed}. "
            f"Move {rater.log} away to judge anew."
        )
    write_json(path, {"format": FORMAT, "name": rater.name, "source": source, "identity": identity})
    return rater


def _known_rater(run: Run, name: str, source: Source) -> Rater | None:
    """Found by its manifest, since macOS may respell an accented letter in a file's name."""
    for rater in raters(run):
        if rater.source == source and _composed(rater.name) == _composed(name):
            return rater
    return None


def _new_rater(run: Run, name: str, source: Source) -> Rater:
    name = _composed(name)
    name_hash = hashlib.sha256(name.encode()).hexdigest()[:6]
    log = run.folder / _FOLDER / f"{source}-{safe_file_name(name)}-{name_hash}.jsonl"
    return Rater(name, source, log)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _read_manifest(path: Path) -> _Manifest:
    return as_record(_Manifest, read_versioned(path, FORMAT), str(path))
