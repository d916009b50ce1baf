"""The fingerprint of a dataset that holds finished audio.

Its first part is a hash of the records and of what is quick to read of the audio: sizes and
headers. Where that does not settle every sample, a dash and a hash of the audio follow. Runs of
format 1 stored the first part alone.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

from eartest.datasets.imported.checksums import checksum
from eartest.items import Item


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
