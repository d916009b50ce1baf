"""LibriSpeech: English audiobooks, cut into utterances. It gives no age or accent."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from eartest.authoring.corpora.entries import (
    NO_TRANSCRIPT,
    Entry,
    Layout,
    file_name,
    gender_named,
    lines_of,
    names_in,
    subfolders,
)
from eartest.bank.facts import Speaker
from eartest.tables import as_label

_TABLE = "SPEAKERS.TXT"
_COLUMNS = ("id", "sex", "subset", "minutes", "name")
_CREDIT = "LibriSpeech (Vassil Panayotov and others)"


class _Reader(NamedTuple):
    gender: str = ""
    name: str = ""


def _read(root: Path) -> Iterator[Entry]:
    readers = _readers(root / _TABLE)
    for subset in subfolders(root):
        for folder in subfolders(subset):
            for chapter in subfolders(folder):
                yield from _read_chapter(chapter, readers.get(folder.name, _Reader()))


def _read_chapter(chapter: Path, reader: _Reader) -> Iterator[Entry]:
    reader_id = chapter.parent.name
    speaker = Speaker(
        as_label(f"{LAYOUT.name}_{reader_id}"), gender=reader.gender, corpus=LAYOUT.name
    )
    texts = _texts(chapter / f"{reader_id}-{chapter.name}.trans.txt")
    for name in sorted({*texts, *names_in(chapter, ".flac")}):
        yield Entry(
            chapter,
            name,
            author=f"{reader.name}; {_CREDIT}" if reader.name else _CREDIT,
            licence="CC-BY-4.0",
            take_of=f"{LAYOUT.name}/{chapter.name}",
            speaker=speaker,
            text=texts.get(name, ""),
            fault="" if texts.get(name) else NO_TRANSCRIPT,
        )


def _texts(transcript: Path) -> dict[str, str]:
    """The words of each file of a chapter."""
    rows = (line.split() for line in lines_of(transcript)) if transcript.is_file() else ()
    return {f"{file_name(row[0])}.flac": " ".join(row[1:]) for row in rows if row}


def _readers(table: Path) -> dict[str, _Reader]:
    readers = {}
    for line in lines_of(table):
        # The name comes last, and may itself hold the separator.
        cells = [cell.strip() for cell in line.split("|", maxsplit=len(_COLUMNS) - 1)]
        if not line.startswith(";") and len(cells) == len(_COLUMNS):
            row = dict(zip(_COLUMNS, cells, strict=True))
            readers[row["id"]] = _Reader(gender_named(row["sex"]), row["name"])
    return readers


LAYOUT = Layout(
    name="librispeech",
    title="LibriSpeech",
    is_speech=True,
    landmark=_TABLE,
    is_root=lambda folder: (folder / _TABLE).is_file(),
    audio_folders=r"(dev|test|train)-(clean|other)(-\d+)?",
    table_folders="",
    audio_file=r"(?P<chapter>\d+)/\d+-(?P=chapter)-\d{4}\.flac",
    columns=frozenset(_COLUMNS),
    read=_read,
)
