"""Parquet files for Hugging Face `datasets`: one for each task, named after the split."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eartest.audio.io import SAMPLE_RATE, encode_flac
from eartest.datasets.imported.official_codec import encode_row
from eartest.exports.job import Job
from eartest.items import Item
from eartest.progress import Advance

_ROW_GROUP = 50
_EVERY_TASK = "all"


def write_parquet(job: Job, folder: Path, advance: Advance) -> None:
    import pyarrow
    import pyarrow.parquet

    def row(item: Item) -> dict[str, object]:
        audio = {"bytes": encode_flac(job.dataset.audio(item)), "path": f"{item.id}.flac"}
        return {**encode_row(job.record(item)), "audio": audio}

    schema = _schema(text_columns=list(encode_row(job.record(job.items[0]))))
    for name, items in job.by_folder().items():
        (folder / name).mkdir()
        with pyarrow.parquet.ParquetWriter(folder / _file(name, job.split), schema) as writer:
            for start in range(0, len(items), _ROW_GROUP):
                rows = [row(item) for item in items[start : start + _ROW_GROUP]]
                writer.write_table(pyarrow.Table.from_pylist(rows, schema))
                advance(len(rows))


def configs(job: Job) -> list[dict[str, object]]:
    """The entries of the card by which `datasets` finds all the items, or those of one task."""

    def config(name: str, folder: str) -> dict[str, object]:
        files = {"split": job.split, "path": _file(folder, job.split)}
        return {"config_name": name, "data_files": [files]}

    folders = list(job.by_folder())
    of_tasks = [config(_config_name(folder, folders), folder) for folder in folders]
    return [config(_EVERY_TASK, folder="*") | {"default": True}, *of_tasks]


def _config_name(folder: str, folders: Sequence[str]) -> str:
    """A config called `default` would be a second default, which `datasets` refuses."""
    name = folder
    if name.casefold() in (_EVERY_TASK, "default"):
        while name.casefold() in map(str.casefold, folders):
            name = f"task_{name}"
    return name


def _file(folder: str, split: str) -> str:
    return f"{folder}/{split}.parquet"


def _schema(text_columns: Sequence[str]) -> Any:
    """The columns, and the metadata by which `datasets` knows that one of them is audio."""
    import pyarrow

    audio = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    columns = [*((name, pyarrow.string()) for name in text_columns), ("audio", audio)]
    features = {
        **{name: {"_type": "Value", "dtype": "string"} for name in text_columns},
        "audio": {"_type": "Audio", "sampling_rate": SAMPLE_RATE},
    }
    return pyarrow.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
