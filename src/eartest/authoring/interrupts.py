"""Holding back Ctrl-C for a moment, while it would be lost or would spoil a file."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a short block finish, and then handle any signal to stop that came meanwhile.

    Audio codecs call back into Python to read and write. An interrupt that is raised there is
    dropped, and so are the bytes in hand, so the work would go on with a damaged clip.
    """
    is_main = threading.current_thread() is threading.main_thread()
    # Windows has no SIGHUP. Only the main thread handles signals.
    stopping = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP") if is_main]
    handlers = {
        number: handler
        for number in stopping
        if number and callable(handler := signal.getsignal(number))
    }
    received: list[int] = []
    try:
        for number in handlers:
            signal.signal(number, lambda arrived, _frame: received.append(arrived))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
