"""Rulings on replies, by judges and by people, and how a run folder stores them.

Each rater has a manifest and a log of its own, so the replies are never touched. In format 2 a
person's log may rule on a reply again, and the last line counts. Format 3 says where a judge was.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from eartest.errors import EartestError
from eartest.files import safe_file_name
from eartest.models.identity import ModelIdentity, differences
from eartest.records import as_record, read_log, read_versioned, write_json
from eartest.runs.run import Run

FORMAT = 3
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
class RaterManifest:
    name: str
    source: Source
    identity: dict[str, Any]
    """The settings that must stay the same while it rules."""
    model: ModelIdentity | None = None
    """A judge's. People have none."""


class _StoredVerdict(msgspec.Struct, omit_defaults=True):
    id: str
    repeat: int
    relevant: bool | None
    correct: bool | None
    kind: str | None
    said: list[str] | None = None
    """A judge's own words."""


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
        for stored in read_log(_StoredVerdict, self.log):
            row = run.positions.get(stored.id)
            if row is not None and 0 <= stored.repeat < run.repeats:
                cell = Cell(row, stored.repeat)
                verdict = Verdict(stored.relevant, stored.correct, stored.kind)
                if self.source == "person" or cell not in found:
                    found[cell] = verdict
        return found


def encode_verdict(run: Run, cell: Cell, verdict: Verdict, said: list[str] | None = None) -> object:
    """A line of a rater's log."""
    return _StoredVerdict(run.items[cell.row].id, cell.repeat, *verdict, said)


def raters(run: Run) -> Iterator[Rater]:
    for path in sorted((run.folder / _FOLDER).glob("*.json")):
        if not path.name.startswith("."):  # macOS leaves a `._` file beside each that it copies.
            manifest = _read_manifest(path)
            yield Rater(manifest.name, manifest.source, path.with_suffix(".jsonl"))


def earlier_manifest(run: Run, name: str, source: Source) -> RaterManifest | None:
    """That of the rater with this name, if it has ruled on the run."""
    rater = _known_rater(run, name, source)
    has_ruled = rater and any(read_log(_StoredVerdict, rater.log))
    return _read_manifest(rater.log.with_suffix(".json")) if rater and has_ruled else None


def register(run: Run, wanted: RaterManifest, *, is_vouched_for: bool = False) -> Rater:
    """Begin a rater's log, or go on with it if the rater and its settings are unchanged."""
    name, source = wanted.name, wanted.source
    rater = _known_rater(run, name, source) or _new_rater(run, name, source)
    if earlier := earlier_manifest(run, name, source):
        changed = differences(earlier.identity, wanted.identity)
        if earlier.model and wanted.model:
            moved = "" if is_vouched_for else earlier.model.moves_to(wanted.model, name)
            changed = changed or earlier.model.changes_to(wanted.model) or moved
            wanted = replace(wanted, model=wanted.model.knowing(earlier.model))
        if changed:
            raise EartestError(
                f"{name} has judged this run with other settings: {changed}. "
                f"Move {rater.log} away to judge anew."
            )
    stored = {"format": FORMAT, **vars(replace(wanted, name=rater.name))}
    write_json(rater.log.with_suffix(".json"), stored)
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


def _read_manifest(path: Path) -> RaterManifest:
    return as_record(RaterManifest, read_versioned(path, FORMAT), str(path))
