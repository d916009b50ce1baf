"""Opening whatever `--dataset` names."""

import hashlib
import re
from pathlib import Path

from filelock import FileLock

from eartest.bank.store import BUNDLED
from eartest.datasets.base import Dataset
from eartest.datasets.generated import MANIFEST_FILE, open_generated
from eartest.datasets.official import FolderDataset, metadata_files
from eartest.errors import EartestError
from eartest.files import PathLike, cache_folder, read_versioned

DatasetSource = Dataset | PathLike | None


def open_dataset(source: DatasetSource = None) -> Dataset:
    """A dataset folder, the official layout, Parquet, or a hub id. With no source: seed 0, cached."""
    if isinstance(source, Dataset):
        return source
    if source is None:
        return open_generated(_default_folder())
    path = Path(source).expanduser()
    if (path / MANIFEST_FILE).is_file():
        return open_generated(path)
    if metadata_files(path):
        return FolderDataset(path)
    if files := _parquet_files(path):
        return _open_parquet(path, files)
    if path.exists():
        raise EartestError(
            f"{path} is not a dataset: it has no {MANIFEST_FILE}, metadata.json or Parquet files."
        )
    if (
        isinstance(source, str)
        and re.fullmatch(r"\w[\w-]*/[\w.-]+", source)
        and not path.parent.exists()
    ):
        from eartest.datasets.hub import open_hub

        return open_hub(source)
    raise EartestError(f"There is no dataset at {path}. Make one with `eartest generate {path}`.")


def _parquet_files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(path.rglob("*.parquet"))
    return sorted(path.parent.glob(path.name)) if path.suffix == ".parquet" else []


def _open_parquet(path: Path, files: list[Path]) -> Dataset:
    from eartest.datasets.hub import DOWNLOAD_FILE, FORMAT
    from eartest.datasets.parquet import ParquetDataset

    dataset = ParquetDataset(files, str(path.resolve()))
    if (path / DOWNLOAD_FILE).is_file():
        expected = read_versioned(path / DOWNLOAD_FILE, FORMAT)["items"]
        if len(dataset) != expected:
            raise EartestError(
                f"{path} has {len(dataset):,} of the {expected:,} items downloaded. Copy it again."
            )
    return dataset


def _default_folder() -> Path:
    """Keyed by all that decides the set, so that an upgrade never finds a stale one."""
    package = BUNDLED.parent.parent
    inputs = [
        *BUNDLED.glob("*.csv"),
        *BUNDLED.glob("*.jsonl"),
        *package.glob("tasks/*.py"),
        *package.glob("audio/*.py"),
    ]
    inputs += package.glob("generation/*.py")
    key = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(inputs))).hexdigest()[:12]
    folder = cache_folder() / "datasets" / f"seed-0-{key}"
    if not folder.exists():
        from eartest.generation.generate import generate

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                generate(folder, plug_ins=False)
    return folder
