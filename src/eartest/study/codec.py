"""What a listening test adds to a run folder. The run's format version covers it.

Format 2 adds each listener's block and ticket, and the line that holds the secret link.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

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


class Play(NamedTuple):
    item_id: str
    listener: int


def encode_study(study: Study) -> dict[str, Any]:
    """Part of the run's identity. A later setting must be left out where it has its default."""
    return {
        "consent": study.consent,
        "practice": study.practice,
        "replays": study.replays,
        "blocks": study.blocks,
        "overlap": study.overlap,
    }


def encode_enrolment(enrolment: Enrolment) -> dict[str, Any]:
    number, code, block, ticket = enrolment
    record = {"code": code, "listener": number + 1, "block": block + 1}
    return record if ticket is None else {**record, "ticket": ticket}


def read_enrolments(folder: Path, study: Study, known_listeners: int) -> list[Enrolment]:
    """Every listener in order, of whom the rest of the run knows `known_listeners`.

    A gap is refused, since it would give one listener's answers to another.
    """
    path = folder / LISTENERS_FILE
    found = {}
    for record in read_log(dict, path):
        if "code" in record and isinstance(record.get("listener"), int):
            number = record["listener"] - 1
            # In format 1, listeners took the blocks in turn.
            block = record["block"] - 1 if "block" in record else number % study.blocks
            found[number] = Enrolment(number, record["code"], block, record.get("ticket"))
    numbers = range(max(known_listeners, len(found)))
    if lost := [number for number in numbers if number not in found]:
        fault = f"has no code for listener {lost[0] + 1}" if path.exists() else "is missing"
        raise EartestError(
            f"{path} {fault}, so the study cannot go on. Restore that file from the folder in "
            f"which the study was served. `eartest score {folder}` works without it."
        )
    return [found[number] for number in numbers]


def encode_link(secret: str) -> dict[str, Any]:
    return {"link": secret}


def read_link(path: Path) -> str | None:
    """The secret part of a page's link, if this log holds one."""
    return next((record["link"] for record in read_log(dict, path) if "link" in record), None)


def encode_play(play: Play) -> dict[str, Any]:
    return {"id": play.item_id, "repeat": play.listener}


def read_plays(folder: Path) -> Iterator[Play]:
    return (Play(record["id"], record["repeat"]) for record in read_log(dict, folder / PLAYS_FILE))
