"""Recognising a corpus from a folder in it or above it, from its table, or from its files."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eartest.authoring.corpora import commonvoice, esc50, fsd50k, librispeech, urbansound8k, vctk
from eartest.authoring.corpora.entries import Entry, Layout, subfolders
from eartest.errors import EartestError, unknown

LAYOUTS: dict[str, Layout] = {
    module.LAYOUT.name: module.LAYOUT
    for module in (esc50, fsd50k, urbansound8k, librispeech, vctk, commonvoice)
}
_LEVELS_DOWN = 2
_LEVELS_UP = 3
_HEADER_LENGTH = 4096


class Copy(NamedTuple):
    """A corpus on disk, or one language of it. Only the files under `part` are wanted."""

    layout: Layout
    root: Path
    part: Path

    def entries(self) -> Iterator[Entry]:
        entries = self.layout.read(self.root)
        if self.part == self.root:
            return entries
        return (entry for entry in entries if entry.folder.is_relative_to(self.part))


def corpus_name(written: str) -> str:
    """`ESC-50` is `esc50`, and `Common Voice` is `commonvoice`."""
    return re.sub(r"[\W_]+", "", written.casefold())


def find_corpus(folder: Path, layout: str | None) -> list[Copy]:
    """The copies of one corpus that a user means by a folder. There is at least one."""
    if layout is not None and corpus_name(layout) not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if not folder.is_dir():
        raise EartestError(f"{folder} is not a folder. Name the folder of the unpacked corpus.")
    copies = _copies_around(folder)
    found = list(dict.fromkeys(copy.layout.name for copy in copies))
    if layout is None and len(found) == 1:
        return copies
    if layout is not None and corpus_name(layout) in found:
        return [copy for copy in copies if copy.layout.name == corpus_name(layout)]
    if found:
        titles = ", ".join(LAYOUTS[name].title for name in found)
        raise EartestError(
            f"{folder} holds {titles}. Use --layout {'|'.join(found)}, or name another folder."
        )
    sought = LAYOUTS.values() if layout is None else [LAYOUTS[corpus_name(layout)]]
    landmarks = ", ".join(f"{each.landmark} ({each.title})" for each in sought)
    raise EartestError(
        f"No corpus was found in or around {folder}. "
        f"Unpack it whole, and name the folder that holds {landmarks}."
    )


def _copies_around(folder: Path) -> list[Copy]:
    # Links are not resolved, since a corpus's audio folder may be a link to another disk.
    folder = Path(os.path.normpath(folder.absolute()))
    for root in folder.parents[:_LEVELS_UP]:
        if layout := _layout_of_root(root):
            entered = folder.relative_to(root).parts[0]
            if re.fullmatch(layout.audio_folders, entered):
                return [Copy(layout, root, part=folder)]
            if re.fullmatch(layout.table_folders, entered):
                return [Copy(layout, root, part=root)]
    return list(_copies_under(folder, _LEVELS_DOWN))


def _copies_under(folder: Path, levels: int) -> Iterator[Copy]:
    if layout := _layout_of_root(folder):
        yield Copy(layout, root=folder, part=folder)
    elif levels:
        with suppress(PermissionError):
            for subfolder in subfolders(folder):
                yield from _copies_under(subfolder, levels - 1)


def _layout_of_root(folder: Path) -> Layout | None:
    with suppress(PermissionError):
        return next((layout for layout in LAYOUTS.values() if layout.is_root(folder)), None)
    return None


def refuse_corpus(source: Path) -> None:
    """Raise if `bank add` is given a corpus, whose folders are not named for labels.

    A user's own table of a corpus's files is let be, and so are files sorted by label.
    """
    if source.is_dir():
        for copy in filter(_has_audio_as_published, _copies_around(source)):
            raise _use_import(source, copy.layout, folder=source)
    elif source.is_file() and (layout := _layout_of_table(source)):
        roots = (copy.root for copy in _copies_around(source.parent) if copy.layout is layout)
        raise _use_import(source, layout, folder=next(roots, None))


def refuse_corpus_file(path: Path) -> None:
    """Raise if a file is named and placed as in a corpus, although its tables are elsewhere."""
    for layout in LAYOUTS.values():
        if re.fullmatch(layout.audio_file, f"{path.absolute().parent.name}/{path.name}"):
            raise _use_import(path, layout, folder=None)


def _has_audio_as_published(copy: Copy) -> bool:
    names = (folder.name for folder in subfolders(copy.root))
    return any(re.fullmatch(copy.layout.audio_folders, name) for name in names)


def _layout_of_table(path: Path) -> Layout | None:
    opening = ""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        opening = file.read(_HEADER_LENGTH)
    for line in opening.splitlines():
        words = set(re.findall(r"\w+", line.casefold()))
        if words & {"label", "speaker"} and words & {"file", "filename", "file_name"}:
            return None  # The user has given it the columns that `bank add` reads.
        for layout in LAYOUTS.values():
            if layout.columns <= words:
                return layout
    return None


def _use_import(source: Path, layout: Layout, *, folder: Path | None) -> EartestError:
    named = shlex.quote(str(folder)) if folder else "FOLDER"
    which = "" if folder else f", where FOLDER holds {layout.landmark}"
    return EartestError(
        f"{source} holds {layout.title} or part of it, which `bank add` would mislabel. "
        f"Use `eartest bank import BANK {named} --layout {layout.name}`{which}."
    )
