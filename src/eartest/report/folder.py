"""A report's folder, in which users also keep files. Only what a report wrote is ever replaced."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from eartest.errors import EartestError
from eartest.files import read_text, require_unused, write_file
from eartest.notes import Note, tell
from eartest.ordering import grouped
from eartest.records import as_record, read_versioned, write_json

PAGE = "index.html"
_LISTING = ".eartest-report"
_FORMAT = 2

# Format 1 left the listing empty, so its files are known by the names that it gave them.
_FORMAT_1_FIGURES = ("leaderboard.svg", "heat_map.svg", "relevance.svg")
_FORMAT_1_TABLE = re.compile(
    r"(leaderboard|by_task|paper|failures|judges|agreement|controls|subsets"
    r"|(tasks|templates|listening_(listeners|templates|clips))(_\d+)?)\.(md|tex|csv)"
)
_FORMAT_1_AUDIO = re.compile(r'"audio": "(audio/[0-9a-f]+\.mp3)"')
_FORMAT_1_CREDITS = ("credits.csv", "NOTICES.txt")
_ANY_FINGERPRINT = "[0-9a-f]" * 16


@dataclass(frozen=True)
class _Listing:
    format: int
    files: list[str]
    checksums: dict[str, str] = field(default_factory=dict)
    """Of each file as it was written, which shows whether a user has edited it since."""


@contextmanager
def replacing_report(out: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the report in `out` if the block succeeds."""
    listing = _earlier_listing(out)
    earlier = set(listing.files)
    with TemporaryDirectory(prefix="eartest-") as temporary:
        draft = Path(temporary)
        yield draft
        new = _names(draft, (path for path in draft.rglob("*") if path.is_file()))
        for name in sorted(new - earlier):
            if (out / name).exists():
                raise EartestError(
                    f"The report needs the name {out / name}, and a file that it did not write "
                    "is there. Move that file, or write the report to another folder."
                )
        for name, checksum in listing.checksums.items():
            if name in earlier and (out / name).is_file() and _checksum(out / name) != checksum:
                _set_aside(out / name)
        # Listed first, so that an interruption leaves no file of ours looking like a user's.
        write_json(out / _LISTING, _Listing(_FORMAT, sorted(earlier | new)))
        for name in new:
            write_file(out / name, (draft / name).read_bytes())
        for name in earlier - new:
            _remove(out, name)
        checksums = {name: _checksum(draft / name) for name in sorted(new)}
        write_json(out / _LISTING, _Listing(_FORMAT, sorted(new), checksums))


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _set_aside(edited: Path) -> None:
    names = (edited.with_stem(f"{edited.stem}-edited-{number}") for number in count(1))
    kept = edited.rename(next(name for name in names if not name.exists()))
    tell(Note(f"{edited} had been edited, so it is kept as {kept.name}."))


def _names(folder: Path, files: Iterable[Path]) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in files}


def _earlier_listing(out: Path) -> _Listing:
    """The files of the report in `out`, by their paths from there."""
    path = out / _LISTING
    if not path.exists():
        require_unused(out)
        return _Listing(_FORMAT, [])
    if not path.stat().st_size:
        return _Listing(1, sorted(_format_1_files(out)))
    listing = as_record(_Listing, read_versioned(path, _FORMAT), path)
    if any(Path(name).anchor or ".." in Path(name).parts for name in listing.files):
        raise EartestError(f"{path} is damaged. Write the report to another folder.")
    return listing


def _format_1_files(out: Path) -> set[str]:
    files = [out / PAGE, *(out / "figures" / name for name in _FORMAT_1_FIGURES)]
    tables = (path for path in out.glob("tables/*") if _FORMAT_1_TABLE.fullmatch(path.name))
    for forms in grouped(tables, lambda path: path.stem).values():
        if len(forms) > 1:  # Each table came in three forms, so a lone paper.tex is the user's.
            files += forms
    for name in _FORMAT_1_CREDITS:
        files += out.glob(f"audio/{_ANY_FINGERPRINT}/{name}")
    page = read_text(out / PAGE) if (out / PAGE).exists() else ""
    return _names(out, files) | set(_FORMAT_1_AUDIO.findall(page))


def _remove(out: Path, name: str) -> None:
    """Remove a file, and the folders within `out` that this leaves empty."""
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
