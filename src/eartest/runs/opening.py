"""Opening whatever stands for a run: its folder, or the official client's file of predictions."""

from collections.abc import Sequence
from pathlib import Path

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.items import Item
from eartest.models.identity import ModelIdentity
from eartest.records import read_json
from eartest.runs.log import LoggedReply
from eartest.runs.manifest import DatasetFacts, Manifest
from eartest.runs.run import Run, read_run
from eartest.runs.spec import RunSpec

_Texts = dict[str, str | None]
"""Each reply by its item's id, or None where it is missing."""


class Predictions(Run):
    """It says nothing of how it was asked. Verdicts on it are kept in a folder beside the file."""

    def __init__(
        self, path: Path, texts: _Texts, dataset: DatasetFacts, items: Sequence[Item]
    ) -> None:
        manifest = Manifest(ModelIdentity(path.name), dataset)
        super().__init__(RunSpec(""), manifest, items, path.with_name(f"{path.stem}-verdicts"))
        self._path = path
        self.entries = [
            LoggedReply(item_id=item_id, repeat=0, text=text)
            for item_id, text in texts.items()
            if text is not None
        ]
        if self.positions.keys().isdisjoint(texts):
            raise EartestError(
                f"No id in {path} is in the dataset, whose ids look like {items[0].id}. "
                "Check --dataset."
            )
        self.foreign_ids = sorted(texts.keys() - self.positions.keys())

    def __fspath__(self) -> str:
        return str(self._path)

    def require_folder(self) -> None:
        pass


def open_run(folder: PathLike, *, dataset: DatasetSource = None) -> Run:
    """Open a run to read its items and replies. It needs neither the model nor the dataset.

    Args:
        folder: The run's folder, or a predictions file of the official client. A run that is open
            already is returned as it is.
        dataset: For a predictions file, the dataset that holds its labels.

    Returns:
        The run, with its `spec`, its `manifest`, its `items` and its `counted_replies()`. If it
        was stored without facets, its items get them from the dataset where that is still there.

    Raises:
        EartestError: If the folder is not a run, is damaged, or needs a newer eartest.
    """
    return open_runs([folder], dataset)[0]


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
    return Predictions(path, _read_texts(path), DatasetFacts.of(dataset), dataset.items)


def is_predictions(source: PathLike) -> bool:
    return not isinstance(source, Run) and Path(source).is_file()


def open_runs(sources: Sequence[PathLike], dataset: DatasetSource = None) -> list[Run]:
    """Runs and predictions files. A file's labels come from `dataset`, or else from a run here."""
    runs = {
        place: source if isinstance(source, Run) else read_run(Path(source))
        for place, source in enumerate(sources)
        if not is_predictions(source)
    }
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
            runs[place] = Predictions(path, texts, DatasetFacts.of(labels), labels.items)
        elif largest:
            runs[place] = Predictions(path, texts, largest.manifest.dataset, largest.items)
    return [runs[place] for place in range(len(sources))]
