"""Opening whatever `--dataset` names."""

import os
import re
from pathlib import Path

from eartest.bank.clips import TEST
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import (
    BANK_FOLDER,
    ITEMS_FILE,
    MANIFEST_FILE,
    open_generated,
)
from eartest.datasets.generated.editions import (
    DEFAULT_EDITION,
    FROZEN,
    edition_named,
    edition_with,
    open_edition,
)
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.imported.official import FolderDataset, metadata_files
from eartest.datasets.imported.splits import without_split
from eartest.datasets.imported.transfers import composed, lies_in_litter, refuse_lfs_pointer
from eartest.errors import EartestError, unknown
from eartest.files import PathLike

DatasetSource = Dataset | PathLike | None

_HUB_ID = re.compile(r"\w[\w-]*/[\w.-]+")


def open_dataset(source: DatasetSource = None) -> Dataset:
    """Open a dataset of any kind. Its audio is read only when asked for.

    Args:
        source: An edition such as `edition-1`, the set `chains-1`, a folder from `generate`, a
            copy of the official layout, Parquet files, or the id of a dataset on the Hugging Face
            hub. None gives the newest edition, and a dataset that is open already is returned as
            it is. Of several splits only one is opened: the one that is named, as in
            `my-data:train`, or else the test split, with a warning.

    Returns:
        The dataset.

    Raises:
        EartestError: If there is no such dataset or split, or it is damaged.
    """
    if isinstance(source, Dataset):
        return source
    if source is None:
        return open_edition(DEFAULT_EDITION)
    place, split = without_split(os.fspath(source))
    dataset = _open(place if isinstance(source, str) else Path(place), split)
    if split and split != (dataset.split or TEST):
        raise EartestError(
            f"{place} holds only the {dataset.split or TEST} split. To make a set from another, "
            "run `eartest generate` with --split train or --split test."
        )
    return dataset


def _open(source: str | Path, split: str | None) -> Dataset:
    """Only text can name an edition or a dataset on the hub."""
    path = Path(source).expanduser()
    if (path / MANIFEST_FILE).is_file():
        for file in (path / MANIFEST_FILE, path / ITEMS_FILE, *(path / BANK_FOLDER).glob("*.*")):
            refuse_lfs_pointer(file)
        return open_generated(path)
    if metadata_files(path):
        return FolderDataset(path, split)
    if files := _parquet_files(path):
        from eartest.datasets.imported.hub import open_parquet  # It imports pyarrow, which is slow.

        return open_parquet(path, files, split)
    # After the checks above, so that a dataset folder of this name keeps opening.
    if isinstance(source, str) and (edition := edition_named(source)):
        return open_edition(edition)
    if path.exists():
        raise EartestError(
            f"{path} is not a dataset: it has no {MANIFEST_FILE}, metadata.json or Parquet files."
        )
    if re.fullmatch(r"(edition|chains?)\W?\d+", str(source), re.IGNORECASE):
        raise unknown("edition", str(source), [edition.name for edition in FROZEN])
    if isinstance(source, str) and _HUB_ID.fullmatch(source) and not path.parent.exists():
        from eartest.datasets.imported.hub import open_hub

        return open_hub(source, split)
    raise EartestError(f"There is no dataset at {path}. Make one with `eartest generate {path}`.")


def find_dataset(fingerprint: str, location: str, *, download: bool) -> Dataset | None:
    """The dataset that a run was asked on, or None if it has gone or changed.

    Without `download`, a location on the hub counts as gone.
    """
    try:
        if edition := edition_with(fingerprint):
            dataset: Dataset = open_edition(edition)
        elif location:
            dataset = open_dataset(location if download else Path(location))
        else:
            return None
        return dataset if same_dataset(dataset.fingerprint, fingerprint) else None
    except (EartestError, OSError):
        return None


def _parquet_files(path: Path) -> list[Path]:
    """Those in a folder, the one that is named, or those that match a pattern."""
    if path.is_dir():
        folder, found = path, path.rglob("*.parquet")
    elif path.suffix != ".parquet":
        return []
    elif path.is_file():
        return [path]
    else:
        folder, found = path.parent, path.parent.glob(path.name)
    real = (file for file in found if not lies_in_litter(file.relative_to(folder)))
    return sorted(real, key=lambda file: [composed(part) for part in file.parts])
