"""ESC-50: five-second cuts of Freesound recordings, with one label each."""

import re
from collections.abc import Iterator
from pathlib import Path

from eartest.authoring.corpora.entries import (
    FAULTY_ROW,
    Entry,
    Layout,
    credits_in,
    file_name,
    freesound_address,
    freesound_take,
    nobody_credited,
    unlisted_files,
)
from eartest.tables import read_table

_TABLE = "meta/esc50.csv"
_CREDITS = "LICENSE"
# A title may hold anything, so a credit is read from its address on.
_CREDIT = re.compile(r"/sounds/(?P<sound>\d+)/?\) by (?P<author>.+) \[(?P<terms>[^\]]+)\]\s*$")


def _read(root: Path) -> Iterator[Entry]:
    audio, credits = root / "audio", credits_in(root / _CREDITS, _CREDIT)
    listed = set()
    for row in read_table(root / _TABLE, ["file", "category"], optional=["esc10"]):
        name = file_name(row.text("file"))
        listed.add(name)
        sound_id = _sound_id_in(name)
        credit = credits.get(sound_id, {"author": "", "terms": ""})
        yield Entry(
            audio,
            name,
            author=credit["author"],
            licence=_licence(credit["terms"], is_in_esc10=bool(row.truth("esc10"))),
            address=freesound_address(sound_id),
            take_of=freesound_take(sound_id),
            labels=(row.text("category"),),
            fault="" if sound_id and row.text("category") else FAULTY_ROW,
        )
    yield from unlisted_files(audio, listed)


def _sound_id_in(name: str) -> str:
    """A file is named FOLD-SOUND-TAKE-CLASS.wav. A spreadsheet may have reformatted `src_file`."""
    return name.partition("-")[2].partition("-")[0]


def _licence(terms: str, *, is_in_esc10: bool) -> str:
    """The corpus's terms hold, and so do stricter `terms` of the source recording."""
    is_commercial = is_in_esc10 and terms != "CC-BY-NC"
    licence = "CC-BY-3.0" if is_commercial else "CC-BY-NC-3.0"
    if terms == "CC-Sampling+":
        return f"{licence} AND LicenseRef-Sampling-Plus-1.0"
    return licence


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
    notices=lambda root: nobody_credited(root / _CREDITS, _CREDIT),
)
