"""Dividing a user's clips between the test split and the train split.

A clip has several ties: its speaker, its source recording, its tune and its words, and those of
every other clip that has held the same sound. Each tie is given to one split, and a clip is in a
split only if all of its ties are. The bank's splits.csv records where each went, so that nothing
that happens later moves it.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from eartest.bank.clips import SPLITS, TEST, TRAIN, Clip
from eartest.bank.codec import belongs_to_a_set, locked
from eartest.bank.facts import TRAITS, Facts
from eartest.bank.recordings import Recordings, Tie, own_row, sources_of, wording_of
from eartest.bank.split_record import SPLITS_FILE, read_sides, require_known, write_sides
from eartest.bank.wording import is_free_speech
from eartest.errors import EartestError
from eartest.notes import some_of
from eartest.ordering import grouped, rank

_BUNDLED = "bundled"  # The kind of tie that a copy of a bundled clip has. It needs no row.
_FEWEST_LINES = 4  # Two recordings must differ in their words, so each split needs two lines.
_COSTS_OF_A_GAP = (100, 10, 1)
"""What it costs a group to lack its first, second and third member on one side."""
_MOST_TRIED = 30  # Bounds the search in a large bank.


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
    """The split of each of a user's clips.

    Args:
        clips: All the bank's clips.
        facts: The bank's facts.
        folder: The bank's folder, which may hold a record. None if it has no folder.
        for_testing: Give the test split all that nothing has placed, and not about half.
    """

    def __init__(
        self, clips: Sequence[Clip], facts: Facts, folder: Path | None, *, for_testing: bool = False
    ) -> None:
        self._facts = facts
        self._folder = None if folder and belongs_to_a_set(folder) else folder
        self._recorded = read_sides(folder) if folder else {}
        self._recordings = self._folder and Recordings(self._folder)
        self._for_testing = for_testing
        self._sides = dict(self._recorded)
        unmarked = [clip for clip in clips if not clip.split and clip.kind != "question"]
        self._sources = {clip: self._sources_of(clip) for clip in unmarked}
        self._follow_marks(clips)
        self._divide_sources()
        self._divide_words(unmarked)

    def split_of(self, clip: Clip) -> str | None:
        """None for a clip whose ties went to both splits, which is in neither."""
        if clip.split:
            return self._split_of_marked(clip)
        sides = {self._sides[tie] for tie in self._ties(clip) if tie in self._sides}
        return sides.pop() if len(sides) == 1 else None

    def require_known_rows(self) -> None:
        if self._folder and self._recordings:
            known = self._recordings.all_ties().union(*self._sources.values())
            require_known(self._folder, known)

    def save(self, split: str, used: Iterable[Clip]) -> None:
        """Record that a set of `split` holds the `used` clips, and how any others were divided."""
        if not (self._folder and self._recordings):
            return
        used = list(used)
        if moved := [clip.id for clip in used if self.split_of(clip) != split]:
            raise EartestError(
                f"{some_of(moved)} left the {split} split after this view of the bank was taken. "
                "Call `in_split` again."
            )
        ties = [t for c in used for t in self._ties(c)] if self._for_testing else self._sides
        sides = {tie: self._sides.get(tie, "") for tie in ties if tie.kind != _BUNDLED}
        sides |= {own_row(clip): split for clip in used if clip.split == TRAIN}
        new = {t: s for t, s in sides.items() if s in SPLITS and s != self._recorded.get(t)}
        if not new:
            return
        with locked(self._folder):
            now = read_sides(self._folder)
            if any(
                now.get(tie) not in (side, self._recorded.get(tie)) for tie, side in new.items()
            ):
                raise EartestError(
                    f"{self._folder / SPLITS_FILE} changed while the set was made. Try again."
                )
            write_sides(self._folder, new)
            Recordings(self._folder).save(placed=now | new)
        self._recorded |= new

    def _split_of_marked(self, clip: Clip) -> str | None:
        """Bundled training voices say new lines, which a user who never trains may test on."""
        placed = self._recorded.get(own_row(clip))
        if clip.split != TRAIN or placed == TRAIN:
            return clip.split
        if self._for_testing:
            return TEST
        return None if placed else TRAIN

    def _ties(self, clip: Clip) -> list[Tie]:
        return [*self._sources.get(clip, ()), *self._words(clip)]

    def _sources_of(self, clip: Clip) -> list[Tie]:
        ties = set(sources_of(clip))
        if self._recordings:
            ties.update(tie for tie in self._recordings.ties_of(clip) if tie.kind != "words")
            for copy in self._recordings.bundled_copies(clip):
                ties.add(tie := Tie(_BUNDLED, copy.id))
                # A retired clip is still in an edition, which is a test set.
                self._sides[tie] = TRAIN if copy.split == TRAIN else TEST
        return sorted(ties)

    def _follow_marks(self, clips: Sequence[Clip]) -> None:
        """A mark in clips.jsonl or speakers.csv holds for all that is tied to the marked one."""
        needed = {tie for ties in self._sources.values() for tie in ties}
        for clip in clips:
            mark = clip.split or (clip.speaker and self._facts.speakers[clip.speaker].split)
            if mark:
                self._sides.update((tie, mark) for tie in sources_of(clip) if tie in needed)

    def _divide_sources(self) -> None:
        ties_of: dict[_Lot, list[Tie]] = {}
        for linked in _linked(self._sources):
            ties = sorted({tie for clip in linked for tie in self._sources[clip]})
            groups = frozenset(group for clip in linked for group in self._groups(clip))
            unplaced = TEST if self._for_testing else ""
            side = next((self._sides[tie] for tie in ties if tie in self._sides), unplaced)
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
            if self._for_testing and TEST in sides:
                self._sides[words] = TEST
            elif sides:
                self._sides[words] = sides[turn % len(sides)]
                turn += len(sides) > 1

    def _words(self, clip: Clip) -> list[Tie]:
        """The script is not divided, because templates need all of it from every speaker."""
        return wording_of(clip) if is_free_speech(self._facts, clip) else []


def _linked(sources: Mapping[Clip, Sequence[Tie]]) -> Iterator[list[Clip]]:
    """The sets of clips that a chain of shared speakers, recordings or tunes joins."""
    pairs = ((tie, clip) for clip, ties in sources.items() for tie in ties)
    unvisited = grouped(pairs, lambda pair: pair[0])
    while unvisited:
        linked: dict[Clip, None] = {}  # A set that keeps its order.
        _, waiting = unvisited.popitem()
        while waiting:
            _, clip = waiting.pop()
            linked[clip] = None
            for tie in sources[clip]:
                waiting += unvisited.pop(tie, [])
        yield list(linked)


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
