"""A person's labels on a sample of replies. They are stored like a judge's, whom they never see."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from eartest.errors import EartestError
from eartest.ordering import grouped, in_turn, rank
from eartest.reader import without_thoughts
from eartest.runs.folder import Run, sole_writer
from eartest.runs.log import LogWriter
from eartest.runs.records import CountedReply
from eartest.scoring.verdicts import Cell, Verdict, encode_verdict, register


class Review:
    def __init__(self, run: Run, reviewer: str, sample: int) -> None:
        self._run = run
        self._sample = _sample(run, sample)
        if not self._sample:
            raise EartestError(f"{run.folder} holds no replies to review.")
        self._cells = [Cell(row, reply.repeat) for row, _, reply in self._sample]
        self._rater = register(run, reviewer, "person", identity={})
        self._done: set[Cell] = set()
        self._lock = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        log = self._rater.log
        with (
            sole_writer(log.parent, f".{log.stem}.lock"),
            LogWriter(log, durable=True) as self._log,
        ):
            self._done = set(self._rater.verdicts(self._run))
            yield

    def _position(self) -> int:
        """The place of the first reply without a label."""
        for position, cell in enumerate(self._cells):
            if cell not in self._done:
                return position
        return len(self._cells)

    def state(self) -> dict[str, Any]:
        position = self._position()
        progress = {"position": position, "total": len(self._sample)}
        if position == len(self._sample):
            return progress
        _, item, reply = self._sample[position]
        return progress | {
            "question": item.question,
            "expected": item.answer,
            "reply": without_thoughts(reply.text) or reply.text,
        }

    def label(self, position: int, verdict: Verdict) -> None:
        with self._lock:
            if position == self._position() < len(self._sample):
                cell = self._cells[position]
                self._log.append([encode_verdict(self._run, cell, verdict)])
                self._done.add(cell)


def _sample(run: Run, size: int) -> list[CountedReply]:
    """Even over tasks and over what the reader made of a reply, so that rare failures are seen."""
    replies = list(run.counted_replies())
    replies.sort(key=lambda counted: (counted.reply.repeat, rank(counted.item.id)))
    strata = grouped(replies, lambda counted: (counted.item.task, counted.reply.answer))
    return list(islice(in_turn(strata.values()), size))
