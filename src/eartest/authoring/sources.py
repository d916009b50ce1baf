"""Listing the recordings that a folder or a CSV file offers to a bank."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple, cast

from eartest.bank.clips import ClipKind
from eartest.bank.codec import speaker_from
from eartest.bank.facts import Speaker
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
_SPOKEN_KINDS = ("speech", "question")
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
    """A user's file, and what they say that it holds."""

    path: Path
    kind: ClipKind
    countable: bool = False
    label: str = ""
    text: str = ""
    speaker: Speaker | None = None
    licence: str = ""
    author: str = ""

    @property
    def is_foreign(self) -> bool:
        return self.speaker is not None and self.speaker.language != "english"


def list_offers(source: Path, kind: str | None) -> list[Offer]:
    """`kind` is one of `KINDS`, and holds where the source does not say."""
    default_kind = "sound" if kind is None else as_label(kind)
    if default_kind not in KINDS:
        raise unknown("kind", default_kind, KINDS)
    if _is_audio(source):
        raise EartestError(
            f"{source} has no label. "
            "Put it in a folder named for its label, and name that folder's parent."
        )
    if source.is_dir():
        offers = _from_folder(source, default_kind)
    else:
        rows = read_table(source, required=["file"], optional=COLUMNS)
        offers = [_from_row(row, default_kind) for row in rows]
    if not 0 < len(offers) <= _MOST_FILES:
        raise EartestError(
            f"{source} names {len(offers):,} recordings; "
            f"it must name between 1 and {_MOST_FILES:,}."
        )
    return offers


def _from_folder(source: Path, kind: str) -> list[Offer]:
    if kind in _SPOKEN_KINDS:
        raise EartestError(
            "Speech needs its text and speaker, so list it in a CSV file. "
            "`eartest bank script` writes one."
        )
    offers = []
    for path in sorted(source.rglob("*")):
        parts = path.relative_to(source).parts
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if is_hidden or not _is_audio(path):
            continue
        if len(parts) != 2:
            raise EartestError(
                f"{path} must lie directly in a subfolder of {source} that is named for its label."
            )
        offers.append(_offer_of(path, kind)._replace(label=as_label(path.parent.name)))
    return offers


def _from_row(row: Row, default_kind: str) -> Offer:
    # The table may have been written on Windows, whose paths take either slash.
    written = Path(PureWindowsPath(row.required("file")).as_posix())
    path = row.path.parent / written.expanduser()
    kind = row.choice("kind", KINDS, _KIND_WORDS)
    if not kind:
        kind = "speech" if row.text("text") or row.text("speaker") else default_kind
    offer = _offer_of(path, kind)._replace(licence=row.text("licence"), author=row.text("author"))
    if kind not in _SPOKEN_KINDS:
        return offer._replace(label=row.required_label("label"))
    speaker = _speaker_in(row, asks=kind == "question")
    text = row.required("text") if speaker.language == "english" else row.text("text")
    return offer._replace(speaker=speaker, text=text)


def _offer_of(path: Path, kind: str) -> Offer:
    """What users call an event is stored as a sound that can be counted."""
    if kind == "event":
        return Offer(path, kind="sound", countable=True)
    return Offer(path, kind=cast(ClipKind, kind))


def _speaker_in(row: Row, *, asks: bool) -> Speaker:
    """Only the speaker's name and traits: the row's licence and author are the recording's."""
    cells = {
        column: row.text(column) for column in ("speaker", "gender", "age", "accent", "language")
    }
    if asks:
        cells |= {"speaker": row.text("speaker") or ASKER, "use": "questions"}
    return speaker_from(Row(path=row.path, line=row.line, cells=cells))


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in _AUDIO_SUFFIXES
