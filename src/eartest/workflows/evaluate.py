"""Run a model, score it, and leave a report in the run folder."""

import warnings
from collections.abc import Sequence
from contextlib import closing

from eartest.asking.dispatch import DEFAULT_RETRIES
from eartest.datasets.sources import DatasetSource
from eartest.dials import read_range
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.options import ModelOptions
from eartest.models.plain import AnyModel
from eartest.runs.condition import Condition, Prices
from eartest.runs.estimate import Estimate, estimate
from eartest.runs.run import Run
from eartest.workflows import diagnose, stress
from eartest.workflows.planning import (
    ONE_RUN,
    Stopping,
    one_condition,
    plan_run,
    warn_of_unasked_object,
)
from eartest.workflows.planning import Cluster as Cluster
from eartest.workflows.running import Evaluation as Evaluation
from eartest.workflows.running import run_and_score


def evaluate(
    model: AnyModel,
    dataset: DatasetSource = None,
    *,
    out: PathLike | None = None,
    name: str | None = None,
    fresh: bool = False,
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    repeats: int | None = None,
    condition: Condition | None = None,
    paper: bool = False,
    options: ModelOptions | None = None,
    cluster: Cluster | None = None,
    prices: Prices | None = None,
    max_cost: float | None = None,
    retries: int = DEFAULT_RETRIES,
    show_progress: bool = False,
    protocol: Condition | None = None,
    until_width: float | None = None,
    against: PathLike | Run | None = None,
    max_drop: float | None = None,
    in_memory: bool = False,
) -> Evaluation:
    """Ask a model for the replies that its run still lacks, then score the run.

    Each reply is stored as it arrives, so the same call again resumes. An object or a function may
    have changed between two calls, so its run resumes only under a given `name` or `out`, and a
    warning says so if nothing was left to ask. Without either, each call makes a new run.

    Args:
        model: A name that `load_model` takes, a function of a request, or a `Model`.
        dataset: Anything that `open_dataset` takes. None gives the newest edition, or the one
            that the run was begun on.
        out: The run folder. The default lies under `runs/`, named by model and dataset.
        name: A name for this checkpoint. A run resumes only under the same name.
        fresh: Start anew, and move the run that is in the folder aside.
        limit: Ask only so many items, even over tasks and answers, in whole pairs.
        tasks: Ask only the tasks with these codes.
        subset: `human` asks only the 216 items of the listening test.
        repeats: Replies for each item. The default is one, or five with `paper`.
        condition: The prompt, example, control and decoding. The default is the paper's.
        paper: Follow the paper's protocol: default to the official data and five repeats, and say
            whether the run is comparable with the paper.
        options: Where and how a named model runs.
        cluster: Run copies of the model on this Ray cluster.
        prices: Prices of tokens, with which the score gives a cost.
        max_cost: Stop, resumably, once the whole run has cost this much. It needs `prices`.
        retries: Further tries for a request that fails.
        show_progress: Show progress on stderr.
        protocol: The released name of `condition`.
        until_width: Stop once the overall 95% interval is this narrow from end to end, as in 0.05.
        against: Stop once the model is clearly better or worse than this stored run or predictions
            file. Only its items are asked, and its dataset is the default.
        max_drop: With `against`, stop once a drop of more than this is ruled out or certain.
        in_memory: Keep the run in memory, with no folder. It always begins anew, and a warning says
            if replies are missing. `score.run.save(folder)` stores it afterwards.

    Returns:
        The `score`, the run's `folder`, how many replies were `reused` and `asked`, and in
        `stopped` why any are missing. A run that met its goal has `score.conclusion`, and is
        complete.

    Raises:
        EartestError: If the folder holds another run, a setting is wrong or has no effect on this
            model, or the model fails before any reply is stored.
        KeyboardInterrupt: After the replies so far are safe in the log.
    """
    plan = plan_run(
        model,
        dataset,
        out=out,
        name=name,
        fresh=fresh,
        limit=limit,
        tasks=tasks,
        subset=subset,
        repeats=repeats,
        condition=one_condition(condition, protocol),
        paper=paper,
        options=options,
        cluster=cluster,
        prices=prices,
        max_cost=max_cost,
        retries=retries,
        show_progress=show_progress,
        stopping=Stopping(until_width, against, max_drop),
        in_memory=in_memory,
    )
    with closing(plan.backend):
        evaluation = run_and_score(plan)
    if in_memory and evaluation.stopped:
        # In a training loop nobody reads `stopped`, and a partial score would be logged as whole.
        warnings.warn(f"The score is incomplete: {evaluation.stopped}", stacklevel=2)
    if not evaluation.asked and not evaluation.stopped:
        evaluation.score.notes += warn_of_unasked_object(model, plan.folder)
    return evaluation


def dry_run(
    model: AnyModel,
    dataset: DatasetSource = None,
    *,
    out: PathLike | None = None,
    name: str | None = None,
    fresh: bool = False,
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    repeats: int | None = None,
    condition: Condition | None = None,
    paper: bool = False,
    options: ModelOptions | None = None,
    cluster: Cluster | None = None,
    prices: Prices | None = None,
    max_cost: float | None = None,
    retries: int = DEFAULT_RETRIES,
    show_progress: bool = False,
    protocol: Condition | None = None,
    until_width: float | None = None,
    against: PathLike | Run | None = None,
    max_drop: float | None = None,
    diagnosis: bool = False,
    snr: float | None = None,
    vary: str | None = None,
) -> Estimate:
    """Say what `evaluate`, `diagnose` or `stress` would ask. Nothing is sent or written.

    Args:
        model: The model, which is not loaded.
        dataset: Anything that `open_dataset` takes. None gives the newest edition, or the one
            that the run was begun on.
        out: The run folder, whose stored replies are not counted as work.
        name: The checkpoint's name, which must match that of a stored run.
        fresh: Count as if the folder were empty.
        limit: Count only so many items.
        tasks: Count only the tasks with these codes.
        subset: `human` counts only the items of the listening test.
        repeats: Replies for each item. The default is one, or five with `paper`.
        condition: The prompt, example and control. An example or control changes the audio.
        paper: Default to the official data and five repeats.
        options: Where and how a named model would run.
        cluster: Has no effect on the estimate.
        prices: Prices of tokens, with which the estimate has a cost.
        max_cost: Has no effect on the estimate, but needs `prices` as in `evaluate`.
        retries: Has no effect on the estimate.
        show_progress: Show warnings on stderr.
        protocol: The released name of `condition`.
        until_width: As in `evaluate`. The estimate is then the most that the run can take.
        against: The same.
        max_drop: The same.
        diagnosis: Count all the runs of `diagnose`.
        snr: For a diagnosis, the decibels of signal over noise in its `noisy` control.
        vary: Count all the runs of `stress` along this dial.

    Returns:
        The numbers of `items`, of `replies` to ask and of those `reused`. If one request brings
        all of an item's repeats it takes `fewest_requests` with `audio_hours` of audio, and
        otherwise one request a reply with `most_audio_hours`. Given prices, those two cases have
        a `cost` and a `most_cost`, which rest on its `assumptions`.

    Raises:
        EartestError: If the folder holds another run, or a setting is wrong.
    """
    if diagnosis and vary:
        raise EartestError("Give `diagnosis` or `vary`, and not both.")
    dial, settings = read_range(vary) if vary else (None, [])
    without_dial = diagnose.LAYOUT if diagnosis else ONE_RUN
    layout = stress.layout(dial, settings) if dial else without_dial
    plan = plan_run(
        model,
        dataset,
        out=out,
        name=name,
        fresh=fresh,
        limit=limit if layout is ONE_RUN else None,
        tasks=tasks,
        subset=subset,
        repeats=repeats,
        condition=one_condition(condition, protocol),
        paper=paper,
        options=options,
        cluster=cluster,
        prices=prices,
        max_cost=max_cost,
        retries=retries,
        show_progress=show_progress,
        stopping=Stopping(until_width, against, max_drop),
        layout=layout,
    )
    if dial:
        return estimate(
            stress.plans_along(plan, dial, settings, limit=limit, subset=subset).values()
        )
    if diagnosis:
        return estimate(diagnose.plans_of_controls(plan, limit=limit, snr=snr).plans.values())
    return estimate([plan])
