"""What a template is: questions, candidate evidence, and a rule that answers from facts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from eartest.audio.effects import Change
from eartest.audio.io import Decibels, Seconds
from eartest.bank.clips import Clip
from eartest.bank.store import Bank


class Recording(NamedTuple):
    """One part of an item's evidence. A long pause separates it from the next.

    Args:
        clips: The clips that are heard, in a row unless `starts` says otherwise.
        scene: A clip that plays behind them.
        change: What is done to them. The generator chooses the amount.
        starts: When each clip starts, in seconds after the first. They begin with 0 and never
            fall, and clips may overlap. The clips are then equally loud, and any scene is quiet
            and steady.
        gains: With `starts`, how many decibels louder each clip is than the quietest.
    """

    clips: tuple[Clip, ...]
    scene: Clip | None = None
    change: Change | None = None
    starts: tuple[Seconds, ...] = ()
    gains: tuple[Decibels, ...] = ()

    @property
    def clip(self) -> Clip:
        """The first clip, which is often the only one."""
        return self.clips[0]

    def timed(self) -> Iterable[tuple[Clip, Seconds, Decibels]]:
        """Each clip with its start and its gain. There are none without `starts`."""
        return zip(self.clips, self.starts, self.gains or repeat(0), strict=False)


Evidence: TypeAlias = tuple[Recording, ...]
# None stands for a line that the bank has no recording of; such a candidate is skipped.
Candidate: TypeAlias = tuple[Recording | None, ...]
Slots: TypeAlias = Mapping[str, str]


class Question(NamedTuple):
    """One question of a template.

    Args:
        text: Its exact words. The bank must hold a clip of them, which `speak_bank` makes, or
            else one of each of their sentences.
        slots: What was filled in, such as `{"size": "bigger"}`. The template gets it back.
    """

    text: str
    slots: Slots = MappingProxyType({})


class Template(ABC):
    """A kind of item. Subclass it, and the generator pairs, balances and lays out the items.

    Attributes:
        id: The task's code, an underscore, then anything: `sr_7`.
        needs: What a bank must hold, for the notice when it does not.
        crossed: Items come in fours, two texts by two sounds, so that neither half predicts the
            answer.
        twins_share_words: Twins say the same words. Only a task about languages sets it False.
    """

    id: str
    needs: str = "clips and facts that give both a yes and a no"
    crossed: bool = False
    twins_share_words: bool = True

    @property
    def task(self) -> str:
        """The task's code."""
        return self.id.partition("_")[0]

    @abstractmethod
    def questions(self, bank: Bank) -> Iterable[Question]:
        """Every question that it could ask of `bank`. Those without twins are dropped."""

    def wordings(self, bank: Bank) -> Iterable[Question]:
        """Every question that the reference system should know, given the facts in `bank`.

        By default, its `questions`. Override this if they are a choice that depends on the clips.
        """
        return self.questions(bank)

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Any]:
        """Split the candidates that `bank` has for the question with `slots` into disjoint pools.

        A pool is any value that `candidates` understands, such as a speaker. Pools are opened only
        when needed, and twins come from the same one. The default is a single pool, None.
        """
        return [None]

    @abstractmethod
    def candidates(self, bank: Bank, slots: Slots, pool: Any) -> Iterable[Candidate]:
        """All the evidence in one `pool` of `bank` for the question with `slots`, yes or no.

        Each is a tuple of recordings.
        """

    @abstractmethod
    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        """The answer to the question with `slots` on `evidence`, from the facts in `bank`.

        Return None where it is unclear, and no item is made.
        """

    def tuned(self, dials: Mapping[str, float]) -> "Template":
        """The template to use when `dials` are set, such as `{"events": 6}`. By default, itself."""
        return self

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        """Whether `no` is a near miss for `yes`, given `bank` and the question's `slots`.

        Nine pairs in ten are made of near misses where there are any. By default, those differ in
        exactly one recording.
        """
        return len(yes) == len(no) and sum(a != b for a, b in zip(yes, no, strict=True)) == 1
