"""What a listening test adds to a run folder. The run's format version covers it.

Format 2 adds each listener's block and ticket, and the line that holds the secret link.
Format 3 stores a play when it starts and not when it ends, and adds its ticket.
"""

from pathlib import Path
from typing import NamedTuple

import msgspec

from eartest.errors import EartestError
from eartest.records import read_log
from eartest.study.design import Study

LISTENERS_FILE = "listeners.jsonl"
PLAYS_FILE = "plays.jsonl"


class Enrolment(NamedTuple):
    number: int
    """Counted from 0. The run stores it as the repeat."""
    code: str
    block: int
    """Counted from 0."""
    ticket: str | None = None
    """The page's name for its request to join, by which a repeat of that request is known."""

    def stored(self) -> "_StoredEnrolment":
        return _StoredEnrolment(self.code, self.number + 1, self.block + 1, self.ticket)


class _StoredEnrolment(msgspec.Struct, omit_defaults=True):
    """Its numbers count from 1, as the host is shown them."""

    code: str
    listener: int
    block: int | None = None
    ticket: str | None = None


class SecretLink(msgspec.Struct):
    link: str


class Play(msgspec.Struct, rename={"item_id": "id", "listener": "repeat"}, omit_defaults=True):
    item_id: str
    listener: int
    ticket: int | None = None
    """The page's name for its request to play, by which a repeat of that request is known."""


def read_enrolments(folder: Path, study: Study, known_listeners: int) -> list[Enrolment]:
    """Every listener in order, of whom the rest of the run knows `known_listeners`.

    A gap is refused, since it would give one listener's answers to another.
    """
    path = folder / LISTENERS_FILE
    found = {}
    for stored in read_log(_StoredEnrolment, path):
        number = stored.listener - 1
        # In format 1, listeners took the blocks in turn.
        block = stored.block - 1 if stored.block else number % study.blocks
        found[number] = Enrolment(number, stored.code, block, stored.ticket)
    numbers = range(max(known_listeners, len(found)))
    if lost := [number for number in numbers if number not in found]:
        fault = f"has no code for listener {lost[0] + 1}" if path.exists() else "is missing"
        raise EartestError(
            f"{path} {fault}, so the study cannot go on. Restore that file from the folder in "
            f"which the study was served. `eartest score {folder}` works without it."
        )
    return [found[number] for number in numbers]
