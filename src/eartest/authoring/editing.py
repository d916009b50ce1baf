"""Changing a bank folder safely: one writer at a time, and the index always last."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from eartest.authoring.encode import NewClip
from eartest.bank import codec
from eartest.bank.clips import Clip
from eartest.bank.store import Bank, inherited_facts, open_bank, write_credits
from eartest.errors import EartestError
from eartest.files import require_unused, write_file


class BankEditor:
    """The clips that the folder itself holds, leaving aside those that it inherits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clips = codec.read_index(folder)

    def store(self, new_clips: Sequence[NewClip]) -> None:
        """Write the clips' files, and then list them."""
        for new in new_clips:
            write_file(self.folder / new.clip.file, new.content)
        self.update(added=[new.clip for new in new_clips])

    def update(self, added: Iterable[Clip] = (), removed: Iterable[Clip] = ()) -> None:
        """Change the index, and delete the files that it no longer lists."""
        files_before = self._files()
        for clip in removed:
            del self.clips[clip.id]
        for clip in added:
            self.clips[clip.id] = clip
        write_credits(self.folder, self.clips.values())
        codec.write_index(self.folder, self.clips.values())
        for file in files_before - self._files():
            (self.folder / file).unlink(missing_ok=True)

    def _files(self) -> set[str]:
        return {clip.file for clip in self.clips.values()}


@contextmanager
def editing(folder: Path) -> Iterator[BankEditor]:
    codec.read_inheritance(folder)  # Leave no lock file in a folder that is not a bank.
    try:
        with FileLock(folder / ".lock", timeout=0):
            codec.upgrade_manifest(folder)
            yield BankEditor(folder)
    except Timeout as error:
        raise EartestError(
            f"Another process is changing the bank {folder}. Wait for it to finish."
        ) from error


def create_bank(folder: Path, *, replaces: bool) -> None:
    """Make the folder a bank, unless it is one. It extends the bundled audio or `replaces` it."""
    _require_usable(folder, replaces=replaces)
    if not _is_bank(folder):
        codec.write_manifest(folder, inherits="facts" if replaces else "everything")


def open_or_blank(folder: Path, *, replaces: bool) -> Bank:
    """The bank, or what `create_bank` would make of the folder."""
    _require_usable(folder, replaces=replaces)
    if _is_bank(folder):
        return open_bank(folder)
    if replaces:
        return Bank(clips={}, facts=inherited_facts(), folders={})
    return open_bank()


def _is_bank(folder: Path) -> bool:
    return (folder / codec.MANIFEST_FILE).exists()


def _require_usable(folder: Path, *, replaces: bool) -> None:
    if not _is_bank(folder):
        require_unused(folder)
    elif replaces and codec.read_inheritance(folder) == "everything":
        raise EartestError(f"{folder} extends the bundled bank. Use --replace with a new folder.")
