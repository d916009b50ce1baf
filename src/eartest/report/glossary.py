"""What the tasks ask and what the columns mean, for whoever reads a result."""

from collections.abc import Iterable

from eartest.report.tables import Table
from eartest.tasks.names import TASK_MEANINGS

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
    "group": "Runs that share a letter cannot be told apart by corrected paired tests.",
    "standing": "Why a run is not ranked: it is a control, or replies are missing.",
}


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
