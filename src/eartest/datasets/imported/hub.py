"""The official data on the Hugging Face hub, and a downloaded copy of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from eartest.bank.codec import CREDITS_FILE, NOTICES_FILE
from eartest.datasets.imported.dataset import OFFICIAL_ITEMS
from eartest.datasets.imported.official import OFFICIAL_ID
from eartest.datasets.imported.parquet import ParquetDataset
from eartest.datasets.imported.splits import files_to_read, path_splits, without_split
from eartest.datasets.imported.transfers import lies_in_litter, refuse_lfs_pointer
from eartest.errors import EartestError
from eartest.files import PathLike, entries_of
from eartest.records import as_record, read_versioned, write_json

FORMAT = 1
_MANIFEST_FILE = "download.json"


class Download(NamedTuple):
    revision: str
    items: int


@dataclass(frozen=True)
class _Manifest:
    format: int
    repo: str
    revision: str
    items: int


def download(out: PathLike, *, repo: str = OFFICIAL_ID, revision: str | None = None) -> Download:
    """Save a dataset from the Hugging Face hub for use offline. Calling it again resumes.

    Args:
        out: A new folder, or one that holds part of the same download.
        repo: The dataset's id on the hub. The default is the official release. Of several splits
            only the test split is saved, unless the id names another, as in `lab/set:train`.
        revision: A commit, branch or tag. The default is the newest.

    Returns:
        The `revision` that was saved, and its number of `items`.

    Raises:
        EartestError: If the folder holds something else, or the hub does not supply the whole set.
    """
    folder = Path(out)
    if earlier := _read_manifest(folder):
        if earlier.repo != repo or revision not in (None, earlier.revision):
            raise EartestError(
                f"{folder} holds {earlier.repo} at {earlier.revision}. Choose another folder."
            )
        revision = earlier.revision
    elif folder.exists() and not (folder / ".cache").exists() and entries_of(folder):
        raise EartestError(f"{folder} already holds other files. Choose another folder.")
    name, split = without_split(repo)
    dataset, revision = _fetch(name, split, revision, folder)
    write_json(folder / _MANIFEST_FILE, _Manifest(FORMAT, repo, revision, len(dataset)))
    return Download(revision, len(dataset))


def open_hub(repo: str, split: str | None = None) -> ParquetDataset:
    dataset, _ = _fetch(repo, split, revision=None, folder=None)
    return dataset


def open_parquet(path: Path, files: Sequence[Path], split: str | None = None) -> ParquetDataset:
    """Open local Parquet files. If they were downloaded, all their items must still be there."""
    root = path if path.is_dir() else path.parent
    dataset = ParquetDataset(path_splits(files, root), str(path.resolve()), split)
    downloaded = _read_manifest(path)
    # With several splits in the folder, the count may be of another one, or of them all.
    if downloaded and not dataset.is_one_of_several and downloaded.items != len(dataset):
        raise EartestError(
            f"{path} has {len(dataset):,} of the {downloaded.items:,} items downloaded. "
            "Copy it again."
        )
    return dataset


def _read_manifest(folder: Path) -> _Manifest | None:
    path = folder / _MANIFEST_FILE
    refuse_lfs_pointer(path)
    return as_record(_Manifest, read_versioned(path, FORMAT), path) if path.is_file() else None


def _fetch(
    repo: str, split: str | None, revision: str | None, folder: Path | None
) -> tuple[ParquetDataset, str]:
    """The dataset, and the commit that it came from."""
    import huggingface_hub

    try:
        info = huggingface_hub.dataset_info(repo, revision=revision)
        names = _wanted_files(repo, [file.rfilename for file in info.siblings or ()])
        in_repo = path_splits([PurePosixPath(name) for name in names], root=PurePosixPath())
        files = files_to_read(in_repo, split, repo)
        patterns = [*map(str, files), CREDITS_FILE, NOTICES_FILE]
        root = huggingface_hub.snapshot_download(
            repo, repo_type="dataset", revision=info.sha, allow_patterns=patterns, local_dir=folder
        )
    except EartestError:
        raise
    except Exception as error:  # The hub client's errors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise EartestError(
            f"{repo} is not a local path, and the hub did not supply it ({cause}). "
            "Offline, run `eartest download OUT` on a connected machine and pass --dataset OUT."
        ) from error
    on_disk = {Path(str(root), file): path for file, path in files.items()}
    dataset = ParquetDataset(on_disk, repo, split)
    if repo == OFFICIAL_ID and len(dataset) != OFFICIAL_ITEMS:
        raise EartestError(
            f"{repo} at {info.sha} has {len(dataset):,} items, not {OFFICIAL_ITEMS:,}."
        )
    return dataset, str(info.sha)


def _wanted_files(repo: str, names: Sequence[str]) -> list[str]:
    """The Parquet files of the config `all`, which the others repeat, or else every one."""
    parquet = sorted(
        name for name in names if name.endswith(".parquet") and not lies_in_litter(name)
    )
    if not parquet:
        raise EartestError(f"The hub dataset {repo} has no Parquet files.")
    return [name for name in parquet if "all" in re.split(r"[/_.-]", name)] or parquet
