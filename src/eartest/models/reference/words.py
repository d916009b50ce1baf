"""The `words` ear's second half: from what Whisper wrote to a question or line that is known."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from eartest.audio.io import Samples, to_frames
from eartest.bank.facts import Facts
from eartest.bank.wording import words_of
from eartest.models.reference.imagining import bank_of_everything
from eartest.models.reference.whisper import ShortWhisper
from eartest.tasks.registry import all_templates
from eartest.tasks.template import Evidence, Slots, Template

_PIECE = 5  # Letters.
_LEAST_OVERLAP = 0.4
_RIVALS = 4
_SMALL_WORDS = {"a", "an", "the", "or", "for", "there", "their"}
_MORE_CONTEXT = to_frames(4)
_LEEWAY = 4.5  # By this much, in log-probability, Whisper may prefer its own transcript.
_LEAST_LIKENESS, _LEAST_LIKENESS_IN_SCRIPT = 0.7, 0.55
_NEEDS_REAL_CLIPS = (LookupError, ValueError)  # As a plug-in may. Its questions get no answer.
_BEFORE_A_QUESTION = re.compile("The question is: |Question: ")


class Asked(NamedTuple):
    """A known question."""

    text: str
    template: Template
    slots: Slots


class Questions:
    """Every question that the templates could ask, given some facts."""

    def __init__(self, facts: Facts) -> None:
        self._everything = bank_of_everything(facts)
        self._by_words: dict[str, Asked] = {}
        for template in all_templates().values():
            with suppress(*_NEEDS_REAL_CLIPS):
                for text, slots in template.wordings(self._everything):
                    self._by_words[words_of(text)] = Asked(text, template, slots)
        self._pieces = {words: _pieces(words) for words in self._by_words}
        self._examples: dict[str, Evidence | None] = {}
        self._recognised: dict[bytes, Asked | None] = {}

    def written_in(self, text: str) -> Asked | None:
        """The one question that a line of the text ends in."""
        endings = (_BEFORE_A_QUESTION.split(line)[-1] for line in text.splitlines())
        found = {words for words in map(words_of, endings) if words in self._by_words}
        return self._by_words[found.pop()] if len(found) == 1 else None

    def spoken_in(self, whisper: ShortWhisper, stretches: Sequence[Samples]) -> list[Asked | None]:
        """A set's items share a few hundred questions, so each is listened to once."""
        keys = [hashlib.sha256(stretch.tobytes()).digest() for stretch in stretches]
        new = {k: s for k, s in zip(keys, stretches, strict=True) if k not in self._recognised}
        for padding in (0, _MORE_CONTEXT):  # A transcript that derails seldom does so twice.
            padded = {key: np.pad(samples, (0, padding)) for key, samples in new.items()}
            heard = whisper.speech(list(padded.values()))
            for (key, samples), speech in zip(padded.items(), heard, strict=True):
                self._recognised[key] = self._meant(whisper, samples, speech.text)
            new = {key: samples for key, samples in new.items() if not self._recognised[key]}
        return [self._recognised[key] for key in keys]

    def _meant(self, whisper: ShortWhisper, samples: Samples, heard: str) -> Asked | None:
        """A question that is spelt much like what was heard, and fits the sound about as well."""
        if asked := self._by_words.get(words_of(heard)):
            return asked
        pieces = _pieces(words_of(heard))
        overlaps = {w: len(own & pieces) / len(own | pieces) for w, own in self._pieces.items()}
        nearest = nlargest(_RIVALS, overlaps, key=overlaps.__getitem__)
        rivals = [self._by_words[words] for words in nearest if overlaps[words] >= _LEAST_OVERLAP]
        if not rivals:
            return None
        for rival in rivals:
            if _gist(whisper, rival.text) == _gist(whisper, heard):
                return rival
        as_heard, *fits = whisper.likelihoods(samples, [heard, *(rival.text for rival in rivals)])
        return rivals[fits.index(max(fits))] if max(fits) >= as_heard - _LEEWAY else None

    def example(self, asked: Asked) -> Evidence | None:
        """Any evidence that may follow the question. It shows how many recordings, of what kind."""
        template, bank = asked.template, self._everything
        if template.id not in self._examples:
            candidates = (
                tuple(recording for recording in candidate if recording)
                for _, slots in template.wordings(bank)
                for pool in template.pools(bank, slots)
                for candidate in template.candidates(bank, slots, pool)
                if all(candidate)
            )
            self._examples[template.id] = None
            with suppress(*_NEEDS_REAL_CLIPS):
                self._examples[template.id] = next(candidates, None)
        return self._examples[template.id]


def _gist(whisper: ShortWhisper, text: str) -> list[str]:
    """Its words, with numbers written one way, and without the small ones that Whisper mixes up."""
    return [word for word in whisper.normalise(text).split() if word not in _SMALL_WORDS]


def _pieces(words: str) -> frozenset[str]:
    letters = words.replace(" ", "")
    return frozenset(letters[at : at + _PIECE] for at in range(max(len(letters) - _PIECE, 0) + 1))


def nearest_text(heard: str, known: Iterable[str], is_scripted: bool) -> str:
    """The known text that was probably said, or else what was heard.

    If the speech `is_scripted`, it is expected to be one of them.
    """
    by_words = {words_of(text): text for text in known}
    least = _LEAST_LIKENESS_IN_SCRIPT if is_scripted else _LEAST_LIKENESS
    found = get_close_matches(words_of(heard), by_words, n=1, cutoff=least)
    return by_words[found[0]] if found else heard
