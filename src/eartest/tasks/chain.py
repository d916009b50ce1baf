"""Chains: follow one to four steps through a scene, and then test the event that they lead to.

`steps.py` has the steps, and `generation/chains.py` finds scenes and chains that suit each other.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from eartest.bank.facts import GENDERS
from eartest.bank.store import Bank
from eartest.dials import DEPTHS
from eartest.tasks import probes, steps
from eartest.tasks.derivation import Derives
from eartest.tasks.events import Event
from eartest.tasks.sentences import Composed, Fact, Sentence, Setting, focuses, sentences_in
from eartest.tasks.stating import known_attribute, known_size, opening
from eartest.tasks.template import Evidence, Slots, Template

_INSTRUCTION = re.compile(r"^(In what follows, find|Find|Take) |( in what follows)?\.$")


@dataclass(eq=False)
class Chain(Composed, Derives):
    id: str
    tests: Sequence[Sentence]
    depths: Sequence[int]
    """Those that its chains have in turn."""
    needs = (
        "animal sounds of at most 2.5 s, three speakers who have recorded the script's `subject` "
        "lines, and a scene of rain, a stream or the sea"
    )

    def tuned(self, dials: Mapping[str, float]) -> Template:
        return replace(self, depths=[int(dials["depth"])]) if "depth" in dials else self

    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterator[Fact | None]:
        """One for each step, from an event that is named outright, and then the test's."""
        scene, (*taken, test) = Setting(bank, evidence), sentences_in(slots)
        trail: list[Event] = list(focuses(scene, taken))
        if taken[0].kind is steps.find_other_class:
            yield from _animals_and_classes(scene)
        elif taken[0] != _pick_of(scene, trail[0]):
            yield _step_fact(scene, None, taken[0], trail[0])
        for step, (start, reached) in zip(taken[1:], pairwise(trail), strict=True):
            yield _step_fact(scene, start, step, reached)
        yield _test_fact(scene, trail[-1], test)


def _pick_of(scene: Setting, event: Event) -> Sentence:
    """The step that names an event outright."""
    if event.sort == "sentence":
        return steps.find_sentence(scene.of_sort["sentence"].index(event))
    return steps.find_sound(event.clip.label)


def _test_for(scene: Setting, event: Event) -> Sentence:
    test = steps.sentence_place if event.sort == "sentence" else probes.sound
    return test(_pick_of(scene, event).value)


def _sought(scene: Setting, step: Sentence) -> str:
    """What a step asks for, as in "the first animal after it"."""
    return _INSTRUCTION.sub("", step.kind.texts(scene.facts)[step])


def _step_fact(scene: Setting, start: Event | None, step: Sentence, reached: Event) -> Fact:
    """Its false form names the nearest event that is like the right one."""
    lead = (step,) if start is None else (_pick_of(scene, start), step)
    like = scene.of_sort["sentence" if reached.sort == "sentence" else "sound"]
    rival = min(
        (event for event in like if event is not reached),
        key=lambda e: (e is start, e.sort != reached.sort, abs(e.start - reached.start)),
    )
    told = f"{_sought(scene, step)} is {_sought(scene, _pick_of(scene, reached))}."
    if start:
        told = f"From {_sought(scene, lead[0])}, {told}"
    asked, denied = ((*lead, _test_for(scene, event)) for event in (reached, rival))
    return Fact("hear", opening(told), asked, denied)


def _animals_and_classes(scene: Setting) -> Iterator[Fact | None]:
    """Which animal is not a mammal is partly heard and partly known."""
    animals = scene.of_sort["animal"]
    yield _step_fact(scene, None, steps.find_animal("first"), animals[0])
    for start, reached in pairwise(animals):
        yield _step_fact(scene, start, steps.take_next("animal"), reached)
    yield from (known_attribute(scene.bank.thing(e.clip), "animal_class") for e in animals)


def _test_fact(scene: Setting, event: Event, test: Sentence) -> Fact | None:
    thing = scene.bank.thing(event.clip)
    if test.kind is probes.size:
        return known_size(thing, scene.facts.things[test.value])
    if test not in OPPOSITES:
        return known_attribute(thing, test.kind.name)
    true, false = (test, OPPOSITES[test]) if test.follow(scene, event) else (OPPOSITES[test], test)
    pick = _pick_of(scene, event)
    told = _told(true).format(_sought(scene, pick))
    return Fact("hear", opening(told), (pick, true), (pick, false))


def _told(test: Sentence) -> str:
    """What a yes to a test says of an event, which goes in the braces."""
    match test.value.split():
        case [count, sort, side]:
            heard = f"one {sort} is" if count == "1" else f"two {sort}s are"
            return f"exactly {heard} heard {side} {{}}."
        case [relation, end]:
            speakers = "the same speaker" if relation == "same" else "different speakers"
            return f"{{}} and the {end} sentence have {speakers}."
        case ["again" | "once" as how_often]:
            other = "another" if how_often == "again" else "no other"
            return f"the speaker of {{}} says {other} sentence."
    return f"{{}} is spoken by a {test.value}."


_EITHER_OR = [
    *(
        (steps.count_beside(value), steps.count_beside(value.replace("1", "2")))
        for value in steps.COUNTED
        if value.startswith("1")
    ),
    (probes.gender("man"), probes.gender("woman")),
    (steps.speaker_of_end("same first"), steps.speaker_of_end("other first")),
    (steps.speaker_of_end("same last"), steps.speaker_of_end("other last")),
    (steps.speaker_heard("again"), steps.speaker_heard("once")),
]
OPPOSITES = dict([*_EITHER_OR, *((other, one) for one, other in _EITHER_OR)])
"""For each test of what is heard, the one that holds in a chain where it does not."""

_TESTS = {
    "chain_know": [
        *map(probes.animal_class, ("mammal", "bird")),
        probes.flies(True),
        *map(probes.size, ("cat", "sheep")),
    ],
    "chain_count": [*map(steps.count_beside, steps.COUNTED)],
    "chain_voice": [
        *map(probes.gender, GENDERS),
        *map(steps.speaker_of_end, ("same first", "same last")),
        *map(steps.speaker_heard, ("again", "once")),
    ],
}
# Each begins at another depth, so that a small set is even too.
TEMPLATES = [
    Chain(name, tests, DEPTHS[-turn:] + DEPTHS[:-turn])
    for turn, (name, tests) in enumerate(_TESTS.items())
]
