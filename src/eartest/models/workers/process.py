"""One worker process: starting it, finding its messages in what it prints, and ending it."""

import json
import logging
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from eartest.audio.io import Seconds
from eartest.models.workers.redaction import Redactor
from eartest.printable import printable

Message = dict[str, Any]

_log = logging.getLogger(__name__)
_POLL: Seconds = 0.2
_GRACE: Seconds = 3
_LAST_LINES = 15
_LINE_LENGTH = 600


class WorkerExitedError(Exception):
    """The worker has gone, and no message is left to read."""


class WorkerProcess:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], redactor: Redactor
    ) -> None:
        self._redactor = redactor
        # In both queues, None marks the end.
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._last_lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._ending = threading.Lock()
        self._ended = False
        # A process group of its own, so that a launcher such as `conda run` leaves no model behind.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        streams = (self._process.stdout, self._process.stderr)
        self._readers = [
            threading.Thread(target=self._read, args=(stream,), daemon=True) for stream in streams
        ]
        # Writing has a thread too: a worker that stops reading would block it past any timeout.
        for thread in (*self._readers, threading.Thread(target=self._write, daemon=True)):
            thread.start()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    @property
    def last_output(self) -> str:
        return "\n".join(self._last_lines.copy())

    def send(self, message: Message) -> None:
        self._outbox.put(message)

    def receive(self, *, key: str, value: str | None, timeout: Seconds) -> Message:
        """The next message that has `key`, with `value` if one is given. Others are dropped."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._messages.get(timeout=min(left, _POLL))
            except queue.Empty:
                if self.exit_code is not None:
                    self.end()  # A child of the worker is holding the pipe open.
                    self._messages.put(None)
                continue
            if message is None:
                self.end()
                self._messages.put(None)
                raise WorkerExitedError
            if key in message and value in (None, message[key]):
                return message
        raise TimeoutError

    def close_input(self) -> None:
        self._outbox.put(None)

    def end(self, grace: Seconds = _GRACE) -> None:
        """Close the worker's input, wait for it to exit, and kill what is left."""
        self.close_input()
        with self._ending:
            if self._ended:
                return
            try:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(grace)
            finally:
                self._kill()
                self._ended = True
            for reader in self._readers:
                reader.join(_GRACE)

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _write(self) -> None:
        assert self._process.stdin is not None
        # A broken pipe means that the worker died, which `receive` reports with the reason.
        with suppress(OSError), self._process.stdin as stdin:
            while (message := self._outbox.get()) is not None:
                stdin.write(json.dumps(message).encode() + b"\n")
                stdin.flush()

    def _read(self, stream: IO[bytes]) -> None:
        carries_messages = stream is self._process.stdout
        with stream:
            for raw in stream:
                line = raw.decode(errors="replace")
                messages = _messages_in(line) if carries_messages else []
                for message in messages:
                    self._messages.put(message)
                if not messages:
                    self._remember(line)
        if carries_messages:
            self._messages.put(None)

    def _remember(self, line: str) -> None:
        # A progress bar redraws itself with carriage returns, and only its last state is of use.
        _, _, last_state = line.rstrip().rpartition("\r")
        if text := printable(self._redactor.clean(last_state)):
            _log.debug("worker %d: %s", self._process.pid, text)
            self._last_lines.append(text[:_LINE_LENGTH])


def _messages_in(line: str) -> list[Message]:
    """A print without a newline leaves its text on the same line as the next message."""
    if '"reply_to"' not in line and '"eartest_worker"' not in line:
        return []
    decoder = json.JSONDecoder()
    messages = []
    position = 0
    while (start := line.find("{", position)) >= 0:
        position = start + 1
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(line, start)
            if "reply_to" in found or "eartest_worker" in found:
                messages.append(found)
                position = end
    return messages
