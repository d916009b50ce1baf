"""Small random samples of a large bank, so that the cost of a set follows its items.

A template lists every candidate that it can make, which grows as the square or cube of the bank.
So a built-in template is shown a large bank one sample at a time. A plug-in always sees it whole,
since it may look any clip up.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple, TypeVar

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.ordering import grouped
from eartest.tasks.template import Template

T = TypeVar("T")

_LANGUAGES, _SPEAKERS_A_LANGUAGE, _CLIPS_A_SPEAKER = 3, 2, 6


class _Stock(NamedTuple):
    """One kind of material in a bank."""

    is_large: bool
    sample: Callable[[Random], list[Clip]]


# `aa` names its kinds of sound in the question, so it never has many to choose among.
_STOCKS_OF_TASK = {
    "atd": ("tunes",),
    "crli": ("foreign",),
    "crsi": ("voices",),
    "sti": ("voices",),
    "sr": ("sounds",),
    "sfc": ("voices",),
    "tsr": ("sounds", "voices"),
    "ttlr": ("scenes", "voices"),
}


def is_sampled(bank: Bank, template: Template) -> bool:
    return any(_stocks(bank)[name].is_large for name in _STOCKS_OF_TASK.get(template.task, ()))


def sample_for(bank: Bank, template: Template, random: Random) -> Bank:
    stocks = (_stocks(bank)[name] for name in _STOCKS_OF_TASK[template.task])
    return bank.with_only(clip for stock in stocks for clip in stock.sample(random))


@lru_cache(maxsize=3)
def _stocks(bank: Bank) -> dict[str, _Stock]:
    """The bundled bank is below every limit here, and is listed whole."""
    by_speaker = grouped(bank.of_kind("speech"), lambda clip: clip.speaker).values()
    by_language = grouped(by_speaker, lambda clips: bank.speaker(clips[0]).language)
    voices = by_language.pop("english", [])
    languages = list(by_language.values())
    foreign = [clips for speakers in languages for clips in speakers]

    def some_voices(random: Random) -> list[Clip]:
        return [clip for clips in _some(voices, 5, random) for clip in clips]

    def some_foreign(random: Random) -> list[Clip]:
        return [
            clip
            for speakers in _some(languages, _LANGUAGES, random)
            for clips in _some(speakers, _SPEAKERS_A_LANGUAGE, random)
            for clip in _some(clips, _CLIPS_A_SPEAKER, random)
        ]

    return {
        "sounds": _labelled(bank.of_kind("sound", "scene"), large_from=150, size=16),
        "scenes": _labelled(bank.of_kind("scene"), large_from=30, size=6),
        "tunes": _labelled(bank.of_kind("tune"), large_from=30, size=6),
        "voices": _Stock(len(voices) > 20, some_voices),
        "foreign": _Stock(len(foreign) > 16 or sum(map(len, foreign)) > 300, some_foreign),
    }


def _labelled(clips: Sequence[Clip], *, large_from: int, size: int) -> _Stock:
    """Half of a sample is drawn by label, so that one huge class cannot crowd out the rest."""
    by_label = list(grouped(clips, lambda clip: clip.label).values())

    def sample(random: Random) -> list[Clip]:
        labels = _some(by_label, size // 2, random)
        one_each = [clip for takes in labels for clip in _some(takes, 1, random)]
        return one_each + _some(clips, size - len(one_each), random)

    return _Stock(len(clips) >= large_from, sample)


def _some(values: Sequence[T], count: int, random: Random) -> list[T]:
    """Distinct ones. Python promises the same stream across versions for `random()` alone."""
    places: dict[int, None] = {}
    while len(places) < min(count, len(values)):
        places[int(random.random() * len(values))] = None
    return [values[place] for place in places]
