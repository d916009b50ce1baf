"""Changing a bank folder safely: one writer at a time, and the index always last."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from eartest.authoring.making import NewClip
from eartest.bank import codec
from eartest.bank.clips import AFTER_CORPUS, Clip, digest
from eartest.bank.fact_tables import THINGS, read_facts
from eartest.bank.recordings import Recordings
from eartest.bank.split_record import read_sides
from eartest.bank.store import BUNDLED, Bank, inherited_facts, open_bank
from eartest.errors import EartestError
from eartest.files import entries_of, in_the_way, is_draft, write_file

_CLIP_FILE = re.compile(r".+-(?P<checksum>[0-9a-f]{8})\.ogg")
# Facts decide which labels an import gives, so a user may write them before there is a bank.
_MAY_COME_FIRST = (codec.LOCK_FILE, THINGS.file)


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
        codec.write_credits(self.folder, self.clips.values())
        codec.write_index(self.folder, self.clips.values())
        for file in files_before - self._files():
            (self.folder / file).unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """Delete the files that a killed import wrote and never listed."""
        listed = {self.folder / file for file in self._files()}
        for path in set(self.folder.glob(f"clips/*/*{AFTER_CORPUS}*")) - listed:
            if path.is_file() and (is_draft(path) or _is_named_by_content(path)):
                path.unlink()

    def _files(self) -> set[str]:
        return {clip.file for clip in self.clips.values()}


def _is_named_by_content(path: Path) -> bool:
    """As each clip is, and no file that a user put there."""
    named = _CLIP_FILE.fullmatch(path.name)
    return named is not None and digest(path.read_bytes()).startswith(named["checksum"])


def require_editable(folder: Path) -> None:
    codec.read_inheritance(folder)
    if codec.belongs_to_a_set(folder):
        raise EartestError(
            f"{folder} is part of a generated set, which a change would break. "
            "Change the bank that the set was made from, and generate it again."
        )


@contextmanager
def editing(folder: Path, wait_seconds: float = 0) -> Iterator[BankEditor]:
    """Be the only one to change a bank, or raise if another process is doing so."""
    require_editable(folder)  # Leave no lock file in a folder that is not a bank.
    with codec.locked(folder, wait_seconds):
        _remember_sounds(folder)  # While any clip that is about to go can still be heard.
        codec.upgrade_manifest(folder)
        yield BankEditor(folder)
        _remember_sounds(folder)


def _remember_sounds(folder: Path) -> None:
    if not folder.samefile(BUNDLED):
        Recordings(folder).save(placed=read_sides(folder))


def adding_to(folder: Path, *, replaces: bool) -> AbstractContextManager[BankEditor]:
    """As `editing`, but it makes the bank if need be, and waits for its turn."""
    create_bank(folder, replaces=replaces)
    return editing(folder, codec.LONGEST_WAIT_SECONDS)


def create_bank(folder: Path, *, replaces: bool) -> None:
    """Make the folder a bank, unless it is one. It extends the bundled audio or `replaces` it."""
    if not _is_bank(folder):
        _require_usable(folder, replaces=replaces)
        folder.mkdir(parents=True, exist_ok=True)
        with codec.locked(folder):
            if not _is_bank(folder):  # Another process may have made it meanwhile.
                codec.write_manifest(folder, inherits="facts" if replaces else "everything")
    _require_usable(folder, replaces=replaces)


def open_or_blank(folder: Path, *, replaces: bool) -> Bank:
    """The bank, or what `create_bank` would make of the folder."""
    _require_usable(folder, replaces=replaces)
    if _is_bank(folder):
        return open_bank(folder)
    blank = Bank(clips={}, facts=inherited_facts(), folders={}) if replaces else open_bank()
    return Bank(blank.clips, blank.facts.extended_by(read_facts(folder)), blank.folders)


def _is_bank(folder: Path) -> bool:
    return (folder / codec.MANIFEST_FILE).exists()


def _require_usable(folder: Path, *, replaces: bool) -> None:
    # Listed first: whatever another process adds to a new bank comes after its manifest.
    entries = entries_of(folder) if folder.is_dir() else []
    in_use = any(entry.name not in _MAY_COME_FIRST and not is_draft(entry) for entry in entries)
    if not _is_bank(folder):
        if in_use or folder.is_file():
            raise in_the_way(folder)
    elif replaces and codec.read_inheritance(folder) == "everything":
        raise EartestError(f"{folder} extends the bundled bank. Use --replace with a new folder.")
