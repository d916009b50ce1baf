"""What the writer of a format is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from eartest.bank.clips import TEST
from eartest.datasets.base import Dataset
from eartest.datasets.imported.official_codec import Record
from eartest.items import Item
from eartest.ordering import grouped
from eartest.runs.controls import with_question
from eartest.tasks.names import TASK_FOLDERS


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

    def by_folder(self) -> dict[str, list[Item]]:
        """The items of each task's folder, in the order in which their audio is cheapest."""
        return grouped(self.dataset.reading_order(self.items), folder_of)

    def record(self, item: Item) -> Record:
        return Record(item, self.split, self.dataset.licence_of(item))

    def prompt_for(self, item: Item) -> str:
        return with_question(self.prompt, item)


def folder_of(item: Item) -> str:
    return TASK_FOLDERS.get(item.task, item.task)
