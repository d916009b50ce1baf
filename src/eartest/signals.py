"""Tidying up when the process is told to end, as by `kill` or a job scheduler."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Windows has no SIGHUP.
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let a signal that would end the process at once leave the block first, as Ctrl-C does.

    The process then ends by that signal all the same. A signal that the program handles or ignores
    is left alone, and so is every signal outside the main thread, where Python allows no handler.
    """
    received: list[int] = []

    def interrupt(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not stop the tidying.
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    taken = [
        each for each in _ENDING_SIGNALS if is_main and signal.getsignal(each) is signal.SIG_DFL
    ]
    try:
        for each in taken:
            signal.signal(each, interrupt)
        yield
    finally:
        for each in taken:
            if signal.getsignal(each) is interrupt:
                signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a short block finish, and then handle any signal to stop that came meanwhile.

    Audio codecs call back into Python to read and write. An interrupt that is raised there is
    dropped, and so are the bytes in hand, so the work would go on with damaged audio.
    """
    is_main = threading.current_thread() is threading.main_thread()
    stopping = [signal.SIGINT, *_ENDING_SIGNALS] if is_main else []  # Others handle no signal.
    handlers = {each: handler for each in stopping if callable(handler := signal.getsignal(each))}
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
