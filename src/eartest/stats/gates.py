"""When a drop in one task is certain, in a whole run and in one that may stop early.

A gate's false alarms are at most 5%: half for the overall change, and half shared by the tasks.
"""

import math
from collections import Counter

from scipy.special import ndtri

from eartest.stats.likelihood import Tally, gain_z_score

FALSE_ALARM = 0.025
_FORESEEN = float(ndtri(0.99))


class TaskWatch:
    """One task's gains so far, and whether the test on all its `items` can be foreseen.

    This is stochastic curtailment. Once every item is in, both answers are those of that test.
    """

    def __init__(self, items: int, tasks: int, max_drop: float) -> None:
        self._items = items
        self._margin = -max_drop
        self._certain = -float(ndtri(FALSE_ALARM / tasks))
        self._counted = 0
        self._least: Tally = Counter()
        self._most: Tally = Counter()

    def add(self, least: float, most: float, size: int) -> None:
        """A family's total gain. The two differ where replies are missing."""
        self._least[least, size] += 1
        self._most[most, size] += 1
        self._counted += size

    def has_fallen(self) -> bool:
        """The drop would be certain even if the remaining items lost only the margin."""
        if self._most.total() < 2:
            return False
        done = self._counted / self._items
        foreseen = gain_z_score(self._most, self._margin) * math.sqrt(done)
        return foreseen + _FORESEEN * math.sqrt(1 - done) < -self._certain

    def is_safe(self) -> bool:
        """The remaining items, if they are like these, will not make a drop certain."""
        done = self._counted / self._items
        if self._least.total() < 2:
            return done == 1
        z_score = gain_z_score(self._least, self._margin)
        return z_score - _FORESEEN * math.sqrt(1 - done) >= -self._certain * math.sqrt(done)
