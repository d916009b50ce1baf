"""What a template is: questions, candidate evidence, and a rule that answers from the bank's facts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from eartest.audio.changes import Change
from eartest.bank.clips import Clip
from eartest.bank.store import Bank


class Recording(NamedTuple):
    """Clips heard in a row, perhaps changed or over a scene. A long pause separates recordings."""

    clips: tuple[Clip, ...]
    scene: Clip | None = None
    change: Change | None = None

    @property
    def clip(self) -> Clip:
        return self.clips[0]


Evidence: TypeAlias = tuple[Recording, ...]
# None stands for a line that the bank has no recording of; such a candidate is skipped.
Candidate: TypeAlias = tuple[Recording | None, ...]
Slots: TypeAlias = Mapping[str, str]


class Question(NamedTuple):
    text: str
    slots: Slots = MappingProxyType({})


class Template(ABC):
    """Subclass this, and the generator pairs, balances and lays out the items."""

    id: str
    """The task's code, an underscore, then anything: `sr_7`."""
    needs: str = "clips and facts that give both a yes and a no"
    """What a bank must hold, for the notice when it does not."""
    crossed: bool = False
    """Items come in fours, two texts by two sounds, so that neither half predicts the answer."""
    twins_share_words: bool = True

    @property
    def task(self) -> str:
        return self.id.partition("_")[0]

    @abstractmethod
    def questions(self, bank: Bank) -> Iterable[Question]: ...

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Any]:
        """Split many candidates into disjoint pools, which are opened only when needed. Twins share a pool."""
        return [None]

    @abstractmethod
    def candidates(self, bank: Bank, slots: Slots, pool: Any) -> Iterable[Candidate]:
        """All the evidence that could follow the question, whatever its answer."""

    @abstractmethod
    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        """The answer, or None where it is unclear."""

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        """Whether `no` is a near miss for `yes`. Most twins are."""
        return len(yes) == len(no) and sum(a != b for a, b in zip(yes, no, strict=True)) == 1
