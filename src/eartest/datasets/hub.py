"""The official data on the Hugging Face hub."""

import re
from pathlib import Path
from typing import NamedTuple

from eartest.datasets.official import OFFICIAL_ITEMS
from eartest.datasets.parquet import ParquetDataset
from eartest.errors import EartestError
from eartest.files import PathLike, read_versioned, write_json

OFFICIAL_ID = "amu-cai/ART"
DOWNLOAD_FILE = "download.json"
FORMAT = 1


class Download(NamedTuple):
    revision: str
    items: int


def open_hub(repo: str) -> ParquetDataset:
    return _fetch(repo, None, None)[0]


def download(out: PathLike, *, repo: str = OFFICIAL_ID, revision: str | None = None) -> Download:
    """Save a hub dataset for use offline. Run it again to resume."""
    folder = Path(out)
    record = folder / DOWNLOAD_FILE
    if record.exists():
        earlier = read_versioned(record, FORMAT)
        if earlier["repo"] != repo or revision not in (None, earlier["revision"]):
            raise EartestError(
                f"{folder} holds {earlier['repo']} at {earlier['revision']}. Choose another folder."
            )
        revision = earlier["revision"]
    elif folder.exists() and not (folder / ".cache").exists() and any(folder.iterdir()):
        raise EartestError(f"{folder} already holds other files. Choose another folder.")
    dataset, revision = _fetch(repo, revision, folder)
    write_json(
        record, {"format": FORMAT, "repo": repo, "revision": revision, "items": len(dataset)}
    )
    return Download(revision, len(dataset))


def _fetch(repo: str, revision: str | None, folder: Path | None) -> tuple[ParquetDataset, str]:
    import huggingface_hub

    try:
        info = huggingface_hub.dataset_info(repo, revision=revision)
        names = sorted(
            file.rfilename for file in info.siblings or () if file.rfilename.endswith(".parquet")
        )
        names = [name for name in names if "all" in re.split(r"[/_.-]", name)] or names
        if not names:
            raise EartestError(f"The hub dataset {repo} has no Parquet files.")
        root = huggingface_hub.snapshot_download(
            repo, repo_type="dataset", revision=info.sha, allow_patterns=names, local_dir=folder
        )
    except EartestError:
        raise
    except Exception as error:  # The hub client's errors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise EartestError(
            f"{repo} is not a local path, and the hub did not supply it ({cause}). "
            "Offline, run `eartest download OUT` on a connected machine and pass --dataset OUT."
        ) from error
    dataset = ParquetDataset([Path(str(root), name) for name in names], repo)
    if repo == OFFICIAL_ID and len(dataset) != OFFICIAL_ITEMS:
        raise EartestError(
            f"{repo} at {info.sha} has {len(dataset):,} items, not {OFFICIAL_ITEMS:,}."
        )
    return dataset, str(info.sha)
