"""Whether two names mean one thing. People type names freely, so two spellings prove nothing.

The bundled names were compared with each other, and confusable.csv holds the outcome. A user says
that a name has been compared too by listing it there, if need be in a row by itself.
"""

from collections.abc import Callable
from functools import cache

from eartest.bank.accents import accent_named
from eartest.bank.facts import Country, Facts, Thing
from eartest.bank.store import Bank, inherited_facts
from eartest.tables import as_label

_TOPIC_USES = ("subject", "quiz", "figure")
_ANYWHERE_OUTSIDE = "crickets"
"""Its question says "outside at night", which other sounds cannot rule out for a place outdoors."""


def same_sound(facts: Facts, first: str, second: str) -> bool | None:
    """Whether two labels name one source of sound."""
    if not (facts.describes(first) and facts.describes(second)):
        return None
    return _same_thing(facts, first, second, _differ_in_a_fact)


def same_scene(facts: Facts, first: str, second: str) -> bool | None:
    """Whether two labels name one place. A scene without a `where` may be anywhere."""
    if not (_is_placed(facts, first) and _is_placed(facts, second)):
        return None
    if _ANYWHERE_OUTSIDE in (first, second):
        own = (facts.things[name] for name in (first, second) if name not in _bundled().things)
        if any(scene.setting != "indoors" for scene in own):
            return None
    return _same_thing(facts, first, second, _differ_in_setting)


def known_accent(facts: Facts, written: str) -> str:
    """The accent as a question names it, or an empty string if it is unknown."""
    return accent_named(written) or (written if facts.was_compared(as_label(written)) else "")


def same_accent(facts: Facts, first: str, second: str) -> bool | None:
    one, other = (as_label(known_accent(facts, written)) for written in (first, second))
    # confusable.csv may list an accent as its owner spells it.
    if one != other and facts.same(as_label(first), as_label(second)) is None:
        return None
    return facts.same(one, other)


def is_known_topic(facts: Facts, about: str) -> bool:
    """A topic is the subject of a line, or the answer to a quiz."""
    return _label(about) in _bundled_topics() or facts.was_compared(_label(about))


def same_topic(facts: Facts, first: str, second: str) -> bool | None:
    if not (is_known_topic(facts, first) and is_known_topic(facts, second)):
        return None
    return facts.same(_label(first), _label(second))


def are_neighbours(home: Country, named: Country) -> bool | None:
    """A no needs both rows to agree, since either may spell the other country another way."""
    answer = home.is_neighbour(named.country)
    if answer is not False:
        return answer
    are_listed = all(c.borders or c.country in _bundled().countries for c in (home, named))
    is_denied = named.is_neighbour(home.country) is False
    return False if are_listed and is_denied and same_country(home, named) is False else None


def same_country(home: Country, named: Country) -> bool | None:
    if home.country == named.country:
        return True
    names = ((home.name, named.name), (home.capital, named.capital))
    return None if any(one and _label(one) == _label(other) for one, other in names) else False


def unknown_names(bank: Bank, task: str) -> list[str]:
    """Say which of the bank's names keep clips out of a task, and what would let them in."""
    facts = bank.facts
    listing = "list each in confusable.csv, with whatever it overlaps or else by itself"
    match task:
        case "sfc":
            accents = {s.accent for s in (*bank.speakers(), *bank.speakers("accent")) if s.accent}
            found = [({a for a in accents if not known_accent(facts, a)}, "accents", listing)]
        case "sti":
            topics = {line.about for use in _TOPIC_USES for line in bank.lines(use)}
            unknown = {about for about in topics if not is_known_topic(facts, about)}
            found = [(unknown, "subjects and answers", listing)]
        case "ttlr":
            scenes = {clip.label for clip in bank.of_kind("scene")}
            nowhere = {label for label in scenes if not _is_placed(facts, label)}
            found = [
                (nowhere, "scenes", "give each a `where` in things.csv"),
                (_in_no_contrast(facts, scenes - nowhere, same_scene), "scenes", listing),
            ]
        case "aa":
            events = {
                c.label for c in bank.of_kind("sound") if c.countable and bank.thing(c).events
            }
            found = [(_in_no_contrast(facts, events, same_sound), "events", listing)]
        case _:
            found = []
    return [
        f"No item of {task} contrasts these {what}, since each may be another under a new name: "
        f"{', '.join(sorted(names))}. To use them, {remedy}."
        for names, what, remedy in found
        if names
    ]


def _in_no_contrast(
    facts: Facts, labels: set[str], same: Callable[[Facts, str, str], bool | None]
) -> set[str]:
    new = (x for x in labels if x not in _bundled().things and not facts.was_compared(x))
    alone = {x for x in new if all(same(facts, x, other) is not False for other in labels)}
    return alone if len(labels) > 1 else set()


def _same_thing(
    facts: Facts, first: str, second: str, differ: Callable[[Thing, Thing], bool]
) -> bool | None:
    """Someone who describes a `beach` may never have seen that we have the `sea`."""
    same = facts.same(first, second)
    own = [label for label in (first, second) if label not in _bundled().things]
    if same is False and len(own) == 1 and not facts.was_compared(own[0]):
        return False if differ(facts.things[first], facts.things[second]) else None
    return same


def _is_placed(facts: Facts, label: str) -> bool:
    return label in facts.things and bool(facts.things[label].where)


def _differ_in_setting(one: Thing, other: Thing) -> bool:
    return {one.setting, other.setting} == {"indoors", "outdoors"}


def _differ_in_a_fact(one: Thing, other: Thing) -> bool:
    both = (
        (getattr(one, fact), getattr(other, fact)) for fact in ("kind", "animal_class", "flies")
    )
    return (
        any(a != b and {a, b}.isdisjoint(("", None)) for a, b in both)
        or _differ_in_setting(one, other)
        or one.is_bigger_than(other) is not None
    )


_label = cache(as_label)  # Rules run for every candidate.
_bundled = cache(inherited_facts)


@cache
def _bundled_topics() -> frozenset[str]:
    lines = _bundled().lines.values()
    return frozenset(_label(line.about) for line in lines if line.use in _TOPIC_USES)
