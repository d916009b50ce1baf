"""Dividing the errors on some items among the facts that were lacking, and the failure to combine.

Each fact is asked in a true and a false form. A model that guesses gets both wrong as often as both
right, however much it leans to yes. So a fact scores 1 if both are right, -1 if both are wrong and
0 otherwise, and the product over an item's facts is on average 1 if the model has them all, and 0
if it guesses any.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.stats.intervals import Figure, Groups

Values = NDArray[np.float64]

_DRAWS, _DRAWS_AT_ONCE = 1000, 100
_LEAST_SHARE = 0.5
"""An error rate is carried over from the items whose facts a model has to at most as many again."""
# Half a family of each kind is added, or a few items that agree would leave no doubt. The columns
# are the error, whether all was heard, and whether all was known. The last is bad luck.
_UNSEEN = np.array([[0, 1, 1], [1, 1, 1], [1, 0, 1], [1, 1, 0], [1, -1, 1]], float)


class FactScores(NamedTuple):
    """The facts of one skill."""

    scores: Values
    of_item: NDArray[np.intp]
    """A row for each item, with the positions of its facts. -1 fills a row up."""

    def products(self) -> Values:
        return np.asarray(np.append(self.scores, 1)[self.of_item].prod(axis=1))

    def with_other_luck(self, families: Groups, random: np.random.Generator) -> Values:
        """Products for several draws. Items that share a fact share its luck, which is redrawn."""
        used, places = np.unique(self.of_item, return_inverse=True)
        places = places.reshape(self.of_item.shape)
        uses = np.unique(places * len(families) + families[:, None]) // len(families)
        is_shared = (np.bincount(uses, minlength=len(used)) > 1) & (used >= 0)
        variance = 2 * np.square(self.scores.clip(max=0)).sum() / max(len(self.scores), 1)
        scores = np.tile(np.append(self.scores, 1)[used], (_DRAWS_AT_ONCE, 1))
        scores[:, is_shared] += random.normal(0, variance**0.5, (_DRAWS_AT_ONCE, is_shared.sum()))
        return np.asarray(scores[:, places].prod(axis=2))


class Attribution(NamedTuple):
    """Shares of the items, which add up to the error rate."""

    hearing: Figure
    knowing: Figure
    combining: Figure


def attribute(
    errors: Values, heard: FactScores, known: FactScores, families: Groups
) -> Attribution:
    """`errors` is each item's error rate. The intervals come from a Bayesian bootstrap."""
    families = np.unique(families, return_inverse=True)[1]
    count, random = int(families.max()) + 1, np.random.default_rng(0)
    sizes = _shares(np.ones(len(errors)), errors, heard.products(), known.products())
    drawn = []
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        seen = random.exponential(size=(_DRAWS_AT_ONCE, count))[:, families]
        unseen = random.gamma(0.5, len(errors) / count, (_DRAWS_AT_ONCE, len(_UNSEEN)))
        columns = [errors, *(skill.with_other_luck(families, random) for skill in (heard, known))]
        with_unseen = (
            np.hstack([np.broadcast_to(column, seen.shape), np.broadcast_to(added, unseen.shape)])
            for column, added in zip(columns, _UNSEEN.T, strict=True)
        )
        drawn.append(_shares(np.hstack([seen, unseen]), *with_unseen))
    lows, highs = np.quantile(np.hstack(drawn), [0.025, 0.975], axis=1)
    return Attribution(
        *(
            Figure(float(size), (float(min(low, size)), float(max(high, size))))
            for size, low, high in zip(sizes, lows, highs, strict=True)
        )
    )


def _shares(weights: Values, errors: Values, heard: Values, known: Values) -> Values:
    """What mending the hearing would win, what mending the knowledge then would, and the rest."""
    weights = weights / weights.sum(axis=-1, keepdims=True)

    def left_given(has: Values, at_most: Values) -> Values:
        share = np.maximum((weights * has).sum(axis=-1), _LEAST_SHARE)
        return np.asarray(np.clip((weights * has * errors).sum(axis=-1) / share, 0, at_most))

    total = (weights * errors).sum(axis=-1)
    given_hearing = left_given(heard, at_most=total)
    given_both = left_given(heard * known, at_most=given_hearing)
    return np.array([total - given_hearing, given_hearing - given_both, given_both])
