"""Changing a bank folder safely: one writer at a time, and the index always last."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from eartest.bank.clips import Clip, read_index, write_index
from eartest.bank.store import (
    MANIFEST_FILE,
    Bank,
    inheritance,
    open_bank,
    write_credits,
    write_manifest,
)
from eartest.errors import EartestError
from eartest.files import require_unused


class BankEditor:
    """The clips that the folder itself holds, leaving aside those that it inherits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clips = read_index(folder)

    def update(self, added: Iterable[Clip] = (), removed: Iterable[Clip] = ()) -> None:
        before = {clip.file for clip in self.clips.values()}
        for clip in removed:
            del self.clips[clip.id]
        self.clips.update((clip.id, clip) for clip in added)
        write_credits(self.folder, self.clips.values())
        write_index(self.folder, self.clips.values())
        for file in before - {clip.file for clip in self.clips.values()}:
            (self.folder / file).unlink(missing_ok=True)


def _exists(folder: Path, replaces: bool) -> bool:
    if not (folder / MANIFEST_FILE).exists():
        require_unused(folder)
        return False
    if replaces and inheritance(folder) == "everything":
        raise EartestError(f"{folder} extends the bundled bank. Use --replace with a new folder.")
    return True


def create_bank(folder: Path, replaces: bool) -> None:
    if not _exists(folder, replaces):
        write_manifest(folder, "facts" if replaces else "everything")


def open_or_blank(folder: Path, replaces: bool) -> Bank:
    """The bank, or what `create_bank` would make of the folder."""
    if _exists(folder, replaces):
        return open_bank(folder)
    return Bank({}, replace(open_bank().facts, speakers={}), {}) if replaces else open_bank()


@contextmanager
def editing(folder: Path) -> Iterator[BankEditor]:
    inheritance(folder)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield BankEditor(folder)
    except Timeout as error:
        raise EartestError(
            f"Another process is changing the bank {folder}. Wait for it to finish."
        ) from error
