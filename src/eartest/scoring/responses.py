"""Every single reply of a run, as a table."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from eartest.errors import EartestError, needs_extra
from eartest.files import PathLike
from eartest.runs.opening import open_run
from eartest.runs.run import Run
from eartest.tables import format_table

if TYPE_CHECKING:
    import pandas


def responses_csv(run: PathLike | Run) -> str:
    """List each reply of a model, or each answer of a listener, with its item and label.

    Args:
        run: A run or its folder.

    Returns:
        CSV text with a header, in which no cell can run as a spreadsheet formula. Slots and a
        reply's details are JSON. Each facet has a column, with `|` between its values.

    Raises:
        EartestError: If the folder is not a run, or holds no replies.
    """
    opened = open_run(run)
    header, rows = _responses(opened)
    if not rows:
        raise EartestError(f"{opened.folder} holds no replies yet.")
    return format_table(header, rows)


def responses_frame(run: Run) -> "pandas.DataFrame":
    with needs_extra("pandas"):
        import pandas

    header, rows = _responses(run)
    return pandas.DataFrame(rows, columns=header)


def _responses(run: Run) -> tuple[list[str], list[list[object]]]:
    """The header, and the rows."""
    listeners = run.manifest.listeners
    facets = sorted({facet for item in run.items for facet in item.facets})
    header: list[str] = []
    rows: list[list[object]] = []
    for _, item, reply in run.counted_replies():
        answer = reply.answer
        who = {"listener": listeners[reply.repeat]} if listeners else {"repeat": reply.repeat + 1}
        cells = {
            **who,
            "item": item.id,
            "task": item.task,
            "template": item.template,
            "question": item.question,
            "label": item.answer,
            "reply": reply.text,
            "answer": answer,
            "correct": int(answer == item.answer),
            "seconds": reply.seconds,
            "plays": reply.plays,
            "p_yes": reply.p_yes,
            "status": reply.status,
            "pair_id": item.pair_id,
            "four_id": item.four_id,
            "slots": _as_json(item.slots),
            "details": _as_json(reply.details),
        }
        of_item = dict(item.facets.items())
        # An imported set's facet may have the name of another column.
        header = header or [*cells, *(f"facet_{f}" if f in cells else f for f in facets)]
        values = ("|".join(of_item.get(facet, ())) or None for facet in facets)
        rows.append([*cells.values(), *values])
    return header, rows


def _as_json(values: Mapping[str, Any] | None) -> str | None:
    return json.dumps(dict(values), ensure_ascii=False) if values else None
