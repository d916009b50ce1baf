"""The `words` ear's second half: from what Whisper wrote to a question or line that is known."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from heapq import nlargest
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from eartest.audio.bursts import Span, joined, whole
from eartest.audio.io import Samples, Seconds, to_frames
from eartest.bank.facts import Facts
from eartest.bank.store import BETWEEN_SENTENCES
from eartest.bank.wording import words_of
from eartest.models.reference.expecting import expected_after
from eartest.models.reference.imagining import bank_of_everything
from eartest.models.reference.whisper import LONGEST, ShortWhisper
from eartest.tasks.registry import all_templates
from eartest.tasks.sentences import KINDS, Composed, Sentence, question_of, script_of, sentences_in
from eartest.tasks.template import Evidence, Slots, Template

T = TypeVar("T")

_PIECE = 5  # Letters.
_BETWEEN_SENTENCES: Seconds = 0.45
_MARGIN: Seconds = 0.2
_QUESTION_GRID = to_frames(0.25)  # So that one question is the same samples in all its items.
_RIVALS = 4
_SMALL_WORDS = {"a", "an", "the", "or", "for", "there", "their"}
_MORE_CONTEXT = to_frames(4)
_LEAST_LIKENESS, _LEAST_LIKENESS_IN_SCRIPT = 0.7, 0.55
_NEEDS_REAL_CLIPS = (LookupError, ValueError)  # As a plug-in may. Its questions get no answer.
_BEFORE_A_QUESTION = re.compile("The question is: |Question: ")
_ANY_SENTENCES = Composed()


class Asked(NamedTuple):
    """A known question."""

    text: str
    template: Template
    slots: Slots


class _Search(NamedTuple):
    shortlist: int
    least_overlap: float
    leeway: float
    """By this much, in log-probability, Whisper may prefer its own transcript."""


_OF_QUESTION = _Search(_RIVALS, 0.4, 4.5)
_OF_OPENING = _Search(200, 0.3, 8)  # Many sentences differ in only one word.
_AFTER_OPENING = _Search(200, 0, 15)  # What follows a known step is a known sentence too.


class _Known(Generic[T]):
    """Some texts, and the way from speech to the one that was said."""

    def __init__(self, meanings: Iterable[tuple[str, T]], search: _Search) -> None:
        self._by_words = {words_of(text): (text, meaning) for text, meaning in meanings}
        self._pieces = {words: _pieces(words) for words in self._by_words}
        self._search = search
        self._recognised: dict[bytes, T | None] = {}

    def written(self, text: str) -> T | None:
        return self._by_words.get(words_of(text), (text, None))[1]

    def spoken(self, whisper: ShortWhisper, stretches: Sequence[Samples]) -> list[T | None]:
        """A set's items share a few hundred clips, so each is listened to once."""
        keys = [hashlib.sha256(np.trim_zeros(stretch).tobytes()).digest() for stretch in stretches]
        new = {k: s for k, s in zip(keys, stretches, strict=True) if k not in self._recognised}
        for padding in (0, _MORE_CONTEXT):  # A transcript that derails seldom does so twice.
            padded = {key: np.pad(samples, (0, padding)) for key, samples in new.items()}
            heard = whisper.speech(list(padded.values()), is_english=True)
            for (key, samples), speech in zip(padded.items(), heard, strict=True):
                self._recognised[key] = self.written(self._meant(whisper, samples, speech.text))
            new = {key: samples for key, samples in new.items() if not self._recognised[key]}
        return [self._recognised[key] for key in keys]

    def _meant(self, whisper: ShortWhisper, samples: Samples, heard: str) -> str:
        """A text that is spelt much like what was heard, and fits the sound about as well."""
        if self.written(heard):
            return heard
        pieces = _pieces(words_of(heard))
        overlaps = {w: len(own & pieces) / len(own | pieces) for w, own in self._pieces.items()}
        nearest = nlargest(self._search.shortlist, overlaps, key=overlaps.__getitem__)
        nearest = [words for words in nearest if overlaps[words] >= self._search.least_overlap]
        rivals = [self._by_words[words][0] for words in nearest]
        if not rivals:
            return heard
        for rival in rivals:
            if _gist(whisper, rival) == _gist(whisper, heard):
                return rival
        if len(rivals) > _RIVALS:
            rivals = get_close_matches(heard, rivals, n=_RIVALS, cutoff=0)
        as_heard, *fits = whisper.likelihoods(samples, [heard, *rivals])
        return (
            rivals[fits.index(max(fits))] if max(fits) >= as_heard - self._search.leeway else heard
        )


class Questions:
    """Every question that the templates could ask given some facts, and every chain and part."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._everything = facts, bank_of_everything(facts)
        asked = []
        for template in all_templates().values():
            with suppress(*_NEEDS_REAL_CLIPS):
                wordings = template.wordings(self._everything)
                asked += [(text, Asked(text, template, slots)) for text, slots in wordings]
        self._whole = _Known(asked, _OF_QUESTION)
        self._script = script_of(facts, KINDS.values())
        sentences = [(text, sentence) for sentence, text in self._script.items()]
        self._openings = _Known(sentences, _OF_OPENING)
        self._sentences = _Known(sentences, _AFTER_OPENING)
        self._examples: dict[str, Evidence | None] = {}

    def written_in(self, text: str) -> Asked | None:
        """The one question that a line of the text ends in."""
        found = {}
        for ending in (_BEFORE_A_QUESTION.split(line)[-1] for line in text.splitlines()):
            sentences = map(self._sentences.written, BETWEEN_SENTENCES.split(ending))
            if asked := self._whole.written(ending) or self._composed(list(sentences)):
                found[asked.text] = asked
        return found.popitem()[1] if len(found) == 1 else None

    def spoken_in(
        self, whisper: ShortWhisper, audios: Sequence[Samples], openings: Sequence[Sequence[Span]]
    ) -> list[Asked | None]:
        """`openings` are the bursts in which each audio's question would be."""
        found = [self._by_sentence(whisper, *each) for each in zip(audios, openings, strict=True)]
        rest = [number for number, asked in enumerate(found) if asked is None]
        wholes = [_whole_question(audios[number], openings[number]) for number in rest]
        for number, asked in zip(rest, self._whole.spoken(whisper, wholes), strict=True):
            found[number] = asked
        return found

    def _by_sentence(
        self, whisper: ShortWhisper, audio: Samples, spans: Sequence[Span]
    ) -> Asked | None:
        pieces = [span.of(audio, _MARGIN)[:LONGEST] for span in joined(spans, _BETWEEN_SENTENCES)]
        if len(pieces) < 2 or not (opening := self._openings.spoken(whisper, pieces[:1])[0]):
            return None
        return self._composed([opening, *self._sentences.spoken(whisper, pieces[1:])])

    def _composed(self, sentences: Sequence[Sentence | None]) -> Asked | None:
        known = tuple(filter(None, sentences))
        if len(known) != len(sentences) or len(known) < 2:
            return None
        text, slots = question_of(known, self._script)
        return Asked(text, _ANY_SENTENCES, slots)

    def example(self, asked: Asked) -> Evidence | None:
        """Any evidence that may follow the question. It shows how many recordings, of what kind."""
        template, bank = asked.template, self._everything
        if template is _ANY_SENTENCES:
            return expected_after(sentences_in(asked.slots), self._facts)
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


def _whole_question(audio: Samples, spans: Sequence[Span]) -> Samples:
    start, end = (edge - edge % _QUESTION_GRID for edge in (whole(spans) if spans else (0, 0)))
    return audio[start : end + 2 * _QUESTION_GRID][:LONGEST]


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
