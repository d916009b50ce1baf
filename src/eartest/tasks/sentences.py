"""Questions that are put together from short sentences, each of which is voiced once.

Every sentence but the last is a step, which moves the focus: "Find the bell." "Take the first
animal after it." The last is a test of the focus: "Is it a mammal?" Chains and parts are such
questions.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from eartest.bank.facts import Facts
from eartest.bank.store import Bank
from eartest.tasks.events import SORTS, Event, events_of
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template


class Setting:
    """What a question is asked about."""

    def __init__(self, bank: Bank, evidence: Evidence) -> None:
        self.bank, self.facts, self.evidence = bank, bank.facts, evidence

    @cached_property
    def events(self) -> Sequence[Event]:
        return events_of(self.bank, self.evidence)

    @cached_property
    def of_sort(self) -> Mapping[str, Sequence[Event]]:
        """Its events by their sort. A `sound` is any that is no sentence."""
        sorts = {sort: [e for e in self.events if e.sort == sort] for sort in SORTS}
        return sorts | {"sound": [e for e in self.events if e.sort != "sentence"]}


Meaning: TypeAlias = Callable[[Setting, Any, str], Any]
"""From the focus and a sentence's value, to the next focus or the answer. None if it is unclear."""
Fillers: TypeAlias = Mapping[str, str]
"""The words that each value puts into a wording."""


@dataclass(frozen=True, eq=False)
class Kind:
    """One kind of sentence. Calling it gives the sentence with a value."""

    name: str
    wording: str
    fillers: Callable[[Facts], Fillers]
    takes: type | tuple[type, ...]
    """The focus that it can follow. The first step has the focus None."""
    meaning: Meaning

    def __call__(self, value: object = "") -> "Sentence":
        return Sentence(self, str(value))

    def texts(self, facts: Facts) -> dict["Sentence", str]:
        fillers = self.fillers(facts)
        return {self(value): self.wording.format(words) for value, words in fillers.items()}


class Sentence(NamedTuple):
    kind: Kind
    value: str

    def follow(self, setting: Setting, focus: Any) -> Any:
        kind = self.kind
        return kind.meaning(setting, focus, self.value) if isinstance(focus, kind.takes) else None


Sentences: TypeAlias = tuple[Sentence, ...]
Script: TypeAlias = Mapping[Sentence, str]
"""The words of each sentence."""
NOTHING = type(None)
KINDS: dict[str, Kind] = {}
"""By name. Items store these names in their slots, so none may change its meaning."""


def sentence(
    wording: str,
    fillers: Fillers | Callable[[Facts], Fillers] | None = None,
    *,
    takes: type | tuple[type, ...] = NOTHING,
) -> Callable[[Meaning], Kind]:
    """Make a function the meaning of a kind of sentence, which is named after it."""

    def register(meaning: Meaning) -> Kind:
        of_facts = fillers if callable(fillers) else lambda _: fillers or {"": ""}
        kind = KINDS[meaning.__name__] = Kind(meaning.__name__, wording, of_facts, takes, meaning)
        return kind

    return register


def as_written(*values: str) -> Fillers:
    return {value: value for value in values}


def script_of(facts: Facts, kinds: Iterable[Kind]) -> dict[Sentence, str]:
    return {each: text for kind in kinds for each, text in kind.texts(facts).items()}


def focuses(setting: Setting, sentences: Iterable[Sentence]) -> Iterator[Any]:
    """What each sentence leads to, up to the first that is unclear."""
    focus = None
    for each in sentences:
        if (focus := each.follow(setting, focus)) is None:
            return
        yield focus


def answer_to(sentences: Sentences, setting: Setting) -> bool | None:
    reached = list(focuses(setting, sentences))
    is_answered = len(reached) == len(sentences) and isinstance(reached[-1], bool)
    return reached[-1] if is_answered else None


def question_of(sentences: Sentences, script: Script) -> Question:
    names = [*(f"step_{number}" for number in range(1, len(sentences))), "test"]
    stated = (f"{kind.name} {value}".strip() for kind, value in sentences)
    text = " ".join(script[each] for each in sentences)
    return Question(text, dict(zip(names, stated, strict=True)))


def sentences_in(slots: Slots) -> Sentences:
    names = [*sorted(name for name in slots if name.startswith("step_")), "test"]
    stated = (slots[name].partition(" ") for name in names)
    return tuple(KINDS[kind](value) for kind, _, value in stated)


class Composed(Template):
    """A template whose questions are made of sentences, and are too many to list."""

    def questions(self, bank: Bank) -> Iterable[Question]:
        return ()

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        return ()

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return answer_to(sentences_in(slots), Setting(bank, evidence))


Skill = Literal["hear", "know"]


class Fact(NamedTuple):
    """One thing that an item's answer rests on.

    Attributes:
        skill: `hear` if it is in the audio, and `know` if it is common knowledge.
        statement: The fact, as a sentence.
        asked: A question whose answer is yes because of it. Empty if it cannot be asked by itself.
        denied: A question whose answer is no because of it. If it is empty, the test of `asked`
            is given another value.
    """

    skill: Skill
    statement: str
    asked: Sentences = ()
    denied: Sentences = ()
