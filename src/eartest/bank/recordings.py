"""Which of a bank's clips hold one recording, by their sound, and what they have in common.

The bank's recordings.jsonl has a line for each sound. The line outlasts its clip if splits.csv
has placed that clip, so the recording keeps its split under whatever name it comes back.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from eartest.audio.io import decode_vorbis
from eartest.audio.soundprint import Soundprint, is_valid, matches, soundprint
from eartest.bank.clips import BUNDLED, Clip, digest
from eartest.bank.codec import read_index
from eartest.bank.wording import words_of
from eartest.errors import EartestError
from eartest.files import cache_folder, write_lines
from eartest.records import json_line, read_lines
from eartest.tables import as_label

RECORDINGS_FILE = "recordings.jsonl"


class Tie(NamedTuple):
    """Something that clips can have in common, and that the splits must not."""

    kind: str
    name: str


class _Sound(msgspec.Struct, omit_defaults=True):
    """A line of the file.

    Attributes:
        sha256: The checksum of the clip's file.
        print: None if that file could not be read.
        same_as: The checksums of clips, bundled or not, that hold the same recording.
        ties: The rows of splits.csv that have placed it.
    """

    sha256: str
    print: Soundprint | None = None
    same_as: list[str] = []
    ties: list[Tie] = []

    def __post_init__(self) -> None:
        if self.print and not is_valid(self.print):
            raise ValueError("its print is not whole")


def sources_of(clip: Clip) -> list[Tie]:
    """Its speaker, its tune and its source recording."""
    ties = [Tie("speaker", clip.speaker)] if clip.speaker else []
    if clip.kind == "tune":
        ties.append(Tie("tune", clip.label))
    if clip.take_of or not ties:
        ties.append(Tie("recording", as_label(clip.take_of or clip.id)))
    return ties


def own_row(clip: Clip) -> Tie:
    """What places a clip that is marked for training, in place of its sources."""
    return Tie("recording", as_label(clip.id))


def wording_of(clip: Clip) -> list[Tie]:
    words = words_of(clip.text)
    return [Tie("words", as_label(words))] if words else []


class Recordings:
    """The sounds that a bank folder holds, and those that it held in a split."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / RECORDINGS_FILE
        self._saved = _read(self._path)
        self._sounds = {sound.sha256: sound for sound in self._saved}
        self._ties = defaultdict(set, {s.sha256: set(s.ties) for s in self._saved})
        clips = {}
        for clip in _evidence(read_index(folder).values()):
            clips[clip.sha256] = clip
            self._ties[clip.sha256].update(sources_of(clip), wording_of(clip))
            if clip.split:
                self._ties[clip.sha256].add(own_row(clip))
        self._held = set(clips)
        self._listen(folder, clips)
        self._copies = defaultdict(set, {name: {name} for name in self._sounds})
        for name, sound in self._sounds.items():
            for other in sound.same_as:
                self._copies[name].add(other)
                self._copies[other].add(name)

    def ties_of(self, clip: Clip) -> list[Tie]:
        """The ties of every clip that holds its recording, or has held it."""
        copies = self._copies.get(clip.sha256, ())
        return sorted({tie for name in copies for tie in self._ties.get(name, ())})

    def bundled_copies(self, clip: Clip) -> list[Clip]:
        bundled = _bundled_evidence()
        return [bundled[n] for n in sorted(self._copies.get(clip.sha256, ())) if n in bundled]

    def prints(self) -> dict[str, Soundprint]:
        """By checksum."""
        return {name: sound.print for name, sound in self._sounds.items() if sound.print}

    def all_ties(self) -> set[Tie]:
        return {tie for ties in self._ties.values() for tie in ties}

    def save(self, placed: Container[Tie]) -> None:
        """`placed` holds the rows of splits.csv. A removed clip that has none is forgotten."""
        sounds = []
        for name, sound in sorted(self._sounds.items()):
            ties = sorted(tie for tie in self._ties[name] if tie in placed)
            if ties or name in self._held:
                sounds.append(msgspec.structs.replace(sound, ties=ties))
        if sounds != self._saved:
            write_lines(self._path, map(json_line, sounds))
            self._saved = sounds

    def _listen(self, folder: Path, clips: Mapping[str, Clip]) -> None:
        """Take the print of each clip that has none, and look for it among all the others."""
        new = {}
        for name, clip in sorted(clips.items()):
            if not self._sounds.setdefault(name, _Sound(name)).print:
                with suppress(EartestError, OSError):  # Whatever needs its audio will say so.
                    new[name] = _print_of(folder, clip)
        if not new:
            return
        found = same_recordings(new, bundled_prints() | self.prints() | new)
        for name, heard in new.items():
            self._sounds[name] = _Sound(name, heard, sorted(found.get(name, set()) - {name}))


def same_recordings(
    some: Mapping[str, Soundprint], others: Mapping[str, Soundprint]
) -> dict[str, set[str]]:
    """For each name in `some`, those in `others` that hold its recording, if any do."""
    names, other_names = sorted(some), sorted(others)
    found = defaultdict(set)
    for row, column in matches([some[n] for n in names], [others[n] for n in other_names]):
        found[names[row]].add(other_names[column])
    return dict(found)


@cache
def bundled_prints() -> dict[str, Soundprint]:
    """By checksum. They take some seconds to make, so they are kept in the cache."""
    clips = _bundled_evidence()
    path = cache_folder() / f"soundprints-1-{digest(''.join(clips).encode())[:16]}.jsonl"
    with suppress(EartestError):
        prints = {sound.sha256: sound.print for sound in _read(path) if sound.print}
        if prints.keys() == clips.keys():
            return prints
    prints = {name: _print_of(BUNDLED, clip) for name, clip in clips.items()}
    with suppress(OSError):
        write_lines(path, (json_line(_Sound(*each)) for each in prints.items()))
    return prints


@cache
def _bundled_evidence() -> dict[str, Clip]:
    return {clip.sha256: clip for clip in _evidence(read_index(BUNDLED).values())}


def _evidence(clips: Iterable[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.kind != "question"]


def _print_of(folder: Path, clip: Clip) -> Soundprint:
    return soundprint(decode_vorbis((folder / clip.file).read_bytes()))


def _read(path: Path) -> Sequence[_Sound]:
    return list(read_lines(_Sound, path)) if path.exists() else []
