"""Grouping and ordering values in ways that come out the same on every machine."""

import hashlib
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from random import Random
from typing import TypeVar

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


def grouped(values: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """The values under each key. Keys and values keep the order in which they came."""
    groups: dict[Key, list[T]] = {}
    for value in values:
        groups.setdefault(key(value), []).append(value)
    return groups


def rank(text: str) -> int:
    """A fixed but arbitrary number for a text. Sorting by it is a shuffle that needs no seed."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=6).digest())


def shuffled(values: Iterable[T], random: Random) -> list[T]:
    # Python promises the same stream across versions for random() alone, not for shuffle().
    return sorted(values, key=lambda _: random.random())


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """One value from each source, round and round, until all are used up.

    A source is opened only when its first turn comes, so a short prefix is cheap.
    """
    waiting: deque[Iterator[T]] = deque()

    def take_turn(source: Iterator[T]) -> Iterator[T]:
        try:
            value = next(source)
        except StopIteration:
            return
        waiting.append(source)
        yield value

    for source in sources:
        yield from take_turn(iter(source))
    while waiting:
        yield from take_turn(waiting.popleft())
