"""The official layout. The chat and lmms-eval formats add to it, so they open as datasets too."""

from pathlib import Path
from typing import Literal

from eartest.audio.io import encode_flac, encode_wav
from eartest.datasets.imported.official import METADATA_FILE
from eartest.datasets.imported.official_codec import encode_record
from eartest.exports.job import Job, folder_of
from eartest.items import Item
from eartest.progress import Advance
from eartest.records import write_json

Suffix = Literal["flac", "wav"]

_ENCODERS = {"flac": encode_flac, "wav": encode_wav}


def audio_path(item: Item, suffix: Suffix) -> str:
    """Where the audio of `item` lies within the export."""
    return f"{folder_of(item)}/{item.id}.{suffix}"


def write_layout(job: Job, folder: Path, advance: Advance, suffix: Suffix = "flac") -> None:
    for name, items in job.by_folder().items():
        (folder / name).mkdir()
        for item in items:
            content = _ENCODERS[suffix](job.dataset.audio(item))
            (folder / audio_path(item, suffix)).write_bytes(content)
            advance(1)
        records = [encode_record(job.record(item)) for item in items]
        write_json(folder / name / METADATA_FILE, records)
