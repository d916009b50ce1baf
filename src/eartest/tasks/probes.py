"""The sentences that ask about one fact: where to listen or what to think of, and then a test.

A name seldom ends a sentence here, since the asker's voice swallows a last consonant.
"""

from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

from eartest.bank.accents import ACCENTS
from eartest.bank.clips import Clip
from eartest.bank.facts import GENDERS, Country, Facts, Thing
from eartest.tasks.events import Event
from eartest.tasks.evidence import can_tell_apart, equal
from eartest.tasks.known import (
    are_neighbours,
    is_known_topic,
    same_accent,
    same_country,
    same_scene,
    same_sound,
    same_topic,
)
from eartest.tasks.sentences import NOTHING, Fillers, Setting, as_written, sentence
from eartest.tasks.template import Recording

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven")
KILOGRAMS = {1: "one kilogram", 10: "ten kilograms", 100: "one hundred kilograms", 1000: "a ton"}
_WEIGHT_MARGIN = 1.5
_MOST_RECORDINGS = 3

Heard = Recording | Event
_HEARD = (Recording, Event)
_NAMED = (Thing, Event)


class Compared(NamedTuple):
    one: Clip
    other: Clip


class Counted(NamedTuple):
    count_heard: int


class TwoCountries(NamedTuple):
    one: Country
    other: Country


def with_article(words: str) -> str:
    return f"{'an' if words[0].casefold() in 'aeio' else 'a'} {words}"


def sound_names(facts: Facts) -> Fillers:
    return {label: thing.name for label, thing in facts.things.items() if thing.name}


def topic_names(facts: Facts) -> Fillers:
    topics = {line.about for line in facts.lines.values() if line.use == "subject"}
    return {t: t.replace("_", " ") for t in sorted(topics) if is_known_topic(facts, t)}


def _names_where(holds: Callable[[Thing], object]) -> Callable[[Facts], Fillers]:
    return lambda facts: {x: t.name for x, t in facts.things.items() if t.name and holds(t)}


def _mentioned(facts: Facts) -> Fillers:
    spoken_of = {line.about for line in facts.lines.values() if line.use == "thing"}
    return {label: name for label, name in sound_names(facts).items() if label in spoken_of}


def _suggested(facts: Facts) -> Fillers:
    spoken_of = {line.about for line in facts.lines.values() if line.use in ("scene", "dialogue")}
    return {x: thing.where for x, thing in facts.things.items() if x in spoken_of and thing.where}


def _languages(facts: Facts) -> Fillers:
    spoken = [country.language for country in facts.countries.values()]
    spoken += [speaker.language for speaker in facts.speakers.values()]
    return {language: language.title() for language in sorted(set(spoken) - {"", "english"})}


def _accents(facts: Facts) -> Fillers:
    return {accent: with_article(accent) for accent in ACCENTS}


def _countries(facts: Facts) -> Fillers:
    return {c.country: c.name for c in facts.countries.values() if c.well_known or c.language}


def _places(facts: Facts) -> Fillers:
    places = {x for thing in facts.things.values() for x in thing.heard_at | thing.never_at}
    return {
        f"{how} {place}": f"{how} to hear it {facts.things[place].where}"
        for place in sorted(places & facts.things.keys())
        for how in ("normal", "strange")
        if facts.things[place].where
    }


def _of_all(focus: Heard, test: Callable[[Clip], bool | None], *, speech: bool) -> bool | None:
    """The answer that all its clips give, if they are of the kind that is asked about."""
    answers = {test(c) if (c.kind == "speech") == speech else None for c in focus.clips}
    return answers.pop() if len(answers) == 1 else None


def _about(setting: Setting, focus: Heard, same: Callable[[str], bool | None]) -> bool | None:
    lines = setting.facts.lines
    return _of_all(
        focus, lambda c: same(lines[c.text].about) if c.text in lines else None, speech=True
    )


def _is(fact: bool | None, wanted: bool) -> bool | None:
    return None if fact is None else fact == wanted


def _thing(setting: Setting, focus: Thing | Event) -> Thing:
    return focus if isinstance(focus, Thing) else setting.bank.thing(focus.clip)


# Where to listen. A place says how many recordings there are, since a short sound repeats in one.

_PLACES = {"0 1": "the recording"} | {
    f"{place} {count}": f"the {ORDINALS[place]} of {NUMBERS[count]} recordings"
    for count in range(2, _MOST_RECORDINGS + 1)
    for place in range(count)
}
_TWO_PLACES = {
    f"{one} {other} 3": f"the {ORDINALS[one]} and the {ORDINALS[other]} of three recordings"
    for one, other in combinations(range(3), 2)
} | {"0 1 2": "the two recordings"}
_TWO_TURNS = {
    f"{one} {other}": f"who speaks {ORDINALS[one]} in the first conversation "
    f"with the {ORDINALS[other]} speaker of the other one"
    for one, other in product(range(2), repeat=2)
}


@sentence("Listen to {}.", _PLACES)
def listen_to(setting: Setting, _: None, value: str) -> Recording | None:
    place, count = map(int, value.split())
    return setting.evidence[place] if len(setting.evidence) == count else None


@sentence("Listen to the background of {}.", {k: v for k, v in _PLACES.items() if k[-1] != "3"})
def listen_behind(setting: Setting, _: None, value: str) -> Recording | None:
    recording = listen_to.meaning(setting, None, value)
    return Recording((recording.scene,)) if recording and recording.scene else None


@sentence("Compare {}.", _TWO_PLACES)
def compare_recordings(setting: Setting, _: None, value: str) -> Compared | None:
    one, other, count = map(int, value.split())
    if [len(recording.clips) for recording in setting.evidence] != [1] * count:
        return None
    return Compared(setting.evidence[one].clip, setting.evidence[other].clip)


@sentence("Compare {}.", _TWO_TURNS)
def compare_turns(setting: Setting, _: None, value: str) -> Compared | None:
    if [len(recording.clips) for recording in setting.evidence] != [2, 2]:
        return None
    (first, second), (one, other) = setting.evidence, map(int, value.split())
    return Compared(first.clips[one], second.clips[other])


@sentence("Count how often you hear {} in total.", _names_where(lambda thing: thing.events))
def count_events(setting: Setting, _: None, label: str) -> Counted | None:
    clips = [clip for recording in setting.evidence for clip in recording.clips]
    are_same = [same_sound(setting.facts, c.label, label) if c.countable else None for c in clips]
    return None if None in are_same or not clips else Counted(are_same.count(True))


# What is heard there.


@sentence("Is it {} that you hear?", sound_names, takes=_HEARD)
def sound(setting: Setting, focus: Heard, label: str) -> bool | None:
    def is_it(clip: Clip) -> bool | None:
        are_places = clip.kind == "scene" and setting.facts.things[label].where
        return (same_scene if are_places else same_sound)(setting.facts, clip.label, label)

    return _of_all(focus, is_it, speech=False)


@sentence("Is it spoken by a {}?", as_written(*GENDERS), takes=_HEARD)
def gender(setting: Setting, focus: Heard, value: str) -> bool | None:
    return _of_all(focus, lambda c: equal(setting.bank.speaker(c).gender, value), speech=True)


@sentence(
    "Is it spoken by {}?",
    {"child": "a child", "adult": "an adult who is not elderly", "elderly": "an elderly person"},
    takes=_HEARD,
)
def age(setting: Setting, focus: Heard, value: str) -> bool | None:
    return _of_all(focus, lambda c: equal(setting.bank.speaker(c).age, value), speech=True)


@sentence("Is it spoken with {} accent?", _accents, takes=_HEARD)
def accent(setting: Setting, focus: Heard, value: str) -> bool | None:
    bank, facts = setting.bank, setting.facts
    return _of_all(focus, lambda c: same_accent(facts, bank.speaker(c).accent, value), speech=True)


@sentence("Is it in {}?", _languages, takes=_HEARD)
def language(setting: Setting, focus: Heard, value: str) -> bool | None:
    bank, facts = setting.bank, setting.facts
    return _of_all(focus, lambda c: facts.same(bank.speaker(c).language, value), speech=True)


@sentence("Does the speaker talk about {}?", topic_names, takes=_HEARD)
def topic(setting: Setting, focus: Heard, value: str) -> bool | None:
    return _about(setting, focus, lambda about: same_topic(setting.facts, about, value))


@sentence("Does the speaker mention {} at all?", _mentioned, takes=_HEARD)
def mention(setting: Setting, focus: Heard, label: str) -> bool | None:
    return _about(setting, focus, lambda about: same_sound(setting.facts, about, label))


@sentence("Is the person who is mentioned {}?", {"man": "male", "woman": "female"}, takes=_HEARD)
def person(setting: Setting, focus: Heard, value: str) -> bool | None:
    return _about(setting, focus, lambda about: equal(about, value))


@sentence("Do the words place the speaker {}?", _suggested, takes=_HEARD)
def whereabouts(setting: Setting, focus: Heard, label: str) -> bool | None:
    return _about(setting, focus, lambda about: same_scene(setting.facts, about, label))


@sentence(
    "{}?", {"same": "Is it the same person", "other": "Are they different people"}, takes=Compared
)
def speaker(setting: Setting, focus: Compared, relation: str) -> bool | None:
    names = [clip.speaker for clip in focus]
    is_plain = all(names) and can_tell_apart(setting.bank, names)
    return (names[0] == names[1]) == (relation == "same") if is_plain else None


@sentence("Do they say {} words?", {"same": "the same", "other": "different"}, takes=Compared)
def words(setting: Setting, focus: Compared, relation: str) -> bool | None:
    return _is(equal(focus.one.text, focus.other.text), relation == "same")


@sentence(
    "Do you hear it exactly {}?",
    {"1": "once", "2": "twice"} | {str(n): f"{NUMBERS[n]} times" for n in range(3, len(NUMBERS))},
    takes=Counted,
)
def count(setting: Setting, focus: Counted, value: str) -> bool:
    return focus.count_heard == int(value)


# What to think of.


@sentence("Think of {} for a moment.", sound_names)
def think_of(setting: Setting, _: None, label: str) -> Thing | None:
    return setting.facts.things.get(label)


@sentence(
    "Think of the number {} for a moment.", {str(n): NUMBERS[n] for n in range(1, len(NUMBERS))}
)
def think_of_number(setting: Setting, _: None, value: str) -> int:
    return int(value)


@sentence("Think of {} for a moment.", _countries, takes=(NOTHING, Country))
def think_of_country(
    setting: Setting, first: Country | None, name: str
) -> Country | TwoCountries | None:
    country = setting.facts.countries.get(name)
    return TwoCountries(first, country) if first and country else country


# What is known of it.


def _classes(facts: Facts) -> Fillers:
    classes = {thing.animal_class for thing in facts.things.values()} - {""}
    return {name: with_article(name) for name in sorted(classes)}


@sentence("Is it {}?", _classes, takes=_NAMED)
def animal_class(setting: Setting, focus: Thing | Event, value: str) -> bool | None:
    return equal(_thing(setting, focus).animal_class, value)


@sentence("Is it {}?", {"animal": "an animal", "vehicle": "a vehicle"}, takes=Thing)
def kind(setting: Setting, focus: Thing, value: str) -> bool | None:
    return equal(focus.kind, value)


@sentence("{}?", {"True": "Can it fly", "False": "Is it unable to fly"}, takes=_NAMED)
def flies(setting: Setting, focus: Thing | Event, value: str) -> bool | None:
    return _is(_thing(setting, focus).flies, value == "True")


@sentence(
    "{}?",
    {"True": "Do people ride on it", "False": "Would it be strange to ride on it"},
    takes=Thing,
)
def ridden(setting: Setting, focus: Thing, value: str) -> bool | None:
    return _is(focus.ridden, value == "True")


@sentence("Is it usually found {}?", as_written("indoors", "outdoors"), takes=Thing)
def usual_setting(setting: Setting, focus: Thing, value: str) -> bool | None:
    return equal(focus.setting, value)


@sentence(
    "Does it suggest {} weather?", {"fair": "calm and dry", "bad": "wet or stormy"}, takes=Thing
)
def weather(setting: Setting, focus: Thing, value: str) -> bool | None:
    return _is(equal(focus.weather, "fair"), value == "fair")


@sentence("Would it be {}?", _places, takes=Thing)
def heard_at(setting: Setting, focus: Thing, value: str) -> bool | None:
    how, place = value.split()
    is_known = place in focus.heard_at | focus.never_at
    return (place in focus.heard_at) == (how == "normal") if is_known else None


@sentence("Is it bigger than {} would be?", _names_where(lambda thing: thing.max_kg), takes=_NAMED)
def size(setting: Setting, focus: Thing | Event, label: str) -> bool | None:
    return _thing(setting, focus).is_bigger_than(setting.facts.things[label])


@sentence(
    "Does it weigh {}?",
    {
        f"{how} {kg}": f"{how} than {words}"
        for kg, words in KILOGRAMS.items()
        for how in ("more", "less")
    },
    takes=Thing,
)
def weight(setting: Setting, focus: Thing, value: str) -> bool | None:
    how, limit = value.split()
    if focus.min_kg and focus.min_kg > int(limit) * _WEIGHT_MARGIN:
        return how == "more"
    return how == "less" if focus.max_kg and focus.max_kg * _WEIGHT_MARGIN < int(limit) else None


@sentence("Is it an {} number?", as_written("even", "odd"), takes=int)
def parity(setting: Setting, focus: int, value: str) -> bool:
    return (focus % 2 == 0) == (value == "even")


@sentence(
    "Does {} come from there?",
    lambda facts: {c.language: c.language.title() for c in facts.countries.values() if c.language},
    takes=Country,
)
def home(setting: Setting, focus: Country, language: str) -> bool | None:
    if focus.language and setting.facts.same(focus.language, language) is None:
        return None
    found = setting.facts.home_of(language)
    return same_country(found, focus) if found else None


@sentence(
    "Is its capital {}?",
    lambda facts: {
        c.country: c.capital for c in facts.countries.values() if c.well_known and c.capital
    },
    takes=Country,
)
def capital(setting: Setting, focus: Country, country: str) -> bool | None:
    return same_country(focus, setting.facts.countries[country])


@sentence(
    "{}?",
    {
        "True": "Do they share a land border",
        "False": "Are they separated by sea or by other countries",
    },
    takes=TwoCountries,
)
def border(setting: Setting, focus: TwoCountries, value: str) -> bool | None:
    return _is(are_neighbours(*focus), value == "True")
