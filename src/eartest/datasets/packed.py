"""Tracks packed into bytes. As tuples they would be most of a large dataset's memory."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args, overload

from eartest.audio.changes import Change
from eartest.items import Role, Track

_TRACK = struct.Struct("<IBBIIdB")
_ROLES: tuple[Role, ...] = get_args(Role)
_CHANGES = (None, *Change)


class PackedTracks(Sequence[Track]):
    __slots__ = ("_clips", "_packed")

    def __init__(self, packed: bytes, clips: list[str]) -> None:
        self._packed, self._clips = packed, clips

    def __len__(self) -> int:
        return len(self._packed) // _TRACK.size

    def __iter__(self) -> Iterator[Track]:
        for clip, role, recording, start, frames, gain, change in _TRACK.iter_unpack(self._packed):
            yield Track(
                self._clips[clip], _ROLES[role], recording, start, frames, gain, _CHANGES[change]
            )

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


class TrackPacker:
    """Holds the clip ids that one dataset's tracks share."""

    def __init__(self) -> None:
        self._clips: list[str] = []
        self._numbers: dict[str, int] = {}

    def pack(self, tracks: Iterable[Sequence[Any]]) -> PackedTracks:
        packed = b""
        for clip, role, *placing, change in tracks:
            if self._numbers.setdefault(clip, len(self._clips)) == len(self._clips):
                self._clips.append(clip)
            try:
                packed += _TRACK.pack(
                    self._numbers[clip], _ROLES.index(role), *placing, _CHANGES.index(change)
                )
            except struct.error as error:
                raise ValueError(f"a track of {clip} is out of range") from error
        return PackedTracks(packed, self._clips)
