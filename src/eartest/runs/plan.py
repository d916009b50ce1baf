"""A spec with its model loaded, its dataset open and its items chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from eartest.asking.cluster import RayBackend
from eartest.datasets.base import Dataset
from eartest.datasets.imported.fingerprints import checksum, quick_part
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.identity import ModelIdentity
from eartest.models.interface import Backend
from eartest.models.loading import load_for_run
from eartest.runs.askers import Asker
from eartest.runs.condition import Condition
from eartest.runs.controls import require_support
from eartest.runs.goals import Goal
from eartest.runs.manifest import Manifest, Stimuli
from eartest.runs.run import Run, read_run_to_resume
from eartest.runs.spec import RunSpec, storable, with_items


class ModelUnderTest:
    """The back end of a spec, which several runs may share. It is started at most once."""

    def __init__(self, spec: RunSpec, *, may_reach: bool = True) -> None:
        self.backend: Backend
        if spec.cluster:
            self.backend = RayBackend(spec.model, spec.options, spec.cluster)
        else:
            self.backend = load_for_run(
                spec.model, spec.options, has_asker=bool(spec.condition.asker)
            )
        self.backend.check_decoding(spec.condition.decoding)
        if spec.max_cost is not None and "recogniser address" in self.backend.whereabouts():
            raise EartestError(
                "--max-cost cannot count what a served speech recogniser charges. "
                "Use a local one, or bound the run with --limit."
            )
        self.was_tried = self.is_started = False
        self._weights: dict[str, str | None] | None = None if may_reach else {}

    def start(self) -> None:
        if not self.is_started:
            self.was_tried = True
            self.backend.start()
            self.is_started = True
            self._weights = None  # A server may have been loading until now.

    def identity(self, *, with_weights: bool) -> ModelIdentity:
        if with_weights and self._weights is None:
            self._weights = self.backend.weights()
        return ModelIdentity.of(self.backend, self._weights or {})


@dataclass(frozen=True)
class Plan:
    spec: RunSpec
    model: ModelUnderTest
    dataset: Dataset
    items: Sequence[Item]
    goal: Goal | None = None
    """With one, `items` are in the order of their rounds, and the run stops once it is met."""

    def __post_init__(self) -> None:
        self.require_support()
        if self.asker:
            self.asker.require_able_to_ask(self.items)

    @cached_property
    def asker(self) -> Asker | None:
        name = self.spec.condition.asker
        return Asker(name, self.dataset, self.spec.options.bank) if name else None

    def require_support(self) -> None:
        require_support(self.spec.condition.control, self.dataset, self.model.backend)

    def under(self, condition: Condition) -> Self:
        return replace(self, spec=replace(self.spec, condition=condition))

    def on(self, dataset: Dataset, items: Sequence[Item]) -> Self:
        spec = with_items(self.spec, [item.id for item in items])
        return replace(self, spec=spec, dataset=dataset, items=items)

    def as_begun_in(self, folder: Path) -> Self:
        """A run whose limit was let split fours goes on in its order, so as to lose no reply."""
        earlier = read_run_to_resume(folder) if self.spec.limit and not self.goal else None
        if earlier is None or not earlier.spec.ids:
            return self
        order = chosen_items(replace(self.spec, limit=None), self.dataset, splits_fours=True)
        if earlier.positions.keys() != {item.id for item in order[: len(earlier.items)]}:
            return self
        return self.on(self.dataset, chosen_items(self.spec, self.dataset, splits_fours=True))

    def run_in(self, folder: Path | None, earlier: Run | None = None) -> Run:
        """The run as it would begin, in a folder or in memory."""
        identity = self.model.identity(with_weights=self.model.is_started or earlier is not None)
        manifest = Manifest.begun_today(identity, self.dataset)
        manifest.keeps_seconds = self.model.backend.keeps_seconds
        manifest.conclusion = self.goal.conclusion() if self.goal else None
        spec = storable(self.spec, manifest.dataset.source)
        was_begun_without = earlier and earlier.spec.condition == spec.condition
        if not was_begun_without and not self.dataset.speaks_its_questions():
            spec = replace(spec, condition=spec.condition.with_written_question())
        stimuli = self._stimuli(earlier.stimuli if earlier else None)
        run = Run(spec, manifest, self.items, stimuli=stimuli, asked_on=self.dataset)
        return replace(run, folder=folder) if folder else replace(run, entries=[])

    def _stimuli(self, earlier: Stimuli | None) -> Stimuli:
        condition, max_clips = self.spec.condition, self.model.backend.max_clips
        joined = condition.joins_example(max_clips)
        may_yet_report_a_limit = max_clips is None and not self.model.is_started
        if earlier and may_yet_report_a_limit and not earlier.joined_on_request:
            joined = earlier.joined
        stimuli = Stimuli(None, joined, condition.joins_example(self.spec.options.max_clips))
        if self.asker:  # The dataset's fingerprint does not cover this voice's clips.
            spoken = zip(self.items, self.asker.spoken(self.items), strict=True)
            files = {item.id: " ".join(clip.sha256 for clip in clips) for item, clips in spoken}
            return replace(stimuli, checksums={k: checksum(v.encode()) for k, v in files.items()})
        if self.dataset.recipes is not None:  # Their fingerprint holds while a clip is missing.
            return stimuli
        if condition.control == "transcript":
            checksums = {i.id: checksum(ascii(i.transcript).encode()) for i in self.dataset.items}
        else:
            checksums = dict(self.dataset.audio_checksums())
        return replace(stimuli, records=quick_part(self.dataset.items), checksums=checksums)


def chosen_items(spec: RunSpec, dataset: Dataset, *, splits_fours: bool = False) -> list[Item]:
    items = dataset.items
    if wanted := set(spec.ids):
        items = [item for item in items if item.id in wanted]
        if lacking := wanted - {item.id for item in items}:
            raise EartestError(f"The dataset has no item with the id {min(lacking)}.")
    return select(
        items, tasks=spec.tasks, subset=spec.subset, limit=spec.limit, splits_fours=splits_fours
    )
