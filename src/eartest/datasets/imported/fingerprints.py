"""The fingerprint of a dataset that holds finished audio.

Its first part is a hash of the records and of what is quick to read of the audio: sizes and
headers. Where that does not settle every sample, a dash and a hash of the audio follow. Runs of
format 1 stored the first part alone.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from eartest.errors import EartestError
from eartest.files import cache_folder, write_file
from eartest.items import Item
from eartest.records import json_line, read_json

Result = TypeVar("Result")

# File times advance in ticks, so a file this new could change again and keep its times.
_TICK_NANOSECONDS = 20_000_000


def quick_part(items: Iterable[Item], audio_outlines: Iterable[bytes] = ()) -> str:
    """Without `audio_outlines`, this stands for the ids, questions and labels alone."""
    labelled = sorted((item.id, item.question, item.answer) for item in items)
    digest = hashlib.sha256(json.dumps(labelled).encode())
    for outline in audio_outlines:
        digest.update(outline)
    return digest.hexdigest()[:16]


def with_audio_part(quick: str, audio_checksums: Mapping[str, str]) -> str:
    return f"{quick}-{checksum(json.dumps(audio_checksums, sort_keys=True).encode())[:8]}"


def same_dataset(first: str, second: str) -> bool:
    """Whether two fingerprints agree in all the parts that both have."""
    return all(a == b for a, b in zip(first.split("-"), second.split("-"), strict=False))


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def remembered(
    location: str, files: Iterable[Path], compute: Callable[[Path], Result]
) -> dict[Path, Result]:
    """What `compute` gives for each file of the dataset at `location`. JSON must hold it.

    The results are kept in the cache, so it is called only for the files that were written, moved
    or copied since the last time.
    """
    store = cache_folder() / "checksums" / f"{checksum(json.dumps(location).encode())}.json"
    known: dict[str, Result] = {}
    with suppress(EartestError):  # There is none yet, or it is damaged.
        known = read_json(store)
    results, to_keep = {}, {}
    for file in files:
        status = file.stat()
        # Tools such as `cp -p` set the time of modification back, but cannot set `ctime`.
        version = f"{file.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        is_settled = time.time_ns() - status.st_ctime_ns > _TICK_NANOSECONDS
        results[file] = known[version] if version in known else compute(file)
        if is_settled:
            to_keep[version] = results[file]
    if to_keep != known:
        with suppress(OSError):  # A cache that cannot be written costs only time.
            write_file(store, json_line(to_keep))
    return results
