"""Reading and writing files so that a failure names its cause and leaves nothing half done."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from eartest.errors import EartestError
from eartest.signals import unwinding_on_termination

PathLike = str | os.PathLike[str]

# What file managers and archivers leave in any folder that they touch.
_LITTER = re.compile(
    r"\._.*|\.DS_Store|__MACOSX|Icon\r|\.localized|\.AppleDouble|\.Spotlight-V100|\.fseventsd"
    r"|\.Trashes|\.TemporaryItems|Thumbs\.db|desktop\.ini"
)
_DRAFT_SUFFIX = ".draft"


def is_litter(path: Path) -> bool:
    """Whether macOS or Windows put this in a folder, unasked."""
    return _LITTER.fullmatch(path.name) is not None


def is_draft(path: Path) -> bool:
    """Whether this is a file or folder that eartest has not finished writing."""
    return path.name.startswith(".") and path.name.endswith(_DRAFT_SUFFIX)


def entries_of(folder: Path) -> list[Path]:
    """What a folder holds, in order and without litter."""
    return sorted(entry for entry in folder.iterdir() if not is_litter(entry))


def cache_folder() -> Path:
    return Path(os.environ.get("EARTEST_CACHE") or user_cache_path("eartest"))


def safe_file_name(name: str) -> str:
    """A name such as a model's, made fit to be part of a file's name."""
    return re.sub(r"[^\w.]+", "-", name).strip("-.")[-80:] or "model"


def read_text(path: Path, max_megabytes: int = 1000) -> str:
    try:
        if path.stat().st_size > max_megabytes * 1_000_000:
            raise EartestError(
                f"{path} is over the limit of {max_megabytes} MB for this kind of file."
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EartestError(
            f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel: "CSV UTF-8").'
        ) from error
    except OSError as error:
        raise EartestError(f"Cannot read {path}: {error.strerror}.") from error


def write_file(path: Path, content: str | bytes) -> None:
    write_lines(path, [content])


def write_lines(path: Path, parts: Iterable[str | bytes]) -> None:
    """Replace `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(path)
    try:
        with draft.open("wb") as file:
            file.writelines(
                part.encode(errors="replace") if isinstance(part, str) else part for part in parts
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_unused(path: Path) -> None:
    if path.exists() and (not path.is_dir() or entries_of(path)):
        raise in_the_way(path)


def in_the_way(path: Path) -> EartestError:
    return EartestError(
        f"{path} already exists and is not an empty folder. Choose another name, or remove it."
    )


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder that becomes `path` only if the block succeeds."""
    require_unused(path)
    path = path.resolve()
    draft = _draft_beside(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned_drafts(path.parent)
    with unwinding_on_termination(), _claim_on(draft) as claim:
        try:
            draft.mkdir()
            yield draft
            if not claim.exists():  # Some shared disks do not pass locks between machines.
                raise EartestError(f"Another process removed the unfinished {path}. Try again.")
            require_unused(path)
            if path.exists():  # It may be the user's working directory, so it has to stay.
                for entry in entries_of(draft):
                    shutil.move(entry, path)
            else:
                draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _claim_on(draft: Path) -> Iterator[Path]:
    """A lock that the system frees when its process dies. Raises `Timeout` if it is held."""
    from filelock import FileLock  # Slow to import, and `--help` needs this module.

    claim = draft.with_suffix(f".lock{_DRAFT_SUFFIX}")
    with FileLock(claim, timeout=0):
        try:
            yield claim
        finally:
            with suppress(OSError):
                claim.unlink()


def _clear_abandoned_drafts(parent: Path) -> None:
    """Those of a process that was killed."""
    for draft in parent.glob(f".*.{'[0-9a-f]' * 8}{_DRAFT_SUFFIX}/"):
        with suppress(OSError), _claim_on(draft):
            shutil.rmtree(draft)


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{_DRAFT_SUFFIX}")
