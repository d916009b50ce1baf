"""Counting what an import leaves out, by reason."""

from collections import Counter
from typing import NamedTuple


class Omission(NamedTuple):
    """So many `files` were left out for one `reason`. The `example` names the first."""

    reason: str
    files: int
    example: str


class Omissions:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, reason: str, example: str, files: int = 1) -> None:
        self._counts[reason] += files
        self._examples.setdefault(reason, example)

    def commonest_first(self) -> list[Omission]:
        return [
            Omission(reason, files, self._examples[reason])
            for reason, files in self._counts.most_common()
        ]
