"""One short recording, and how it is written in a bank's index."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args

from eartest.audio.io import Decibels
from eartest.errors import EartestError
from eartest.files import json_line, read_text, write_file

ClipKind = Literal["question", "speech", "sound", "scene", "tune"]
INDEX_FILE = "clips.jsonl"


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    id: str
    kind: ClipKind
    frames: int
    rms: Decibels
    peak: Decibels
    sha256: str
    label: str = ""
    countable: bool = False
    speaker: str = ""
    text: str = ""
    heard: str = ""
    heard_language: str = ""
    checked_by: str = ""
    source: str = ""
    author: str = ""
    licence: str = ""

    @property
    def file(self) -> str:
        # Named by content, so that a new take never overwrites one that the index still lists.
        return f"clips/{self.kind}/{self.id}-{self.sha256[:8]}.ogg"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_index(folder: Path) -> dict[str, Clip]:
    path = folder / INDEX_FILE
    clips = {}
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        if not line.strip():
            continue
        try:
            clip = Clip(**json.loads(line))
            # These become parts of a path, and banks and datasets are passed around.
            if clip.kind not in get_args(ClipKind) or not re.fullmatch(
                r"[\w-]+", clip.id + clip.sha256
            ):
                raise ValueError("bad kind or id")
        except (ValueError, TypeError) as error:
            raise EartestError(
                f"{path}, line {number} is damaged ({error}). Restore the file."
            ) from error
        clips[clip.id] = clip
    return clips


def write_index(folder: Path, clips: Iterable[Clip]) -> None:
    records = (
        {
            field.name: value
            for field in fields(Clip)
            if (value := getattr(clip, field.name)) != field.default
        }
        for clip in sorted(clips, key=lambda clip: (clip.kind, clip.id))
    )
    write_file(folder / INDEX_FILE, "".join(map(json_line, records)))
