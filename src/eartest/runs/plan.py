"""What a run is to ask, and which of its replies are still missing."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from eartest.asking.dispatch import DEFAULT_RETRIES
from eartest.bank.clips import TRAIN
from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.files import safe_file_name
from eartest.items import Item
from eartest.models.interface import Backend
from eartest.notes import warning
from eartest.printable import say
from eartest.runs.condition import MAX_REPEATS, Condition, Prices
from eartest.runs.controls import require_support
from eartest.runs.goals import Goal
from eartest.runs.manifest import LoggedFailure, RunIdentity, RunManifest
from eartest.runs.memory import RunInMemory
from eartest.runs.resuming import earlier_run, joins_example, records_hash, stimulus_checksums
from eartest.runs.run import Run
from eartest.runs.stimuli import Stimuli

_RECORDED_PACKAGES = ("eartest", "numpy", "soundfile", "torch", "transformers")


@dataclass
class RunPlan:
    """The arguments of `evaluate`, opened and checked."""

    backend: Backend
    dataset: Dataset
    items: Sequence[Item]
    condition: Condition
    folder: Path
    repeats: int = 1
    name: str | None = None
    fresh: bool = False
    paper_protocol: bool = False
    prices: Prices | None = None
    max_cost: float | None = None
    retries: int = DEFAULT_RETRIES
    show_progress: bool = False
    max_clips: int | None = None
    """The user's own limit, as opposed to one that the model reports."""
    goal: Goal | None = None
    """With one, `items` are in the order of their rounds, and the run stops once it is met."""
    spent_elsewhere: float = 0
    """What other runs that share `max_cost` have cost."""
    in_memory: bool = False
    """The run begins anew, and `folder` is neither read nor written."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise EartestError(
                f"--repeats must be between 1 and {MAX_REPEATS}, not {self.repeats}."
            )
        if self.max_cost is not None and self.prices is None:
            raise EartestError(
                "--max-cost needs prices: --price-input and --price-output, for a million tokens."
            )
        if self.dataset.was_edited():
            edited = f"{self.dataset.location} was edited after it was generated."
            self.say(warning(f"{edited} `eartest audit` checks it."))
        require_support(self.condition.control, self.dataset, self.backend)

    def identity(self) -> RunIdentity:
        return RunIdentity(
            model=self.backend.name,
            dataset=self.dataset.fingerprint,
            name=self.name,
            model_settings=self.backend.identity(),
            condition=self.condition,
        )

    def say(self, message: str) -> None:
        if self.show_progress:
            say(message)


def default_folder(model_name: str, condition: Condition, fingerprint: str) -> Path:
    """A folder whose name tells a run from its likely neighbours."""
    parts = (safe_file_name(model_name), *condition.variants(), fingerprint[:6])
    return Path("runs", "-".join(parts))


class Backlog:
    """The run that a plan asks for, and which of its replies the folder still lacks."""

    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan
        self._earlier = earlier = None if plan.fresh or plan.in_memory else earlier_run(plan.folder)
        if earlier:
            self._refuse_if(earlier.changes(plan.identity(), plan.dataset))
            self.require_same_joining(started=False)
            manifest = earlier.manifest
            # Its audio may have been restored, or its fingerprint stored in the shorter form.
            manifest.identity = replace(manifest.identity, dataset=plan.dataset.fingerprint)
            for doubt in earlier.doubts():
                plan.say(doubt)
        else:
            manifest = RunManifest(
                plan.identity(), versions=_versions(), begun=date.today().isoformat()
            )
        manifest.dataset_location = plan.dataset.location
        manifest.dataset_origin = plan.dataset.origin
        manifest.dataset_items = len(plan.dataset)
        manifest.dataset_dials = plan.dataset.dials
        manifest.dataset_is_train = plan.dataset.split == TRAIN
        manifest.conclusion = plan.goal.conclusion() if plan.goal else None
        manifest.repeats = plan.repeats
        manifest.paper_protocol = plan.paper_protocol
        manifest.prices = plan.prices or manifest.prices
        self.run = (
            RunInMemory(manifest, plan.items, plan.dataset)
            if plan.in_memory
            else Run(plan.folder, manifest, plan.items)
        )
        self._lacks = np.ones((len(plan.items), plan.repeats), bool)
        if earlier:
            for row, _, reply in self.run.counted_replies():
                self._lacks[row, reply.repeat] = False
        self.missing = int(self._lacks.sum())
        self.stored = self._lacks.size - self.missing

    def missing_repeats(self) -> Iterator[tuple[Item, list[int]]]:
        """Each item that lacks a reply, with the repeats that it lacks, in the order to ask."""
        for item in self.run.items if self._plan.goal else self._in_cheapest_order():
            if repeats := np.flatnonzero(self._lacks[self.run.positions[item.id]]).tolist():
                yield item, repeats

    def _in_cheapest_order(self) -> list[Item]:
        # Items that failed before go last, so that a few which always fail cannot stop the rest.
        failed = {entry.item_id for entry in self.run.log() if isinstance(entry, LoggedFailure)}
        in_order = self._plan.dataset.reading_order(self.run.items)
        return sorted(in_order, key=lambda item: item.id in failed)

    def require_same_joining(self, *, started: bool) -> None:
        """A joined example comes with another prompt, so one run cannot have both kinds."""
        stored, max_clips = self._earlier_stimuli, self._plan.backend.max_clips
        if self._earlier is None or stored is None:
            return
        may_yet_report_a_limit = max_clips is None and not started and not stored.joined_on_request
        if not may_yet_report_a_limit:
            joined = joins_example(self._plan.condition, max_clips)
            self._refuse_if(self._earlier.change_in_joining(joined))

    def record_stimuli(self) -> None:
        """Store what the replies are given, for a later part of the run to check."""
        plan, stored = self._plan, self._earlier_stimuli
        if stored is None and self._earlier and not self.missing:
            return  # A run of format 1 stays as it is until it is asked something.
        checksums = stimulus_checksums(plan.dataset, plan.condition)
        if stored:
            # Audio that has gone may come back changed, so its checksum is kept.
            stimuli = replace(stored, checksums=stored.checksums | checksums)
        else:
            stimuli = Stimuli(
                records=records_hash(plan.dataset),
                checksums=checksums,
                joined=joins_example(plan.condition, plan.backend.max_clips),
                joined_on_request=joins_example(plan.condition, plan.max_clips),
            )
        self.run.store_stimuli(stimuli)

    @property
    def _earlier_stimuli(self) -> Stimuli | None:
        return self._earlier.stimuli if self._earlier else None

    def _refuse_if(self, changes: str) -> None:
        if changes:
            raise EartestError(
                f"{self._plan.folder} holds another run: {changes}. "
                "Choose another --out, or pass --fresh."
            )


def _versions() -> dict[str, str]:
    versions = {"python": sys.version.split()[0]}
    for package in _RECORDED_PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
