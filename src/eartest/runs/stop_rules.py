"""Reasons to end a run before every reply is in. `stop_rules_for` lists those that apply."""

from collections.abc import Iterable, Sequence

from eartest.asking.loop import StopRule
from eartest.models.interface import FatalModelError
from eartest.models.tokens import Tokens
from eartest.runs.condition import Prices
from eartest.runs.manifest import LoggedReply
from eartest.runs.plan import RunPlan
from eartest.runs.run import Run


def stop_rules_for(plan: RunPlan, run: Run) -> list[StopRule[LoggedReply]]:
    """The rules that the plan asks for. Each learns from `run` what is stored already."""
    rules: list[StopRule[LoggedReply]] = []
    if plan.prices and plan.max_cost is not None:
        earlier = (entry.tokens for entry in run.log())
        rules.append(CostCap(plan.prices, plan.max_cost, earlier, plan.spent_elsewhere))
    return rules


class CostCap(StopRule[LoggedReply]):
    """Stops once the whole run, with its earlier parts and failed tries, has cost `limit`."""

    def __init__(
        self, prices: Prices, limit: float, earlier: Iterable[Tokens], elsewhere: float = 0
    ) -> None:
        self._prices = prices
        self._limit = limit
        self._spent = elsewhere + self._prices.cost_of(earlier)

    def observe(self, results: Sequence[LoggedReply]) -> None:
        # The first reply to a request carries the request's tokens.
        if results[0].input_tokens is None:
            raise FatalModelError(
                "The model reports no token counts, so --max-cost cannot be kept."
            )
        self._spent += self._prices.cost_of(reply.tokens for reply in results)

    def observe_billed_try(self, tokens: Tokens) -> None:
        self._spent += self._prices.cost_of([tokens])

    def reason_to_stop(self) -> str | None:
        if self._spent < self._limit:
            return None
        return (
            f"The run has cost {self._spent:.4g}, which reaches --max-cost {self._limit:g}. "
            "Raise it to go on."
        )
