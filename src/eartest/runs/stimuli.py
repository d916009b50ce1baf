"""What a run's replies were given, where its identity does not say: the codec of stimuli.json."""

from dataclasses import dataclass, field
from pathlib import Path

from eartest.records import as_record, read_versioned, write_json

FORMAT = 1
STIMULI_FILE = "stimuli.json"


@dataclass(frozen=True)
class Stimuli:
    records: str | None = None
    """A hash of the dataset's ids, questions and labels. None if its items are recipes."""
    checksums: dict[str, str] = field(default_factory=dict)
    """By item id, of the audio, or of the transcript that was sent in its place."""
    joined: bool = False
    """Whether a one-shot example's audio was joined to the item's."""
    joined_on_request: bool = False
    """Whether the user asked for that, as opposed to the model."""


def read_stimuli(folder: Path) -> Stimuli | None:
    """None for a run of format 1, which stored none."""
    path = folder / STIMULI_FILE
    return as_record(Stimuli, read_versioned(path, FORMAT), str(path)) if path.is_file() else None


def write_stimuli(folder: Path, stimuli: Stimuli) -> None:
    record = {
        "format": FORMAT,
        "records": stimuli.records,
        "joined": stimuli.joined,
        "joined_on_request": stimuli.joined_on_request,
        "checksums": stimuli.checksums,
    }
    write_json(folder / STIMULI_FILE, record)
