"""The official client's file of predictions: one JSON object from instance id to raw reply."""

from collections.abc import Sequence
from pathlib import Path

from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.records import write_json
from eartest.runs.opening import open_predictions, open_run
from eartest.runs.run import Run
from eartest.scoring.score import Score, score


def score_predictions(
    predictions: PathLike, dataset: DatasetSource, *, by: Sequence[str] = ()
) -> Score:
    """Score a predictions file of the official client. It needs no audio.

    Args:
        predictions: A JSON file with one object from item id to reply. Null is a missing reply.
        dataset: The dataset that holds the labels, as `open_dataset` takes it.
        by: Facets by which to break the score down. Those of the official data are its slots.

    Returns:
        The score over the whole dataset. Ids that the dataset lacks are ignored, with a warning.

    Raises:
        EartestError: If the file has another shape, or shares no id with the dataset.
    """
    result = score(open_predictions(Path(predictions), open_dataset(dataset)), by=by)
    result.run = result.usage = None
    return result


def write_predictions(run: PathLike | Run, out: PathLike, *, repeat: int = 1) -> int:
    """Write a run as the official client's predictions file.

    A blocked or empty reply is left out, since the official scorer rejects a file with empty text.
    It counts a missing reply as wrong, so the score is the same.

    Args:
        run: A run or its folder.
        out: A new JSON file.
        repeat: Which of the run's repeats to write, counted from 1.

    Returns:
        The number of replies written.

    Raises:
        EartestError: If `out` exists, or the run has no such repeat.
    """
    opened = open_run(run)
    if not 1 <= repeat <= opened.repeats:
        raise EartestError(f"The run has repeats 1 to {opened.repeats}, not {repeat}.")
    if Path(out).exists():
        raise EartestError(f"{out} already exists. Choose another name, or remove it.")
    replies = {
        item.id: reply.shown_text
        for _, item, reply in opened.counted_replies()
        if reply.repeat == repeat - 1 and reply.shown_text.strip()
    }
    write_json(Path(out), replies)
    return len(replies)
