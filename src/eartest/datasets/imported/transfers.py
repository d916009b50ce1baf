"""What a copy through macOS or Git leaves in a folder, beside the real files or in their place."""

import unicodedata
from pathlib import Path, PurePath

from eartest.errors import EartestError
from eartest.files import is_draft, is_litter

_LFS_POINTER = b"version https://git-lfs"


def lies_in_litter(relative_path: PurePath | str) -> bool:
    """Whether a file, or any folder above it, is unfinished or was left by macOS or Windows."""
    parts = map(Path, PurePath(relative_path).parts)
    return any(is_litter(part) or is_draft(part) for part in parts)


def composed(name: str) -> str:
    """A name with each accented letter as one character. macOS writes them as two."""
    return unicodedata.normalize("NFC", name)


def refuse_lfs_pointer(path: Path) -> None:
    """A file that cannot be opened is left for its reader to report."""
    try:
        with path.open("rb") as file:
            start = file.read(len(_LFS_POINTER))
    except OSError:
        return
    if start == _LFS_POINTER:
        raise EartestError(
            f"{path} is a Git LFS pointer, and not the file itself. "
            "Run `git lfs install` and `git lfs pull` in its repository."
        )
