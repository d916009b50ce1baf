"""Progress on stderr, for work that takes a while."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from eartest.printable import printable, say

Advance = Callable[[int], None]

_LOG_EVERY_SECONDS = 30


@contextmanager
def progress(title: str, total: int, show: bool = True) -> Iterator[Advance]:
    """Yield a function that advances by so many steps.

    A terminal gets a bar, and a log gets an occasional line.
    """
    if not show or not total:
        yield lambda steps: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bar:
            task = bar.add_task(escape(printable(title)), total=total)
            yield lambda steps: bar.advance(task, steps)
    else:
        done, logged = 0, time.monotonic()

        def advance(steps: int) -> None:
            nonlocal done, logged
            done += steps
            if done >= total or time.monotonic() - logged > _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                say(f"{title}: {done}/{total}")

        yield advance
