"""Setting a bank's free speech apart from the rest, and trying it until it brings nothing new."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple, TypeVar

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.bank.wording import is_free_speech
from eartest.ordering import grouped
from eartest.tasks.free_speech import DeadEndError, Picker, TakesFreeSpeech, Voices
from eartest.tasks.template import Evidence, Slots

T = TypeVar("T")

_PATIENCE = 150


class Parts(NamedTuple):
    scripted: Bank
    """The bank without the speech that is picked from. Templates list their candidates in it."""
    voices: list[Voices]


@lru_cache(maxsize=3)
def parts_of(bank: Bank) -> Parts:
    free = [clip for clip in bank.of_kind("speech") if is_free_speech(bank.facts, clip)]
    if not free:
        return Parts(bank, [])

    def is_listed(clip: Clip) -> bool:
        """A user's few foreign speakers join the bundled ones, so that they can be contrasted."""
        speaker = bank.speaker(clip)
        return not speaker.corpus and speaker.language != "english"

    picked_only = {clip for clip in free if not is_listed(clip)}
    listed = (clip for clip in bank.clips.values() if clip not in picked_only)
    scripted = bank.with_only(listed, all_lines=False)
    voices = []
    for corpus, clips in grouped(free, lambda clip: bank.speaker(clip).corpus).items():
        by_language = grouped(clips, lambda clip: bank.speaker(clip).language)
        voices += [Voices(bank, of_language) for of_language in by_language.values()]
        if corpus and len(by_language.keys() - {"english"}) > 1:
            foreign = [clip for clip in clips if bank.speaker(clip).language != "english"]
            voices.append(Voices(bank, foreign))
    return Parts(scripted, voices)


def picked(
    template: TakesFreeSpeech,
    slots: Slots,
    voices: Voices,
    match: Callable[[Sequence[Evidence]], Iterable[T]],
    random: Random,
) -> Iterator[T]:
    """Families from these voices. Twins differ in their words only if they cannot share them.

    `match` makes the families, if there are any, of the candidates that one try brings.
    """
    usable = template.usable(voices)
    if usable is None:
        return
    used: set[Evidence] = set()
    for share_words in _ways_to_match(template, usable):
        picker = Picker(usable, random, share_words)
        barren_tries = 0
        while barren_tries < _PATIENCE:
            barren_tries += 1
            try:
                candidates = template.pick(picker, slots)
            except DeadEndError:
                continue
            for family in match(candidates) if used.isdisjoint(candidates) else ():
                used.update(candidates)
                barren_tries = 0
                yield family
        if used:
            return


def _ways_to_match(template: TakesFreeSpeech, voices: Voices) -> list[bool]:
    """Whether twins are to share their words, in the order in which that is tried."""
    if template.crossed:
        return [True] if voices.shared else []
    return [True, False] if template.twins_share_words and voices.mostly_share_words else [False]
