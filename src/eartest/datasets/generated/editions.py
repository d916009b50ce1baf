"""The editions and the chains, which are shipped as frozen data and never generated again.

An edition's archive is its dataset folder without the audio files, which the bundled bank holds.
It is unpacked into the cache under its fingerprint, so no change to the generator, the bank or
its facts can alter it, or leave a stale copy behind.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

from filelock import FileLock

from eartest.bank.codec import NOTICES_FILE
from eartest.bank.store import BUNDLED, open_bank
from eartest.datasets.generated.dataset import BANK_FOLDER, GeneratedDataset, open_generated
from eartest.errors import EartestError
from eartest.files import cache_folder, new_folder, write_file

_ARCHIVES = Path(__file__).parent / "frozen"


class Edition(NamedTuple):
    name: str
    fingerprint: str


EDITIONS = [
    Edition("edition-1", "f8ab8ab170178e8e"),
    Edition("edition-2", "03702a767d6044ee"),
]
DEFAULT_EDITION = EDITIONS[-1]
CHAINS = Edition("chains-1", "fe06e9ae432e8439")
FROZEN = [*EDITIONS, CHAINS]


def edition_with(fingerprint: str) -> Edition | None:
    return next((edition for edition in FROZEN if edition.fingerprint == fingerprint), None)


def edition_named(name: str) -> Edition | None:
    return next((edition for edition in FROZEN if edition.name == name.strip().lower()), None)


def dataset_title(fingerprint: str) -> str:
    """How messages name a dataset: by its fingerprint, and by its edition if it is one."""
    edition = edition_with(fingerprint)
    return f"{edition.name} ({fingerprint})" if edition else fingerprint


def open_edition(edition: Edition) -> GeneratedDataset:
    folder = cache_folder() / "datasets" / edition.fingerprint
    if dataset := _opened_if_whole(edition, folder):
        return dataset
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if dataset := _opened_if_whole(edition, folder):  # Another process has unpacked it.
            return dataset
        shutil.rmtree(folder, ignore_errors=True)
        _unpack(edition, folder)
    return open_generated(folder)


def _opened_if_whole(edition: Edition, folder: Path) -> GeneratedDataset | None:
    """A full disk or a cleaner of old files may have left only part of it."""
    with suppress(EartestError, OSError), ZipFile(_archive_of(edition)) as archive:
        if all((folder / f.filename).stat().st_size == f.file_size for f in archive.infolist()):
            dataset = open_generated(folder)
            files = (clip.file for clip in dataset.bank.clips.values())
            sizes = ((folder / BANK_FOLDER / file, BUNDLED / file) for file in files)
            has_clips = all(copy.stat().st_size == clip.stat().st_size for copy, clip in sizes)
            if has_clips and dataset.fingerprint == edition.fingerprint:
                return dataset
    return None


def _archive_of(edition: Edition) -> Path:
    return _ARCHIVES / f"{edition.name}.zip"


def _unpack(edition: Edition, folder: Path) -> None:
    with new_folder(folder) as draft, ZipFile(_archive_of(edition)) as archive:
        archive.extractall(draft)
        bank = draft / BANK_FOLDER
        shutil.copyfile(BUNDLED / NOTICES_FILE, bank / NOTICES_FILE)
        for clip in open_bank(bank).clips.values():
            write_file(bank / clip.file, (BUNDLED / clip.file).read_bytes())


def freeze(dataset_folder: Path, name: str) -> None:
    """Make the archive of a new edition from a set that was generated from the bundled bank."""
    with ZipFile(_ARCHIVES / f"{name}.zip", "x") as archive:
        for path in sorted(dataset_folder.rglob("*")):
            if path.is_file() and path.suffix != ".ogg" and path.name != NOTICES_FILE:
                entry = ZipInfo(path.relative_to(dataset_folder).as_posix())
                archive.writestr(entry, path.read_bytes(), ZIP_LZMA)
