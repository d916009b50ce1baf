"""From what a run is weak on to training data about it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eartest.bank.clips import TRAIN
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.errors import EartestError
from eartest.files import PathLike, require_unused
from eartest.generation.generate import generate
from eartest.notes import Note
from eartest.runs.run import Run
from eartest.scoring.score import Score, score
from eartest.tasks.registry import all_templates

# The train split has other voices, and length is only a sign of something else.
_NOT_AIMED_AT = ("voice", "duration", "skill")


def generate_for(
    run: PathLike | Run, out: PathLike | None = None, **options: Any
) -> GeneratedDataset:
    """Generate a training set in which a run's weak spots are more common.

    Each is at least three times as common as in a plain set, where the room allows. If the run has
    no weak spot, the aims are the tasks in which it is clearly below its own average.

    Args:
        run: A run or its folder.
        out: A new folder to save the set in. With None it stays in memory.
        options: Those of `generate`. The split is `train`, and the default tasks are the run's.

    Returns:
        The dataset. Its `notices` say what it aimed at, and what it could not.

    Raises:
        EartestError: If another split is named, or for the reasons of `score` and `generate`.
    """
    if options.pop("split", None) not in (None, TRAIN):
        raise EartestError("--for makes training data, so it takes only --split train.")
    if options.get("parts_of") is not None:
        raise EartestError("Give --for or --parts-of, and not both.")
    if out is not None:
        require_unused(Path(out))
    scored = score(run)
    spots = [spot for spot in scored.weak_spots if spot.facet not in _NOT_AIMED_AT]
    aims = [f"{spot.facet}={','.join(spot.values)}" for spot in spots]
    aims = aims or [f"task={code}" for code in _weak_tasks(scored)]
    if not options.get("tasks") and not options.get("only"):
        known = {template.task for template in all_templates(options.get("templates", ())).values()}
        options["tasks"] = [code for code in scored.tasks if code in known]
    dataset = generate(split=TRAIN, aims=aims, **options)
    dataset.notices += [
        Note(f"The weak spot {spot.facet} {spot.title} cannot be aimed at in the train split.")
        for spot in scored.weak_spots
        if spot not in spots
    ]
    if not aims:
        dataset.notices.append(
            Note(
                f"Nothing to aim at shows in the {scored.overall.n:,} items of {scored.name}, so "
                "this is a plain training set. A weak spot takes about 50 of its own items to show."
            )
        )
    if out is not None:
        dataset.save(out)
    return dataset


def _weak_tasks(scored: Score) -> Iterator[str]:
    overall = scored.span()
    for code in scored.tasks:
        if overall and (span := scored.span(code)) and span.is_below(overall.least):
            yield code
