"""Listing the recordings that a folder or a CSV file offers to a bank."""

from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, cast
from unicodedata import normalize

from eartest.authoring.corpora.finding import refuse_corpus, refuse_corpus_file
from eartest.bank.clips import ClipKind
from eartest.bank.fact_tables import speaker_from
from eartest.bank.facts import Speaker
from eartest.errors import EartestError, unknown
from eartest.files import entries_of
from eartest.languages import language_named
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
_AUDIO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffixes in (
        "wav wave w64 rf64 flac wv aif aiff aifc au caf sph mp3 aac amr wma",
        "ogg oga opus m4a m4b mp4 mov 3gp 3gpp webm weba mka mkv",
    )
    for suffix in suffixes.split()
)
# Speech whose language went unread would be taken for English.
_LANGUAGE_COLUMNS = ("language", "lang", "language_code", "lang_code", "language_name", "locale")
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
    take_of: str = ""

    @property
    def is_foreign(self) -> bool:
        return self.speaker is not None and self.speaker.is_foreign


class Listing(NamedTuple):
    """The recordings of a source, and what else lies in its folder."""

    offers: list[Offer]
    skipped: list[Path]


def list_offers(source: Path, kind: str | None, own_languages: Collection[str] = ()) -> Listing:
    """List what a folder or a CSV file offers.

    Args:
        source: The folder or file.
        kind: One of `KINDS`, which holds where the source does not say.
        own_languages: Languages that the bank has already, which need not be known by name.
    """
    default_kind = "sound" if kind is None else as_label(kind)
    if default_kind not in KINDS:
        raise unknown("kind", default_kind, KINDS)
    if _is_audio(source) and not source.is_dir():
        raise EartestError(
            f"{source} has no label. "
            "Put it in a folder named for its label, and name that folder's parent."
        )
    refuse_corpus(source)
    if source.is_dir():
        offers, skipped = _from_folder(source, default_kind)
    else:
        rows = read_table(source, required=["file"], optional=(*COLUMNS, "take_of"))
        offers, skipped = [_from_row(row, default_kind, own_languages) for row in rows], []
    if not 0 < len(offers) <= _MOST_FILES:
        raise EartestError(
            f"{source} names {len(offers):,} recordings; "
            f"it must name between 1 and {_MOST_FILES:,}."
            + (f" {skipped[0]} is hidden or empty, or is not named as audio is." if skipped else "")
        )
    return Listing(offers, skipped)


def _from_folder(source: Path, kind: str) -> Listing:
    if kind in _SPOKEN_KINDS:
        raise EartestError(
            "Speech needs its text and speaker, so list it in a CSV file. "
            "`eartest bank script` writes one."
        )
    offers, skipped = [], []
    for path in _ends_under(source, visited=()):
        if path.is_symlink() and not path.exists():
            raise EartestError(f"{path} is a link to {path.readlink()}, which is missing.")
        if _is_hidden(path) or path.is_dir() or not _is_audio(path):
            skipped.append(path)
            continue
        refuse_corpus_file(path)
        if path.parent.parent != source or path.parent == source:
            raise EartestError(
                f"{path} must lie directly in a subfolder of {source} that is named for its label."
            )
        offers.append(_offer_of(path, kind)._replace(label=as_label(path.parent.name)))
    return Listing(offers, skipped)


def _ends_under(folder: Path, visited: tuple[Path, ...]) -> Iterator[Path]:
    """Each file, through links too, and each folder that is hidden, empty or leads in a circle."""
    visited = (*visited, folder.resolve())
    for entry in entries_of(folder):
        can_enter = entry.is_dir() and not _is_hidden(entry) and entry.resolve() not in visited
        if can_enter and entries_of(entry):
            yield from _ends_under(entry, visited)
        else:
            yield entry


def _from_row(row: Row, default_kind: str, own_languages: Collection[str]) -> Offer:
    path = _file_in(row)
    kind = row.choice("kind", KINDS, _KIND_WORDS)
    if not kind:
        kind = "speech" if row.text("text") or row.text("speaker") else default_kind
    offer = _offer_of(path, kind)._replace(
        licence=row.text("licence"), author=row.text("author"), take_of=row.text("take_of")
    )
    if kind not in _SPOKEN_KINDS:
        return offer._replace(label=row.required_label("label"))
    speaker = _speaker_in(row, asks=kind == "question")
    if speaker.language not in own_languages and language_named(speaker.language) is None:
        raise row.error(
            f"{_language_as_written(row)!r} is not a known language. "
            "Write its English name or its code, such as French or fr-FR."
        )
    text = row.text("text") if speaker.is_foreign else row.required("text")
    return offer._replace(speaker=speaker, text=text)


def _file_in(row: Row) -> Path:
    # The table may have been written on Windows, whose paths take either slash.
    written = PureWindowsPath(row.required("file")).as_posix()
    # A name that has been through macOS looks the same, but stores its accents another way.
    spellings = (written, normalize("NFC", written), normalize("NFD", written))
    paths = [row.path.parent / Path(spelling).expanduser() for spelling in spellings]
    return next((path for path in paths if path.exists()), paths[0])


def _offer_of(path: Path, kind: str) -> Offer:
    """What users call an event is stored as a sound that can be counted."""
    if kind == "event":
        return Offer(path, kind="sound", countable=True)
    return Offer(path, kind=cast(ClipKind, kind))


def _speaker_in(row: Row, *, asks: bool) -> Speaker:
    """Only the speaker's name and traits: the row's licence and author are the recording's."""
    cells = {column: row.text(column) for column in ("speaker", "gender", "age", "accent")}
    cells["language"] = _language_as_written(row)
    if asks:
        cells |= {"speaker": row.text("speaker") or ASKER, "use": "questions"}
    return speaker_from(Row(path=row.path, line=row.line, cells=cells))


def _language_as_written(row: Row) -> str:
    return next(filter(None, map(row.text, _LANGUAGE_COLUMNS)), "")


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in _AUDIO_SUFFIXES
