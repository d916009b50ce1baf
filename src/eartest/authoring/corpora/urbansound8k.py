"""UrbanSound8K: cuts of Freesound recordings, of up to four seconds, with one label each."""

import re
from collections.abc import Iterator
from pathlib import Path

from eartest.authoring.corpora.entries import (
    FAULTY_ROW,
    IN_THE_BACKGROUND,
    Entry,
    Layout,
    credits_in,
    file_name,
    freesound_address,
    freesound_take,
    nobody_credited,
    subfolders,
    unlisted_files,
)
from eartest.tables import Row, read_table

_TABLE = "metadata/UrbanSound8K.csv"
_COLUMNS = ("slice_file_name", "fsid", "salience", "fold", "class")
_CREDITS = "FREESOUNDCREDITS.txt"
_CREDIT = re.compile(r"^\s*(?P<sound>\d+) by (?P<author>.+?)\s*$")
_FOREGROUND = "1"


def _read(root: Path) -> Iterator[Entry]:
    credits = credits_in(root / _CREDITS, _CREDIT)
    listed = set()
    for row in read_table(root / _TABLE, _COLUMNS):
        name = file_name(row.text("slice_file_name"))
        sound_id = name.partition("-")[0]  # A spreadsheet may have reformatted `fsID`.
        listed.add(name)
        yield Entry(
            root / "audio" / file_name(f"fold{row.text('fold')}"),
            name,
            author=credits[sound_id]["author"] if sound_id in credits else "",
            licence="CC-BY-NC-3.0",
            address=freesound_address(sound_id),
            take_of=freesound_take(sound_id),
            labels=(row.text("class"),),
            fault=_fault(row),
        )
    for fold in subfolders(root / "audio"):
        yield from unlisted_files(fold, listed)


def _fault(row: Row) -> str:
    if not all(map(row.text, _COLUMNS)):
        return FAULTY_ROW
    return "" if row.text("salience") == _FOREGROUND else IN_THE_BACKGROUND


LAYOUT = Layout(
    name="urbansound8k",
    title="UrbanSound8K",
    is_speech=False,
    landmark=_TABLE,
    is_root=lambda folder: (folder / _TABLE).is_file(),
    audio_folders="audio",
    table_folders="metadata",
    audio_file=r"fold\d+/\d+-\d+-\d+-\d+\.wav",
    columns=frozenset(_COLUMNS),
    read=_read,
    notices=lambda root: nobody_credited(root / _CREDITS, _CREDIT),
)
