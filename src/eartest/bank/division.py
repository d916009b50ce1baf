"""Dividing a user's clips between the test split and the train split.

A clip has several ties: its speaker, its source recording, its tune and its words. Each tie is
given to one split, and a clip is in a split only if all of its ties are. The bank's splits.csv
records where each went, so that adding clips later moves none.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from eartest.bank.clips import SPLITS, TEST, TRAIN, Clip
from eartest.bank.facts import TRAITS, Facts
from eartest.bank.wording import is_free_speech, words_of
from eartest.files import write_file
from eartest.ordering import grouped, rank
from eartest.tables import as_label, format_table, read_table

SPLITS_FILE = "splits.csv"
_COLUMNS = ("kind", "name", "split")
_KINDS = ("speaker", "recording", "tune", "words")
_FEWEST_LINES = 4  # Two recordings must differ in their words, so each split needs two lines.
_COSTS_OF_A_GAP = (100, 10, 1)
"""What it costs a group to lack its first, second and third member on one side."""
_MOST_TRIED = 30  # Bounds the search in a large bank.


class Tie(NamedTuple):
    """Something that clips can have in common, and that the splits must not."""

    kind: str
    name: str


@dataclass(eq=False)
class _Lot:
    """Something that goes to one side whole.

    Attributes:
        name: The same on every machine.
        groups: What it counts towards, such as a label or an accent.
        side: `test` or `train`, or empty until it is dealt.
    """

    name: str
    groups: frozenset[Hashable]
    side: str = ""


class Division:
    """The split of each clip that is marked for none.

    Args:
        clips: All the bank's clips.
        facts: The bank's facts.
        folder: The bank's folder, which may hold a record. None if it has no folder.
    """

    def __init__(self, clips: Sequence[Clip], facts: Facts, folder: Path | None) -> None:
        self._facts = facts
        self._path = folder and folder / SPLITS_FILE
        self._recorded = _read(self._path) if self._path and self._path.exists() else {}
        self._sides = dict(self._recorded)
        self._clips = clips
        unmarked = [clip for clip in clips if not clip.split and clip.kind != "question"]
        self._follow_marks(clips, unmarked)
        self._divide_sources(unmarked)
        self._divide_words(unmarked)

    def split_of(self, clip: Clip) -> str | None:
        """None for a clip whose ties went to both splits, which is in neither."""
        ties = (*_sources(clip), *self._words(clip))
        sides = {self._sides[tie] for tie in ties if tie in self._sides}
        return sides.pop() if len(sides) == 1 else None

    def unmatched_rows(self) -> list[Tie]:
        """The rows of the record that no clip has, which may be misspelt."""
        ties = {tie for clip in self._clips for tie in (*_sources(clip), *self._words(clip))}
        return [tie for tie in self._recorded if tie not in ties]

    def save(self) -> None:
        """Record the division in the bank's folder, unless it is there already."""
        sides = {tie: side for tie, side in self._sides.items() if side in SPLITS}
        if self._path and sides != self._recorded:
            rows = sorted((*tie, side) for tie, side in sides.items())
            write_file(self._path, format_table(_COLUMNS, rows))
            self._recorded = sides

    def _follow_marks(self, clips: Sequence[Clip], unmarked: Sequence[Clip]) -> None:
        """A mark in clips.jsonl or speakers.csv holds for all that is tied to the marked one."""
        needed = {tie for clip in unmarked for tie in _sources(clip)}
        for clip in clips:
            mark = clip.split or (clip.speaker and self._facts.speakers[clip.speaker].split)
            if mark:
                self._sides.update((tie, mark) for tie in _sources(clip) if tie in needed)

    def _divide_sources(self, clips: Sequence[Clip]) -> None:
        ties_of: dict[_Lot, list[Tie]] = {}
        for linked in _linked(clips):
            ties = sorted({tie for clip in linked for tie in _sources(clip)})
            groups = frozenset(group for clip in linked for group in self._groups(clip))
            side = next((self._sides[tie] for tie in ties if tie in self._sides), "")
            # A speaker's name stands for the lot, since more of their recordings may be added.
            leader = next((tie for tie in ties if tie.kind != "recording"), ties[0])
            ties_of[_Lot(f"{leader.kind} {leader.name}", groups, side)] = ties
        _deal(list(ties_of))
        for lot, ties in ties_of.items():
            for tie in ties:
                self._sides.setdefault(tie, lot.side)

    def _groups(self, clip: Clip) -> Iterator[Hashable]:
        """What each split should have some of. Speakers are contrasted within their corpus."""
        if not clip.speaker:
            yield clip.kind, clip.countable
            yield clip.kind, clip.countable, clip.label
            return
        speaker = self._facts.speakers[clip.speaker]
        for corpus in (None, speaker.corpus):
            yield corpus, speaker.language
            for trait in TRAITS:
                if value := getattr(speaker, trait):
                    yield corpus, trait, value

    def _divide_words(self, clips: Sequence[Clip]) -> None:
        """Words go with their speakers. Those that both splits say go to each in turn."""
        said_in: dict[Tie, set[str | None]] = defaultdict(set)
        for clip in clips:
            for words in self._words(clip):
                said_in[words].add(self.split_of(clip))
        if len(said_in) < _FEWEST_LINES:
            return
        turn = 0
        for words in sorted(said_in.keys() - self._sides.keys(), key=lambda w: (rank(w.name), w)):
            sides = [side for side in SPLITS if side in said_in[words]]
            if sides:
                self._sides[words] = sides[turn % len(sides)]
                turn += len(sides) > 1

    def _words(self, clip: Clip) -> list[Tie]:
        """The script is not divided, because templates need all of it from every speaker."""
        words = words_of(clip.text) if is_free_speech(self._facts, clip) else ""
        return [Tie("words", as_label(words))] if words else []


def _sources(clip: Clip) -> list[Tie]:
    ties = [Tie("speaker", clip.speaker)] if clip.speaker else []
    if clip.kind == "tune":
        ties.append(Tie("tune", clip.label))
    if clip.take_of or not ties:
        ties.append(Tie("recording", as_label(clip.take_of or clip.id)))
    return ties


def _linked(clips: Sequence[Clip]) -> Iterator[list[Clip]]:
    """The sets of clips that a chain of shared speakers, recordings or tunes joins."""
    pairs = ((tie, clip) for clip in clips for tie in _sources(clip))
    unvisited = grouped(pairs, lambda pair: pair[0])
    while unvisited:
        linked: dict[Clip, None] = {}  # A set that keeps its order.
        _, waiting = unvisited.popitem()
        while waiting:
            _, clip = waiting.pop()
            linked[clip] = None
            for tie in _sources(clip):
                waiting += unvisited.pop(tie, [])
        yield list(linked)


def _read(path: Path) -> Mapping[Tie, str]:
    sides: dict[Tie, str] = {}
    for row in read_table(path, required=_COLUMNS):
        row.required("kind")
        kind, name = row.choice("kind", _KINDS), row.required("name")
        tie = Tie(kind, as_label(words_of(name) if kind == "words" else name))
        if (side := row.choice("split", SPLITS)) and sides.setdefault(tie, side) != side:
            raise row.error(f"the {tie.kind} {tie.name!r} is in both splits. Keep one of the rows.")
    return sides


def _deal(lots: Sequence[_Lot]) -> None:
    """Give a side to each lot that has none, so that every group is found on both sides.

    A lot's side is a hash of its name, which no other lot can alter. It is moved from there only
    where a group would otherwise have too few members on one side.
    """
    new = sorted((lot for lot in lots if not lot.side), key=lambda lot: (rank(lot.name), lot.name))
    for lot in new:
        lot.side = SPLITS[rank(lot.name) % len(SPLITS)]
    sides = _Sides(lots, movable=new)
    while sides.improve():
        pass


def _other(side: str) -> str:
    return TRAIN if side == TEST else TEST


class _Sides:
    def __init__(self, lots: Sequence[_Lot], movable: Sequence[_Lot]) -> None:
        self._counts = Counter((group, lot.side) for lot in lots for group in lot.groups)
        self._movable: dict[Hashable, list[_Lot]] = defaultdict(list)
        for lot in movable:
            for group in sorted(lot.groups, key=repr):
                self._movable[group].append(lot)

    def improve(self) -> bool:
        """Make one helpful move for each group that has one. False if none has."""
        improved = False
        for group in self._movable:
            is_uneven = abs(self._counts[group, TEST] - self._counts[group, TRAIN]) > 1
            if is_uneven and self._cost(group):
                improved |= any(self._move_if_better(lots) for lots in self._moves_for(group))
        return improved

    def _moves_for(self, group: Hashable) -> Iterator[tuple[_Lot, ...]]:
        """One lot off the group's fuller side, and then that with another in exchange."""
        fuller = max(SPLITS, key=lambda side: self._counts[group, side])
        leavers = self._some(group, fuller)
        yield from ((lot,) for lot in leavers)
        for lot in leavers:
            for shared in sorted(lot.groups - {group}, key=repr):
                yield from ((lot, other) for other in self._some(shared, _other(fuller)))

    def _some(self, group: Hashable, side: str) -> list[_Lot]:
        return list(islice((lot for lot in self._movable[group] if lot.side == side), _MOST_TRIED))

    def _move_if_better(self, lots: Sequence[_Lot]) -> bool:
        touched = {group for lot in lots for group in lot.groups}
        before = sum(map(self._cost, touched))
        self._move(lots)
        if sum(map(self._cost, touched)) < before:
            return True
        self._move(lots)
        return False

    def _move(self, lots: Sequence[_Lot]) -> None:
        for lot in lots:
            for group in lot.groups:
                self._counts[group, lot.side] -= 1
                self._counts[group, _other(lot.side)] += 1
            lot.side = _other(lot.side)

    def _cost(self, group: Hashable) -> int:
        return sum(sum(_COSTS_OF_A_GAP[self._counts[group, side] :]) for side in SPLITS)
