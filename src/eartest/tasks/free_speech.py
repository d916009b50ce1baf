"""Speech in the speakers' own words, and how templates pick clips from it.

Such speakers have few sentences in common, and there may be thousands of them. So a template does
not list every candidate, as it does for the script, but picks one family's clips at random.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple, TypeVar

from eartest.audio.io import Decibels
from eartest.bank.clips import Clip
from eartest.bank.facts import Speaker
from eartest.bank.store import Bank
from eartest.bank.wording import words_of
from eartest.ordering import grouped, shuffled
from eartest.tasks.known import known_accent
from eartest.tasks.template import Evidence, Recording, Slots, Template

T = TypeVar("T")
Suits = Callable[[Speaker], bool]

_USUAL_LENGTH_DIFFERENCE = 0.05
_USUAL_PEAK_DIFFERENCE: Decibels = 2
_OTHER_TRAIT = {"gender": 1000, "accent": 4, "age": 4}
"""How unlike it makes two clips, in usual differences, that their speakers differ in a trait."""
_LOOKED_AT = 60
_ENOUGH_SHARE, _ENOUGH_SPEAKERS = 0.25, 4
"""With so many speakers who have two sessions, those who have only one are passed over."""


class DeadEndError(Exception):
    """The clips that were picked so far cannot be made into a family. Another try may do."""


class Voices:
    """Free speech from one corpus, or from the user's own speakers.

    An item never mixes two of these. Their microphones would tell the speakers apart, and one
    person may be in both under two names.
    """

    def __init__(self, bank: Bank, clips: Sequence[Clip]) -> None:
        self.bank = bank
        self.clips = clips
        self.of_speaker = grouped(clips, lambda clip: clip.speaker)
        self.speakers = [bank.facts.speakers[name] for name in self.of_speaker]
        self._readings = grouped((clip for clip in clips if clip.text), lambda clip: clip.text)
        self._with_trait: dict[str, dict[str, list[Speaker]]] = {}

    def readings(self, clip: Clip) -> Sequence[Clip]:
        """The clips with exactly its words, which include itself unless its words are unknown."""
        return self._readings.get(clip.text, ())

    def with_trait(self, trait: str) -> dict[str, list[Speaker]]:
        """The speakers of each known gender, age, accent or language."""
        if trait not in self._with_trait:

            def value_of(speaker: Speaker) -> str:
                value: str = getattr(speaker, trait)
                return known_accent(self.bank.facts, value) if trait == "accent" else value

            self._with_trait[trait] = grouped(filter(value_of, self.speakers), value_of)
        return self._with_trait[trait]

    @cached_property
    def shared(self) -> dict[str, list[Clip]]:
        """Each speaker's clips whose words someone else says too, if they have any."""
        readings = self._readings.values()
        common = (of_text for of_text in readings if len({c.speaker for c in of_text}) > 1)
        return grouped((clip for of_text in common for clip in of_text), lambda c: c.speaker)

    @property
    def mostly_share_words(self) -> bool:
        """A few sentences that are shared by chance would make a monotonous set."""
        return 2 * len(self.shared) >= len(self.speakers)

    @cached_property
    def recognisable(self) -> "Voices":
        """Those who can be heard twice: in two sessions, if enough of them have that."""
        twice = [clips for clips in self.of_speaker.values() if len(clips) > 1]
        apart = [clips for clips in twice if len({clip.take_of for clip in clips}) > 1]
        chosen = apart if len(apart) >= max(len(twice) * _ENOUGH_SHARE, _ENOUGH_SPEAKERS) else twice
        return Voices(self.bank, [clip for clips in chosen for clip in clips])


class Alike(NamedTuple):
    """Clips by two speakers, one for each twin."""

    one: Clip
    other: Clip


class Picker:
    """Random choices among some voices. Each raises `DeadEndError` if there is nothing to choose.

    Args:
        voices: What it chooses from.
        random: The source of its choices.
        share_words: Whether the clips that stand in for each other must have the same words.
    """

    def __init__(self, voices: Voices, random: Random, share_words: bool) -> None:
        self.voices = voices
        self.bank = voices.bank
        self.share_words = share_words
        self._random = random

    def one_of(self, values: Sequence[T]) -> T:
        if not values:
            raise DeadEndError
        # Python promises the same stream across versions for random() alone.
        return values[int(self._random.random() * len(values))]

    def speaker(self, among: Sequence[Speaker], besides: Iterable[Clip] = ()) -> Speaker:
        """Someone who is plainly not the speaker of any clip in `besides`."""
        heard = [clip.speaker for clip in besides]
        return self.one_of([s for s in self._some(among) if self._is_new(s.speaker, heard)])

    def clip(self, speaker: str, besides: Sequence[Clip] = (), *, shared: bool = False) -> Clip:
        """A clip with other words than those `besides`, and from another session if there is one.

        With `shared`, someone else says its words too.
        """
        clips = (self.voices.shared if shared else self.voices.of_speaker).get(speaker, [])
        fresh = [clip for clip in self._some(clips) if says_something_else(clip, besides)]
        return self.from_elsewhere(fresh, besides)

    def from_elsewhere(self, clips: Sequence[Clip], besides: Iterable[Clip]) -> Clip:
        """One of `clips`, and if possible from another source recording than those `besides`."""
        sources = {clip.take_of for clip in besides}
        return self.one_of([clip for clip in clips if clip.take_of not in sources] or clips)

    def alike(self, speaker: Speaker, suits: Suits, besides: Sequence[Clip] = ()) -> Alike:
        """A clip by `speaker`, and the nearest by someone else who `suits`.

        They come in either order, so that no kind of clip is likelier in a yes than in a no.
        """
        clip = self.clip(speaker.speaker, besides, shared=self.share_words)
        other = self.stand_in(clip, suits, besides)
        return self.one_of([Alike(clip, other), Alike(other, clip)])

    def stand_in(self, clip: Clip, suits: Suits, besides: Sequence[Clip] = ()) -> Clip:
        """A clip that is like this one in words or length, by a like speaker who `suits`."""
        heard = [clip.speaker, *(other.speaker for other in besides)]
        offered = self.voices.readings(clip) if self.share_words else self.voices.clips
        fitting = [
            other
            for other in self._some(offered)
            if suits(self.bank.speaker(other)) and self._is_new(other.speaker, heard)
        ]
        if not fitting:
            raise DeadEndError
        return min(fitting, key=lambda other: self._unlikeness(clip, other))

    def another_sentence(self, said: Alike) -> Alike:
        """The same two speakers, in the same order, both saying some other words."""
        ones, others = (self.voices.shared.get(clip.speaker, []) for clip in said)
        by_text = {clip.text: clip for clip in others}
        common = [clip for clip in ones if clip.text in by_text]
        chosen = self.one_of([c for c in self._some(common) if says_something_else(c, said)])
        return Alike(chosen, by_text[chosen.text])

    def third_reading(self, said: Alike) -> Clip:
        """The same words from someone else again."""
        heard = [clip.speaker for clip in said]
        readings = self._some(self.voices.readings(said.one))
        return self.one_of([clip for clip in readings if self._is_new(clip.speaker, heard)])

    def _some(self, values: Sequence[T]) -> list[T]:
        """All of a few, or a sample of many, so that a try takes no longer in a large corpus."""
        if len(values) <= _LOOKED_AT:
            return shuffled(values, self._random)
        return [self.one_of(values) for _ in range(_LOOKED_AT)]

    def _is_new(self, name: str, heard: Iterable[str]) -> bool:
        return all(self.bank.facts.same(name, other) is False for other in heard)

    def _unlikeness(self, one: Clip, other: Clip) -> float:
        first, second = self.bank.speaker(one), self.bank.speaker(other)
        in_traits = sum(
            weight
            for trait, weight in _OTHER_TRAIT.items()
            if getattr(first, trait) != getattr(second, trait)
        )
        return clip_unlikeness(one, other) + in_traits


class TakesFreeSpeech(Template):
    """A built-in template that speakers serve without having read the script."""

    def usable(self, voices: Voices) -> Voices | None:
        """Those of the voices that it picks from. Most templates keep to one language."""
        return voices if len(voices.with_trait("language")) == 1 else None

    @abstractmethod
    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        """The candidates of one pair or one crossed four. The rule says if they make one."""


def clip_unlikeness(one: Clip, other: Clip) -> float:
    """How easily two clips are told apart by their length and their peak."""
    in_length = abs(math.log(one.frames / other.frames)) / _USUAL_LENGTH_DIFFERENCE
    in_peak = abs(one.peak - one.rms - other.peak + other.rms) / _USUAL_PEAK_DIFFERENCE
    return in_length + in_peak


def says_something_else(clip: Clip, others: Iterable[Clip]) -> bool:
    """Whether it is none of the others, and repeats the words of none."""
    words = words_of(clip.text)
    return all(clip is not o and (not words or words != words_of(o.text)) for o in others)


def in_a_row(*clips: Clip) -> Evidence:
    """Evidence in which each clip is a recording."""
    return tuple(Recording((clip,)) for clip in clips)
