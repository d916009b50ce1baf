"""Asking for the replies that a run lacks, and storing each as it arrives."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from eartest.audio.io import SAMPLE_RATE
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import FatalModelError, Reply, Request, RequestError
from eartest.runs.dispatch import Dispatcher
from eartest.runs.folder import Run, write_settings
from eartest.runs.log import LogWriter
from eartest.runs.requests import RequestBuilder
from eartest.runs.settings import Prices

TOKEN_FIELDS = ("input_tokens", "output_tokens", "audio_tokens")


@dataclass
class _Job:
    item: Item
    repeats: list[int]
    request: Request

    def next_request(self) -> Request:
        decoding = self.request.decoding
        # One seed for every request would make the repeats copies of each other.
        seeded = (
            decoding
            if decoding.seed is None
            else replace(decoding, seed=decoding.seed + self.repeats[0])
        )
        return replace(self.request, n=len(self.repeats), decoding=seeded)


class Budget:
    """What the whole run has cost, earlier parts included."""

    def __init__(self, run: Run, prices: Prices, limit: float) -> None:
        self._prices, self.limit = prices, limit
        self.spent = 0.0
        self.add(run.records())

    def add(self, records: Iterable[dict[str, Any]]) -> None:
        self.spent += sum(
            self._prices.cost(*(record.get(name) or 0 for name in TOKEN_FIELDS))
            for record in records
        )

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.limit


class Asker:
    def __init__(
        self,
        run: Run,
        builder: RequestBuilder,
        dispatcher: Dispatcher,
        log: LogWriter,
        budget: Budget | None,
        advance: Callable[[int], None],
    ) -> None:
        self._run, self._builder, self._dispatcher, self._log = run, builder, dispatcher, log
        self._budget, self._advance = budget, advance
        self._lock = threading.Lock()
        self.stored = 0
        self.last_failure: str | None = None

    def ask(self, wanted: Iterable[tuple[Item, list[int]]]) -> None:
        self._dispatcher.run(self._jobs(wanted), self._handle)

    def _jobs(self, wanted: Iterable[tuple[Item, list[int]]]) -> Iterator[_Job]:
        for item, repeats in wanted:
            try:
                yield _Job(
                    item, repeats, self._builder.build(item, self._dispatcher.backend.max_clips)
                )
            except EartestError as error:
                self._fail(item, repeats, error)
                self._dispatcher.note_failure(error)
                if self._dispatcher.stopping:
                    return

    def _handle(self, jobs: list[_Job]) -> None:
        while jobs and not self._dispatcher.stopping:
            started = time.monotonic()
            answers = self._dispatcher.ask([job.next_request() for job in jobs])
            seconds = time.monotonic() - started
            for job, replies in zip(jobs, answers, strict=True):
                if isinstance(replies, RequestError):
                    self._fail(job.item, job.repeats, replies)
                    job.repeats = []
                else:
                    self._store(job, replies[: len(job.repeats)], seconds)
            jobs = [job for job in jobs if job.repeats]

    def _fail(self, item: Item, repeats: list[int], error: EartestError) -> None:
        with self._lock:
            self.last_failure = str(error)
            self._log.append([{"id": item.id, "repeat": repeats[0], "error": str(error)}])
            self._advance(len(repeats))

    def _store(self, job: _Job, replies: list[Reply], seconds: float) -> None:
        keeps = self._dispatcher.backend.keeps_seconds
        example = self._builder.examples.get(job.item.id)
        shared = {
            "seconds": round(seconds, 4),
            "audio_cut": (
                keeps is not None and any(len(c) > keeps * SAMPLE_RATE for c in job.request.clips)
            )
            or None,
            "example": example and example.id,
        }
        records = []
        for repeat, reply in zip(job.repeats, replies, strict=False):
            record = {
                "id": job.item.id,
                "repeat": repeat,
                "text": reply.text,
                "status": reply.status,
            }
            record |= {name: getattr(reply, name) for name in TOKEN_FIELDS} | shared
            records.append(
                {
                    k: v
                    for k, v in (record | {"details": dict(reply.details) or None}).items()
                    if v is not None
                }
            )
        with self._lock:
            self._require_same_model(replies[0].served_model)
            self._log.append(records)
            del job.repeats[: len(replies)]
            self.stored += len(replies)
            self._advance(len(replies))
            if self._budget:
                self._budget.add(records)
                if replies[0].input_tokens is None:
                    raise FatalModelError(
                        "The model reports no token counts, so --max-cost cannot be kept."
                    )
                if self._budget.is_spent:
                    self._dispatcher.stop()

    def _require_same_model(self, reported: str | None) -> None:
        served = self._run.settings.served
        if reported and "replied" not in served:
            served["replied"] = reported
            write_settings(self._run.folder, self._run.settings)
        elif reported and served["replied"] != reported:
            raise other_model(served["replied"], reported)


class OtherModelError(EartestError):
    pass


def other_model(before: str, now: str) -> OtherModelError:
    return OtherModelError(
        f"This run's replies came from {before!r}, but the server now reports {now!r}. "
        "Give the new model its own --name or --out, or pass --fresh."
    )
