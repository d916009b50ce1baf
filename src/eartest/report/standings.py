"""The order of a report's runs. It comes from the same items as their groups and their leader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eartest.ordering import grouped
from eartest.scoring.compare import on_the_items_of
from eartest.scoring.naming import control_order
from eartest.scoring.outcomes import RIGHT
from eartest.scoring.ranking import best_first, places_among, why_unranked
from eartest.scoring.score import Score, score


@dataclass(frozen=True)
class Standings:
    scores: list[Score]
    """Each run on its own items: the ranked ones, then controls, then incomplete runs."""
    compared: dict[str, Score]
    """The ranked runs on the items that all of them have, or none if they cannot be compared."""
    letters: dict[str, str]

    @property
    def as_compared(self) -> list[Score]:
        return [self.compared.get(own.name, own) for own in self.scores]

    @property
    def shared_items(self) -> str:
        """In words, if a ranked run has more."""
        sizes = zip(self.scores, self.as_compared, strict=True)
        fewer = [shared.overall.n for own, shared in sizes if shared.overall.n < own.overall.n]
        return f"the {fewer[0]:,} items that all the ranked runs have" if fewer else ""

    def leader(self) -> tuple[Score, list[str]]:
        """The run with most replies surely right, and the others that may be as good."""
        ranked = list(self.compared.values())
        best = max(ranked, key=_share_surely_right)
        letters = self.letters
        if not all(each.reading.is_as_scored for each in ranked):
            at_worst = [
                replace(each, outcomes=each.reading.least if each is best else each.reading.most)
                for each in ranked
            ]
            letters = {place.name: place.groups for place in places_among(at_worst)}
        names, own = list(letters), set(letters[best.name]) - {"'"}
        above = names[: names.index(best.name)]
        return best, [n for n in names if n in above or (n != best.name and own & set(letters[n]))]


def standings_of(scores: Sequence[Score]) -> Standings:
    """The scores must have distinct names."""
    by_model = grouped(scores, lambda each: each.run.name if each.run else each.name).values()
    in_order = [each for own in by_model for each in sorted(own, key=_control_order)]
    unranked = best_first(filter(why_unranked, in_order))
    by_name = {each.name: each for each in scores}
    places = places_among(scores)
    if not places:
        return Standings([*(each for each in scores if not why_unranked(each)), *unranked], {}, {})
    ranked = [by_name[place.name] for place in places]
    letters = {place.name: place.groups for place in places}
    return Standings([*ranked, *unranked], _on_shared_items(ranked), letters)


def _on_shared_items(scores: Sequence[Score]) -> dict[str, Score]:
    items = on_the_items_of([each.outcomes for each in scores])[0].items
    return {
        each.name: replace(score(each.run.narrowed_to(items)), name=each.name)
        if each.run and len(items) < each.overall.n
        else each
        for each in scores
    }


def _control_order(result: Score) -> tuple[int, list[tuple[str, float]]]:
    return control_order(result.run) if result.run else (0, [])


def _share_surely_right(result: Score) -> float:
    return float((result.reading.least.grid == RIGHT).sum() / result.outcomes.statuses.total())
