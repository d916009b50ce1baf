"""Several runs of one model that belong together, and share one limit on cost."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from eartest.notes import Level, Note, incomplete, remark_on
from eartest.runs.folder import read_entries
from eartest.runs.plan import RunPlan
from eartest.workflows.running import Evaluation, run_and_score


class Series:
    """Runs its plans one at a time, and remembers what became of each."""

    def __init__(self, plans: Mapping[str, RunPlan]) -> None:
        self.plans = plans
        self.evaluations: dict[str, Evaluation] = {}

    def run(self, name: str) -> None:
        plan = self.plans[name]
        plan.say(f"Condition: {name}")
        others = (
            other
            for other_name, other in self.plans.items()
            # With `fresh`, the folder of a run that is still to come holds an earlier one.
            if other_name != name and (other_name in self.evaluations or not other.fresh)
        )
        spent = 0 if plan.max_cost is None else _cost(others)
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


def _cost(plans: Iterable[RunPlan]) -> float:
    return sum(
        plan.prices.cost_of(entry.tokens for entry in read_entries(plan.folder))
        for plan in plans
        if plan.prices
    )
