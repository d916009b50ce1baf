"""Keeping a back end busy: work prepared ahead, requests side by side, retries and a quick stop."""

import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import count, islice
from math import inf
from typing import NamedTuple, TypeVar

from eartest.audio.io import Seconds
from eartest.errors import EartestError
from eartest.models.interface import (
    Backend,
    FatalModelError,
    OutageError,
    RateLimitError,
    Reply,
    Request,
    RequestError,
    RetryableError,
    UnreachableError,
)
from eartest.models.speech import ONLY_SPEECH, is_only_speech
from eartest.notes import Note, tell

T = TypeVar("T")

DEFAULT_RETRIES = 4
_FIRST_WAIT: Seconds = 0.5
_LONGEST_BACKOFF: Seconds = 15
_LONGEST_WAIT: Seconds = 300
# These are no fault of one request, so they are waited out: for so long for each of the retries.
_PATIENCE: dict[type[RetryableError], Seconds] = {RateLimitError: 30, OutageError: 10}
_SAY_EVERY: Seconds = 30
_UNREACHABLE_RETRIES = 2
_FAILURES_IN_A_ROW = 16
_GRACE: Seconds = 2
_POLL: Seconds = 0.1
_BATCHES_AHEAD = 4


class Answered(NamedTuple):
    replies: list[Reply]
    seconds: Seconds
    """What the request that brought them took, without earlier tries and waits."""


Response = Answered | RequestError | None
"""None if the run stopped before the request was sent."""


class _Attempts:
    """How often, and since when, one request has failed."""

    def __init__(self) -> None:
        self.faults = 0
        self.refusals = 0
        """Rate limits and outages."""
        self.first_refused = inf


class Dispatcher:
    def __init__(self, backend: Backend, retries: int, show_progress: bool) -> None:
        self.backend = backend
        self.error: BaseException | None = None
        self._retries = retries
        self._show_progress = show_progress
        self._said_at = -inf
        self._stopping = threading.Event()
        self._pace = _Pace(backend.concurrency, self._stopping)
        self._failures = 0

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self, error: BaseException | None = None) -> None:
        """Start nothing new. Requests under way are paid for, so only an error abandons them."""
        self.error = self.error or error
        self._stopping.set()

    def ask(
        self, requests: Sequence[Request], on_billed: Callable[[RequestError], None]
    ) -> list[Response]:
        """What became of each request. `on_billed` gets each failed try that cost tokens."""
        try:
            responses = self._ask_with_retries(requests, on_billed)
        except RequestError as error:
            # One bad request must not fail its whole batch.
            if len(requests) > 1 and not self.stopping:
                return [self.ask([request], on_billed)[0] for request in requests]
            self.note_failure(error)
            return [error] * len(requests)
        if any(responses):
            self._failures = 0
        return responses

    def note_failure(self, error: EartestError) -> None:
        """Too many in a row stop the work."""
        self._failures += 1
        if self._failures >= max(_FAILURES_IN_A_ROW, self.backend.concurrency):
            message = f"{self._failures} requests in a row failed. The last: {error}"
            self.stop(FatalModelError(message))

    def _ask_with_retries(
        self, requests: Sequence[Request], on_billed: Callable[[RequestError], None]
    ) -> list[Response]:
        ticket, attempts = self._pace.ticket(), _Attempts()
        while True:
            with self._pace.turn(ticket) as may_go:
                if not may_go:
                    return [None] * len(requests)
                sent_at = time.monotonic()
                try:
                    replies = self._ask_once(requests)
                except RequestError as error:
                    if error.tokens and any(error.tokens):
                        on_billed(error)
                    wait = self._plan_retry(error, attempts, sent_at)
                else:
                    self._pace.note_success()
                    return [Answered(each, time.monotonic() - sent_at) for each in replies]
            self._stopping.wait(wait)

    def _ask_once(self, requests: Sequence[Request]) -> list[list[Reply]]:
        name = self.backend.name
        try:
            replies = self.backend.answer_batch([_own_copy(request) for request in requests])
        except EartestError:
            raise
        except Exception as error:
            raise FatalModelError(f"{name} raised {type(error).__name__}: {error}") from error
        is_well_formed = isinstance(replies, Sequence) and all(map(_is_list_of_replies, replies))
        if not is_well_formed or len(replies) != len(requests):
            raise FatalModelError(
                f"{name} did not give at least one reply to each request, as a list of `Reply`."
            )
        if any(is_only_speech(reply) for each in replies for reply in each):
            raise FatalModelError(f"{name} {ONLY_SPEECH}")
        return replies

    def _plan_retry(self, error: RequestError, attempts: _Attempts, sent_at: float) -> Seconds:
        """How long this request waits by itself. Raises where there is to be no retry."""
        if not isinstance(error, RetryableError):
            raise error
        if error.wait is not None and error.wait > _LONGEST_WAIT:
            message = f"The server asks for a wait of {error.wait:.0f} s. {error}"
            raise FatalModelError(message) from error
        if type(error) in _PATIENCE:
            self._hold_back_all(error, attempts, sent_at)
            return 0
        retries_if_unreachable = min(self._retries, _UNREACHABLE_RETRIES)
        if isinstance(error, UnreachableError) and attempts.faults >= retries_if_unreachable:
            raise FatalModelError(str(error)) from error
        if attempts.faults >= self._retries:
            raise error
        attempts.faults += 1
        return _backoff(attempts.faults) if error.wait is None else error.wait

    def _hold_back_all(self, error: RetryableError, attempts: _Attempts, sent_at: float) -> None:
        """Pause the run. Once patience is used up, the request fails."""
        now = time.monotonic()
        attempts.refusals += 1
        attempts.first_refused = min(attempts.first_refused, now)
        waited = now - attempts.first_refused
        if isinstance(error, RateLimitError):
            self._pace.slow_down(sent_at)
        beyond_retries = attempts.refusals - self._retries
        if beyond_retries > 0 and waited >= _PATIENCE[type(error)] * self._retries:
            others_get_through = now - self._pace.last_success < waited / 2
            if self._retries and not others_get_through:
                message = f"Gave up after {waited:.0f} s; a higher --retries waits longer. {error}"
                self.stop(FatalModelError(message))
            raise error
        if error.wait is None:
            wait = _backoff(attempts.refusals)
        else:  # A server that keeps asking for too short a wait must not be hammered.
            wait = max(error.wait, _backoff(beyond_retries) if beyond_retries > 0 else 0)
        self._pace.pause(wait)
        if now - self._said_at > _SAY_EVERY:
            self._said_at = now
            waiting = Note(f"Waiting {wait:.1f} s before asking again. {error}")
            tell(waiting, show_progress=self._show_progress)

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


def _own_copy(request: Request) -> Request:
    """A model may change audio in place, and repeats, retries and examples share theirs."""
    example = request.example and replace(request.example, audio=copy(request.example.audio))
    return replace(request, audio=copy(request.audio), example=example)


def _is_list_of_replies(replies: object) -> bool:
    if not isinstance(replies, Sequence) or not replies:
        return False
    return all(isinstance(reply, Reply) for reply in replies)


def _backoff(failures: int) -> Seconds:
    doubled: Seconds = _FIRST_WAIT * 2 ** min(failures - 1, 30)
    return min(doubled, _LONGEST_BACKOFF) * random.uniform(0.75, 1.25)


def _batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class _Pace:
    """Lets requests through, the oldest first, unless it is paused or too many are under way.

    A rate limit halves the number that may be under way, and each full round of successes adds one.
    """

    def __init__(self, most_at_once: int, stopping: threading.Event) -> None:
        self.last_success = -inf
        self._most = most_at_once
        self._allowed = float(most_at_once)
        self._stopping = stopping
        self._under_way = 0
        self._paused_until = self._slowed_at = -inf
        self._tickets = count()
        self._waiting: set[int] = set()
        self._changed = threading.Condition()

    def ticket(self) -> int:
        """A place in the queue. A request keeps it when it is refused, so that it cannot starve."""
        return next(self._tickets)

    @contextmanager
    def turn(self, ticket: int) -> Iterator[bool]:
        """Wait until the request may go. Yields False if the run has stopped meanwhile."""
        with self._changed:
            self._waiting.add(ticket)
            try:
                while not self._stopping.is_set() and not self._may_go(ticket):
                    pause_left = self._paused_until - time.monotonic()
                    self._changed.wait(pause_left if 0 < pause_left < _POLL else _POLL)
            finally:
                self._waiting.remove(ticket)
            self._under_way += 1
            self._changed.notify_all()
        try:
            yield not self._stopping.is_set()
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def pause(self, seconds: Seconds) -> None:
        with self._changed:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def slow_down(self, sent_at: float) -> None:
        """Requests that were sent together and refused together count as one refusal."""
        with self._changed:
            if sent_at >= self._slowed_at:
                self._allowed = max(self._allowed / 2, 1)
                self._slowed_at = time.monotonic()

    def note_success(self) -> None:
        with self._changed:
            self.last_success = time.monotonic()
            self._allowed = min(self._allowed + 1 / self._allowed, self._most)

    def _may_go(self, ticket: int) -> bool:
        has_room = self._under_way < int(self._allowed)
        return has_room and time.monotonic() >= self._paused_until and ticket == min(self._waiting)
