"""Text and sound reasoning: someone talks about a thing, then a sound plays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from eartest.bank.facts import Speaker, Thing
from eartest.bank.store import Bank
from eartest.tasks.evidence import both, compares, equal, for_each, has, sounds, speech
from eartest.tasks.known import same_sound
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template

_OPENING = "Next, someone speaks, and then you hear a sound."


@dataclass
class _TalkThenSound(Template):
    id: str
    kinds: tuple[str, ...]
    wording: str
    needs = (
        "a speaker who has recorded the script's `thing` lines, and sounds whose "
        "facts give both a yes and a no"
    )

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(f"{_OPENING} {self.wording}")

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Speaker]:
        lines = bank.lines("thing")
        return [s for s in bank.speakers() if any(bank.said(s, line) for line in lines)]

    def candidates(self, bank: Bank, slots: Slots, pool: Speaker) -> Iterable[Candidate]:
        things = {label for label, thing in bank.facts.things.items() if thing.kind in self.kinds}
        talks = [
            speech(bank, [pool], [line]) for line in bank.lines("thing") if line.about in things
        ]
        return product(
            talks, [recording for recording in sounds(bank) if recording.clip.label in things]
        )


class AboutTheSound(_TalkThenSound):
    crossed = True

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return same_sound(bank.facts, bank.line(evidence[0].clip).about, evidence[1].clip.label)


@dataclass
class Relation(_TalkThenSound):
    holds: Callable[[Thing, Thing, str], bool | None]
    asked: tuple[str, ...]
    crossed: bool = False

    def questions(self, bank: Bank) -> Iterable[Question]:
        return for_each(f"{_OPENING} {self.wording}", "fact", self.asked)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        spoken, heard = (
            bank.facts.things[bank.line(evidence[0].clip).about],
            bank.thing(evidence[1].clip),
        )
        if bank.facts.same(spoken.label, heard.label) is not False:
            return None
        return self.holds(spoken, heard, slots["fact"])


def _both_have(spoken: Thing, heard: Thing, fact: str) -> bool | None:
    return both(has(spoken, fact), has(heard, fact))


_ANIMALS = ("animal",)
_OBJECTS = ("vehicle", "other")

TEMPLATES = [
    AboutTheSound(
        "tsr_0", _OBJECTS, "Is the speaker talking about the kind of thing that you hear?"
    ),
    AboutTheSound(
        "tsr_1", _ANIMALS, "Is the speaker talking about the kind of animal that you hear?"
    ),
    Relation(
        "tsr_2",
        _ANIMALS,
        "Is the animal that is mentioned {} than the animal that you hear?",
        lambda spoken, heard, size: compares(spoken, size, heard),
        ("bigger", "smaller"),
    ),
    Relation(
        "tsr_3",
        _ANIMALS,
        "Are the animal that is mentioned and the animal that you hear both mammals?",
        _both_have,
        ("mammal",),
    ),
    Relation(
        "tsr_4",
        _ANIMALS,
        "Is the animal that is mentioned in the same class as the animal that you "
        "hear, such as mammals or birds?",
        lambda spoken, heard, _: equal(spoken.animal_class, heard.animal_class),
        ("class",),
        crossed=True,
    ),
    Relation(
        "tsr_5",
        _ANIMALS,
        "Do people ride both the animal that is mentioned and the animal that you hear?",
        _both_have,
        ("ridden",),
    ),
    Relation(
        "tsr_6",
        ("animal", "vehicle"),
        "Can the animal or vehicle that is mentioned, and the one that you hear, both fly?",
        _both_have,
        ("flies",),
    ),
    Relation(
        "tsr_7",
        _OBJECTS,
        "Do the thing that is mentioned and the thing that you hear have the same usual setting, "
        "indoors or outdoors?",
        lambda spoken, heard, _: equal(spoken.setting, heard.setting),
        ("setting",),
        crossed=True,
    ),
]
