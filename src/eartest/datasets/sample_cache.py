"""Decoded and changed clips, kept on disk between runs. Making them is half of a run's CPU.

Only what is made from a bundled clip is kept, since a user's own audio may be private.
"""

import hashlib
import os
import platform
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import soundfile

from eartest.audio.effects import Effect
from eartest.audio.io import Samples
from eartest.bank.clips import Clip
from eartest.bank.store import open_bank
from eartest.files import write_lines

_LIMIT_BYTES = 1_000_000_000
_KEPT_WHEN_FULL = 0.75
_CHECK_BYTES = 4


class SampleCache:
    """It gives exactly the samples that were stored, or makes them again. One thread at a time."""

    def __init__(self, folder: Path, limit_bytes: int = _LIMIT_BYTES) -> None:
        self._folder = folder
        self._limit = limit_bytes
        self._used: int | None = None

    def get(self, clip: Clip, effects: tuple[Effect, ...], make: Callable[[], Samples]) -> Samples:
        key = f"{_maker()} {clip.sha256} {effects}"
        path = self._folder / hashlib.sha256(key.encode()).hexdigest()[:32]
        with suppress(OSError):
            content = memoryview(path.read_bytes())
            if content[_CHECK_BYTES:] and content[:_CHECK_BYTES] == _check(content[_CHECK_BYTES:]):
                return np.frombuffer(content[_CHECK_BYTES:], np.float32)
        samples = make()
        if clip.sha256 in _bundled_checksums():
            with suppress(OSError):  # A full or read-only disk costs only time.
                stored = samples.astype(np.float32, copy=False).tobytes()
                self._make_room(_CHECK_BYTES + len(stored))
                write_lines(path, [_check(stored), stored])
        return samples

    def _make_room(self, needed: int) -> None:
        """The oldest files go first."""
        if self._used is not None and self._used + needed <= self._limit:
            self._used += needed
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        files = sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime_ns)
        self._used = needed + sum(entry.stat().st_size for entry in files)
        if self._used > self._limit:
            while files and self._used > _KEPT_WHEN_FULL * self._limit:
                oldest = files.pop()
                self._used -= oldest.stat().st_size
                Path(oldest).unlink(missing_ok=True)


def _check(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)


@cache
def _maker() -> str:
    """Another release of a library, or another kind of processor, may round otherwise."""
    releases = [version("eartest"), version("soxr"), np.__version__]
    return " ".join([*releases, soundfile.__libsndfile_version__, platform.machine()])


@cache
def _bundled_checksums() -> set[str]:
    return {clip.sha256 for clip in open_bank().clips.values()}
