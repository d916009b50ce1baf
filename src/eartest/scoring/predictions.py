"""The official client's file of predictions: one JSON object from instance id to raw reply."""

from pathlib import Path

from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, read_json, write_json
from eartest.runs.folder import Run, StoredReply, open_run
from eartest.scoring.outcomes import Outcomes
from eartest.scoring.score import Score, score_outcomes


def score_predictions(predictions: PathLike, dataset: DatasetSource) -> Score:
    """Needs the dataset's metadata only."""
    path = Path(predictions)
    replies = read_json(path)
    if not isinstance(replies, dict):
        raise EartestError(
            f'{path} must hold one JSON object from instance id to reply: {{"aa_4160014": "Yes"}}.'
        )
    opened = open_dataset(dataset)
    positions = {item.id: index for index, item in enumerate(opened.items)}
    if not replies.keys() & positions.keys():
        raise EartestError(
            f"No id in {path} is in the dataset, whose ids look like {opened.items[0].id}. Check --dataset."
        )
    stored = []
    for item_id, reply in replies.items():
        if reply is not None and not isinstance(reply, str):
            raise EartestError(
                f"In {path}, the reply for {item_id} is {reply!r}; it must be text, or null if missing."
            )
        if reply is not None and item_id in positions:
            stored.append(StoredReply(positions[item_id], 0, {"text": reply}))
    result = score_outcomes(path.name, Outcomes(opened.items, 1, stored), opened.origin)
    if foreign := sorted(replies.keys() - positions.keys()):
        result.notes.insert(
            0,
            f"Warning: {len(foreign):,} ids are not in the dataset and were ignored, such as {foreign[0]}.",
        )
    return result


def write_predictions(run: PathLike | Run, out: PathLike, *, repeat: int = 1) -> int:
    """Write one repeat of a run, counted from 1. Returns the number of replies."""
    opened = open_run(run)
    if not 1 <= repeat <= opened.settings.repeats:
        raise EartestError(f"The run has repeats 1 to {opened.settings.repeats}, not {repeat}.")
    if Path(out).exists():
        raise EartestError(f"{out} already exists. Choose another name, or remove it.")
    replies = {
        opened.items[reply.item].id: "" if reply.record.get("status") == "blocked" else reply.text
        for reply in opened.replies()
        if reply.repeat == repeat - 1
    }
    write_json(Path(out), replies)
    return len(replies)
