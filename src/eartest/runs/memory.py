"""A run that is kept in memory, and has no folder until it is saved."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.files import PathLike, new_folder, write_lines
from eartest.items import Item
from eartest.records import json_line
from eartest.runs import run as run_folder
from eartest.runs.manifest import RunManifest
from eartest.runs.run import Appendable
from eartest.runs.stimuli import Stimuli, write_stimuli

_SHOWN_AS = Path("in memory")


class _Lines:
    """The lines that a log file would hold, so that both kinds of run read back the same."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def append(self, records: Iterable[dict[str, Any]]) -> None:
        self.lines.extend([json_line(record) for record in records])


class RunInMemory(run_folder.Run):
    """It can be scored, compared and reported on. Its `folder` only names it in messages."""

    _stimuli: Stimuli

    def __init__(self, manifest: RunManifest, items: Sequence[Item], dataset: Dataset) -> None:
        super().__init__(_SHOWN_AS, manifest, items)
        self._dataset = dataset
        self._log = _Lines()

    def records(self) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._log.lines)

    def dataset(self, *, download: bool = False) -> Dataset:
        return self._dataset

    def open_log(self) -> AbstractContextManager[Appendable]:
        return nullcontext(self._log)

    def store_manifest(self) -> None:
        pass

    def store_items(self) -> None:
        pass

    def store_stimuli(self, stimuli: Stimuli) -> None:
        self._stimuli = stimuli

    def require_folder(self) -> None:
        raise EartestError(
            "This run is in memory, and verdicts are kept in a run's folder. "
            "Pass `run.save(folder)` in its place."
        )

    def save(self, folder: PathLike) -> run_folder.Run:
        """Write it into a new folder, and return the run that is there."""
        with new_folder(Path(folder)) as draft:
            run_folder.write_manifest(draft, self.manifest)
            run_folder.write_items(draft, self.items)
            write_stimuli(draft, self._stimuli)
            write_lines(draft / run_folder.REPLIES_FILE, self._log.lines)
        return run_folder.open_run(folder)
