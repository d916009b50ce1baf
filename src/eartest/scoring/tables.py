"""The tables in which a score shows itself, and what their columns mean."""

from collections.abc import Iterable, Mapping, Sequence

from eartest.display.tables import Cell, Table, interval, number, percent
from eartest.scoring.metrics import Metrics
from eartest.scoring.weak_spots import WeakSpot
from eartest.tasks.names import TASK_MEANINGS

ACCURACY_COLUMNS = ("n", "accuracy", "95% low", "95% high")
_GENERAL = ("general low", "general high")
_LIKE_ITEMS = (
    "Like items have the same label and template, or for a template the same label and task. n "
    "counts only the items that have like items, so `score --by` may count more. A reply with no "
    "clear answer counts as right within a spot and as wrong outside. Each p is corrected for the "
    "number of values tried."
)
COLUMNS = {
    "n": "The number of items.",
    "accuracy": "The share of replies that are right. A reply with no answer is not right.",
    "95% low, high": "The interval for more questions on the same sounds and voices.",
    "general low, high": "The 95% interval for other sounds and voices of the same kinds.",
    "strict": "Accuracy by the official rule: the reply is the one word, and nothing more.",
    "relevance": "The share of replies that give an answer.",
    "relative": "Accuracy among those replies.",
    "yes rate": "The share of answers that are yes.",
    "pairs": "How often both twins are right. Guessing gives 25%.",
    "repeat sd": "The standard deviation of accuracy between repeats.",
    "coverage": "The share of the wanted replies that are stored.",
    "AUC": "How often a yes item gets a higher P(yes) than a no item. Guessing gives 50%.",
    "twin ranking": "The same, between twins only.",
    "d′": "How well the answers tell yes from no, whichever is favoured. Guessing is 0.",
    "like items": "Accuracy on other items of the same templates and labels.",
    "p": "How often chance alone would give so large a difference.",
    "could be": "Accuracy with any judges' rulings, whatever the unread replies meant.",
    "group": "Runs that share a letter cannot be told apart by corrected paired tests.",
    "standing": "Why a run is not ranked: it is a control, or replies are missing.",
}


def accuracy_cells(metrics: Metrics) -> list[Cell]:
    return [number(metrics.n), percent(metrics.accuracy), *interval(metrics.ci95)]


def metrics_table(
    name: str,
    title: str,
    *,
    first_column: str,
    rows: Mapping[str, Metrics],
    notes: Sequence[str],
    owner: str | None = None,
) -> Table:
    # Each further column, with the field of `Metrics` that it shows.
    shares = {
        "strict": "strict_accuracy",
        "relevance": "relevance",
        "relative": "relative_accuracy",
        "yes rate": "yes_rate",
        "pairs": "pair_accuracy",
    }
    if any(metrics.repeat_sd is not None for metrics in rows.values()):
        shares["repeat sd"] = "repeat_sd"
    if any(metrics.coverage < 1 for metrics in rows.values()):
        shares["coverage"] = "coverage"
    has_general = any(metrics.ci95_general for metrics in rows.values())
    header = [first_column, *ACCURACY_COLUMNS, *shares, *(_GENERAL if has_general else ())]
    lines: list[list[Cell]] = [
        [
            label,
            *accuracy_cells(metrics),
            *(percent(getattr(metrics, field)) for field in shares.values()),
            *(interval(metrics.ci95_general) if has_general else ()),
        ]
        for label, metrics in rows.items()
    ]
    return Table(name, title, header, lines, notes, owner)


def facet_tables(run: str, by: Mapping[str, Mapping[str, Metrics]]) -> list[Table]:
    caution = "Values occur in different tasks, so a low figure alone does not make a weak spot."
    return [
        metrics_table(
            f"by_{facet}",
            f"{run}, by {facet}",
            first_column=facet,
            rows=values,
            notes=[caution if values else f"None of these items has the facet {facet}."],
        )
        for facet, values in by.items()
    ]


def weak_spots_table(by_run: Mapping[str, Sequence[WeakSpot]]) -> Table | None:
    rows: list[list[Cell]] = [
        [
            run,
            spot.facet,
            spot.title,
            number(spot.n),
            percent(spot.accuracy),
            percent(spot.like_items),
            number(spot.p_value, ".3f"),
        ]
        for run, spots in by_run.items()
        for spot in spots
    ]
    header = ["run", "facet", "value", "n", "accuracy", "like items", "p"]
    return Table("weak_spots", "Weak spots", header, rows, [_LIKE_ITEMS]) if rows else None


def discrimination_table(rows: Mapping[str, Metrics], *, first_column: str) -> Table:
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


def columns_of(tables: Iterable[Table]) -> dict[str, str]:
    """The meanings of those columns that occur in `tables`."""
    present = {name for table in tables for name in table.header}
    return {name: text for name, text in COLUMNS.items() if name.partition(",")[0] in present}


def with_meanings(tables: Iterable[Table | None]) -> list[Table]:
    """The tables, and after them a key to their task codes and columns."""
    shown = [table for table in tables if table]
    codes = {str(row[0]) for table in shown if "task" in table.header[:1] for row in table.rows}
    tasks = {code: meaning for code, meaning in TASK_MEANINGS.items() if code in codes}
    meanings = tasks | columns_of(shown)
    lines = [f"{name}: {meaning}" for name, meaning in meanings.items()]
    return [*shown, Table("key", "What the rows and columns mean", (), (), lines)]
