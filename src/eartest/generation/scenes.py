"""Staging the scenes of chains: who and what is heard, in which order, and how twins differ."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple, Self, TypeVar

from eartest.audio.io import SAMPLE_RATE, Decibels, Seconds, to_frames
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.ordering import grouped, shuffled
from eartest.tasks.events import sort_of
from eartest.tasks.free_speech import DeadEndError
from eartest.tasks.known import is_known_topic, same_sound, same_topic
from eartest.tasks.template import Recording

T = TypeVar("T")

_PAUSE: Seconds = 0.7
_INSET: Seconds = 0.35
_LOUD: Decibels = 15
_SOUND_FRAMES = range(to_frames(0.45), to_frames(2.5))
_LONGEST_SENTENCE = to_frames(3)
_LONGEST_SCENE: Seconds = 12  # It leaves room for most questions of four steps.
_SHARPEST_PEAK: Decibels = 24  # Over its level. A sharper one would leave no room for the rest.
_BACKGROUNDS = ("rain", "stream", "sea")  # They hold no voice, animal or vehicle.
# A listener might take one of these for a speaker, or for an animal.
_HUMAN_SOUNDS = {
    *("baby", "laughter", "cough", "sneeze", "crying", "scream", "burp", "snoring"),
    *("breathing", "cheering", "chewing", "drinking"),
}
_SENTENCE_COUNTS, _SOUND_COUNTS = (2, 3, 3), (2, 3, 3, 4, 4)
_OVERLAPS, _LOUD_ONES = (0, 1, 1, 1, 2), (0, 0, 1, 2)
_ANIMAL_SHARE, _REPEAT_SHARE = 0.75, 0.4
_TRIES = 8


def one_of(values: Sequence[T], random: Random) -> T:
    if not values:
        raise DeadEndError
    # Python promises the same stream across versions for random() alone.
    return values[int(random.random() * len(values))]


class Stock(NamedTuple):
    """The clips of a bank that suit a scene."""

    animals: list[list[Clip]]
    others: list[list[Clip]]
    """These two hold the takes of each label."""
    sentences: list[Clip]
    of_speaker: dict[str, list[Clip]]
    of_topic: dict[str, list[Clip]]
    backgrounds: list[Clip]


@lru_cache(maxsize=3)
def stock_of(bank: Bank) -> Stock:
    def suits(clip: Clip) -> bool:
        thing = bank.thing(clip)
        is_plain = thing.name and thing.kind in ("animal", "vehicle", "other") and not thing.where
        is_short = clip.frames in _SOUND_FRAMES and clip.peak - clip.heard_level <= _SHARPEST_PEAK
        return bool(is_plain) and is_short and clip.label not in _HUMAN_SOUNDS

    takes = grouped(filter(suits, bank.of_kind("sound")), lambda clip: clip.label).values()
    lines = [line for line in bank.lines("subject") if is_known_topic(bank.facts, line.about)]
    said = (bank.said(each, line) for each in bank.speakers() if each.gender for line in lines)
    sentences = [clip for clip in said if clip and clip.frames <= _LONGEST_SENTENCE]
    return Stock(
        animals=[clips for clips in takes if sort_of(bank, clips[0]) == "animal"],
        others=[clips for clips in takes if sort_of(bank, clips[0]) != "animal"],
        sentences=sentences,
        of_speaker=grouped(sentences, lambda clip: clip.speaker),
        of_topic=grouped(sentences, lambda clip: bank.line(clip).about),
        backgrounds=[clip for clip in bank.of_kind("scene") if clip.label in _BACKGROUNDS],
    )


class Stage(NamedTuple):
    """One arrangement of a scene's clips."""

    row: tuple[Clip, ...]
    """Those that follow each other."""
    within: dict[Clip, Clip]
    """The sound that plays during a sentence, by that sentence."""
    loud: frozenset[Clip]
    background: Clip

    def recording(self) -> Recording:
        clips, starts, now = [], [], 0.0
        for clip in self.row:
            clips.append(clip)
            starts.append(round(now, 2))
            if inner := self.within.get(clip):
                spare = _seconds(clip) - _seconds(inner)
                # Either of two overlapping clips would be lost under a loud one.
                if spare < 2 * _INSET or not self.loud.isdisjoint((clip, inner)):
                    raise DeadEndError
                clips.append(inner)
                starts.append(round(now + spare / 2, 2))
            now += _seconds(clip) + _PAUSE
        if now - _PAUSE > _LONGEST_SCENE:
            raise DeadEndError
        gains = tuple([_LOUD if clip in self.loud else 0 for clip in clips])
        return Recording(tuple(clips), self.background, starts=tuple(starts), gains=gains)

    def twin(self, random: Random) -> Self:
        """The same clips with one change. The sentences keep their order, and so their words."""
        sounds = [clip for clip in (*self.row, *self.within.values()) if clip.kind != "speech"]
        moved = one_of(sounds, random)
        match one_of(("swap", "swap", "move", "move", "move", "level"), random):
            case "swap":
                return self._swapped(moved, one_of([c for c in sounds if c is not moved], random))
            case "level":
                was_loud = one_of([clip for clip in self.row if clip in self.loud], random)
                now_loud = one_of([clip for clip in self.row if clip not in self.loud], random)
                return self._replace(loud=self.loud ^ {was_loud, now_loud})
        row = [clip for clip in self.row if clip is not moved]
        within = {said: inner for said, inner in self.within.items() if inner is not moved}
        if len(within) < len(self.within):
            free = [clip for clip in row if clip.kind == "speech" and clip not in self.within]
            return self._replace(within=within | {one_of(free, random): moved})
        places = [place for place in range(len(self.row)) if self.row[place] is not moved]
        row.insert(one_of(places, random), moved)
        return self._replace(row=tuple(row))

    def _swapped(self, one: Clip, other: Clip) -> Self:
        new = {one: other, other: one}
        return self._replace(
            row=tuple(new.get(clip, clip) for clip in self.row),
            within={said: new.get(inner, inner) for said, inner in self.within.items()},
        )


def staged(bank: Bank, random: Random) -> Stage:
    """Four to seven events, in a random order. Raises `DeadEndError` if this try fails."""
    stock = stock_of(bank)
    sentences = _sentences(bank, stock, one_of(_SENTENCE_COUNTS, random), random)
    sounds = _sounds(bank, stock, one_of(_SOUND_COUNTS, random), random)
    within = {}
    for said in shuffled(sentences, random)[: one_of(_OVERLAPS, random)]:
        room = _seconds(said) - 2 * _INSET
        if inner := next((sound for sound in sounds if _seconds(sound) <= room), None):
            within[said] = inner
            sounds.remove(inner)
    row = shuffled([*sentences, *sounds], random)
    loud: list[Clip] = []
    if all(clip.loudness is not None for clip in (*row, *within.values())):
        loud = shuffled([clip for clip in row if clip not in within], random)
    loud = loud[: min(one_of(_LOUD_ONES, random), len(row) - 2)]
    return Stage(tuple(row), within, frozenset(loud), one_of(stock.backgrounds, random))


def _sentences(bank: Bank, stock: Stock, count: int, random: Random) -> list[Clip]:
    """The last often shares its speaker or its topic with another."""
    facts, chosen = bank.facts, [one_of(stock.sentences, random)]

    def suits(clip: Clip) -> bool:
        return all(
            clip.text != other.text
            and facts.same(clip.speaker, other.speaker) is not None
            and same_topic(facts, bank.line(clip).about, bank.line(other).about) is not None
            for other in chosen
        )

    while len(chosen) < count:
        offered, share, other = stock.sentences, random.random(), one_of(chosen, random)
        if len(chosen) == count - 1 and share < 2 * _REPEAT_SHARE:
            by_topic = stock.of_topic[bank.line(other).about]
            offered = by_topic if share < _REPEAT_SHARE else stock.of_speaker[other.speaker]
        chosen.append(_suiting(lambda: one_of(offered, random), suits))  # noqa: B023
    return chosen


def _sounds(bank: Bank, stock: Stock, count: int, random: Random) -> list[Clip]:
    """No two of them can be mistaken for each other."""
    chosen: list[Clip] = []

    def draw() -> Clip:
        is_animal = random.random() < _ANIMAL_SHARE or not stock.others
        return one_of(one_of(stock.animals if is_animal else stock.others, random), random)

    def suits(clip: Clip) -> bool:
        return all(same_sound(bank.facts, clip.label, other.label) is False for other in chosen)

    while len(chosen) < count:
        chosen.append(_suiting(draw, suits))
    return chosen


def _suiting(draw: Callable[[], Clip], suits: Callable[[Clip], bool]) -> Clip:
    for _ in range(_TRIES):
        if suits(clip := draw()):
            return clip
    raise DeadEndError


def _seconds(clip: Clip) -> Seconds:
    return clip.frames / SAMPLE_RATE
