"""What the ears make of one audio, with all their doubts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeAlias, TypeVar

from eartest.audio.effects import Change, Effect
from eartest.audio.io import Decibels, Seconds

T = TypeVar("T")
Odds: TypeAlias = Mapping[T, float]
"""How likely each value is, up to a factor. Empty odds say that nothing is known."""

EARS = ("words", "voices", "sounds", "signal")
AGES = ("child", "adult", "elderly")

Casting: TypeAlias = tuple[int, ...]
"""For each turn of speech, the first turn that is in the same voice."""


@dataclass(frozen=True)
class Turn:
    """What one person says without another in between."""

    text: str | None = None
    language: Odds[str] = field(default_factory=dict)
    traits: Mapping[str, Odds[str]] = field(default_factory=dict)
    """The odds of each gender, accent and age, by trait."""


class Moment(NamedTuple):
    """A stretch of a scene: a sound, or a turn of speech that a sound may overlap."""

    start: Seconds
    seconds: Seconds
    gain: Decibels
    turn: int | None
    source: int | None
    overlap: float = 0
    """For a turn, the chance that its source is there at all."""


@dataclass(frozen=True)
class Passage:
    """One recording of the evidence: speech, perhaps over a scene, or else sounds or a tune."""

    turns: tuple[Turn, ...] = ()
    scene: Odds[str] | None = None
    sources: tuple[Odds[str], ...] = ()
    """The odds of each label, for each source that can be told from the others."""
    events: tuple[int, ...] = ()
    """The source of each event in turn."""
    is_tune: bool = False
    moments: tuple[Moment, ...] = ()
    """For the scene of a chain, in place of `events`."""


class Relation(NamedTuple):
    """One way in which two recordings may have come about."""

    is_same: bool
    changes: tuple[Change | None, Change | None]


class Comparison(NamedTuple):
    odds: Odds[Relation]
    effects: tuple[tuple[Effect, ...], tuple[Effect, ...]] = ((), ())
    """For each recording, the measured changes that best explain how the two differ."""


@dataclass(frozen=True)
class Hearing:
    passages: tuple[Passage, ...]
    castings: Odds[Casting] = field(default_factory=dict)
    comparison: Comparison | None = None
    """Of two recordings that may be versions of each other."""

    @property
    def turns(self) -> list[Turn]:
        return [turn for passage in self.passages for turn in passage.turns]

    def without(self, ears: Collection[str]) -> Self:
        """The same, with nothing left of what these ears found."""

        def turn_left(turn: Turn) -> Turn:
            turn = Turn(traits=turn.traits) if "words" in ears else turn
            return replace(turn, traits={}) if "voices" in ears else turn

        def passage_left(passage: Passage) -> Passage:
            passage = replace(passage, turns=tuple(map(turn_left, passage.turns)))
            if "sounds" not in ears:
                return passage
            apart = tuple(range(len(passage.events)))
            scene = passage.scene and {}
            sources: tuple[Odds[str], ...] = ({},) * max(len(apart), len(passage.sources))
            return replace(passage, scene=scene, sources=sources, events=apart)

        is_unmeasured = "signal" in ears and self.comparison is not None
        return replace(
            self,
            passages=tuple(map(passage_left, self.passages)),
            castings={} if "voices" in ears else self.castings,
            comparison=Comparison({}) if is_unmeasured else self.comparison,
        )


def likeliest(odds: Odds[T]) -> T:
    return max(odds, key=odds.__getitem__)
