"""ESC-50: five-second cuts of Freesound recordings, with one label each."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from eartest.authoring.corpora.entries import (
    FAULTY_ROW,
    Entry,
    Layout,
    file_name,
    freesound_address,
    freesound_take,
    lines_of,
    nobody_credited,
    unlisted_files,
)
from eartest.tables import read_table

_TABLE = "meta/esc50.csv"
_CREDITS = "LICENSE"
# A title may hold anything, so a credit is read from its address on.
_CREDIT = re.compile(r"/sounds/(?P<sound>\d+)/?\) by (?P<author>.+) \[(?P<terms>[^\]]+)\]\s*$")


class _Upload(NamedTuple):
    author: str = ""
    terms: str = ""


def _read(root: Path) -> Iterator[Entry]:
    audio, uploads = root / "audio", _uploads(root)
    listed = set()
    for row in read_table(root / _TABLE, ["file", "category"], optional=["esc10"]):
        name = file_name(row.text("file"))
        listed.add(name)
        sound_id = _sound_id_in(name)
        upload = uploads.get(sound_id, _Upload())
        yield Entry(
            audio,
            name,
            author=upload.author,
            licence=_licence(upload, is_in_esc10=bool(row.truth("esc10"))),
            address=freesound_address(sound_id),
            take_of=freesound_take(sound_id),
            labels=(row.text("category"),),
            fault="" if sound_id and row.text("category") else FAULTY_ROW,
        )
    yield from unlisted_files(audio, listed)


def _sound_id_in(name: str) -> str:
    """A file is named FOLD-SOUND-TAKE-CLASS.wav. A spreadsheet may have reformatted `src_file`."""
    return name.partition("-")[2].partition("-")[0]


def _uploads(root: Path) -> dict[str, _Upload]:
    """Each source recording, by its Freesound id."""
    lines = lines_of(root / _CREDITS) if (root / _CREDITS).is_file() else ()
    credits = filter(None, map(_CREDIT.search, lines))
    return {credit["sound"]: _Upload(credit["author"], credit["terms"]) for credit in credits}


def _licence(upload: _Upload, *, is_in_esc10: bool) -> str:
    """The corpus's terms hold, and so do stricter ones of the source recording."""
    is_commercial = is_in_esc10 and upload.terms != "CC-BY-NC"
    licence = "CC-BY-3.0" if is_commercial else "CC-BY-NC-3.0"
    if upload.terms == "CC-Sampling+":
        return f"{licence} AND LicenseRef-Sampling-Plus-1.0"
    return licence


def _notices(root: Path) -> Iterator[str]:
    if not _uploads(root):
        yield nobody_credited(root / _CREDITS)


LAYOUT = Layout(
    name="esc50",
    title="ESC-50",
    is_speech=False,
    landmark=_TABLE,
    is_root=lambda folder: (folder / _TABLE).is_file(),
    audio_folders="audio",
    table_folders="meta",
    audio_file=r"audio/\d-\d+-[A-Z]-\d+\.wav",
    columns=frozenset({"filename", "fold", "target", "category"}),
    read=_read,
    notices=_notices,
)
