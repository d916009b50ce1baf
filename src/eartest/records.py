"""The one way to read stored records: JSON is parsed, and msgspec checks it against a class.

A record's class is a dataclass or a `msgspec.Struct`.
"""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from eartest.errors import EartestError
from eartest.files import read_text, write_file

Record = TypeVar("Record")
KindOf = Callable[[dict[str, Any]], type[Record]]
"""Chooses the class of each line, in a log that holds several."""

_SYNC_EVERY_SECONDS = 1


def as_record(kind: type[Record], data: object, source: object, *, strict: bool = True) -> Record:
    """Build `kind` from parsed JSON, or say which field of `source` is wrong.

    Unless `strict`, a number such as 36.0 may stand for a whole one.
    """
    try:
        return msgspec.convert(data, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise EartestError(f"{source} is not valid: {error}.") from error


def read_json(path: Path) -> Any:
    def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for key, value in pairs:
            if record.setdefault(key, value) is not value and record[key] != value:
                raise EartestError(
                    f"{path} gives {key!r} twice, with different values. Remove one."
                )
        return record

    try:
        return json.loads(read_text(path), object_pairs_hook=without_conflicts)
    except json.JSONDecodeError as error:
        raise EartestError(
            f"{path} is not valid JSON: {error.msg} at line {error.lineno}."
        ) from error


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON object that carries a `format` version."""
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise EartestError(f"{path} was not written by eartest: it has no format version.")
    if record["format"] > newest:
        raise EartestError(
            f"{path} has format {record['format']}, and this eartest reads up to {newest}. "
            "Upgrade it."
        )
    return record


def read_lines(kind: type[Record], path: Path) -> Iterator[Record]:
    """A file with a record on each line. A damaged line is an error that names it."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise EartestError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                yield msgspec.convert(_parsed(line), kind)
            except ValueError as error:
                raise EartestError(f"{path} is damaged at line {number}: {error}.") from error


def read_log(kind: type[Record] | KindOf[Record], path: Path) -> Iterator[Record]:
    """What a `LogWriter` wrote. A line torn by a crash is passed over: it was never stored."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                record = _parsed(line)
                yield msgspec.convert(record, kind if isinstance(kind, type) else kind(record))
            except (ValueError, TypeError):
                continue


def _parsed(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # A reply may hold NaN or half of a surrogate pair, which only the slower parser takes.
        return json.loads(line)


def as_json(record: object) -> Any:
    """A record as the dicts, lists and plain values that JSON holds."""
    return msgspec.to_builtins(record, enc_hook=_plain)


def _plain(value: Any) -> object:
    """What users pass in place of a plain value, such as a NumPy number or a path."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def json_line(record: object) -> str:
    # ASCII, so that no character inside a value can pass for the end of a line.
    return json.dumps(record, separators=(",", ":"), default=as_json) + "\n"


def write_json(path: Path, record: object) -> None:
    write_file(path, json.dumps(record, indent=2, default=as_json) + "\n")


class LogWriter:
    """Appends records to a file, unbuffered, so that a killed process loses nothing.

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

    def append(self, records: Iterable[object]) -> None:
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
