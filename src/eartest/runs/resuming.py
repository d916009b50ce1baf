"""What a plan still has to ask, given the run that is there already."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from eartest.errors import EartestError
from eartest.items import Item
from eartest.notes import Note, warning
from eartest.runs.goals import UntilKnown
from eartest.runs.matching import why_not_resumable
from eartest.runs.plan import Plan
from eartest.runs.run import Run, has_replies, read_run_to_resume
from eartest.runs.spec import with_items


class Backlog:
    """The run that a plan asks for, and which of its replies are missing.

    With no `folder` it is in memory. Nothing is written until `store` is called.
    """

    def __init__(self, plan: Plan, folder: Path | None) -> None:
        self.plan = plan
        self._folder = folder
        self.earlier = read_run_to_resume(folder) if folder and has_replies(folder) else None
        if self.earlier:
            plan.model.backend.continue_from(self.earlier.manifest.model.settings)
        self.check()
        self._lacks = self.run.lacking()
        self.missing = int(self._lacks.sum())
        self.stored = self._lacks.size - self.missing
        self.until_known: UntilKnown | None = None
        if plan.goal:
            stored = (each.reply for each in self.run.counted_replies())
            self.until_known = UntilKnown(plan.goal, plan.items, self.run.repeats, stored)

    @property
    def to_ask(self) -> int:
        return 0 if self.until_known and self.until_known.finding else self.missing

    @property
    def is_on_trust(self) -> bool:
        """Whether neither the earlier run nor the user says that the model is the same."""
        if self.earlier is None or self.run.spec.name:
            return False
        return self.earlier.manifest.model.leaves_open(self.run.manifest.model)

    def check(self) -> None:
        """Refuse the replies of another run. Call it again once the model has started."""
        self.run = self.plan.run_in(self._folder, self.earlier)
        if self.earlier is None:
            return
        refuse_if(why_not_resumable(self.earlier, self.run), self.earlier.folder)
        self._carry_over(self.earlier)

    def _carry_over(self, earlier: Run) -> None:
        run, before = self.run, earlier.manifest
        run.spec = replace(run.spec, prices=run.spec.prices or earlier.spec.prices)
        now = run.manifest
        now.begun, now.versions = before.begun, before.versions
        now.model = now.model.knowing(before.model)
        if not self.plan.model.is_started:  # Nothing is asked, so nothing new is known of these.
            now.keeps_seconds, run.stimuli = before.keeps_seconds, earlier.stimuli and run.stimuli
        if earlier.stimuli and run.stimuli:
            # Audio that has gone may come back changed, so its checksum is kept.
            checksums = earlier.stimuli.checksums | run.stimuli.checksums
            run.stimuli = replace(earlier.stimuli, checksums=checksums)

    def doubts(self) -> Iterator[Note]:
        """What cannot be checked or put right in a run that an earlier release began."""
        condition = self.run.spec.condition
        if not condition.has_question_slot and not self.plan.dataset.speaks_its_questions():
            yield warning(
                f"{self._folder} was begun without the written questions, and goes on so. Unless "
                "its audio speaks them, the model never got them: pass --fresh."
            )
        if self.is_on_trust:
            yield warning(
                f"{self._folder} does not say at which address or with which source it was begun. "
                "They are taken to be the present ones. If the model has changed, pass --fresh."
            )
        if self.earlier is None or self.earlier.stimuli is not None:
            return
        if condition.shot:
            yield warning(
                f"{self._folder} does not say whether it was begun with --max-clips 1. "
                "Resume it with the setting that it had."
            )
        if condition.decoding.seed is not None:
            yield warning(
                f"The replies in {self._folder} were sampled with one seed for every item, so they "
                "are not independent. --fresh asks them again."
            )

    def missing_repeats(self) -> Iterator[tuple[Item, list[int]]]:
        """Each item that lacks a reply, with the repeats that it lacks, in the order to ask."""
        items = self.run.items
        if not self.plan.goal:
            # Those that failed before go last, so that a few which always do cannot stop the rest.
            failed = self.run.failed_ids()
            items = sorted(self.plan.dataset.reading_order(items), key=lambda i: i.id in failed)
        for item in items:
            if repeats := np.flatnonzero(self._lacks[self.run.positions[item.id]]).tolist():
                yield item, repeats

    def store(self) -> None:
        """Store the run, and keep it in `kept` as its folder has it. A stored run never shrinks."""
        self.kept = self.run if self.earlier is None else _widest(self.earlier, self.run)
        self.kept.store()


def refuse_if(changes: str, folder: Path) -> None:
    if changes:
        raise EartestError(
            f"{folder} holds another run: {changes}. Choose another --out, or pass --fresh."
        )


def _widest(earlier: Run, asked: Run) -> Run:
    """`asked`, unless replies that count in `earlier` would then no longer count."""
    lacks, goal = earlier.lacking(), asked.manifest.conclusion
    loses_replies = any(
        not lacks[row, asked.repeats if item.id in asked.positions else 0 :].all()
        for row, item in enumerate(earlier.items)
    )
    if goal:
        # The goal decides where a run that was broken off ends. Until then, its extent is unknown.
        failed = earlier.failed_ids()
        unasked = (item.id not in failed for item in earlier.items)
        was_broken_off = bool((lacks.any(axis=1) & np.fromiter(unasked, bool)).any())
        if was_broken_off or not earlier.items or (goal.finding and not loses_replies):
            return asked
    elif not loses_replies:
        return asked

    manifest = replace(asked.manifest, conclusion=earlier.manifest.conclusion)
    spec = replace(earlier.spec, name=asked.spec.name, prices=asked.spec.prices)
    added = [item for item in asked.items if item.id not in earlier.positions]
    if goal or manifest.conclusion or asked.repeats < earlier.repeats or not added:
        return replace(asked, spec=spec, manifest=manifest, items=earlier.items)
    items = [*earlier.items, *added]
    spec = with_items(spec, [item.id for item in items])
    return replace(asked, spec=spec, manifest=manifest, items=items)
