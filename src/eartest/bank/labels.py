"""Which of our labels a public corpus means. docs/corpora.md gives the rules."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from eartest.bank.facts import Facts, Thing
from eartest.bank.store import BUNDLED, inherited_facts
from eartest.tables import as_label, read_table

_REASONS = {
    "broad": "only a broad class",
    "vague": "a class that does not say what is heard",
    "speech": "speech or singing",
    "ambiguous": "a class that could mean several of our labels",
}


@dataclass(frozen=True, slots=True)
class Match:
    """What a clip of a corpus is imported as.

    Attributes:
        label: Our label, or the corpus's own name for the class if we have none.
        kind: The kind of clip that it becomes.
        known: Whether things.csv has facts about the label.
    """

    label: str
    kind: Literal["sound", "scene"]
    known: bool


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A clip that is not imported. `reason` is one of a few phrases, so it can be counted."""

    reason: str


@dataclass(frozen=True, slots=True)
class _CorpusClass:
    """A row of corpus_classes.csv.

    Attributes:
        comes_with: The classes that a clip of this one may also carry and still have one source:
            its ancestors, and its parts, such as the engine of a car.
        only_with: A class without which this one says too little, as crackle without fire.
        left_out: Why it is not enough by itself: a key of `_REASONS`.
    """

    comes_with: frozenset[str]
    only_with: str
    left_out: str


def match_labels(facts: Facts, labels: Sequence[str]) -> Match | LeftOut:
    """Decide what one clip of a corpus is imported as.

    Args:
        facts: The facts of the bank that it goes into, with those that it inherits.
        labels: All the clip's classes, one a string, as the corpus writes them.

    Returns:
        Its label and kind, or the reason to leave it out.
    """
    classes = {_class_name(label) for label in labels if label.strip()}
    if not classes:
        return LeftOut("no label")
    explained = {other for name in classes for other in _companions(name)}
    meanings = {_meaning(facts, name, classes) for name in classes - explained}
    if len(meanings) > 1:
        return LeftOut("several sources")
    return meanings.pop()


def _class_name(written: str) -> str:
    """AudioSet's `Chicken, rooster` and FSD50K's `Chicken_and_rooster` are one class."""
    return as_label(re.sub(r", (and )?", " and ", written))


def _meaning(facts: Facts, name: str, classes: set[str]) -> Match | LeftOut:
    """What the class `name` means in a clip that has all of `classes`."""
    if aliased := _aliased_by_user(facts, name):
        return _the_only(aliased)
    vetted = _corpus_classes().get(name)
    if vetted and vetted.left_out:
        return LeftOut(_REASONS[vetted.left_out])
    if vetted and vetted.only_with and vetted.only_with not in classes:
        return LeftOut(_REASONS["vague"])
    if facts.describes(name) and name not in inherited_facts().things:
        return _the_only([facts.things[name]])
    # A user's row for a bundled label replaces its facts, but the bundled aliases still lead to it.
    label = _bundled_aliases().get(name, name)
    if facts.describes(label):
        return _the_only([facts.things[label]])
    # The column was written for a tagger, so it serves only for classes that have been vetted.
    if vetted and (tagged := _tagged_as(facts, name)):
        return _the_only(tagged)
    return Match(label=label, kind="sound", known=False)


def _aliased_by_user(facts: Facts, name: str) -> list[Thing]:
    bundled_owner = _bundled_aliases().get(name)
    return [
        thing
        for thing in facts.things.values()
        if name in thing.aliases and thing.label != bundled_owner
    ]


def _tagged_as(facts: Facts, name: str) -> list[Thing]:
    """The things whose row, or the bundled row that it replaces, has this AudioSet class."""
    rows = (*inherited_facts().things.values(), *facts.things.values())
    labels = {thing.label for thing in rows if name in _class_names(thing.audioset)}
    return [facts.things[label] for label in labels if label in facts.things]


def classes_of(thing: Thing, offered: Collection[str]) -> list[str]:
    """Which of a tagger's classes mean a thing: those in its row, or else those named like it."""
    if thing.audioset:
        return [written for written in offered if written in thing.audioset]
    names = {thing.label, *thing.aliases}
    return [written for written in offered if _class_name(written) in names]


def _the_only(things: Sequence[Thing]) -> Match | LeftOut:
    if len(things) > 1:
        return LeftOut(_REASONS["ambiguous"])
    [thing] = things
    return Match(label=thing.label, kind="scene" if thing.where else "sound", known=True)


@cache
def _class_names(written: frozenset[str]) -> frozenset[str]:
    return frozenset(map(_class_name, written))


@cache
def _companions(name: str) -> frozenset[str]:
    """The classes that come with this one, and those that come with them."""
    vetted = _corpus_classes().get(name)
    direct = vetted.comes_with if vetted else frozenset()
    return direct.union(*map(_companions, direct))


@cache
def _corpus_classes() -> Mapping[str, _CorpusClass]:
    columns = ["class", "comes_with", "only_with", "left_out"]
    return {
        row.required_label("class"): _CorpusClass(
            comes_with=row.labels("comes_with"),
            only_with=row.label("only_with"),
            left_out=row.choice("left_out", _REASONS),
        )
        for row in read_table(BUNDLED / "corpus_classes.csv", required=columns)
    }


@cache
def _bundled_aliases() -> Mapping[str, str]:
    things = inherited_facts().things.values()
    return {alias: thing.label for thing in things for alias in thing.aliases}
