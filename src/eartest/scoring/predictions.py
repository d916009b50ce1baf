"""The official client's file of predictions: one JSON object from instance id to raw reply."""

from collections.abc import Sequence
from pathlib import Path

from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, read_json, write_json
from eartest.notes import warning
from eartest.runs.folder import Run, open_run
from eartest.runs.records import CountedReply, LoggedReply
from eartest.scoring.outcomes import Outcomes
from eartest.scoring.score import Score, score_outcomes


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
    path = Path(predictions)
    replies = read_json(path)
    if not isinstance(replies, dict):
        raise EartestError(
            f'{path} must hold one JSON object from instance id to reply: {{"aa_4160014": "Yes"}}.'
        )
    opened = open_dataset(dataset)
    rows = {item.id: row for row, item in enumerate(opened.items)}
    if rows.keys().isdisjoint(replies):
        raise EartestError(
            f"No id in {path} is in the dataset, whose ids look like {opened.items[0].id}. "
            "Check --dataset."
        )
    counted = []
    for item_id, text in replies.items():
        if not isinstance(text, str | None):
            raise EartestError(
                f"In {path}, the reply for {item_id} is {text!r}; "
                "it must be text, or null if missing."
            )
        if text is not None and item_id in rows:
            row = rows[item_id]
            counted.append(CountedReply(row, opened.items[row], LoggedReply(item_id, 0, text)))
    outcomes = Outcomes(opened.items, repeats=1, replies=counted)
    result = score_outcomes(path.name, outcomes, opened.origin, opened.fingerprint, by)
    if foreign := replies.keys() - rows.keys():
        ignored = f"{len(foreign):,} ids are not in the dataset and were ignored"
        result.notes.insert(0, warning(f"{ignored}, such as {min(foreign)}."))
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
    if not 1 <= repeat <= opened.manifest.repeats:
        raise EartestError(f"The run has repeats 1 to {opened.manifest.repeats}, not {repeat}.")
    if Path(out).exists():
        raise EartestError(f"{out} already exists. Choose another name, or remove it.")
    replies = {
        item.id: reply.shown_text
        for _, item, reply in opened.counted_replies()
        if reply.repeat == repeat - 1 and reply.shown_text.strip()
    }
    write_json(Path(out), replies)
    return len(replies)
