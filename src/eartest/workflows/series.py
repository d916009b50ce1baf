"""Several runs of one model that belong together, and share one limit on cost."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from eartest.notes import Level, Note, incomplete, remark_on
from eartest.runs.plan import RunPlan
from eartest.runs.run import MANIFEST_FILE, read_entries, was_set_aside
from eartest.workflows.running import Evaluation, run_and_score


class Series:
    """Runs its plans one at a time, and remembers what became of each."""

    def __init__(self, plans: Mapping[str, RunPlan]) -> None:
        self.plans = plans
        self.evaluations: dict[str, Evaluation] = {}

    def run(self, name: str) -> None:
        plan = self.plans[name]
        plan.say(f"Condition: {name}")
        spent = 0 if plan.max_cost is None else self._spent_beside(plan)
        self.evaluations[name] = run_and_score(replace(plan, spent_elsewhere=spent))

    @property
    def asked_any(self) -> bool:
        return any(each.asked or each.stopped for each in self.evaluations.values())

    def notes(self) -> Iterator[Note]:
        for name, evaluation in self.evaluations.items():
            warnings = (note for note in evaluation.score.notes if note.level is Level.WARNING)
            yield from (remark_on(note, name) for note in warnings)
            if evaluation.stopped:
                yield incomplete(f"{name}. {evaluation.stopped}")

    def _spent_beside(self, plan: RunPlan) -> float:
        """By the other runs in the folder, also at settings that this call does not name."""
        if plan.fresh:  # Until its turn comes, a run's folder holds the one that it replaces.
            others = [self.plans[name].folder for name in self.evaluations]
        else:
            manifests = plan.folder.parent.glob(f"*/{MANIFEST_FILE}")
            beside = (manifest.parent for manifest in manifests if manifest.parent != plan.folder)
            others = [folder for folder in beside if not was_set_aside(folder)]
        billed = (entry.tokens for folder in others for entry in read_entries(folder))
        return plan.prices.cost_of(billed) if plan.prices else 0
