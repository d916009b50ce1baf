"""The official client's file of predictions, one JSON object from item id to reply, as a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.items import Item
from eartest.records import read_json
from eartest.runs.manifest import LogEntry, LoggedReply, RunIdentity, RunManifest
from eartest.runs.run import Run, open_run

_Texts = dict[str, str | None]
"""Each reply by its item's id, or None where it is missing."""


class Predictions(Run):
    """It says nothing of how it was asked. Verdicts on it are kept in a folder beside the file."""

    def __init__(
        self, path: Path, texts: _Texts, manifest: RunManifest, items: Sequence[Item]
    ) -> None:
        super().__init__(path.with_name(f"{path.stem}-verdicts"), manifest, items)
        self._texts = texts
        if self.positions.keys().isdisjoint(self._texts):
            raise EartestError(
                f"No id in {path} is in the dataset, whose ids look like {items[0].id}. "
                "Check --dataset."
            )
        self.foreign_ids = sorted(self._texts.keys() - self.positions.keys())

    def log(self) -> Iterator[LogEntry]:
        return (LoggedReply(i, 0, text) for i, text in self._texts.items() if text is not None)


def _read_texts(path: Path) -> _Texts:
    texts = read_json(path)
    if not isinstance(texts, dict):
        raise EartestError(
            f'{path} must hold one JSON object from instance id to reply: {{"aa_4160014": "Yes"}}.'
        )
    for item_id, text in texts.items():
        if not isinstance(text, str | None):
            raise EartestError(
                f"In {path}, the reply for {item_id} is {text!r}; "
                "it must be text, or null if missing."
            )
    return texts


def open_predictions(path: Path, dataset: Dataset) -> Predictions:
    return _on_dataset(path, _read_texts(path), dataset)


def _on_dataset(path: Path, texts: _Texts, dataset: Dataset) -> Predictions:
    identity = RunIdentity(path.name, dataset.fingerprint)
    manifest = RunManifest(identity, dataset.location, dataset.origin, len(dataset))
    return Predictions(path, texts, manifest, dataset.items)


def is_predictions(source: PathLike | Run) -> bool:
    return not isinstance(source, Run) and Path(source).is_file()


def open_runs(sources: Sequence[PathLike | Run], dataset: DatasetSource = None) -> list[Run]:
    """Runs and predictions files. A file's labels come from `dataset`, or else from a run here."""
    runs = {n: open_run(source) for n, source in enumerate(sources) if not is_predictions(source)}
    if len(runs) == len(sources):
        return list(runs.values())
    largest = max(runs.values(), key=lambda run: len(run.items), default=None)
    labels = open_dataset(dataset) if dataset is not None else largest and largest.dataset()
    for place, source in enumerate(sources):
        if place in runs or isinstance(source, Run):
            continue
        path = Path(source)
        if largest is None and not isinstance(labels, Dataset):
            raise EartestError(
                f"{path} is a predictions file, which holds no labels. "
                "Name its dataset with --dataset."
            )
        texts = _read_texts(path)
        # Beside a run with a limit, a file that holds no other items had that limit too.
        fits_largest = largest is not None and texts.keys() <= largest.positions.keys()
        if isinstance(labels, Dataset) and (dataset is not None or not fits_largest):
            runs[place] = _on_dataset(path, texts, labels)
        elif largest:
            manifest = _on_the_data_of(largest, path.name)
            runs[place] = Predictions(path, texts, manifest, largest.items)
    return [runs[place] for place in range(len(sources))]


def _on_the_data_of(run: Run, name: str) -> RunManifest:
    known = run.manifest
    identity = RunIdentity(name, run.identity.dataset)
    return RunManifest(identity, known.dataset_location, known.dataset_origin, known.dataset_items)
