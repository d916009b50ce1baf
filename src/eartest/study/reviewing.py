"""A person's labels on a sample of replies. They are stored like a judge's, whom they never see."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from eartest.errors import EartestError
from eartest.ordering import grouped, in_turn, rank
from eartest.records import LogWriter, json_line
from eartest.runs.folders import sole_writer
from eartest.runs.log import CountedReply
from eartest.runs.run import Run
from eartest.scoring.verdicts import Cell, RaterManifest, Verdict, encode_verdict, register


class Review:
    """The page knows a reply by a key, which fits no other reply, run or reviewer."""

    def __init__(self, run: Run, reviewer: str, sample: int) -> None:
        if next(run.counted_replies(), None) is None:
            raise EartestError(f"{run.folder} holds no replies to review.")
        self.rater = register(run, RaterManifest(reviewer, "person", identity={}))
        self._run = run
        self._size = sample
        self._lock = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        log = self.rater.log
        with (
            sole_writer(log.parent, f".{log.stem}.lock"),
            LogWriter(log, durable=True) as self._log,
        ):
            self._verdicts = self.rater.verdicts(self._run)
            self._sample = _sample(self._run, self._size, list(self._verdicts))
            self._keys = [self._key(counted) for counted in self._sample]
            yield

    def _key(self, counted: CountedReply) -> str:
        _, item, reply = counted
        log = str(self.rater.log.resolve())
        parts = [log, item.id, item.question, item.answer, reply.repeat, reply.text]
        return hashlib.sha256(json_line(parts).encode()).hexdigest()[:16]

    def _due(self) -> int:
        """The place of the first reply without a label."""
        for position, counted in enumerate(self._sample):
            if _cell(counted) not in self._verdicts:
                return position
        return len(self._sample)

    def state(self, position: int | None = None) -> dict[str, Any]:
        """The reply that is due, or the one at an earlier `position` with its label."""
        due = self._due()
        if position is None or not 0 <= position < due:
            position = due
        progress = {"reviewer": self.rater.name, "position": position, "total": len(self._sample)}
        if position == len(self._sample):
            return progress
        _, item, reply = counted = self._sample[position]
        verdict = self._verdicts.get(_cell(counted))
        return progress | {
            "key": self._keys[position],
            "question": item.question,
            "expected": item.answer,
            "reply": reply.final_words or reply.text,
            "ruling": verdict and (verdict.kind or verdict.ruling),
        }

    def position_of(self, key: str) -> int | None:
        """None if the key comes from a page of another review."""
        return self._keys.index(key) if key in self._keys else None

    def label(self, position: int, verdict: Verdict) -> None:
        """Label the reply at `position`, in place of any label that it has."""
        with self._lock:
            if position == len(self._sample):
                return
            cell = _cell(self._sample[position])
            if self._verdicts.get(cell) != verdict:
                self._log.append([encode_verdict(self._run, cell, verdict)])
                self._verdicts[cell] = verdict


def _cell(counted: CountedReply) -> Cell:
    return Cell(counted.row, counted.reply.repeat)


def _sample(run: Run, size: int, labelled: Sequence[Cell]) -> list[CountedReply]:
    """Even over tasks and over what the reader made of a reply, so that rare failures are seen.

    Replies that are labelled already come first, so they keep their places when the run grows.
    """
    replies = list(run.counted_replies())
    replies.sort(key=lambda counted: (counted.reply.repeat, rank(counted.item.id)))
    strata = grouped(replies, lambda counted: (counted.item.task, counted.reply.answer))
    waiting = {_cell(counted): counted for counted in in_turn(strata.values())}
    kept = [waiting.pop(cell) for cell in labelled if cell in waiting]
    return [*kept, *islice(waiting.values(), max(size - len(kept), 0))]
