"""The steps of a chain, and the tests that need a whole scene. Their focus is an event."""

from collections.abc import Callable, Sequence

from eartest.bank.facts import GENDERS, Facts
from eartest.tasks.events import Event, at_place, by_length, loudest, on_one_side, only
from eartest.tasks.evidence import can_tell_apart
from eartest.tasks.known import same_sound, same_topic
from eartest.tasks.probes import ORDINALS, sound_names, topic_names
from eartest.tasks.sentences import Fillers, Setting, as_written, sentence

_SORTS = as_written("animal", "sentence")
_SENTENCE_PLACES = {str(place): ORDINALS[place] for place in range(3)}
COUNTED = {
    f"{count} {sort} {side}": f"{words.format(sort)} heard anywhere {side}"
    for count, words in ((1, "Is exactly one {}"), (2, "Are exactly two {}s"))
    for sort in _SORTS
    for side in ("before", "after")
}


def with_the(name: str) -> str:
    article, _, rest = name.partition(" ")
    if article == "someone":
        return name
    return f"the {rest if article in ('a', 'an', 'the') else name}".replace(" or a ", " or ")


def _sounds_to_find(facts: Facts) -> Fillers:
    names = sound_names(facts)
    return {label: with_the(name) for label, name in names.items() if not facts.things[label].where}


def _the_one(events: Sequence[Event], fits: Callable[[Event], bool | None]) -> Event | None:
    """The one that fits, if all the others plainly do not."""
    answers = [fits(event) for event in events]
    return None if None in answers or sum(map(bool, answers)) != 1 else events[answers.index(True)]


def _is_overlapped(scene: Setting, event: Event) -> bool:
    return any(event.touches(other) for other in scene.events)


def _topic(scene: Setting, event: Event) -> str:
    line = scene.facts.lines.get(event.clip.text)
    return line.about if line else ""


def _unmasked(scene: Setting, event: Event | None) -> Event | None:
    """A sound may cover the one word that gives a sentence's topic."""
    return None if event is None or _is_overlapped(scene, event) else event


def _same_speaker(scene: Setting, one: Event, other: Event) -> bool | None:
    names = one.clip.speaker, other.clip.speaker
    return names[0] == names[1] if all(names) and can_tell_apart(scene.bank, names) else None


def _other_sentences(scene: Setting, focus: Event) -> list[Event]:
    if focus.sort != "sentence":
        return []
    return [event for event in scene.of_sort["sentence"] if event is not focus]


def _neighbours(scene: Setting, focus: Event) -> tuple[Event, Event] | None:
    before = at_place(on_one_side(focus, "before", scene.events), 0)
    after = before and at_place(on_one_side(focus, "after", scene.events), 0)
    return (before, after) if before and after else None


# The first step picks an event. It says "in what follows", as the question has sentences too.


@sentence("Find {} in what follows.", _sounds_to_find)
def find_sound(scene: Setting, _: None, label: str) -> Event | None:
    return _the_one(scene.of_sort["sound"], lambda e: same_sound(scene.facts, e.clip.label, label))


@sentence("In what follows, find the {} sentence.", _SENTENCE_PLACES)
def find_sentence(scene: Setting, _: None, place: str) -> Event | None:
    return at_place(scene.of_sort["sentence"], int(place))


@sentence("In what follows, find the sentence that a {} speaks.", as_written(*GENDERS))
def find_speaker(scene: Setting, _: None, gender: str) -> Event | None:
    def fits(event: Event) -> bool | None:
        heard = scene.bank.speaker(event.clip).gender
        return heard == gender if heard else None

    return _the_one(scene.of_sort["sentence"], fits)


@sentence("In what follows, find the sentence about {}.", topic_names)
def find_topic(scene: Setting, _: None, topic: str) -> Event | None:
    sentences = scene.of_sort["sentence"]
    found = _the_one(sentences, lambda e: same_topic(scene.facts, _topic(scene, e), topic))
    return _unmasked(scene, found)


@sentence("In what follows, find the {} animal.", as_written("first", "last"))
def find_animal(scene: Setting, _: None, end: str) -> Event | None:
    animals = scene.of_sort["animal"]
    return at_place(animals if end == "first" else animals[::-1], 0) if len(animals) > 1 else None


@sentence("In what follows, find the loudest {}.", _SORTS)
def find_loudest(scene: Setting, _: None, sort: str) -> Event | None:
    return loudest(scene.of_sort[sort])


@sentence(
    "In what follows, find the {}.",
    {
        "animal": "animal that is heard while someone speaks",
        "sentence": "sentence that is spoken while an animal is heard",
    },
)
def find_overlap(scene: Setting, _: None, sort: str) -> Event | None:
    animals, sentences = scene.of_sort["animal"], scene.of_sort["sentence"]
    pairs = [(animal, said) for animal in animals for said in sentences if animal.touches(said)]
    if len(pairs) != 1 or not pairs[0][0].lies_within(pairs[0][1]):
        return None
    return pairs[0][sort == "sentence"]


@sentence("In what follows, find the only event that is neither speech nor an animal.")
def find_no_animal(scene: Setting, _: None, __: str) -> Event | None:
    return only(scene.of_sort["other"])


@sentence("In what follows, find the only animal that is not a {}.", as_written("mammal", "bird"))
def find_other_class(scene: Setting, _: None, denied: str) -> Event | None:
    def fits(event: Event) -> bool | None:
        own = scene.bank.thing(event.clip).animal_class
        return own != denied if own else None

    animals = scene.of_sort["animal"]
    return _the_one(animals, fits) if len(animals) > 1 else None


# Each further step moves to another event.


@sentence("Take the first {} after it.", _SORTS, takes=Event)
def take_next(scene: Setting, focus: Event, sort: str) -> Event | None:
    return at_place(on_one_side(focus, "after", scene.of_sort[sort]), 0)


@sentence("Take the last {} before it.", _SORTS, takes=Event)
def take_previous(scene: Setting, focus: Event, sort: str) -> Event | None:
    return at_place(on_one_side(focus, "before", scene.of_sort[sort]), 0)


@sentence("Take the second {} after it.", _SORTS, takes=Event)
def take_second(scene: Setting, focus: Event, sort: str) -> Event | None:
    return at_place(on_one_side(focus, "after", scene.of_sort[sort]), 1)


@sentence("Take whatever comes just {} it.", as_written("before", "after"), takes=Event)
def take_neighbour(scene: Setting, focus: Event, side: str) -> Event | None:
    return at_place(on_one_side(focus, side, scene.events), 0)


@sentence(
    "Take the {} it.",
    {"after": "first non-speech sound after", "before": "last non-speech sound before"},
    takes=Event,
)
def take_no_speech(scene: Setting, focus: Event, side: str) -> Event | None:
    return at_place(on_one_side(focus, side, scene.of_sort["sound"]), 0)


@sentence(
    "Take the {}.",
    {
        "sound": "sound that is heard during that sentence",
        "sentence": "sentence that is spoken during that sound",
    },
    takes=Event,
)
def take_overlap(scene: Setting, focus: Event, wanted: str) -> Event | None:
    other = only([event for event in scene.events if event.touches(focus)])
    if other is None:
        return None
    said, sound = (other, focus) if wanted == "sentence" else (focus, other)
    is_plain = said.sort == "sentence" and sound.sort != "sentence" and sound.lies_within(said)
    return other if is_plain else None


@sentence("Take the other sentence by the same speaker.", takes=Event)
def take_same_speaker(scene: Setting, focus: Event, _: str) -> Event | None:
    return _the_one(_other_sentences(scene, focus), lambda e: _same_speaker(scene, focus, e))


@sentence("Take the only sentence that is not by the same speaker.", takes=Event)
def take_other_speaker(scene: Setting, focus: Event, _: str) -> Event | None:
    def differs(event: Event) -> bool | None:
        is_same = _same_speaker(scene, focus, event)
        return None if is_same is None else not is_same

    others = _other_sentences(scene, focus)
    return _the_one(others, differs) if len(others) > 1 else None


@sentence("Take the other sentence on the same topic.", takes=Event)
def take_same_topic(scene: Setting, focus: Event, _: str) -> Event | None:
    others, topic = _other_sentences(scene, focus), _topic(scene, focus)
    found = _the_one(others, lambda e: same_topic(scene.facts, _topic(scene, e), topic))
    return _unmasked(scene, focus) and _unmasked(scene, found)


@sentence("Take the louder of the events on either side of it.", takes=Event)
def take_louder(scene: Setting, focus: Event, _: str) -> Event | None:
    return loudest(_neighbours(scene, focus) or ())


@sentence(
    "Take the {} of the events on either side of it.", as_written("shorter", "longer"), takes=Event
)
def take_by_length(scene: Setting, focus: Event, which: str) -> Event | None:
    neighbours = _neighbours(scene, focus)
    ordered = neighbours and by_length(*neighbours)
    return ordered[which == "longer"] if ordered else None


# The tests.


@sentence("{} it?", COUNTED, takes=Event)
def count_beside(scene: Setting, focus: Event, value: str) -> bool | None:
    count, sort, side = value.split()
    found = on_one_side(focus, side, scene.of_sort[sort])
    return None if found is None else len(found) == int(count)


@sentence(
    "Is it by {} sentence?",
    {
        f"{relation} {end}": f"{words} the very {end}"
        for relation, words in (("same", "the same speaker as"), ("other", "another speaker than"))
        for end in ("first", "last")
    },
    takes=Event,
)
def speaker_of_end(scene: Setting, focus: Event, value: str) -> bool | None:
    relation, end = value.split()
    if focus.sort != "sentence":
        return None
    other = scene.of_sort["sentence"][0 if end == "first" else -1]
    is_same = None if other is focus else _same_speaker(scene, focus, other)
    return None if is_same is None else is_same == (relation == "same")


@sentence(
    "Does its speaker say {}?",
    {"again": "another sentence too", "once": "only this one sentence"},
    takes=Event,
)
def speaker_heard(scene: Setting, focus: Event, how_often: str) -> bool | None:
    answers = [_same_speaker(scene, focus, other) for other in _other_sentences(scene, focus)]
    return None if not answers or None in answers else any(answers) == (how_often == "again")


@sentence("Is it the {} sentence?", _SENTENCE_PLACES, takes=Event)
def sentence_place(scene: Setting, focus: Event, place: str) -> bool | None:
    found = at_place(scene.of_sort["sentence"], int(place))
    return None if found is None else found is focus


PICKS = (
    find_sound,
    find_sentence,
    find_speaker,
    find_topic,
    find_animal,
    find_loudest,
    find_overlap,
    find_no_animal,
    find_other_class,
)
MOVES = (
    take_next,
    take_previous,
    take_second,
    take_neighbour,
    take_no_speech,
    take_overlap,
    take_same_speaker,
    take_other_speaker,
    take_same_topic,
    take_louder,
    take_by_length,
)
