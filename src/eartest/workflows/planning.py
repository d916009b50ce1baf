"""From the arguments that `evaluate`, `dry_run` and `diagnose` share, to the plan of a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eartest.datasets.editions import DEFAULT_EDITION, open_edition
from eartest.datasets.official import OFFICIAL_ID
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.interface import Backend, Model
from eartest.models.loading import load_model
from eartest.models.options import ModelOptions
from eartest.models.presets import PRESETS
from eartest.runs.folder import edition_to_use
from eartest.runs.plan import RunPlan, default_folder
from eartest.runs.settings import PAPER_REPEATS, Condition, Prices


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


def plan_run(
    model: str | Model,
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
    suffix: str = "",
    part: str = "",
) -> RunPlan:
    """No argument of `evaluate` has a default here, so that a caller cannot forget one.

    A workflow of several runs adds `suffix` to the default folder's name, and keeps its first run
    in the subfolder `part`.
    """
    backend = _backend(model, options or ModelOptions(), cluster)
    condition = condition or Condition()

    def folder_for(fingerprint: str) -> Path:
        usual = default_folder(name or backend.name, condition, fingerprint)
        return Path(f"{usual}{suffix}" if out is None else out, part)

    if dataset is not None or paper:
        opened = open_dataset(OFFICIAL_ID if dataset is None else dataset)
    else:
        opened = open_edition(DEFAULT_EDITION if fresh else edition_to_use(folder_for))
    if repeats is None:
        repeats = PAPER_REPEATS if paper else 1
    return RunPlan(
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
    )


def one_condition(condition: Condition | None, protocol: Condition | None) -> Condition | None:
    """The condition, under its name or its released one."""
    if condition and protocol:
        raise EartestError("`protocol` is another name for `condition`. Give only one of them.")
    return condition or protocol


def _backend(model: str | Model, options: ModelOptions, cluster: Cluster | None) -> Backend:
    if options.base_url and isinstance(model, str) and _runs_here(model):
        # Or local weights would be scored in place of the checkpoint on the server.
        raise EartestError(
            f"{model} runs on this machine and ignores --base-url. For a server, use openai:NAME."
        )
    if cluster is None:
        return load_model(model, options)
    from eartest.runs.cluster import RayBackend

    return RayBackend(model, options, cluster.address, cluster.replicas, cluster.gpus_per_replica)


def _runs_here(model: str) -> bool:
    preset = PRESETS.get(model.lower())
    return (preset.model if preset else model).startswith(("hf:", "worker:"))
