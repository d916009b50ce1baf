"""Keeping a back end busy: work prepared ahead, requests side by side, bounded retries, and a quick stop."""

import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from eartest.errors import EartestError
from eartest.models.interface import (
    Backend,
    FatalModelError,
    Reply,
    Request,
    RequestError,
    RetryableError,
    UnreachableError,
)

T = TypeVar("T")

DEFAULT_RETRIES = 4
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 300
_UNREACHABLE_RETRIES = 2
_FAILURES_IN_A_ROW = 16
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.1
_PREPARED_AHEAD = 4


class Dispatcher:
    def __init__(self, backend: Backend, retries: int = DEFAULT_RETRIES) -> None:
        self.backend = backend
        self.error: BaseException | None = None
        self._retries = retries
        self._stopping = threading.Event()
        self._failures = 0

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self, error: BaseException | None = None) -> None:
        """Start nothing new. Without an error, requests under way are waited for, since they are paid for."""
        self.error = self.error or error
        self._stopping.set()

    def ask(self, requests: Sequence[Request]) -> list[list[Reply] | RequestError]:
        """Replies, or the failure, for each request."""
        try:
            answers = self._ask_patiently(requests)
        except RequestError as error:
            if (
                len(requests) > 1 and not self.stopping
            ):  # One bad request must not fail its whole batch.
                return [self.ask([request])[0] for request in requests]
            self.note_failure(error)
            return [error] * len(requests)
        self._failures = 0
        return list(answers)

    def note_failure(self, error: EartestError) -> None:
        self._failures += 1
        if self._failures >= max(_FAILURES_IN_A_ROW, self.backend.concurrency):
            self.stop(
                FatalModelError(f"{self._failures} requests in a row failed. The last: {error}")
            )

    def _ask_patiently(self, requests: Sequence[Request]) -> list[list[Reply]]:
        attempt = 0
        while True:
            try:
                answers = self.backend.answer_batch(requests)
            except RetryableError as error:
                if isinstance(error, UnreachableError) and attempt >= min(
                    self._retries, _UNREACHABLE_RETRIES
                ):
                    raise FatalModelError(str(error)) from error
                if (error.wait or 0) > _LONGEST_WAIT:
                    raise FatalModelError(
                        f"The server asks for a wait of {error.wait:.0f} s. {error}"
                    ) from error
                backoff = min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT) * random.uniform(0.75, 1.25)
                if attempt >= self._retries or self._stopping.wait(
                    backoff if error.wait is None else error.wait
                ):
                    raise
                attempt += 1
                continue
            except EartestError:
                raise
            except Exception as error:
                raise FatalModelError(
                    f"{self.backend.name} raised {type(error).__name__}: {error}"
                ) from error
            if len(answers) != len(requests) or not all(answers):
                raise FatalModelError(
                    f"{self.backend.name} did not give at least one reply to each request."
                )
            return answers

    def run(self, work: Iterable[T], handle: Callable[[list[T]], None]) -> None:
        """Handle `work` in batches. It is drawn on another thread, a little ahead. What stopped it is in `error`."""
        ready: queue.Queue[list[T] | None] = queue.Queue(_PREPARED_AHEAD)
        workers = self.backend.concurrency

        def prepare() -> None:
            for batch in chain(_batched(work, self.backend.batch_size), [None] * workers):
                while not self.stopping:
                    with suppress(queue.Full):
                        ready.put(batch, timeout=_POLL_SECONDS)
                        break
                if self.stopping:
                    return

        def consume() -> None:
            while not self.stopping:
                try:
                    batch = ready.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if batch is None or self.stopping:
                    return
                handle(batch)
                del batch  # Or every idle worker would hold on to its last audio.

        jobs = [prepare, *([consume] * workers if workers > 1 else [])]
        threads = [threading.Thread(target=self._guarded, args=[job], daemon=True) for job in jobs]
        try:
            for thread in threads:
                thread.start()
            if workers == 1:  # A model that is not thread-safe stays on the caller's thread.
                self._guarded(consume)
            for thread in threads:
                while thread.is_alive() and self.error is None:
                    thread.join(_POLL_SECONDS)
        except KeyboardInterrupt as interrupt:
            self.stop(interrupt)
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in threads:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self.stop(error)


def _batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
