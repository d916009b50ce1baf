"""The stored form of a generated dataset: its manifest, and one line for each item.

The fingerprint is a hash of these lines, so they are spelt out here and never derived from a
class. A field that is added later must be left out wherever it has its default.

A track is `[clip, role, recording, start, frames, gain, change]`. In format 1 the change and the
role implied the amounts. Format 2 adds an eighth element, for amounts other than the implied ones.
"""

import json
import math
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from eartest.audio.effects import (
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
from eartest.datasets.generated.own_share import OwnShare
from eartest.datasets.generated.packed import PLACING, PackedTracks, Part
from eartest.datasets.spec import GenerationSpec
from eartest.errors import EartestError
from eartest.items import Item, Role, Track, checked_answer
from eartest.records import as_record, json_line, read_versioned

FORMAT = 2
MANIFEST_FILE = "dataset.json"
ITEMS_FILE = "items.jsonl"
BANK_FOLDER = "bank"
_LONGEST_FRAMES = 600 * SAMPLE_RATE
# Always written, but a set can be opened without them.
_UNSTATED = {
    "eartest": "",
    "seed": 0,
    "items": 0,
    "fingerprint": None,
    "licence": "",
    "notices": [],
}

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


class Manifest(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The content of dataset.json. A field that has its default is left out of the file."""

    format: int
    eartest: str
    seed: int
    items: int
    fingerprint: str | None
    licence: str
    notices: list[str]
    split: str | None = None
    dials: dict[str, int | float] = {}  # A whole number stays one, since recipes spell it out.
    own_share: OwnShare | None = None
    generation: GenerationSpec | None = None


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    return as_record(Manifest, _UNSTATED | read_versioned(path, FORMAT), path)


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
    return json_line(record)


def _encode_track(track: Track) -> list[object]:
    change = track.change
    stated: dict[str, object] = {}
    if track.effects != _IMPLIED_EFFECTS[change]:
        stated["effects"] = [_encode_effect(effect) for effect in track.effects]
    if (ducking := track.ducking) != _IMPLIED_DUCKING.get(track.role):
        stated["ducking"] = ducking and [ducking.at, ducking.gain, ducking.ramp]
    row = [track.clip, track.role, track.recording, track.start, track.frames, track.gain, change]
    return [*row, stated] if stated else [*row]


def _encode_effect(effect: Effect) -> list[object]:
    name = _EFFECT_NAMES[type(effect)]
    return [name, *(getattr(effect, amount) for amount in _EFFECTS[name].amounts)]


def read_items(path: Path, bank: Bank) -> Iterator[Item]:
    decoder = _ItemDecoder(bank)
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                yield decoder.item(json.loads(line.decode("utf-8-sig")))
            except (ValueError, TypeError, KeyError, struct.error) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise EartestError(
                    f"{path}, line {number} is damaged ({cause}). Restore the file."
                ) from error


class _ItemDecoder:
    """Holds once whatever items have in common: texts, slots and the `Part` of a track.

    Its checks are written out, because every run waits for them before its first request.
    """

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._slots: dict[str, dict[str, Any]] = {}
        self._parts: list[Part] = []
        self._part_numbers: dict[tuple[object, ...], int] = {}

    def item(self, record: dict[str, Any]) -> Item:
        task, frames = sys.intern(record["task"]), record["frames"]
        if not isinstance(frames, int) or not 0 < frames <= _LONGEST_FRAMES:
            raise ValueError("its length is impossible")
        tracks = PackedTracks(b"".join(map(self._packed, record["tracks"])), self._parts)
        return Item(
            id=record["id"],
            task=task,
            template=sys.intern(record["template"]),
            question=sys.intern(record["question"]),
            answer=checked_answer(record["answer"], record["id"]),
            slots=self._slots.setdefault(repr(record["slots"]), record["slots"]),
            pair_id=interned(record["pair_id"]),
            four_id=interned(record["four_id"]),
            transcript=interned(record["transcript"]),
            frames=frames,
            tracks=tracks,
            facets=RecipeFacets(self._bank, task, tracks, frames),
        )

    def _packed(self, row: list[Any]) -> bytes:
        """A track in the form that `PackedTracks` holds: its part's number, and its placing."""
        clip, role, recording, start, frames, gain, change = row[:7]
        stated = row[7] if len(row) > 7 else {}
        if not math.isfinite(gain):
            raise ValueError(f"the gain of {clip} is {gain}")
        key = (clip, role, change, repr(stated) if stated else None)
        number = self._part_numbers.get(key)
        if number is None:
            number = self._part_numbers[key] = len(self._parts)
            self._parts.append(_decode_part(clip, role, change, dict(stated)))
        return PLACING.pack(number, recording, start, frames, gain)


def interned(text: str | None) -> str | None:
    return text and sys.intern(text)


def _decode_part(clip: str, role: Role, change: str | None, stated: dict[str, Any]) -> Part:
    if role not in get_args(Role):
        raise ValueError(f"{role!r} is not a role")
    if change not in _IMPLIED_EFFECTS:
        raise ValueError(f"{change!r} is not a change")
    if unknown := stated.keys() - {"effects", "ducking"}:
        raise ValueError(f"a track cannot have {min(unknown)!r}")
    effects, ducking = _IMPLIED_EFFECTS[change], _IMPLIED_DUCKING.get(role)
    if "effects" in stated:
        effects = tuple(_decode_effect(*effect) for effect in stated["effects"])
        made = {effect.change for effect in effects} - {None}
        if made != {change} - {None}:
            raise ValueError(f"the effects on {clip} do not make its change")
    if "ducking" in stated:
        ducking = _decode_ducking(*stated["ducking"]) if stated["ducking"] else None
    return Part(sys.intern(clip), role, effects, ducking)


def _decode_effect(name: str, *amounts: float) -> Effect:
    if name not in _EFFECTS:
        raise ValueError(f"{name!r} is not an effect")
    stored = _EFFECTS[name]
    for amount, limits in zip(amounts, stored.amounts.values(), strict=True):
        lowest, highest = limits
        is_part_of_a_frame = limits is _ANY_FRAME and not isinstance(amount, int)
        if is_part_of_a_frame or not lowest <= amount <= highest:
            raise ValueError(f"{name} by {amount} is out of range")
    return stored.kind(**dict(zip(stored.amounts, amounts, strict=True)))


def _decode_ducking(at: int, gain: float, ramp: int) -> Ducking:
    if not 0 <= ramp <= at <= _LONGEST_FRAMES or not math.isfinite(gain):
        raise ValueError("a track's ducking is out of range")
    return Ducking(int(at), gain, int(ramp))
