"""What folders and Parquet files of finished audio have in common."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eartest.bank.clips import TEST
from eartest.bank.codec import CREDITS_FILE, NOTICES_FILE
from eartest.datasets.base import Dataset, Origin
from eartest.datasets.imported.official_codec import Record
from eartest.datasets.imported.splits import PathSplit, choose_split, files_to_read
from eartest.errors import EartestError
from eartest.files import read_text, write_file
from eartest.items import Item
from eartest.tasks.names import TASK_FOLDERS

OFFICIAL_ITEMS = 9000
_OFFICIAL_SHAPE = {(task, answer): 500 for task in TASK_FOLDERS for answer in ("yes", "no")}
_OWN_PAIR_ID = re.compile(r"pair_[0-9a-f]{12}")


class Found(NamedTuple):
    """A record, with the file that holds it and its position there."""

    record: Record
    file: Path
    position: int


class ImportedDataset(Dataset):
    """A subclass reads the records of one file, and this class keeps those of one split.

    Attributes:
        is_one_of_several: Whether its source holds other splits too.
    """

    @abstractmethod
    def _records_in(self, file: Path) -> Sequence[Record]:
        """All the records of one file, in order."""

    def _read_split(
        self, files: Mapping[Path, PathSplit], location: str, wanted: str | None
    ) -> list[Found]:
        """Read the records of one split, and set `split` and `location`."""
        by_split: dict[str, list[Found]] = {}
        for file, path in files_to_read(files, wanted, location).items():
            for position, record in enumerate(self._records_in(file)):
                split = path.split_of(record.split)
                by_split.setdefault(split, []).append(Found(record, file, position))
        if not by_split:
            raise EartestError(f"{location} holds no items.")
        self.split = choose_split(by_split, wanted, location)
        self.is_one_of_several = len(by_split) > 1 or any(path.overrules for path in files.values())
        self.location = f"{location}:{self.split}" if self.is_one_of_several else location
        found = by_split[self.split]
        self._record_files = {entry.file for entry in found}
        records = (entry.record for entry in found)
        self._licences = {record.item.id: record.licence for record in records if record.licence}
        return found

    def _hold(self, items: Sequence[Item]) -> None:
        self.items = items
        self.origin = _origin_of(items)
        if self.origin == "official" and not self.is_one_of_several:
            self.split = TEST  # `datasets` calls a lone split "train" unless it is told otherwise.

    def licence_of(self, item: Item) -> str | None:
        return self._licences.get(item.id) or super().licence_of(item)

    def write_credits(self, folder: Path, items: Iterable[Item]) -> None:
        """An export does not say which clips each item holds, so its credits are copied whole."""
        if self.origin != "generated":
            return
        # An export has its records one folder below its credits.
        roots = sorted({file.absolute().parent.parent for file in self._record_files})
        if tables := _texts(roots, CREDITS_FILE):
            first, *others = tables
            rows_of_others = (table.partition("\n")[2] for table in others)
            write_file(folder / CREDITS_FILE, "".join([first, *rows_of_others]))
        if notices := _texts(roots, NOTICES_FILE):
            write_file(folder / NOTICES_FILE, "\n".join(notices))


def were_generated(items: Iterable[Item]) -> bool:
    """Other sets have pairs too, so it is the form of the pairs' ids that counts."""
    return any(_OWN_PAIR_ID.fullmatch(item.pair_id or "") for item in items)


def _origin_of(items: Sequence[Item]) -> Origin:
    """The release publishes no checksums, so it is known by its shape."""
    if were_generated(items):
        return "generated"
    numbered = all(re.fullmatch(r"[a-z]+_\d+", item.id) for item in items)
    shape = Counter((item.task, item.answer) for item in items)
    return "official" if numbered and shape == _OFFICIAL_SHAPE else "imported"


def _texts(folders: Iterable[Path], name: str) -> list[str]:
    return [read_text(folder / name) for folder in folders if (folder / name).is_file()]
