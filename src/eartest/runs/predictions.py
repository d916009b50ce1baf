"""The official client's file of predictions, one JSON object from item id to reply, as a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, read_json
from eartest.items import Item
from eartest.runs.folder import Run, open_run
from eartest.runs.records import LogEntry, LoggedReply, RunIdentity, RunManifest


class Predictions(Run):
    """It says nothing of how it was asked. Verdicts on it are kept in a folder beside the file."""

    def __init__(self, path: Path, manifest: RunManifest, items: Sequence[Item]) -> None:
        super().__init__(path.with_name(f"{path.stem}-verdicts"), manifest, items)
        self._texts = _read_texts(path)
        if self.positions.keys().isdisjoint(self._texts):
            raise EartestError(
                f"No id in {path} is in the dataset, whose ids look like {items[0].id}. "
                "Check --dataset."
            )
        self.foreign_ids = sorted(self._texts.keys() - self.positions.keys())

    def log(self) -> Iterator[LogEntry]:
        return (LoggedReply(i, 0, text) for i, text in self._texts.items() if text is not None)


def _read_texts(path: Path) -> dict[str, str | None]:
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
    identity = RunIdentity(path.name, dataset.fingerprint)
    manifest = RunManifest(identity, dataset.location, dataset.origin, len(dataset))
    return Predictions(path, manifest, dataset.items)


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
        # Beside a run with a limit, a file that holds no other items had that limit too.
        fits_largest = largest is not None and _read_texts(path).keys() <= largest.positions.keys()
        if isinstance(labels, Dataset) and (dataset is not None or not fits_largest):
            runs[place] = open_predictions(path, labels)
        elif largest:
            runs[place] = Predictions(path, _on_the_data_of(largest, path.name), largest.items)
        else:
            raise EartestError(
                f"{path} is a predictions file, which holds no labels. "
                "Name its dataset with --dataset."
            )
    return [runs[place] for place in range(len(sources))]


def _on_the_data_of(run: Run, name: str) -> RunManifest:
    known = run.manifest
    identity = RunIdentity(name, run.identity.dataset)
    return RunManifest(identity, known.dataset_location, known.dataset_origin, known.dataset_items)
