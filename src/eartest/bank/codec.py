"""How a bank's manifest, index and credits are stored. `fact_tables` stores its facts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, cast, get_args

import msgspec

from eartest.bank.clips import RETIRED, SPLITS, Clip, ClipKind
from eartest.errors import EartestError
from eartest.files import write_file, write_lines
from eartest.records import json_line, read_lines, read_versioned, write_json
from eartest.tables import composed, format_table

FORMAT = 2
MANIFEST_FILE = "bank.json"
INDEX_FILE = "clips.jsonl"
CREDITS_FILE = "credits.csv"
NOTICES_FILE = "NOTICES.txt"
LOCK_FILE = ".lock"
LONGEST_WAIT_SECONDS = 30

Inheritance = Literal["everything", "facts", "nothing"]
"""What a bank takes from the bundled one."""

_Level = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]  # So that NaN is refused.
_SAFE_IN_A_PATH = re.compile(r"[\w-]+")


class _StoredClip(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A line of the index, with the fields of `Clip` in their order."""

    id: str
    kind: ClipKind
    frames: int
    rms: _Level
    peak: _Level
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
    # Since format 2:
    split: str = ""
    take_of: str = ""
    tagged: str = ""
    loudness: _Level | None = None

    def __post_init__(self) -> None:
        # These become parts of a path, and banks and datasets are passed around.
        if not _SAFE_IN_A_PATH.fullmatch(self.id + self.sha256):
            raise ValueError("its id or checksum is not safe in a file's name")
        if self.split not in ("", *SPLITS, RETIRED):
            raise ValueError(f"there is no split {self.split!r}")
        # Format 1 took labels from folder names as they were.
        self.label, self.speaker = composed(self.label), composed(self.speaker)


def read_index(folder: Path) -> dict[str, Clip]:
    """The clips that the folder itself holds, by id."""
    path = folder / INDEX_FILE
    lines = read_lines(_StoredClip, path) if path.exists() else ()
    return {line.id: Clip(*msgspec.structs.astuple(line)) for line in lines}


def write_index(folder: Path, clips: Iterable[Clip]) -> None:
    ordered = sorted(clips, key=lambda clip: (clip.kind, clip.id))
    lines = (msgspec.convert(clip, _StoredClip, from_attributes=True) for clip in ordered)
    write_lines(folder / INDEX_FILE, map(json_line, lines))


def write_credits(folder: Path, clips: Iterable[Clip], notices: str = "") -> None:
    rows = sorted((clip.id, clip.author, clip.licence, clip.source) for clip in clips)
    write_file(folder / CREDITS_FILE, format_table(["clip", "author", "licence", "source"], rows))
    if notices:
        write_file(folder / NOTICES_FILE, notices)


def read_inheritance(folder: Path) -> Inheritance:
    """Refuses a folder that is not a bank, or whose format is too new."""
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise EartestError(
            f"{folder} is not a bank: it has no {MANIFEST_FILE}. Make one with `eartest bank add`."
        )
    inherits = read_versioned(path, FORMAT).get("inherits")
    if inherits not in get_args(Inheritance):
        raise EartestError(f'In {path}, "inherits" must be "everything", "facts" or "nothing".')
    return cast(Inheritance, inherits)


def belongs_to_a_set(folder: Path) -> bool:
    """Whether this is the bank inside a generated set, whose fingerprint covers its clips."""
    folder = folder.resolve()
    return folder.name == "bank" and (folder.parent / "dataset.json").is_file()


@contextmanager
def locked(folder: Path, wait_seconds: float = LONGEST_WAIT_SECONDS) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Slow to load, and reading a bank has no need of it.

    try:
        with FileLock(folder / LOCK_FILE, timeout=wait_seconds):
            yield
    except Timeout as error:
        raise EartestError(
            f"Another process is changing the bank {folder}. Wait for it to finish."
        ) from error


def upgrade_manifest(folder: Path) -> None:
    """Before a change, so that an older eartest asks to be upgraded and does not report damage."""
    if read_versioned(folder / MANIFEST_FILE, FORMAT)["format"] < FORMAT:
        write_manifest(folder, read_inheritance(folder))


def write_manifest(folder: Path, inherits: Inheritance) -> None:
    write_json(folder / MANIFEST_FILE, {"format": FORMAT, "inherits": inherits})
