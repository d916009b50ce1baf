"""A run from start to finish: work out what is missing, ask for it, and say how it ended."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eartest.audio.io import SAMPLE_RATE
from eartest.datasets.base import Dataset
from eartest.datasets.generated import GeneratedDataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Backend
from eartest.progress import progress
from eartest.runs import folder as run_folder
from eartest.runs.asking import Asker, Budget, OtherModelError, other_model
from eartest.runs.controls import require_support
from eartest.runs.dispatch import DEFAULT_RETRIES, Dispatcher
from eartest.runs.folder import Run, RunSettings
from eartest.runs.log import LogWriter, read_log
from eartest.runs.requests import RequestBuilder
from eartest.runs.settings import MAX_REPEATS, Prices, Protocol


class Outcome(NamedTuple):
    run: Run
    reused: int
    asked: int
    stopped: str | None = None
    """Why replies are missing, if any are."""


class Estimate(NamedTuple):
    items: int
    replies: int
    reused: int
    fewest_requests: int
    """Where one request brings all of an item's repeats. Otherwise there is one for each reply."""
    audio_hours: float
    most_audio_hours: float


@dataclass
class Job:
    backend: Backend
    dataset: Dataset
    items: Sequence[Item]
    protocol: Protocol = Protocol()
    repeats: int = 1
    name: str | None = None
    out: Path | None = None
    fresh: bool = False
    paper_protocol: bool = False
    prices: Prices | None = None
    max_cost: float | None = None
    retries: int = DEFAULT_RETRIES
    show_progress: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise EartestError(
                f"--repeats must be between 1 and {MAX_REPEATS}, not {self.repeats}."
            )
        if self.max_cost is not None and self.prices is None:
            raise EartestError(
                "--max-cost needs prices: --price-input and --price-output, for a million tokens."
            )
        dataset = self.dataset
        if isinstance(dataset, GeneratedDataset) and dataset.stated_fingerprint not in (
            None,
            dataset.fingerprint,
        ):
            self.say(
                f"Warning: {dataset.location} was edited after it was generated. `eartest audit` checks it."
            )
        require_support(self.protocol.control, dataset, self.backend)

    @property
    def folder(self) -> Path:
        protocol = self.protocol
        mode = protocol.mode != "yesno" and protocol.mode
        parts = (
            slug(self.name or self.backend.name),
            mode,
            protocol.shot,
            protocol.control,
            self.dataset.fingerprint[:6],
        )
        return self.out or Path("runs", "-".join(part for part in parts if part))

    def say(self, message: str) -> None:
        if self.show_progress:
            print(message, file=sys.stderr, flush=True)


def slug(name: str) -> str:
    return re.sub(r"[^\w.]+", "-", name).strip("-.")[-80:] or "model"


def estimate(job: Job) -> Estimate:
    """What the job would ask. Nothing is sent or written."""
    run, stored = _plan(job)
    builder = RequestBuilder(job.dataset, job.items, job.protocol)
    plain = not job.protocol.shot and not job.protocol.control
    once = each = 0
    for item, repeats in _missing(job, run, stored):
        frames = (
            item.frames
            if plain and item.frames
            else sum(map(len, builder.build(item, job.backend.max_clips).clips))
        )
        once, each = once + frames, each + frames * len(repeats)
    hours = (frames / SAMPLE_RATE / 3600 for frames in (once, each))
    return Estimate(
        len(job.items),
        int((~stored).sum()),
        int(stored.sum()),
        int((~stored).any(axis=1).sum()),
        *hours,
    )


def execute(job: Job) -> Outcome:
    """A failing model raises only if there is nothing to score; otherwise the outcome says what stopped the run."""
    builder = RequestBuilder(job.dataset, job.items, job.protocol)
    run_folder.require_run_or_empty(job.folder)
    with run_folder.sole_writer(job.folder):
        run, stored = _plan(job)
        reused, wanted = int(stored.sum()), int((~stored).sum())
        if wanted:
            job.say(f"Starting {job.backend.name} ...")
            job.backend.start()
            require_support(job.protocol.control, job.dataset, job.backend)
            run.settings.keeps_seconds = job.backend.keeps_seconds
        listed = job.backend.served_as()
        if listed and run.settings.served.setdefault("listed", listed) != listed:
            raise other_model(run.settings.served["listed"], listed)
        if job.fresh and _has_replies(job.folder):
            job.say(f"The earlier run is now in {run_folder.set_aside(job.folder)}.")
        run_folder.write_settings(job.folder, run.settings)
        run_folder.write_items(job.folder, job.items)
        if reused:
            job.say(
                f"Reusing {reused:,} stored replies in {job.folder}; {wanted:,} "
                "to ask. For a new checkpoint, use --name."
            )
        if not wanted:
            return Outcome(run, reused, 0)
        return _ask(job, run, builder, stored)


def _ask(job: Job, run: Run, builder: RequestBuilder, stored: np.ndarray) -> Outcome:
    reused, wanted = int(stored.sum()), int((~stored).sum())
    budget = (
        Budget(run, job.prices, job.max_cost) if job.prices and job.max_cost is not None else None
    )
    dispatcher = Dispatcher(job.backend, job.retries)
    with (
        LogWriter(job.folder / run_folder.REPLIES_FILE) as log,
        progress("Asking", wanted, job.show_progress) as advance,
    ):
        asker = Asker(run, builder, dispatcher, log, budget, advance)
        if not (budget and budget.is_spent):
            asker.ask(_missing(job, run, stored))
    error = dispatcher.error
    if isinstance(error, KeyboardInterrupt):
        job.say(
            f"Interrupted with {reused + asker.stored:,} replies stored in {job.folder}. The same command resumes."
        )
    if error and (
        not isinstance(error, EartestError)
        or isinstance(error, OtherModelError)
        or not reused + asker.stored
    ):
        raise error
    stopped = None
    if error:
        stopped = str(error)
    elif asker.stored < wanted and budget and budget.is_spent:
        stopped = f"The run has cost {budget.spent:.4g}, which reaches --max-cost {budget.limit:g}. Raise it to go on."
    elif asker.stored < wanted:
        stopped = (
            f"{wanted - asker.stored:,} replies failed. The last failure: {asker.last_failure}"
        )
    return Outcome(run, reused, asker.stored, stopped)


def _identity(job: Job) -> dict[str, object]:
    model = {"model": job.backend.name, "name": job.name, "model_settings": job.backend.identity()}
    return {**model, **job.protocol.identity(), "dataset": job.dataset.fingerprint}


def _has_replies(folder: Path) -> bool:
    return any("text" in record for record in read_log(folder / run_folder.REPLIES_FILE))


def _resumable(job: Job) -> RunSettings | None:
    earlier = run_folder.read_settings(job.folder)
    if earlier is None or not _has_replies(job.folder):
        return None
    if changed := run_folder.differences(earlier.identity, _identity(job)):
        raise EartestError(
            f"{job.folder} holds another run: {changed}. Choose another --out, or pass --fresh."
        )
    return earlier


def _plan(job: Job) -> tuple[Run, np.ndarray]:
    """The run that the job asks for, and which of its items and repeats have a reply already."""
    earlier = None if job.fresh else _resumable(job)
    settings = earlier or RunSettings(_identity(job), versions=_versions())
    settings.dataset_location, settings.dataset_origin = job.dataset.location, job.dataset.origin
    settings.dataset_items, settings.repeats = len(job.dataset), job.repeats
    settings.paper_protocol = job.paper_protocol
    settings.prices = asdict(job.prices) if job.prices else settings.prices
    run, stored = (
        Run(job.folder, settings, job.items),
        np.zeros((len(job.items), job.repeats), bool),
    )
    for reply in run.replies() if earlier else ():
        stored[reply.item, reply.repeat] = True
    return run, stored


def _missing(job: Job, run: Run, stored: np.ndarray) -> Iterator[tuple[Item, list[int]]]:
    # Items that failed before go last, so that a few which always fail cannot stop the rest.
    failed = {record.get("id") for record in run.records() if "error" in record}
    for item in sorted(job.dataset.reading_order(job.items), key=lambda item: item.id in failed):
        if repeats := np.flatnonzero(~stored[run.positions[item.id]]).tolist():
            yield item, repeats


def _versions() -> dict[str, str]:
    versions = {"python": sys.version.split()[0]}
    for package in ("eartest", "numpy", "soundfile", "torch", "transformers"):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
