"""Run folders: what they are called, who may write to one, and how one makes way for another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from eartest.datasets.generated.editions import DEFAULT_EDITION, EDITIONS, Edition
from eartest.errors import EartestError
from eartest.files import is_litter
from eartest.runs.manifest import MANIFEST_FILE, read_manifest
from eartest.runs.run import has_replies

LOCK_FILE = ".lock"


def runs_in(folder: Path) -> list[Path]:
    """The folder if it is a run, or else the runs in it, as `diagnose` and `stress` leave them."""
    if (folder / MANIFEST_FILE).is_file():
        return [folder]
    found = (manifest.parent for manifest in folder.glob(f"*/{MANIFEST_FILE}"))
    return sorted(run for run in found if not was_set_aside(run))


def edition_to_use(folders_for: Callable[[str], list[Path]]) -> Edition:
    """The newest edition on which a run was begun in the folders for it, or else the default.

    `folders_for` takes a dataset's fingerprint. So a command that names no dataset goes on with
    its run after a new edition has come out.
    """
    for edition in reversed(EDITIONS):
        for folder in (run for each in folders_for(edition.fingerprint) for run in runs_in(each)):
            _, manifest, _ = read_manifest(folder)
            was_begun = manifest.listeners or has_replies(folder)
            if was_begun and manifest.dataset.fingerprint == edition.fingerprint:
                return edition
    return DEFAULT_EDITION


@contextmanager
def sole_writer(folder: Path, lock: str = LOCK_FILE) -> Iterator[None]:
    """The system frees the lock when its process dies, so none is ever stale."""
    folder.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / lock, timeout=0)
    try:
        held.acquire()
    except Timeout as error:
        raise EartestError(
            f"Another process is writing to {folder}. Wait for it, or use another folder."
        ) from error
    try:
        yield
    finally:
        held.release()


def require_run_or_empty(folder: Path) -> None:
    if not folder.exists() or (folder / MANIFEST_FILE).exists():
        return
    if not folder.is_dir() or any(_is_users(entry) for entry in folder.iterdir()):
        raise EartestError(f"{folder} holds something that is not a run. Choose another --out.")


def _is_users(entry: Path) -> bool:
    return not entry.name.startswith(".") and not is_litter(entry)


def was_set_aside(folder: Path) -> bool:
    return folder.suffix.startswith(".old-")


def set_aside(folder: Path) -> Path:
    """Move a run to a numbered folder beside it. The caller holds the lock, which stays."""
    folder = folder.resolve()
    number = 1
    while (old := folder.with_name(f"{folder.name}.old-{number}")).exists():
        number += 1
    old.mkdir()
    # The manifest goes last: if this is cut short, what is left is still a run.
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name == MANIFEST_FILE):
        # macOS moves `._x` along with `x`.
        if entry.name != LOCK_FILE and not is_litter(entry):
            entry.rename(old / entry.name)
    return old
