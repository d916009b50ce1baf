"""Keeping a back end busy: work prepared ahead, requests side by side, retries and a quick stop."""

import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from eartest.audio.io import Seconds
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
_FIRST_WAIT: Seconds = 0.5
_LONGEST_WAIT: Seconds = 300
_UNREACHABLE_RETRIES = 2
_FAILURES_IN_A_ROW = 16
_GRACE: Seconds = 2
_POLL: Seconds = 0.1
_BATCHES_AHEAD = 4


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
        """Start nothing new. Requests under way are paid for, so only an error abandons them."""
        self.error = self.error or error
        self._stopping.set()

    def ask(self, requests: Sequence[Request]) -> list[list[Reply] | RequestError]:
        """Replies, or the failure, for each request."""
        try:
            replies = self._ask_with_retries(requests)
        except RequestError as error:
            # One bad request must not fail its whole batch.
            if len(requests) > 1 and not self.stopping:
                return [self.ask([request])[0] for request in requests]
            self.note_failure(error)
            return [error] * len(requests)
        self._failures = 0
        return list(replies)

    def note_failure(self, error: EartestError) -> None:
        """Too many in a row stop the work."""
        self._failures += 1
        if self._failures >= max(_FAILURES_IN_A_ROW, self.backend.concurrency):
            message = f"{self._failures} requests in a row failed. The last: {error}"
            self.stop(FatalModelError(message))

    def _ask_with_retries(self, requests: Sequence[Request]) -> list[list[Reply]]:
        attempt = 0
        while True:
            try:
                return self._ask_once(requests)
            except RetryableError as error:
                wait = self._wait_before_retry(error, attempt)
                if attempt >= self._retries:
                    raise
                stopped_meanwhile = self._stopping.wait(wait)
                if stopped_meanwhile:
                    raise
            attempt += 1

    def _ask_once(self, requests: Sequence[Request]) -> list[list[Reply]]:
        name = self.backend.name
        try:
            replies = self.backend.answer_batch(requests)
        except EartestError:
            raise
        except Exception as error:
            raise FatalModelError(f"{name} raised {type(error).__name__}: {error}") from error
        if len(replies) != len(requests) or not all(replies):
            raise FatalModelError(f"{name} did not give at least one reply to each request.")
        return replies

    def _wait_before_retry(self, error: RetryableError, attempt: int) -> Seconds:
        """Raises `FatalModelError` where waiting is hopeless."""
        retries_if_unreachable = min(self._retries, _UNREACHABLE_RETRIES)
        if isinstance(error, UnreachableError) and attempt >= retries_if_unreachable:
            raise FatalModelError(str(error)) from error
        if error.wait is None:
            backoff: Seconds = min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT)
            return backoff * random.uniform(0.75, 1.25)
        if error.wait > _LONGEST_WAIT:
            message = f"The server asks for a wait of {error.wait:.0f} s. {error}"
            raise FatalModelError(message) from error
        return error.wait

    def run(self, work: Iterable[T], handle: Callable[[list[T]], None]) -> None:
        """Call `handle` on batches of `work`, side by side. What stopped it is left in `error`.

        One thread draws the work, a little ahead, and each of the others handles a batch at a time.
        """
        ready: queue.Queue[list[T] | None] = queue.Queue(_BATCHES_AHEAD)
        workers = self.backend.concurrency
        consume = partial(self._consume, ready, handle)
        threads = [self._thread(partial(self._produce, work, ready, workers))]
        if workers > 1:
            threads += [self._thread(consume) for _ in range(workers)]
        try:
            for thread in threads:
                thread.start()
            if workers == 1:  # A model that is not thread-safe stays on the caller's thread.
                self._stop_on_error(consume)
            for thread in threads:
                while thread.is_alive() and self.error is None:
                    thread.join(_POLL)
        except KeyboardInterrupt as interrupt:
            self.stop(interrupt)
        deadline = time.monotonic() + _GRACE
        for thread in threads:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _produce(self, work: Iterable[T], ready: queue.Queue[list[T] | None], workers: int) -> None:
        for batch in _batched(work, self.backend.batch_size):
            self._put(ready, batch)
            if self.stopping:
                return
        for _ in range(workers):
            self._put(ready, None)  # Tells one worker that the work is over.

    def _put(self, ready: queue.Queue[list[T] | None], batch: list[T] | None) -> None:
        while not self.stopping:
            try:
                return ready.put(batch, timeout=_POLL)
            except queue.Full:
                continue

    def _consume(
        self, ready: queue.Queue[list[T] | None], handle: Callable[[list[T]], None]
    ) -> None:
        while not self.stopping:
            try:
                batch = ready.get(timeout=_POLL)
            except queue.Empty:
                continue
            if batch is None or self.stopping:
                return
            handle(batch)
            del batch  # Or every idle worker would hold on to its last audio.

    def _thread(self, target: Callable[[], None]) -> threading.Thread:
        return threading.Thread(target=self._stop_on_error, args=[target], daemon=True)

    def _stop_on_error(self, target: Callable[[], None]) -> None:
        try:
            target()
        except BaseException as error:
            self.stop(error)


def _batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
