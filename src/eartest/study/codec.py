"""What a listening test adds to a run folder. The run's format version covers it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from eartest.runs.log import read_log
from eartest.study.design import Study

LISTENERS_FILE = "listeners.jsonl"
PLAYS_FILE = "plays.jsonl"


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


def encode_listener(code: str, number: int) -> dict[str, Any]:
    return {"code": code, "listener": number + 1}


def read_codes(folder: Path) -> list[str]:
    """The listeners' codes, in the order in which they enrolled."""
    return [record["code"] for record in read_log(folder / LISTENERS_FILE)]


def encode_play(play: Play) -> dict[str, Any]:
    return {"id": play.item_id, "repeat": play.listener}


def read_plays(folder: Path) -> Iterator[Play]:
    return (Play(record["id"], record["repeat"]) for record in read_log(folder / PLAYS_FILE))
