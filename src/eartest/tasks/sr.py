"""Sound reasoning: recognise a sound, then apply common knowledge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import permutations, product

from eartest.bank.facts import Thing
from eartest.bank.store import Bank
from eartest.tasks.evidence import both, compares, equal, for_each, has, sounds
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template

Asks = Callable[[Bank], Iterable[Question]]
Holds = Callable[[Bank, Slots, Thing], bool | None]
_NEEDS = "sounds whose facts in things.csv give both a yes and a no"


@dataclass
class OneSound(Template):
    id: str
    kind: str
    asks: Asks
    holds: Holds
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        return self.asks(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        return ((recording,) for recording in sounds(bank, self.kind))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return self.holds(bank, slots, bank.thing(evidence[0].clip))


@dataclass
class BothSounds(OneSound):
    may_repeat_a_kind: bool = False
    """Two takes of one kind will do, for a fact that hardly two kinds plainly have."""

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        known = [
            recording
            for recording in sounds(bank, self.kind)
            if self.holds(bank, slots, bank.thing(recording.clip)) is not None
        ]
        return permutations(known, 2)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = (bank.thing(recording.clip) for recording in evidence)
        is_one_kind = bank.facts.same(first.label, second.label)
        if is_one_kind is None or (is_one_kind and not self.may_repeat_a_kind):
            return None
        return both(self.holds(bank, slots, first), self.holds(bank, slots, second))


class SameClass(Template):
    id = "sr_9"
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two animal sounds follow. Do the animals belong to the same "
            "class, such as mammals or birds?"
        )

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        return product(sounds(bank, "animal"), repeat=2)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = (bank.thing(recording.clip) for recording in evidence)
        if bank.facts.same(first.label, second.label) is not False:
            return None
        return equal(first.animal_class, second.animal_class)


def _fact(wording: str, *facts: str) -> tuple[Asks, Holds]:
    return lambda bank: for_each(wording, "fact", facts), lambda bank, slots, thing: has(
        thing, slots["fact"]
    )


def _size(wording: str, kind: str) -> tuple[Asks, Holds]:
    def asks(bank: Bank) -> Iterable[Question]:
        for thing, size in product(bank.facts.things.values(), ("bigger", "smaller")):
            if thing.yardstick and thing.kind == kind:
                yield Question(
                    wording.format(f"{size} than {thing.name}"), {"size": size, "than": thing.label}
                )

    def holds(bank: Bank, slots: Slots, thing: Thing) -> bool | None:
        if bank.facts.same(thing.label, slots["than"]) is not False:
            return None
        return compares(thing, slots["size"], bank.facts.things[slots["than"]])

    return asks, holds


_WEATHER = {
    "good": (
        "Does the following sound suggest calm, dry weather?",
        {"fair": True, "rain": False, "storm": False},
    ),
    "bad": (
        "Does the following sound suggest wet or stormy weather?",
        {"fair": False, "rain": True, "storm": True},
    ),
    "wet": (
        "Judging by the following sound, would you get wet if you went for a walk?",
        {"fair": False, "rain": True},
    ),
    "dry": (
        "Judging by the following sound, could you go for a walk and stay dry?",
        {"fair": True, "rain": False},
    ),
}


def _weather(*asked: str) -> tuple[Asks, Holds]:
    return (
        lambda bank: [Question(_WEATHER[weather][0], {"weather": weather}) for weather in asked],
        lambda bank, slots, thing: _WEATHER[slots["weather"]][1].get(thing.weather),
    )


def _places(bank: Bank) -> Iterable[Question]:
    for place in bank.facts.things.values():
        if place.where:
            yield Question(
                f"Would it be normal to hear the following sound {place.where}?",
                {"place": place.label},
            )


def _heard_at(bank: Bank, slots: Slots, thing: Thing) -> bool | None:
    place = slots["place"]
    return place in thing.heard_at if place in thing.heard_at | thing.never_at else None


_SETTINGS = ("indoors", "outdoors")

TEMPLATES = [
    OneSound(
        "sr_0", "animal", *_size("Is the animal that makes the following sound {}?", "animal")
    ),
    OneSound("sr_1", "", *_weather("good", "bad")),
    OneSound(
        "sr_2",
        "animal",
        *_fact("Do people ride the animal that makes the following sound?", "ridden"),
    ),
    OneSound(
        "sr_3", "", *_fact("Can the animal or thing that makes the following sound fly?", "flies")
    ),
    OneSound("sr_4", "", *_weather("wet", "dry")),
    OneSound("sr_5", "", _places, _heard_at),
    OneSound(
        "sr_6", "vehicle", *_size("Is the vehicle that makes the following sound {}?", "vehicle")
    ),
    OneSound(
        "sr_7", "animal", *_fact("Is the animal that makes the following sound a mammal?", "mammal")
    ),
    BothSounds(
        "sr_8", "animal", *_fact("Two animal sounds follow. Are both animals mammals?", "mammal")
    ),
    SameClass(),
    BothSounds(
        "sr_10", "animal", *_size("Two animal sounds follow. Are both animals {}?", "animal")
    ),
    BothSounds(
        "sr_11",
        "animal",
        *_fact("Two animal sounds follow. Do people ride both of these animals?", "ridden"),
        may_repeat_a_kind=True,
    ),
    BothSounds(
        "sr_12",
        "",
        *_fact("Two sounds follow. Are both of them made by something that can fly?", "flies"),
    ),
    OneSound(
        "sr_13", "", *_fact("Is the source of the following sound usually found {}?", *_SETTINGS)
    ),
    BothSounds(
        "sr_14",
        "",
        *_fact("Two sounds follow. Are the sources of both usually found {}?", *_SETTINGS),
    ),
]
