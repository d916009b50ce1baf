"""Whether some models keep their order under several conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eartest.scoring.compare import Paired, on_the_items_of
from eartest.scoring.outcomes import Outcomes
from eartest.scoring.readings import Reading

Readings = Mapping[str, Mapping[str, Reading]]
"""Complete runs, by model and then by condition."""
_LEVEL = 0.05


class Lead(NamedTuple):
    """Of one model over another, whatever their unread replies meant."""

    model: str
    condition: str
    size: float
    p_value: float
    """One-sided."""


@dataclass(frozen=True)
class Reversal:
    first: Lead
    second: Lead
    p_value: float
    """Corrected for the number of pairs and conditions."""

    def __str__(self) -> str:
        first, second = self.first, self.second
        return (
            f"{first.model} leads {second.model} by {100 * first.size:.0f} points under "
            f"{first.condition}, and trails by {100 * second.size:.0f} under {second.condition} "
            f"(p {'< 0.001' if self.p_value < 0.001 else f'= {self.p_value:.3f}'})."
        )


@dataclass(frozen=True)
class Stability:
    holds: bool | None
    reversals: list[Reversal]
    sentence: str


def stability(readings: Readings) -> Stability:
    """A pair reverses if each of the two clearly leads under some condition."""
    leads = _leads(readings, surely=True)
    if not leads:
        return Stability(None, [], "A ranking takes two models that finished two conditions.")
    if reversals := _reversals(leads):
        return Stability(
            False, reversals, " ".join(["The ranking does not hold.", *map(str, reversals)])
        )
    has_unread = any(each.unread.any() for own in readings.values() for each in own.values())
    if has_unread and (as_scored := _reversals(_leads(readings, surely=False))):
        return Stability(
            None,
            [],
            f"The data cannot tell whether the ranking holds. As scored, {as_scored[0]} But that "
            "hangs on replies with no clear answer, which `eartest judge` can settle.",
        )
    every_lead = [lead for pair in leads for side in pair for lead in side]
    if min(lead.p_value for lead in every_lead) * len(every_lead) >= _LEVEL:
        return Stability(None, [], "There is no ranking: no two models can be told apart.")
    conditions = dict.fromkeys(lead.condition for lead in every_lead)
    return Stability(
        True,
        [],
        f"The ranking holds under {', '.join(conditions)}: no two models clearly change places. "
        "Models that are a few points apart may do so unseen.",
    )


Sides = tuple[list[Lead], list[Lead]]
"""Each model's lead over the other, under each condition that both have."""


def _leads(readings: Readings, *, surely: bool) -> list[Sides]:
    def side(ahead: str, behind: str, conditions: list[str]) -> list[Lead]:
        runs = ((c, readings[ahead][c], readings[behind][c]) for c in conditions)
        return [
            Lead(ahead, condition, *_lead(one.least, other.most if surely else other.least))
            for condition, one, other in runs
        ]

    pairs = []
    for one, other in combinations(readings, 2):
        conditions = [
            condition
            for condition, reading in readings[one].items()
            if condition in readings[other] and _share_items(reading, readings[other][condition])
        ]
        if len(conditions) > 1:
            pairs.append((side(one, other, conditions), side(other, one, conditions)))
    return pairs


def _share_items(one: Reading, other: Reading) -> bool:
    return not {i.id for i in one.least.items}.isdisjoint(i.id for i in other.least.items)


def _lead(ahead: Outcomes, behind: Outcomes) -> tuple[float, float]:
    paired = Paired(*on_the_items_of([behind, ahead]))
    test = paired.test(np.flatnonzero(paired.shared))
    is_ahead = test.difference > 0 and test.p_value is not None
    return test.difference, (test.p_value or 0) / 2 if is_ahead else 1


def _reversals(pairs: list[Sides]) -> list[Reversal]:
    """Both leads must be clear, so the weaker gives the p-value. The clearest pair comes first.

    Most pairs are in one order everywhere, and could give no false reversal. So only the leads that
    go against a pair's order are counted as tests, and each p-value is taken given that its model
    is ahead at all, which doubles it.
    """
    swapped, tests = [], 0
    for pair in pairs:
        ahead = ([lead for lead in side if lead.size > 0] for side in pair)
        sides = [sorted(side, key=lambda lead: lead.p_value) for side in ahead]
        if all(sides):
            tests += len(max(sides, key=lambda side: side[0].p_value))
            order = [lead.condition for lead in pair[0]]
            clearest = (side[0] for side in sides)
            swapped.append(sorted(clearest, key=lambda lead: order.index(lead.condition)))
    found = (
        Reversal(first, second, 2 * tests * max(first.p_value, second.p_value))
        for first, second in swapped
    )
    return sorted((each for each in found if each.p_value < _LEVEL), key=lambda each: each.p_value)
