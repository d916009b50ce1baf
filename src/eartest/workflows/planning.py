"""From the arguments that `evaluate`, `dry_run` and `diagnose` share, to the plan of a run."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from eartest.datasets.generated.editions import DEFAULT_EDITION, open_edition
from eartest.datasets.imported.official import OFFICIAL_ID
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.interface import Backend
from eartest.models.loading import has_identity, load_model, uses
from eartest.models.option_use import refuse_unused
from eartest.models.options import ModelOptions
from eartest.models.plain import AnyModel
from eartest.notes import Note, warning
from eartest.runs.condition import PAPER_REPEATS, Condition, Prices
from eartest.runs.goals import Goal, reference_on
from eartest.runs.plan import RunPlan, default_folder
from eartest.runs.predictions import is_predictions, open_runs
from eartest.runs.resuming import earlier_run
from eartest.runs.rounds import in_rounds, items_of
from eartest.runs.run import Run, edition_to_use, has_replies, open_run


class Cluster(NamedTuple):
    """A Ray cluster to run a model on.

    Args:
        address: Its address, `auto` for the running one, or `local` to start one on this machine.
        replicas: Copies of the model. The default is one a GPU, or one a node without GPUs.
        gpus_per_replica: The GPUs that each copy gets. The default is one.
    """

    address: str
    replicas: int | None = None
    gpus_per_replica: float | None = None


class Layout(NamedTuple):
    """Where a workflow of several runs keeps them."""

    suffix: str
    """What it adds to the default folder's name."""
    first_part: str
    """The subfolder of its first run."""


ONE_RUN = Layout(suffix="", first_part="")


class Stopping(NamedTuple):
    """The arguments of `evaluate` that let a run stop early."""

    until_width: float | None
    against: PathLike | Run | None
    max_drop: float | None


AT_THE_END = Stopping(until_width=None, against=None, max_drop=None)


def plan_run(
    model: AnyModel,
    dataset: DatasetSource,
    *,
    out: PathLike | None,
    name: str | None,
    fresh: bool,
    limit: int | None,
    tasks: Sequence[str],
    subset: str | None,
    repeats: int | None,
    condition: Condition | None,
    paper: bool,
    options: ModelOptions | None,
    cluster: Cluster | None,
    prices: Prices | None,
    max_cost: float | None,
    retries: int,
    show_progress: bool,
    layout: Layout = ONE_RUN,
    stopping: Stopping = AT_THE_END,
    in_memory: bool = False,
) -> RunPlan:
    """No argument of `evaluate` has a default here, so that a caller cannot forget one."""
    if in_memory and out is not None:
        raise EartestError("A run is either `in_memory` or in the folder `out`. Give only one.")
    suffix, part = layout
    options, condition = options or ModelOptions(), condition or Condition()
    backend = _backend(model, options, cluster)
    may_resume = not in_memory and (has_identity(model) or bool(name) or out is not None)

    def folder_for(fingerprint: str) -> Path:
        usual = default_folder(name or backend.name, condition, fingerprint)
        return Path(f"{usual}{suffix}" if out is None else out, part)

    against = stopping.against
    if against is not None and not is_predictions(against):
        against = open_run(against)
        if dataset is None and not paper:
            dataset = against.dataset(download=True)
    if dataset is not None or paper:
        opened = open_dataset(OFFICIAL_ID if dataset is None else dataset)
        if opened is dataset:
            opened.refresh()
    elif may_resume and not fresh:
        opened = open_edition(edition_to_use(folder_for))
    else:
        opened = open_edition(DEFAULT_EDITION)
    if repeats is None:
        repeats = PAPER_REPEATS if paper else 1
    plan = RunPlan(
        backend,
        opened,
        items=select(opened.items, tasks=tasks, subset=subset, limit=limit),
        condition=condition,
        repeats=repeats,
        name=name,
        folder=folder_for(opened.fingerprint),
        fresh=fresh,
        paper_protocol=paper,
        prices=prices,
        max_cost=max_cost,
        retries=retries,
        show_progress=show_progress,
        max_clips=options.max_clips,
        in_memory=in_memory,
    )
    if stopping != AT_THE_END:
        _give_goal(plan, stopping._replace(against=against))
    if out is not None or fresh or in_memory or (may_resume and has_replies(plan.folder)):
        return plan
    if may_resume:
        any_fingerprint = folder_for("??????").as_posix()
        plan.folder = _begun_before_a_repair(plan, any_fingerprint) or plan.folder
    else:
        plan.folder = _unused_folder(plan.folder.parent if part else plan.folder, part)
        plan.say(f"{backend.name} is your own code, so this run resumes only if `out` names it.")
    return plan


def _give_goal(plan: RunPlan, stopping: Stopping) -> None:
    reference = None
    if stopping.against is not None:
        [other] = open_runs([stopping.against], plan.dataset)
        is_own_folder = other.folder.resolve() == plan.folder.resolve()
        if is_own_folder and not plan.fresh and not plan.in_memory:
            raise EartestError(
                f"{plan.folder} is the run to set it against. Give the new one a --name or --out."
            )
        reference = reference_on(
            other,
            plan.items,
            plan.dataset.fingerprint,
            must_be_complete=stopping.max_drop is not None,
        )
        plan.items = [item for item in plan.items if item.id in reference.accuracies]
    plan.goal = Goal(stopping.until_width, reference, stopping.max_drop)
    plan.items = items_of(in_rounds(plan.items))


def _begun_before_a_repair(plan: RunPlan, pattern: str) -> Path | None:
    """Restoring an audio file changes the fingerprint, from which a default folder is named."""
    if plan.dataset.recipes is not None:
        return None
    for folder in sorted(Path().glob(pattern)):
        with suppress(EartestError):  # A damaged neighbour is no concern of this run.
            earlier = earlier_run(folder)
            if earlier is None or earlier.manifest.dataset_location != plan.dataset.location:
                continue
            if not earlier.changes(plan.identity(), plan.dataset):
                return folder
    return None


def _unused_folder(usual: Path, part: str) -> Path:
    """The usual folder if it holds no replies, or else the first such with a number added."""
    folders = (Path(f"{usual}-{number}" if number > 1 else usual, part) for number in count(1))
    return next(folder for folder in folders if not has_replies(folder))


def warn_of_unasked_object(model: AnyModel, folder: Path) -> list[Note]:
    """Call this when a run asked nothing. It gives the notes to add to the result."""
    if has_identity(model):
        return []
    message = (
        f"Nothing was asked: every reply comes from the earlier run in {folder}. If the object has "
        "changed since, give it another `name` or `out`, or pass `fresh=True`."
    )
    warnings.warn(message, stacklevel=3)
    return [warning(message)]


def one_condition(condition: Condition | None, protocol: Condition | None) -> Condition | None:
    """The condition, under its name or its released one."""
    if condition and protocol:
        raise EartestError("`protocol` is another name for `condition`. Give only one of them.")
    return condition or protocol


def _backend(model: AnyModel, options: ModelOptions, cluster: Cluster | None) -> Backend:
    if cluster is None:
        backend = load_model(model, options)
    elif options.concurrency not in (None, 1):
        raise EartestError("--ray ignores --concurrency. Set --replicas in its place.")
    else:
        from eartest.asking.cluster import RayBackend

        backend = RayBackend(
            model, options, cluster.address, cluster.replicas, cluster.gpus_per_replica
        )
    refuse_unused(options, uses(model, options), backend.name)
    return backend
