"""The pace that all of a run's requests keep, so that one refusal makes them all wait."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from math import inf

from eartest.audio.io import Seconds

_POLL: Seconds = 0.1


class Pace:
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
