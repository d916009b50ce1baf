"""Which of a bank's languages no item may contrast."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from eartest.bank.facts import Facts
from eartest.languages import language_named


def with_language_groups(facts: Facts, labels: Collection[str]) -> Facts:
    """Add the confusable groups that follow from how languages are named.

    Args:
        facts: A user's facts, with those that they inherit.
        labels: The labels of the bank's clips.
    """
    spoken = sorted({speaker.language for speaker in facts.speakers.values()})
    # An unknown name may be a misspelling of any other.
    doubtful = [
        frozenset((unknown, other))
        for unknown in facts.unknown_languages()
        for other in spoken
        if other != unknown
    ]
    added = [*_renamed_groups(facts, labels), *doubtful]
    return replace(facts, confusable=[*facts.confusable, *added])


def _renamed_groups(facts: Facts, labels: Collection[str]) -> Iterator[frozenset[str]]:
    """Such as `chinese|cantonese` for `Mandarin|yue`. A label is no language: `cat` is Catalan."""
    taken = {*labels, *facts.things, *facts.speakers}
    for group in facts.confusable:
        if group.isdisjoint(taken):
            renamed = frozenset(language_named(name) or name for name in group)
            if renamed != group:
                yield renamed
