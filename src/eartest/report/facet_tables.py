"""Tables that say where a score comes from: facets, weak spots and probabilities."""

from collections.abc import Mapping, Sequence

from eartest.report.score_tables import metrics_table
from eartest.report.tables import Cell, Table, interval, number, percent
from eartest.scoring.metrics import Metrics
from eartest.scoring.score import Score

_LIKE_ITEMS = (
    "Like items have the same template and label. Each p is corrected for the number of facets "
    "tried."
)


def by_facets(score: Score) -> list[Table]:
    caution = "Values occur in different tasks, so a low figure alone does not make a weak spot."
    return [
        metrics_table(
            f"by_{facet}",
            f"{score.name}, by {facet}",
            first_column=facet,
            rows=values,
            notes=[caution if values else f"None of these items has the facet {facet}."],
        )
        for facet, values in score.by.items()
    ]


def weak_spots(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = [
        [
            score.name,
            spot.facet,
            spot.title,
            number(spot.n),
            percent(spot.accuracy),
            percent(spot.like_items),
            number(spot.p_value, ".3f"),
        ]
        for score in scores
        for spot in score.weak_spots
    ]
    header = ["run", "facet", "value", "n", "accuracy", "like items", "p"]
    return Table("weak_spots", "Weak spots", header, rows, [_LIKE_ITEMS]) if rows else None


def discrimination(rows: Mapping[str, Metrics], *, first_column: str) -> Table:
    has_probabilities = any(metrics.auc is not None for metrics in rows.values())
    header = [first_column, "d′", "d′ low", "d′ high"]
    if has_probabilities:
        header += ["AUC", "AUC low", "AUC high", "twin ranking", "ranking low", "ranking high"]
    lines = []
    for name, metrics in rows.items():
        d_prime = (metrics.d_prime, *(metrics.d_prime_ci95 or (None, None)))
        cells: list[Cell] = [name, *(number(value, ".2f") for value in d_prime)]
        if has_probabilities:
            cells += [percent(metrics.auc), *interval(metrics.auc_ci95)]
            cells += [percent(metrics.twin_ranking), *interval(metrics.twin_ranking_ci95)]
        lines.append(cells)
    title = "Telling yes from no, whichever is favoured, with 95% intervals"
    return Table("discrimination", title, header, lines)
