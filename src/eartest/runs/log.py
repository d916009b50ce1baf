"""Append-only JSON lines that survive a crash."""

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, Self

from eartest.errors import EartestError
from eartest.files import json_line

_SYNC_EVERY_SECONDS = 1


def read_log(path: Path) -> Iterator[dict[str, Any]]:
    """A line torn by a crash is passed over: it was never stored."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line.decode())
            except ValueError:
                continue
            if isinstance(record, dict):
                yield record


class Appendable(Protocol):
    def append(self, records: Iterable[dict[str, Any]]) -> None: ...


class LogWriter:
    """Unbuffered, so that a killed process loses nothing.

    The disk is synced each second, or on every write if `durable`.
    """

    def __init__(self, path: Path, *, durable: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._durable = path, durable
        self._file = path.open("a+b", buffering=0)
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self._file.seek(max(path.stat().st_size - 1, 0))
        self._torn = self._file.read(1) not in (b"", b"\n")

    def append(self, records: Iterable[dict[str, Any]]) -> None:
        content = "".join(map(json_line, records)).encode()
        with self._lock:
            rest = memoryview(b"\n" + content if self._torn else content)
            try:
                self._torn = True
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._torn = False
                if self._durable or time.monotonic() - self._synced > _SYNC_EVERY_SECONDS:
                    os.fsync(self._file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                raise EartestError(
                    f"Cannot write {self._path}: {error.strerror}. Make room, then resume."
                ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock, self._file:
            if not self._torn:
                os.fsync(self._file.fileno())
