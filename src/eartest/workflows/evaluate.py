"""Run a model, score it, and leave a report in the run folder."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.interface import Backend, Model
from eartest.models.loading import load_model
from eartest.models.options import ModelOptions
from eartest.models.presets import PRESETS
from eartest.report.html import write_light_report
from eartest.runs.dispatch import DEFAULT_RETRIES
from eartest.runs.runner import Estimate, Job, estimate, execute
from eartest.runs.settings import PAPER_REPEATS, Prices, Protocol
from eartest.scoring.score import Score, score


class Cluster(NamedTuple):
    """A Ray cluster: its address, `auto`, or `local` to start one on this machine."""

    address: str
    replicas: int | None = None
    gpus_per_replica: float | None = None


class RunOptions(TypedDict, total=False):
    out: PathLike | None
    name: str | None
    fresh: bool
    limit: int | None
    tasks: Sequence[str]
    subset: str | None
    repeats: int | None
    protocol: Protocol
    paper: bool
    """Default to the official data and five repeats, and say whether the run is comparable with the paper."""
    options: ModelOptions
    cluster: Cluster | None
    prices: Prices | None
    max_cost: float | None
    retries: int
    show_progress: bool


class Evaluation(NamedTuple):
    score: Score
    folder: Path
    reused: int
    asked: int
    stopped: str | None
    """Why replies are missing, if any are."""


def evaluate(
    model: str | Model, dataset: DatasetSource = None, **settings: Unpack[RunOptions]
) -> Evaluation:
    """Ask for whatever the run still lacks, then score it. An interrupt is raised again once the log is closed."""
    job = make_job(model, dataset, settings)
    with closing(job.backend):
        return finish(job)


def dry_run(
    model: str | Model, dataset: DatasetSource = None, **settings: Unpack[RunOptions]
) -> Estimate:
    return estimate(make_job(model, dataset, settings))


def finish(job: Job) -> Evaluation:
    outcome = execute(job)
    result = score(outcome.run)
    with suppress(OSError):  # On a full disk the score is still worth printing.
        write_light_report(result, job.folder)
    return Evaluation(result, job.folder, outcome.reused, outcome.asked, outcome.stopped)


def make_job(model: str | Model, dataset: DatasetSource, settings: RunOptions) -> Job:
    if misspelt := settings.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(misspelt)!r}")
    paper, out, repeats = settings.get("paper", False), settings.get("out"), settings.get("repeats")
    backend = _backend(model, settings.get("options", ModelOptions()), settings.get("cluster"))
    if paper and dataset is None:
        from eartest.datasets.hub import OFFICIAL_ID

        dataset = OFFICIAL_ID
    opened = open_dataset(dataset)
    return Job(
        backend,
        opened,
        select(
            opened.items,
            tasks=settings.get("tasks", ()),
            subset=settings.get("subset"),
            limit=settings.get("limit"),
        ),
        protocol=settings.get("protocol", Protocol()),
        repeats=(PAPER_REPEATS if paper else 1) if repeats is None else repeats,
        name=settings.get("name"),
        out=None if out is None else Path(out),
        fresh=settings.get("fresh", False),
        paper_protocol=paper,
        prices=settings.get("prices"),
        max_cost=settings.get("max_cost"),
        retries=settings.get("retries", DEFAULT_RETRIES),
        show_progress=settings.get("show_progress", False),
    )


def _backend(model: str | Model, options: ModelOptions, cluster: Cluster | None) -> Backend:
    named = (
        (PRESETS[model.lower()].model if model.lower() in PRESETS else model)
        if isinstance(model, str)
        else ""
    )
    if options.base_url and named.startswith(("hf:", "worker:")):
        # Or local weights would be scored in place of the checkpoint on the server.
        raise EartestError(
            f"{model} runs on this machine and ignores --base-url. For a server, use openai:NAME."
        )
    if cluster is None:
        return load_model(model, options)
    from eartest.runs.cluster import RayBackend

    return RayBackend(model, options, *cluster)
