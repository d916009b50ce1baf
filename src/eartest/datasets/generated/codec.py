"""The stored form of a generated item: one line of JSON.

The fingerprint is a hash of these lines, so they are spelt out here and never derived from a
class. A field that is added later must be left out wherever it has its default.

A track is `[clip, role, recording, start, frames, gain, change]`. In format 1 the change and the
role implied the amounts. Format 2 adds an eighth element, for amounts other than the implied ones.
Format 3 adds `timed` to that element, and `part_of` to an item.
"""

import math
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, overload

import msgspec

from eartest.audio.effects import (
    Change,
    Effect,
    Excerpt,
    LowPass,
    Pitch,
    Reverse,
    Rotate,
    Stretch,
    Truncate,
    Varispeed,
    Volume,
)
from eartest.audio.io import SAMPLE_RATE
from eartest.audio.mix import Ducking
from eartest.bank.store import Bank
from eartest.datasets.generated.facets import RecipeFacets
from eartest.errors import EartestError
from eartest.items import NOTHING, Item, Role, Track, checked_answer
from eartest.records import json_line, read_lines

_LONGEST_FRAMES = 600 * SAMPLE_RATE

# These two define format 1, and must never be edited. New sets take theirs from `generation`.
_IMPLIED_EFFECTS: dict[str | None, tuple[Effect, ...]] = {
    None: (),
    "truncated": (Truncate(0.5),),
    "faster": (Stretch(1 / 1.5),),
    "slower": (Stretch(1.5),),
    "louder": (Volume(10),),
    "quieter": (Volume(-10),),
    "reversed": (Reverse(),),
    "higher": (Pitch(5),),
    "lower": (Pitch(-5),),
}
_IMPLIED_DUCKING: dict[str, Ducking] = {"scene": Ducking(at=32_000, gain=-8, ramp=3_200)}


class _StoredEffect(NamedTuple):
    kind: type[Effect]
    amounts: dict[str, tuple[float, float]]
    """The attributes that follow the effect's name in a file, each with its lowest and highest."""


_ANY_FRAME = (0, _LONGEST_FRAMES)
_EFFECTS = {
    "truncate": _StoredEffect(Truncate, {"share": (0.01, 1)}),
    "stretch": _StoredEffect(Stretch, {"length": (0.1, 10)}),
    "pitch": _StoredEffect(Pitch, {"semitones": (-36, 36)}),
    "volume": _StoredEffect(Volume, {"decibels": (-100, 100)}),
    "reverse": _StoredEffect(Reverse, {}),
    "excerpt": _StoredEffect(Excerpt, {"start": _ANY_FRAME, "frames": _ANY_FRAME}),
    "rotate": _StoredEffect(Rotate, {"start": _ANY_FRAME}),
    "varispeed": _StoredEffect(Varispeed, {"speed": (0.1, 10)}),
    "low_pass": _StoredEffect(LowPass, {"hertz": (100, SAMPLE_RATE / 2)}),
}
_EFFECT_NAMES = {stored.kind: name for name, stored in _EFFECTS.items()}


def encode_item(item: Item) -> str:
    record = {
        "id": item.id,
        "task": item.task,
        "template": item.template,
        "question": item.question,
        "answer": item.answer,
        "slots": item.slots,
        "pair_id": item.pair_id,
        "four_id": item.four_id,
        "transcript": item.transcript,
        "frames": item.frames,
        "tracks": [_encode_track(track) for track in item.tracks],
    }
    return json_line(record | ({"part_of": item.part_of} if item.part_of else {}))


def _encode_track(track: Track) -> list[object]:
    change = track.change
    stated: dict[str, object] = {}
    if track.effects != _IMPLIED_EFFECTS[change]:
        stated["effects"] = [_encode_effect(effect) for effect in track.effects]
    if (ducking := track.ducking) != _IMPLIED_DUCKING.get(track.role):
        stated["ducking"] = ducking and [ducking.at, ducking.gain, ducking.ramp]
    if track.is_timed:
        stated["timed"] = True
    row = [track.clip, track.role, track.recording, track.start, track.frames, track.gain, change]
    return [*row, stated] if stated else [*row]


def _encode_effect(effect: Effect) -> list[object]:
    name = _EFFECT_NAMES[type(effect)]
    return [name, *(getattr(effect, amount) for amount in _EFFECTS[name].amounts)]


class _Amounts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Those that are unset are the implied ones."""

    effects: tuple[tuple[str | int | float, ...], ...] | msgspec.UnsetType = msgspec.UNSET
    ducking: Ducking | msgspec.UnsetType | None = msgspec.UNSET
    timed: bool = False


class _StoredTrack(msgspec.Struct, array_like=True):
    clip: str
    role: Role
    recording: int
    start: int
    frames: int
    gain: float
    change: Change | None
    stated: _Amounts = _Amounts()


class _StoredItem(msgspec.Struct):
    id: str
    task: str
    template: str
    question: str
    answer: str
    slots: dict[str, Any]
    pair_id: str | None
    four_id: str | None
    transcript: str | None
    frames: Annotated[int, msgspec.Meta(gt=0, le=_LONGEST_FRAMES)]
    tracks: list[_StoredTrack]
    part_of: dict[str, int] | None = None


_PLACING = struct.Struct("<IBIId")
"""One packed track: the number of its `_Part`, then its recording, start, frames and gain."""


class _Part(NamedTuple):
    """What many tracks have in common. A dataset holds each part once."""

    clip: str
    role: Role
    effects: tuple[Effect, ...]
    ducking: Ducking | None
    is_timed: bool


class _PackedTracks(Sequence[Track]):
    """Tracks packed into bytes. As objects they would be most of a large dataset's memory."""

    __slots__ = ("_packed", "_parts")

    def __init__(self, packed: bytes, parts: Sequence[_Part]) -> None:
        self._packed = packed
        self._parts = parts

    def __len__(self) -> int:
        return len(self._packed) // _PLACING.size

    def __iter__(self) -> Iterator[Track]:
        for number, recording, start, frames, gain in _PLACING.iter_unpack(self._packed):
            clip, role, effects, ducking, is_timed = self._parts[number]
            yield Track(clip, role, recording, start, frames, gain, effects, ducking, is_timed)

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


def read_items(path: Path, bank: Bank) -> Iterator[Item]:
    decoder = _ItemDecoder(bank)
    for stored in read_lines(_StoredItem, path):
        try:
            yield decoder.item(stored)
        except (ValueError, TypeError, struct.error) as error:
            raise EartestError(
                f"{path} is damaged at the item {stored.id}: {error}. Restore the file."
            ) from error


class _ItemDecoder:
    """Holds once whatever items have in common: texts, slots and the `_Part` of a track."""

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._slots: dict[str, dict[str, Any]] = {}
        self._parts: list[_Part] = []
        self._part_numbers: dict[tuple[object, ...], int] = {}

    def item(self, stored: _StoredItem) -> Item:
        task = sys.intern(stored.task)
        tracks = _PackedTracks(b"".join(map(self._packed, stored.tracks)), self._parts)
        return Item(
            id=stored.id,
            task=task,
            template=sys.intern(stored.template),
            question=sys.intern(stored.question),
            answer=checked_answer(stored.answer, stored.id),
            slots=self._slots.setdefault(repr(stored.slots), stored.slots),
            pair_id=interned(stored.pair_id),
            four_id=interned(stored.four_id),
            transcript=interned(stored.transcript),
            frames=stored.frames,
            tracks=tracks,
            facets=RecipeFacets(self._bank, task, tracks, stored.frames),
            part_of=stored.part_of or NOTHING,
        )

    def _packed(self, track: _StoredTrack) -> bytes:
        if not math.isfinite(track.gain):
            raise ValueError(f"the gain of {track.clip} is {track.gain}")
        key = (track.clip, track.role, track.change, track.stated)
        number = self._part_numbers.get(key)
        if number is None:
            number = self._part_numbers[key] = len(self._parts)
            self._parts.append(_decode_part(track))
        return _PLACING.pack(number, track.recording, track.start, track.frames, track.gain)


def interned(text: str | None) -> str | None:
    return text and sys.intern(text)


def _decode_part(track: _StoredTrack) -> _Part:
    effects, ducking = _IMPLIED_EFFECTS[track.change], track.stated.ducking
    if track.stated.effects is not msgspec.UNSET:
        effects = tuple(_decode_effect(*effect) for effect in track.stated.effects)
        if {effect.change for effect in effects} - {None} != {track.change} - {None}:
            raise ValueError(f"the effects on {track.clip} do not make its change")
    if ducking is msgspec.UNSET:
        ducking = _IMPLIED_DUCKING.get(track.role)
    elif ducking and not _is_possible(ducking):
        raise ValueError("a track's ducking is out of range")
    return _Part(sys.intern(track.clip), track.role, effects, ducking, track.stated.timed)


def _decode_effect(name: Any, *amounts: Any) -> Effect:
    if name not in _EFFECTS:
        raise ValueError(f"{name!r} is not an effect")
    stored = _EFFECTS[name]
    for amount, limits in zip(amounts, stored.amounts.values(), strict=True):
        lowest, highest = limits
        is_part_of_a_frame = limits is _ANY_FRAME and not isinstance(amount, int)
        if is_part_of_a_frame or not lowest <= amount <= highest:
            raise ValueError(f"{name} by {amount} is out of range")
    return stored.kind(**dict(zip(stored.amounts, amounts, strict=True)))


def _is_possible(ducking: Ducking) -> bool:
    return 0 <= ducking.ramp <= ducking.at <= _LONGEST_FRAMES and math.isfinite(ducking.gain)
