"""Tracks packed into bytes. As objects they would be most of a large dataset's memory."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

from eartest.audio.effects import Effect
from eartest.audio.mix import Ducking
from eartest.items import Role, Track

PLACING = struct.Struct("<IBIId")
"""One packed track: the number of its `Part`, then its recording, start, frames and gain."""


class Part(NamedTuple):
    """What many tracks have in common. A dataset holds each part once."""

    clip: str
    role: Role
    effects: tuple[Effect, ...]
    ducking: Ducking | None


class PackedTracks(Sequence[Track]):
    __slots__ = ("_packed", "_parts")

    def __init__(self, packed: bytes, parts: Sequence[Part]) -> None:
        self._packed = packed
        self._parts = parts

    def __len__(self) -> int:
        return len(self._packed) // PLACING.size

    def __iter__(self) -> Iterator[Track]:
        for number, recording, start, frames, gain in PLACING.iter_unpack(self._packed):
            clip, role, effects, ducking = self._parts[number]
            yield Track(clip, role, recording, start, frames, gain, effects, ducking)

    @overload
    def __getitem__(self, index: int) -> Track: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Track, ...]: ...
    def __getitem__(self, index: int | slice) -> Track | tuple[Track, ...]:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return repr(tuple(self))
