"""Every single reply of a run, as a table."""

from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.runs.folder import Run, open_run
from eartest.tables import format_table


def responses_csv(run: PathLike | Run) -> str:
    """List each reply of a model, or each answer of a listener, with its item and label.

    Args:
        run: A run or its folder.

    Returns:
        CSV text with a header, in which no cell can run as a spreadsheet formula.

    Raises:
        EartestError: If the folder is not a run, or holds no replies.
    """
    opened = open_run(run)
    listeners = opened.manifest.listeners
    header: list[str] = []
    rows = []
    for _, item, reply in opened.counted_replies():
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
        }
        header = header or list(cells)
        rows.append(list(cells.values()))
    if not rows:
        raise EartestError(f"{opened.folder} holds no replies yet.")
    return format_table(header, rows)
