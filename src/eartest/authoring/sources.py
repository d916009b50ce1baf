"""Listing the recordings that a folder or a CSV file offers to a bank."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from eartest.bank.facts import Speaker, speaker_from
from eartest.errors import EartestError, unknown
from eartest.tables import Row, as_label, read_table

COLUMNS = (
    "file",
    "label",
    "kind",
    "text",
    "speaker",
    "gender",
    "age",
    "accent",
    "language",
    "licence",
    "author",
)
KINDS = ("sound", "event", "scene", "tune", "speech", "question")
ASKER = "asker"
_KIND_WORDS = {"music": "tune", "utterance": "speech", "background": "scene", "countable": "event"}
_AUDIO_SUFFIXES = (
    ".wav",
    ".flac",
    ".mp3",
    ".ogg",
    ".oga",
    ".opus",
    ".aiff",
    ".aif",
    ".m4a",
    ".aac",
    ".wma",
)
_MOST_FILES = 100_000


class Offer(NamedTuple):
    path: Path
    kind: str
    label: str = ""
    text: str = ""
    speaker: Speaker | None = None
    licence: str = ""
    author: str = ""


def list_offers(source: Path, kind: str | None) -> list[Offer]:
    if kind is not None and (kind := as_label(kind)) not in KINDS:
        raise unknown("kind", kind, KINDS)
    if source.suffix.lower() in _AUDIO_SUFFIXES:
        raise EartestError(
            f"{source} has no label. Put it in a folder named for its label, and name that folder's parent."
        )
    if source.is_dir():
        offers = _from_folder(source, kind or "sound")
    else:
        offers = [_from_row(row, kind) for row in read_table(source, COLUMNS[:1], COLUMNS[1:])]
    if not 0 < len(offers) <= _MOST_FILES:
        raise EartestError(
            f"{source} names {len(offers):,} recordings; it must name between 1 and {_MOST_FILES:,}."
        )
    return offers


def _from_folder(source: Path, kind: str) -> list[Offer]:
    if kind in ("speech", "question"):
        raise EartestError(
            "Speech needs its text and speaker, so list it in a CSV file. `eartest bank script` writes one."
        )
    offers = []
    for path in sorted(source.rglob("*")):
        parts = path.relative_to(source).parts
        if path.suffix.lower() not in _AUDIO_SUFFIXES or any(
            part.startswith((".", "__MACOSX")) for part in parts
        ):
            continue
        if len(parts) != 2:
            raise EartestError(
                f"{path} must lie directly in a subfolder of {source} that is named for its label."
            )
        offers.append(Offer(path, kind, as_label(parts[0])))
    return offers


def _from_row(row: Row, default_kind: str | None) -> Offer:
    path = row.path.parent / Path(PureWindowsPath(row.required("file")).as_posix()).expanduser()
    spoken = row.text("text") or row.text("speaker")
    kind = row.choice("kind", KINDS, _KIND_WORDS) or (
        "speech" if spoken else default_kind or "sound"
    )
    credit = {"licence": row.text("licence"), "author": row.text("author")}
    if kind not in ("speech", "question"):
        return Offer(path, kind, as_label(row.required("label")), speaker=None, **credit)
    cells = {**row.cells, "licence": "", "author": "", "voice": "", "use": "evidence"}
    if kind == "question":
        cells |= {"speaker": row.text("speaker") or ASKER, "use": "questions"}
    speaker = speaker_from(Row(row.path, row.line, cells))
    text = row.required("text") if speaker.language == "english" else row.text("text")
    return Offer(path, kind, "", text, speaker, **credit)
