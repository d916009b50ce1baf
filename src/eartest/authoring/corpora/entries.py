"""What the reader of a corpus gives: an entry for each file, with what the corpus says of it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eartest.bank.facts import Speaker
from eartest.errors import EartestError
from eartest.files import entries_of

FAULTY_ROW = "a faulty row in the table"
NO_TRANSCRIPT = "no transcript"
IN_THE_BACKGROUND = "rated as not the only clear sound"
_UNLISTED = "not listed in the table"

_GENDERS = {
    "m": "man",
    "male": "man",
    "male_masculine": "man",
    "f": "woman",
    "female": "woman",
    "female_feminine": "woman",
}
# People could argue about the years between these.
_AGE_GROUPS = {"child": range(1, 13), "adult": range(20, 60), "elderly": range(70, 120)}


class Entry(NamedTuple):
    """One file of a corpus.

    Attributes:
        folder: Where the file is. A corpus has millions of entries, which share these paths.
        name: The file's name, which no other file of the corpus has.
        author: Whom to credit.
        licence: An SPDX expression.
        address: Where its source recording is published.
        take_of: The source recording, as in `Clip`.
        labels: For a sound, all its labels, as the corpus writes them.
        speaker: For speech, who speaks.
        text: For speech, the words.
        fault: Why the corpus's own tables rule it out, if they do.
    """

    folder: Path
    name: str
    author: str = ""
    licence: str = ""
    address: str = ""
    take_of: str = ""
    labels: tuple[str, ...] = ()
    speaker: Speaker | None = None
    text: str = ""
    fault: str = ""

    @property
    def path(self) -> Path:
        return self.folder / self.name


@dataclass(frozen=True)
class Layout:
    """How one corpus is published.

    Attributes:
        name: What `--layout` calls it.
        title: What its authors call it.
        is_speech: Whether it holds speech, and not sounds.
        landmark: The file by which a person knows its top folder.
        is_root: Whether a folder is that top folder.
        audio_folders: A pattern for the folders in it that hold audio.
        table_folders: A pattern for the folders in it that hold tables or transcripts.
        audio_file: A pattern for one of its audio files, with the folder that this lies in.
        columns: The columns by which its table is known, in lower case.
        read: Gives the entries under a top folder, without holding them all.
        notices: Says which of the files that an import can do without are absent.
    """

    name: str
    title: str
    is_speech: bool
    landmark: str
    is_root: Callable[[Path], bool]
    audio_folders: str
    table_folders: str
    audio_file: str
    columns: frozenset[str]
    read: Callable[[Path], Iterator[Entry]]
    notices: Callable[[Path], Iterable[str]] = lambda root: ()


def lines_of(path: Path) -> Iterator[str]:
    """The lines of a file of any size. A bad byte spoils one line, and not the corpus."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                yield line.rstrip("\n")
    except OSError as error:
        raise EartestError(
            f"Cannot read {path}: {error.strerror}. Unpack it from the corpus's download."
        ) from error


def file_name(written: str) -> str:
    """Without any folders, so that a table cannot lead out of its corpus."""
    return re.split(r"[/\\]", written)[-1]


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in entries_of(folder) if entry.is_dir()] if folder.is_dir() else []


def names_in(folder: Path, *suffixes: str) -> list[str]:
    found = entries_of(folder) if folder.is_dir() else []
    return [path.name for path in found if path.suffix.lower() in suffixes]


def unlisted_files(folder: Path, listed: Collection[str]) -> Iterator[Entry]:
    """So that a table which is cut short does not lose files without a word."""
    for name in names_in(folder, ".wav"):
        if name not in listed:
            yield Entry(folder, name, fault=_UNLISTED)


def credits_in(path: Path, pattern: re.Pattern[str]) -> dict[str, re.Match[str]]:
    """The lines of a file of credits, by the Freesound id that `pattern` finds as `sound`."""
    lines = lines_of(path) if path.is_file() else ()
    return {credit["sound"]: credit for credit in map(pattern.search, lines) if credit}


def nobody_credited(path: Path, pattern: re.Pattern[str]) -> Iterator[str]:
    if not credits_in(path, pattern):
        yield (
            f"{path} is missing or credits nobody, so the clips have no author. "
            "Restore it and import again."
        )


def freesound_take(sound_id: str) -> str:
    """The same in every corpus that is cut from Freesound."""
    return f"freesound/{sound_id}"


def freesound_address(sound_id: str) -> str:
    return f"https://freesound.org/s/{sound_id}/"


def gender_named(written: str) -> str:
    return _GENDERS.get(written.strip().casefold(), "")


def age_group(years: int) -> str:
    return next((group for group, span in _AGE_GROUPS.items() if years in span), "")
