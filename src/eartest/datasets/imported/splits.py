"""Which split the items of an imported dataset are in, and opening only one of them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple, TypeVar

from eartest.bank.clips import TEST, TRAIN
from eartest.errors import EartestError
from eartest.notes import tell, warning

File = TypeVar("File", bound=PurePath)

VALIDATION = "validation"
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), TEST),
}
_FILLERS = ("set", "split", "data")


class PathSplit(NamedTuple):
    """What the path of one file says about the split of its items.

    Attributes:
        name: The split that it names, if any.
        overrules: Whether the dataset's paths name several splits. Someone has then divided the
            items, and their records may still name the split that all of them came from.
    """

    name: str | None
    overrules: bool

    def split_of(self, stated: str | None) -> str:
        """The split of an item in this file, whose record states this one or none."""
        first, second = (self.name, stated) if self.overrules else (stated, self.name)
        return first or second or TEST


def split_named(name: object) -> str | None:
    """The first split in a name such as `train-clean-100`.

    None for any other name, since another tool's `split` may be a fold or a difficulty.
    """
    return _first(map(_SPELLINGS.get, _words(name))) if isinstance(name, str) else None


def without_split(source: str) -> tuple[str, str | None]:
    """Take `my-data:train` apart. A source that asks for no split is returned whole."""
    place, _, word = source.rpartition(":")
    split = _SPELLINGS.get(word.strip().casefold())
    return (place, split) if place and split and not Path(source).exists() else (source, None)


def path_splits(files: Sequence[File], root: PurePath) -> dict[File, PathSplit]:
    """Read names such as `train/…` and `data/train-00000-of-00002.parquet`, below `root`."""
    by_folder = _splits_of_folders([file.relative_to(root).parent.parts for file in files])
    by_file = [split_named(file.stem) for file in files]
    files_differ = _are_several(by_file) and not _are_several(by_folder)
    names = [
        (of_file or of_folder) if files_differ else (of_folder or of_file)
        for of_folder, of_file in zip(by_folder, by_file, strict=True)
    ]
    overrules = _are_several(names)
    of_root = None if any(names) else _split_at_end(root.name)
    return {
        file: PathSplit(name or of_root, overrules) for file, name in zip(files, names, strict=True)
    }


def files_to_read(
    files: Mapping[File, PathSplit], wanted: str | None, source: str
) -> dict[File, PathSplit]:
    """Where the paths tell the splits apart, only the files of one. Otherwise all of them."""
    if not any(path.overrules for path in files.values()):
        return dict(files)
    chosen = choose_split({path.name or TEST for path in files.values()}, wanted, source)
    return {file: path for file, path in files.items() if (path.name or TEST) == chosen}


def choose_split(found: Collection[str], wanted: str | None, source: str) -> str:
    """The split that was asked for, or else the only one, or else the test split."""
    names = sorted(found)
    if wanted:
        if wanted not in names:
            raise EartestError(f"{source} has no {wanted} split. It holds: {', '.join(names)}.")
        return wanted
    if len(names) == 1:
        return names[0]
    holds = f"{source} holds the splits {' and '.join(names)}"
    other = next(name for name in names if name != TEST)
    if TEST not in names:
        raise EartestError(f"{holds}. Name the one to open, as in {source}:{other}")
    tell(warning(f"{holds}, and only test is opened. To choose, write {source}:test or :{other}"))
    return TEST


def _splits_of_folders(paths: Sequence[Sequence[str]]) -> list[str | None]:
    """`train_sounds` may be a task, but `train_v2` beside `test_v2` is a split."""
    by_last_word = [_first(map(_split_at_end, folders)) for folders in paths]
    by_any_word = [
        certain or _first(map(split_named, folders))
        for certain, folders in zip(by_last_word, paths, strict=True)
    ]
    return by_any_word if _are_several(by_any_word) else by_last_word


def _split_at_end(name: str) -> str | None:
    words = [word for word in _words(name) if word not in _FILLERS]
    return _SPELLINGS.get(words[-1]) if words else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())


def _first(names: Iterable[str | None]) -> str | None:
    return next(filter(None, names), None)


def _are_several(names: Iterable[str | None]) -> bool:
    return len(set(names) - {None}) > 1
