"""A person's labels on a sample of replies, stored like a judge's verdicts and made without sight of them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from eartest.errors import EartestError
from eartest.ordering import grouped, in_turn, rank
from eartest.runs.folder import Run, sole_writer
from eartest.runs.log import LogWriter
from eartest.scoring.outcomes import answer_of
from eartest.scoring.reader import without_thoughts
from eartest.scoring.verdicts import Verdict, register


class Review:
    def __init__(self, run: Run, reviewer: str, sample: int) -> None:
        self._run = run
        # Even over tasks and over what the reader made of the reply, so that rare failures are seen too.
        replies = sorted(
            run.replies(), key=lambda reply: (reply.repeat, rank(run.items[reply.item].id))
        )
        strata = grouped(replies, lambda reply: (run.items[reply.item].task, answer_of(reply)))
        self._sample = list(islice(in_turn(strata.values()), sample))
        if not self._sample:
            raise EartestError(f"{run.folder} holds no replies to review.")
        self._rater = register(run, reviewer, "person", {})
        self._done: set[tuple[int, int]] = set()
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
        return next(
            (n for n, reply in enumerate(self._sample) if reply[:2] not in self._done),
            len(self._sample),
        )

    def state(self) -> dict[str, Any]:
        position = self._position()
        progress = {"position": position, "total": len(self._sample)}
        if position == len(self._sample):
            return progress
        reply = self._sample[position]
        item = self._run.items[reply.item]
        return progress | {
            "question": item.question,
            "expected": item.answer,
            "reply": without_thoughts(reply.text) or reply.text,
        }

    def label(self, position: int, verdict: Verdict) -> None:
        with self._lock:
            if position == self._position() < len(self._sample):
                reply = self._sample[position]
                self._log.append(
                    [
                        {
                            "id": self._run.items[reply.item].id,
                            "repeat": reply.repeat,
                            **verdict._asdict(),
                        }
                    ]
                )
                self._done.add(reply[:2])
