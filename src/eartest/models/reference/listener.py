"""Takes audio apart into a question and recordings, and gives each part to its ear."""

import hashlib
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from eartest.audio.bursts import Span, bursts, is_hiss, joined, parted, parted_by, pauses, whole
from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, to_frames
from eartest.audio.level import loudness_db
from eartest.bank.facts import Facts
from eartest.models.reference import signals
from eartest.models.reference.expecting import is_ignored
from eartest.models.reference.hearing import (
    Comparison,
    Hearing,
    Moment,
    Odds,
    Passage,
    Turn,
    likeliest,
)
from eartest.models.reference.lessons import Lessons
from eartest.models.reference.scenes import events_in
from eartest.models.reference.sounds import TUNE, SoundsEar
from eartest.models.reference.speech import transcribable, turns_of
from eartest.models.reference.taggers import Tagger
from eartest.models.reference.voices import Voice
from eartest.models.reference.whisper import FRAME, Layers, ShortWhisper
from eartest.models.reference.words import Asked, Questions
from eartest.tasks.template import Evidence, Recording

_BETWEEN_RECORDINGS: Seconds = 0.85
_BETWEEN_EVENTS: Seconds = 0.3
_MARGIN: Seconds = 0.1
_BACKGROUND_ALONE: Seconds = 0.9
_SCENE_FIRST: Seconds = 1.6  # A template's scene plays alone for longer. A crowd's talk is no turn.
_SHORTEST_OVER_SCENE: Seconds = 3.6
_SHORTEST_SENTENCE: Seconds = 0.8
_SURE_OF_OVERLAP = 0.5
_REMEMBERED = 32  # Recordings. The parts of one item play the same ones.


class Heard(NamedTuple):
    question: str
    """Its words, whether or not it is known. Empty if none was heard."""
    asked: Asked | None
    example: Evidence | None
    """Evidence of the shape that the question leads one to expect, if what followed has it."""
    hearing: Hearing


class _Spoken(NamedTuple):
    pieces: list[Samples]
    voice: Voice


@dataclass
class _Draft:
    """A passage whose turns are not yet written down."""

    samples: Samples
    passage: Passage
    turns: list[_Spoken] = field(default_factory=list)


class Listener:
    def __init__(
        self, whisper: ShortWhisper, lessons: Lessons, facts: Facts, tagger: Tagger | None
    ) -> None:
        self._whisper, self._lessons = whisper, lessons
        self.questions = Questions(facts)
        self.sounds = SoundsEar(whisper, lessons.sounds, facts, tagger)
        self._recent: dict[Hashable, _Draft | None] = {}

    def hear(self, audios: Sequence[Samples], written: Sequence[Asked | None]) -> list[Heard]:
        """`written` is the question that comes with each audio as text, if one does."""
        spans = [bursts(audio) for audio in audios]
        openings = [next(iter(parted_by(each, _BETWEEN_RECORDINGS)), []) for each in spans]
        spoken = self.questions.spoken_in(self._whisper, audios, openings)
        drafts, questions, examples = [], [], []
        for number, audio in enumerate(audios):
            asked = spoken[number] or written[number]
            rest = spans[number][len(openings[number]) if spoken[number] else 0 :]
            example = self.questions.example(asked) if asked else None
            expected = self._as_expected(audio, rest, example) if example else None
            drafts.append(expected or list(self._unexpected(audio, rest)))
            questions.append(asked)
            examples.append(example if expected or (example == () and not rest) else None)
        self._write_down(
            {id(d): d for of_audio in drafts for d in of_audio if not d.passage.turns}.values()
        )
        return list(map(self._heard, drafts, questions, examples))

    def _as_expected(
        self, audio: Samples, spans: Sequence[Span], example: Evidence
    ) -> list[_Draft] | None:
        """As many recordings as the example has, parted at the longest pauses, and of its kinds."""
        lengths = pauses(spans)
        longest = sorted(range(len(lengths)), key=lambda at: -lengths[at])[: len(example) - 1]
        groups = parted(spans, [at for at in longest if lengths[at] >= _BETWEEN_RECORDINGS])
        if len(groups) != len(example) or any(is_hiss(whole(g).of(audio)) for g in groups):
            return None
        drafts = [self._remembered(audio, *each) for each in zip(groups, example, strict=True)]
        return [draft for draft in drafts if draft] if all(drafts) else None

    def _remembered(self, audio: Samples, spans: Sequence[Span], like: Recording) -> _Draft | None:
        shape = [(clip.kind, clip.label) for clip in like.clips], bool(like.scene), like.starts
        key = hashlib.sha256(whole(spans).of(audio).tobytes()).digest(), repr(shape)
        if key not in self._recent:
            self._recent = dict([*self._recent.items()][-_REMEMBERED:])
            self._recent[key] = self._recording(audio, spans, like)
        return self._recent[key]

    def _recording(self, audio: Samples, spans: Sequence[Span], like: Recording) -> _Draft | None:
        samples = whole(spans).of(audio)
        if is_ignored(like):
            return _Draft(samples, Passage(sources=({},), events=(0,)))
        if like.starts:
            return self._scene(samples)
        if like.clip.kind in ("sound", "scene"):
            return self._sounds(audio, spans, are_mixed=len({c.label for c in like.clips}) > 1)
        draft = self._speech(audio, spans, like)
        return draft or (
            _Draft(samples, Passage(is_tune=True)) if like.clip.kind == "tune" else None
        )

    def _scene(self, samples: Samples) -> _Draft | None:
        """None if nothing stands out from its background."""
        spans = events_in(samples)
        if not spans:
            return None
        levels = [loudness_db(span.of(samples)) for span in spans]
        quiet = float(np.mean(sorted(levels)[:2]))
        turns: list[_Spoken] = []
        sources: list[Odds[str]] = []
        moments = []
        for span, level in zip(spans, levels, strict=True):
            heard = span.of(samples, _MARGIN)
            start = (span.start - spans[0].start) / SAMPLE_RATE
            moment = Moment(start, span.seconds, level - quiet, turn=None, source=len(sources))
            layers = self._whisper.layers(heard)
            speech = sum(each.seconds for each in self._lessons.speech.spans(layers))
            if speech >= max(_SHORTEST_SENTENCE, span.seconds / 3):
                covered, chance = self._lessons.overlaps.likeliest(layers)
                moment = moment._replace(turn=len(turns), overlap=chance)
                turns.append(_Spoken([heard], _voice_beside(heard, layers, covered, chance)))
                heard = covered.of(heard, _MARGIN)
            sources.append(self.sounds.odds(heard))
            moments.append(moment)
        return _Draft(samples, Passage(sources=tuple(sources), moments=tuple(moments)), turns)

    def _unexpected(self, audio: Samples, spans: Sequence[Span]) -> Iterator[_Draft]:
        """A recording ends at a long pause, and where speech gives way to other sounds."""
        for group in parted_by(spans, _BETWEEN_RECORDINGS):
            start = whole(group).start
            found = self._lessons.speech.spans(self._whisper.layers(whole(group).of(audio)))
            speech = [Span(start + span.start, start + span.end) for span in found]
            for is_speech, run in groupby(group, lambda span: _overlaps(span, speech)):  # noqa: B023
                members = list(run)
                draft = self._speech(audio, members, like=None) if is_speech else None
                yield draft or self._sounds(audio, members, are_mixed=True)

    def _sounds(self, audio: Samples, spans: Sequence[Span], *, are_mixed: bool) -> _Draft:
        samples = whole(spans).of(audio)
        events = [span.of(audio, _MARGIN) for span in joined(spans, _BETWEEN_EVENTS)]
        sources, order = self.sounds.tell_apart(events) if are_mixed else ([], [0])
        sources = sources or [self.sounds.odds(whole(spans).of(audio, _MARGIN))]
        return _Draft(samples, Passage(sources=tuple(sources), events=tuple(order)))

    def _speech(
        self, audio: Samples, spans: Sequence[Span], like: Recording | None
    ) -> _Draft | None:
        """None if nobody speaks."""
        samples = whole(spans).of(audio)
        layers = self._whisper.layers(samples)
        has_scene = bool(like and like.scene) and whole(spans).seconds >= _SHORTEST_OVER_SCENE
        earliest = to_frames(_SCENE_FIRST) if has_scene else 0
        found = self._lessons.speech.spans(layers)
        speech = [Span(max(s.start, earliest), s.end) for s in found if s.end > earliest + FRAME]
        if sum(span.seconds for span in speech) < max(0.15 * whole(spans).seconds, 0.3):
            return None
        edges = [Span(0, 0), *speech, Span(len(samples), len(samples))]
        between = [Span(one.end, after.start) for one, after in pairwise(edges)]
        background = between[0] if has_scene else max(between, key=lambda span: span.seconds)
        scene = None
        if has_scene or (like is None and background.seconds >= _BACKGROUND_ALONE):
            scene = self.sounds.odds(background.of(samples))
        else:  # The level shows a pause more exactly.
            speech = [Span(s.start - spans[0].start, s.end - spans[0].start) for s in spans]

        def voice_in(span: Span) -> Voice:
            first = min(span.start // FRAME, layers.shape[1] - 1)
            return Voice.of(span.of(samples), layers[:, first : span.end // FRAME + 1])

        def sameness(one: Span, other: Span) -> float:
            return self._lessons.voices.sameness(voice_in(one), voice_in(other))

        turns = []
        for turn in turns_of(speech, sameness, len(like.clips) if like else None):
            said = turn.of(samples)
            # Whisper's layers hold something of all that it hears, so each voice is heard alone.
            alone = layers if len(said) == len(samples) else self._whisper.layers(said)
            pieces = [piece.of(samples, 2 * _MARGIN) for piece in transcribable(turn, speech)]
            turns.append(_Spoken(pieces, Voice.of(said, alone)))
        return _Draft(samples, Passage(scene=scene), turns)

    def _write_down(self, drafts: Collection[_Draft]) -> None:
        pieces = [piece for draft in drafts for turn in draft.turns for piece in turn.pieces]
        written = iter(self._whisper.speech(pieces))
        for draft in drafts:
            turns = []
            for spoken in draft.turns:
                parts = [next(written) for _ in spoken.pieces]
                traits = self._lessons.voices.traits_of(spoken.voice)
                turns.append(Turn(" ".join(p.text for p in parts), parts[0].languages, traits))
            draft.passage = replace(draft.passage, turns=tuple(turns))

    def _heard(self, drafts: list[_Draft], asked: Asked | None, example: Evidence | None) -> Heard:
        question = asked.text if asked else ""
        opening = drafts[0].passage.turns if drafts else ()
        if not asked and len(opening) == 1 and "?" in (opening[0].text or ""):
            question, drafts = opening[0].text or "", drafts[1:]
        passages = [draft.passage for draft in drafts]
        comparison = None
        if len(drafts) == 2 and (not example or example[0].clip.kind == "tune"):
            comparison = signals.compare(drafts[0].samples, drafts[1].samples)
        if example is None:
            passages = [_perhaps_tune(passage, comparison) for passage in passages]
        voices = [[turn.voice for turn in draft.turns] for draft in drafts]
        if any(passage.moments for passage in passages):  # Here a speaker may follow themselves.
            voices = [[voice] for of_draft in voices for voice in of_draft]
        hearing = Hearing(tuple(passages), self._lessons.voices.castings(voices), comparison)
        return Heard(question, asked, example, hearing)


def _voice_beside(samples: Samples, layers: Layers, covered: Span, chance: float) -> Voice:
    """Without the stretch that a sound probably covers, if enough is left."""
    start, end = (edge // FRAME for edge in covered)
    if chance < _SURE_OF_OVERLAP or covered.end - covered.start > len(samples) * 2 / 3:
        return Voice.of(samples, layers)
    left = np.delete(samples, np.s_[start * FRAME : end * FRAME])
    return Voice.of(left, np.delete(layers, np.s_[start:end], axis=1))


def _perhaps_tune(passage: Passage, comparison: Comparison | None) -> Passage:
    """Only a tune's account says how it was changed."""
    is_music = all(likeliest(odds) == TUNE for odds in passage.sources)
    is_changed = comparison is not None and any(comparison.effects)
    return Passage(is_tune=True) if passage.sources and (is_music or is_changed) else passage


def _overlaps(span: Span, speech: Sequence[Span]) -> bool:
    """Whether a good part of it is speech."""
    common = sum(max(min(span.end, s.end) - max(span.start, s.start), 0) for s in speech)
    return common >= min(to_frames(0.5), (span.end - span.start) / 2)
