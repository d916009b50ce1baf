"""What tokens cost, and the stop rule that keeps a run within its budget."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eartest.asking.loop import StopRule
from eartest.models.interface import FatalModelError
from eartest.models.tokens import Tokens
from eartest.runs.log import LoggedReply


@dataclass(frozen=True)
class Prices:
    """The price of a million tokens, in any currency. `max_cost` needs the first two, even if 0.

    Args:
        input: For tokens that are sent.
        output: For tokens that come back, and for thinking.
        audio: For audio tokens, if they are priced apart from other input.
    """

    input: float | None = None
    output: float | None = None
    audio: float | None = None

    def cost(self, input_tokens: int, output_tokens: int, audio_tokens: int) -> float:
        """What `input_tokens`, of which `audio_tokens` were audio, and `output_tokens` cost."""
        text_price, output_price = self.input or 0, self.output or 0
        audio_price = text_price if self.audio is None else self.audio
        text_tokens = max(input_tokens - audio_tokens, 0)
        total = text_tokens * text_price + audio_tokens * audio_price + output_tokens * output_price
        return total / 1e6

    def cost_of(self, billed: Iterable[Tokens]) -> float:
        """What the tokens of several requests cost. A count that was not reported is free."""
        return sum(self.cost(each.input or 0, each.output or 0, each.audio or 0) for each in billed)


class Budget:
    """What some runs may cost together, with their earlier parts and failed tries."""

    def __init__(self, limit: float, spent: float, owner: str = "run") -> None:
        self.limit, self.spent, self.owner = limit, spent, owner
        self._adding = threading.Lock()

    def spend(self, cost: float) -> None:
        with self._adding:
            self.spent += cost


class CostCap(StopRule[LoggedReply]):
    def __init__(self, prices: Prices, budget: Budget) -> None:
        self._prices = prices
        self._budget = budget

    def observe(self, results: Sequence[LoggedReply]) -> None:
        # The first reply to a request carries the request's tokens.
        if results[0].input_tokens is None or (
            self._prices.output and results[0].output_tokens is None
        ):
            raise FatalModelError(
                "The model reports no token counts, so --max-cost cannot be kept."
            )
        self._budget.spend(self._prices.cost_of(reply.tokens for reply in results))

    def observe_billed_try(self, tokens: Tokens) -> None:
        self._budget.spend(self._prices.cost_of([tokens]))

    def reason_to_stop(self) -> str | None:
        budget = self._budget
        if budget.spent < budget.limit:
            return None
        return (
            f"The {budget.owner} has cost {budget.spent:.4g}, which reaches --max-cost "
            f"{budget.limit:g}. Raise it to go on."
        )
