"""Putting a fact into words: as a statement, and as the question that asks about it alone."""

from typing import NamedTuple

from eartest.bank.clips import Clip
from eartest.bank.facts import Facts, Thing
from eartest.bank.store import Bank
from eartest.tasks import probes
from eartest.tasks.known import known_accent
from eartest.tasks.probes import KILOGRAMS, ORDINALS, with_article
from eartest.tasks.sentences import Fact, Sentence, Sentences, Setting
from eartest.tasks.template import Evidence

_WEATHER = {"fair": "calm, dry weather", "rain": "wet weather", "storm": "a storm"}


def opening(words: str) -> str:
    return words[:1].upper() + words[1:]


def name_of(thing: Thing, label: str = "") -> str:
    return thing.name or (label or thing.label).replace("_", " ") or "something"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _ordinal(place: int) -> str:
    return ORDINALS[place] if place < len(ORDINALS) else f"{place + 1}th"


class Place(NamedTuple):
    """Where a clip is in some evidence."""

    evidence: Evidence
    recording: int
    turn: int | None
    """Its position among the recording's clips, or None for the scene."""

    @property
    def clip(self) -> Clip:
        recording = self.evidence[self.recording]
        clip = recording.scene if self.turn is None else recording.clips[self.turn]
        assert clip is not None
        return clip

    @property
    def whole(self) -> str:
        is_alone = len(self.evidence) == 1
        return "the recording" if is_alone else f"the {_ordinal(self.recording)} recording"

    @property
    def name(self) -> str:
        if self.turn is None:
            return f"the background of {self.whole}"
        if len(set(self.evidence[self.recording].clips)) == 1:
            return self.whole
        noun = "turn" if self.clip.kind == "speech" else "sound"
        return f"the {_ordinal(self.turn)} {noun} of {self.whole}"

    def fact(self, predicate: str, test: Sentence | None = None) -> Fact:
        listen = probes.listen_behind if self.turn is None else probes.listen_to
        asked = (listen(f"{self.recording} {len(self.evidence)}"), test) if test else ()
        return Fact("hear", f"{opening(self.name)} {predicate}.", asked)


def heard_source(bank: Bank, place: Place) -> Fact:
    label = place.clip.label
    name = name_of(bank.thing(place.clip), label)
    return place.fact(f"is the sound of {name}", probes.sound(label))


def heard_trait(bank: Bank, place: Place, trait: str) -> Fact | None:
    """None if the bank does not know it."""
    value: str = getattr(bank.speaker(place.clip), trait)
    if not value:
        return None
    match trait:
        case "gender":
            return place.fact(f"is spoken by a {value}", probes.gender(value))
        case "age":
            person = "an elderly person" if value == "elderly" else with_article(value)
            return place.fact(f"is spoken by {person}", probes.age(value))
        case "accent":
            accent = known_accent(bank.facts, value) or value
            return place.fact(
                f"is spoken with {with_article(accent)} accent", probes.accent(accent)
            )
    return place.fact(f"is in {value.title()}", probes.language(value))


def heard_subject(bank: Bank, place: Place) -> Fact:
    """A quiz or a famous name takes knowledge as well as hearing, so it is not asked alone."""
    line = bank.line(place.clip)
    about, thing = line.about, bank.facts.things.get(line.about, Thing(line.about))
    match line.use:
        case "thing":
            return place.fact(f"mentions {name_of(thing)}", probes.mention(about))
        case "subject":
            return place.fact(f"is about {about.replace('_', ' ')}", probes.topic(about))
        case "person":
            return place.fact(f"is about a {about}", probes.person(about))
        case "scene" | "dialogue" if thing.where:
            told = f"has words that place its speaker {thing.where}"
            return place.fact(told, probes.whereabouts(about))
        case "quiz":
            return place.fact(f"asks a question whose answer is {about}")
        case "figure":
            negation = "" if about == "historical" else "not "
            return place.fact(f"is {negation}about a famous person from history")
    return place.fact(f'says "{line.text}"')


def heard_relation(one: Place, other: Place, shared: str) -> Fact:
    """Whether two clips have the same `speaker`, the same `text`, or else the same source."""
    both = f"{opening(one.name)} and {other.name}"
    if shared not in ("speaker", "text"):
        what = "utterance" if one.clip.kind == "speech" else one.clip.kind
        is_same = one.clip is other.clip
        return Fact("hear", f"{both} are {'' if is_same else 'not '}the same {what}.")
    is_same = getattr(one.clip, shared) == getattr(other.clip, shared)
    if len(one.evidence[one.recording].clips) == 1:
        compare = probes.compare_recordings(
            f"{one.recording} {other.recording} {len(one.evidence)}"
        )
    else:
        compare = probes.compare_turns(f"{one.turn} {other.turn}")
    test, noun = (probes.speaker, "speaker") if shared == "speaker" else (probes.words, "words")
    told = f"the same {noun}" if is_same else f"different {noun.removesuffix('s')}s"
    return Fact("hear", f"{both} have {told}.", (compare, test("same" if is_same else "other")))


def _of_thing(thing: Thing, predicate: str, test: Sentence, denial: Sentence | None = None) -> Fact:
    think = probes.think_of(thing.label)
    denied: Sentences = (think, denial) if denial else ()
    return Fact("know", f"{opening(name_of(thing))} {predicate}.", (think, test), denied)


def known_attribute(thing: Thing, attribute: str) -> Fact | None:
    """None if it is unknown, or is no more than a way to name the thing."""
    match attribute, getattr(thing, attribute):
        case _, None | "":
            return None
        case "animal_class", value:
            return _of_thing(thing, f"is {with_article(value)}", probes.animal_class(value))
        case "kind", "animal" | "vehicle" as value:
            return _of_thing(thing, f"is {with_article(value)}", probes.kind(value))
        case "flies", value:
            return _of_thing(thing, "can fly" if value else "cannot fly", probes.flies(value))
        case "ridden", value:
            told = "is ridden" if value else "is not ridden"
            return _of_thing(thing, f"{told} by people", probes.ridden(value))
        case "setting", value:
            return _of_thing(thing, f"is usually found {value}", probes.usual_setting(value))
        case "weather", value:
            test = probes.weather("fair" if value == "fair" else "bad")
            return _of_thing(thing, f"suggests {_WEATHER.get(value, value)}", test)
    return None


def known_weight(setting: Setting, thing: Thing) -> Fact | None:
    """It is asked against the nearest round weight that the thing is plainly over or under."""
    if not (thing.min_kg and thing.max_kg):
        return None
    middle = (thing.min_kg * thing.max_kg) ** 0.5
    told = f"weighs from {thing.min_kg:,g} to {thing.max_kg:,g} kg"
    for limit in sorted(KILOGRAMS, key=lambda limit: max(limit / middle, middle / limit)):
        more, less = (probes.weight(f"{how} {limit}") for how in ("more", "less"))
        if (is_more := more.follow(setting, thing)) is not None:
            return _of_thing(thing, told, *((more, less) if is_more else (less, more)))
    return Fact("know", f"{opening(name_of(thing))} {told}.")


def known_size(one: Thing, other: Thing) -> Fact | None:
    if (is_bigger := one.is_bigger_than(other)) is None:
        return None
    big, small = (one, other) if is_bigger else (other, one)
    fact = _of_thing(big, f"is bigger than {name_of(small)}", probes.size(small.label))
    return fact._replace(denied=(probes.think_of(small.label), probes.size(big.label)))


def known_place(facts: Facts, thing: Thing, place: str) -> Fact | None:
    if place not in thing.heard_at | thing.never_at or place not in facts.things:
        return None
    tests = [probes.heard_at(f"{how} {place}") for how in ("normal", "strange")]
    if place in thing.heard_at:
        return _of_thing(thing, f"is normally heard {facts.things[place].where}", *tests)
    return _of_thing(thing, f"would be strange to hear {facts.things[place].where}", *tests[::-1])
