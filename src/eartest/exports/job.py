"""What the writer of a format is given, and the official layout, which most of them write."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from eartest.audio.io import encode_flac, encode_wav
from eartest.bank.clips import TEST
from eartest.datasets.base import Dataset
from eartest.datasets.imported.official import METADATA_FILE
from eartest.datasets.imported.official_codec import Record, encode_record
from eartest.items import Item
from eartest.ordering import grouped
from eartest.progress import Advance
from eartest.records import write_json
from eartest.runs.controls import with_question
from eartest.tasks.names import TASK_FOLDERS
from eartest.tasks.registry import all_templates
from eartest.tasks.template import Template

Suffix = Literal["flac", "wav"]

_ENCODERS = {"flac": encode_flac, "wav": encode_wav}


@dataclass(frozen=True)
class Job:
    """What is to be exported.

    Attributes:
        dataset: Where the items and their audio come from.
        items: The chosen items, in an order whose every prefix is even over tasks and answers.
        prompt: The text that goes before the audio, in the formats that hold one.
        rationale: Whether replies give an account of the evidence before their answer.
    """

    dataset: Dataset
    items: Sequence[Item]
    prompt: str
    rationale: bool

    @property
    def split(self) -> str:
        return self.dataset.split or TEST

    @cached_property
    def templates(self) -> dict[str, Template]:
        return all_templates()

    def by_folder(self) -> dict[str, list[Item]]:
        """The items of each task's folder, in the order in which their audio is cheapest."""
        return grouped(self.dataset.reading_order(self.items), _folder_of)

    def record(self, item: Item) -> Record:
        return Record(item, self.split, self.dataset.licence_of(item))

    def prompt_for(self, item: Item) -> str:
        return with_question(self.prompt, item)


def _folder_of(item: Item) -> str:
    return TASK_FOLDERS.get(item.task, item.task)


def audio_path(item: Item, suffix: Suffix) -> str:
    """Where the audio of `item` lies within the export."""
    return f"{_folder_of(item)}/{item.id}.{suffix}"


def write_layout(job: Job, folder: Path, advance: Advance, suffix: Suffix = "flac") -> None:
    """The chat and lmms-eval formats add to this layout, so they open as datasets too."""
    for name, items in job.by_folder().items():
        (folder / name).mkdir()
        for item in items:
            content = _ENCODERS[suffix](job.dataset.audio(item))
            (folder / audio_path(item, suffix)).write_bytes(content)
            advance(1)
        records = [encode_record(job.record(item)) for item in items]
        write_json(folder / name / METADATA_FILE, records)
