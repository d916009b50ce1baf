"""Writing a dataset with its audio mixed, for other tools."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from eartest.audio.io import SAMPLE_RATE, encode_flac
from eartest.datasets.base import Dataset
from eartest.datasets.editions import dataset_title
from eartest.datasets.official import METADATA_FILE
from eartest.datasets.official_codec import encode_record, encode_row
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.errors import unknown
from eartest.files import PathLike, new_folder, write_json
from eartest.items import Item
from eartest.ordering import grouped
from eartest.progress import Advance, progress
from eartest.tasks.names import TASK_FOLDERS

_ROW_GROUP = 50


def export(
    dataset: DatasetSource,
    out: PathLike,
    *,
    format: str = "art",
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    show_progress: bool = False,
) -> int:
    """Write a dataset with its audio mixed, for other tools, with a card and credits.

    Args:
        dataset: Anything that `open_dataset` takes.
        out: A new folder.
        format: `art` for the official layout, or `parquet` for Hugging Face `datasets`.
        limit: Write only so many items, even over tasks and answers, in whole pairs.
        tasks: Write only the tasks with these codes.
        subset: `human` writes only the 216 items of the listening test.
        show_progress: Show progress on stderr.

    Returns:
        The number of items written.

    Raises:
        EartestError: If `out` is in use, a name is unknown, or audio cannot be read. Nothing is
            left behind.
    """
    if format not in _WRITERS:
        raise unknown("format", format, _WRITERS)
    opened = open_dataset(dataset)
    items = select(opened.items, tasks=tasks, subset=subset, limit=limit)
    by_folder = grouped(
        opened.reading_order(items), lambda item: TASK_FOLDERS.get(item.task, item.task)
    )
    with (
        new_folder(Path(out)) as folder,
        progress("Exporting", len(items), show_progress) as advance,
    ):
        for name, members in by_folder.items():
            (folder / name).mkdir()
            _WRITERS[format](opened, members, folder / name, advance)
        opened.write_credits(folder, items)
        card = _card(opened, len(items), configs=list(by_folder) if format == "parquet" else [])
        (folder / "README.md").write_text(card, encoding="utf-8")
    return len(items)


def _write_folder(dataset: Dataset, items: Sequence[Item], folder: Path, advance: Advance) -> None:
    for item in items:
        (folder / f"{item.id}.flac").write_bytes(encode_flac(dataset.audio(item)))
        advance(1)
    write_json(folder / METADATA_FILE, [encode_record(item) for item in items])


def _write_parquet(dataset: Dataset, items: Sequence[Item], folder: Path, advance: Advance) -> None:
    import pyarrow
    import pyarrow.parquet

    def row(item: Item) -> dict[str, object]:
        audio = {"bytes": encode_flac(dataset.audio(item)), "path": f"{item.id}.flac"}
        return {**encode_row(item), "audio": audio}

    schema = _parquet_schema(text_columns=list(encode_row(items[0])))
    with pyarrow.parquet.ParquetWriter(folder / "test.parquet", schema) as writer:
        for start in range(0, len(items), _ROW_GROUP):
            rows = [row(item) for item in items[start : start + _ROW_GROUP]]
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))
            advance(len(rows))


_WRITERS: dict[str, Callable[[Dataset, Sequence[Item], Path, Advance], None]] = {
    "art": _write_folder,
    "parquet": _write_parquet,
}


def _parquet_schema(text_columns: Sequence[str]) -> Any:
    """The columns, and the metadata by which `datasets` knows that one of them is audio."""
    import pyarrow

    audio = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    columns = [*((name, pyarrow.string()) for name in text_columns), ("audio", audio)]
    features = {
        **{name: {"_type": "Value", "dtype": "string"} for name in text_columns},
        "audio": {"_type": "Audio", "sampling_rate": SAMPLE_RATE},
    }
    return pyarrow.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def _card(dataset: Dataset, items: int, configs: Sequence[str]) -> str:
    terms = dataset.terms()
    header = [f"license: {terms.licence}", "task_categories: [audio-text-to-text]"]
    if configs:
        entries = [_config("all", folder="*") | {"default": True}]
        entries += [_config(name, folder=name) for name in configs]
        header += ["configs:", *(f"- {json.dumps(entry)}" for entry in entries)]
    source = dataset_title(dataset.fingerprint)
    summary = f"{items:,} spoken yes/no questions, 16 kHz mono, from the dataset {source}."
    body = ["# Audio reasoning tasks", "", summary, "", terms.about, ""]
    return "\n".join(["---", *header, "---", "", *body])


def _config(name: str, folder: str) -> dict[str, object]:
    files = {"split": "test", "path": f"{folder}/test.parquet"}
    return {"config_name": name, "data_files": [files]}
