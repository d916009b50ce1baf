"""From a hearing, with its doubts, to evidence that a rule can read, and to the chance of yes."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product, repeat
from typing import Any

import numpy as np
from scipy.special import expit

from eartest.audio.io import Decibels, to_frames
from eartest.bank.clips import Clip
from eartest.bank.facts import GENDERS, TRAITS, Facts
from eartest.datasets.describe import UNTOLD, Account
from eartest.models.reference.expecting import is_ignored
from eartest.models.reference.hearing import (
    AGES,
    Comparison,
    Hearing,
    Moment,
    Odds,
    Passage,
    Relation,
    Turn,
    likeliest,
)
from eartest.models.reference.imagining import Imagination, accents_of, person
from eartest.models.reference.signals import CHANGE_PAIRS
from eartest.models.reference.sounds import TUNE, is_audible
from eartest.models.reference.words import Asked, nearest_text
from eartest.tasks.template import Evidence, Recording

_WORLDS = 2000
_WORLDS_OF_SCENE = 800
_ANIMAL_ODDS, _NAMED_ODDS = 5, 30  # Of a sound in a scene, against any other, before it is heard.
_LOUD_FROM: Decibels = 8
_STEEPNESS_OF_OVERLAP, _EVEN_OVERLAP = 15, 0.6
_MOST_PALETTES = 200
_LEAST_CHANCE = 0.01  # Of a trait or a language, below which it is not worth imagining.


def account_of(hearing: Hearing, facts: Facts) -> Account:
    """The likeliest reading of everything. What is not known is left out."""
    imagined = Imagination(facts)
    speech = iter(_likeliest_speech(hearing, imagined))
    evidence = []
    for number, passage in enumerate(hearing.passages):
        clips = [next(speech) for _ in passage.turns]
        clips += [imagined.sound(_best(_labels(passage.sources[at]))) for at in passage.events]
        if passage.moments:
            sounds = [imagined.sound(_best(_labels(odds))) for odds in passage.sources]
            evidence.append(_as_heard(passage.moments, clips, sounds, imagined))
            continue
        if passage.is_tune:
            clips = [imagined.sound(_name_of_tune(number, hearing.comparison), "tune")]
        scene = None
        if passage.scene is not None:
            scene = imagined.sound(_best(passage.scene and _labels(passage.scene, _places(facts))))
        evidence.append(Recording(tuple(clips), scene))
    effects = hearing.comparison.effects if hearing.comparison else [()] * len(evidence)
    return Account(imagined.bank(), tuple(evidence), effects)


def _as_heard(
    moments: Sequence[Moment], said: Sequence[Clip], sounds: Sequence[Clip], imagined: Imagination
) -> Recording:
    """A scene. Only the middle of a sound that overlaps speech is known, and not its ends."""
    timed = []
    for start, seconds, gain, turn, source, overlap in moments:
        clip = said[turn] if turn is not None else sounds[source or 0]
        timed.append(
            (imagined.lasting(clip, to_frames(seconds)), start, gain * (gain > _LOUD_FROM))
        )
        if source is not None and _chance_of(overlap) > 0.5:
            inner = imagined.lasting(sounds[source], to_frames(seconds / 3))
            timed.append((inner, start + seconds / 3, 0))
    clips, starts, gains = zip(*timed, strict=True)
    return Recording(clips, starts=starts, gains=gains)


def _chance_of(overlap: float) -> float:
    """The finder's score for its best frames is often middling where there is no sound."""
    return overlap and float(expit(_STEEPNESS_OF_OVERLAP * (overlap - _EVEN_OVERLAP)))


def _likeliest_speech(hearing: Hearing, imagined: Imagination) -> Iterator[Clip]:
    turns = hearing.turns
    casting = likeliest(hearing.castings) if hearing.castings else None
    for number, turn in enumerate(turns):
        first = turns[casting[number]] if casting else turn
        traits = {trait: _best(first.traits.get(trait, {})) for trait in TRAITS}
        if (language := _best(turn.language)) != "english":
            traits["accent"] = ""
        speaker = person(casting[number] if casting else UNTOLD, language, **traits)
        yield imagined.speech(speaker, turn.text or "")


def _name_of_tune(number: int, comparison: Comparison | None) -> str:
    if comparison is None:
        return f"tune {number}"
    if not comparison.odds:
        return UNTOLD
    same = sum(chance for relation, chance in comparison.odds.items() if relation.is_same)
    return f"tune {0 if same > 0.5 else number}"


def _best(odds: Odds[str]) -> str:
    return likeliest(odds) if odds else ""


def chance_of_yes(hearing: Hearing, asked: Asked, example: Evidence, facts: Facts) -> float | None:
    """None if the rule has an answer for no reading of what was heard."""
    if len(hearing.passages) != len(example):
        return None
    if not example:
        known = asked.template.rule(Imagination(facts).bank(), asked.slots, ())
        return None if known is None else float(known)
    yes, no = _answers(hearing, asked, example, facts)
    if not yes and not no:
        return None
    usual = 0.5
    heard = [like for like in example if not (like.starts or is_ignored(like))]
    if any(like.scene or like.clip.kind in ("sound", "scene") for like in heard):
        # Of all sounds few are a mammal's, yet a set says yes as often as no. So what counts is
        # how far the sounds that were heard move the odds.
        deaf_yes, deaf_no = _answers(hearing.without(["sounds"]), asked, example, facts)
        if deaf_yes and deaf_no:
            usual = deaf_yes / (deaf_yes + deaf_no)
    # One further world is split between the answers, so that no chance is 0 or 1.
    for_yes, for_no = yes / usual + 1, no / (1 - usual) + 1
    return round(for_yes / (for_yes + for_no), 4)


def _answers(hearing: Hearing, asked: Asked, example: Evidence, facts: Facts) -> tuple[int, int]:
    """In how many of the worlds the rule says yes, and in how many no."""
    imagined = Imagination(facts)
    worlds = Counter(_Worlds(hearing, asked, facts, imagined).evidence(example))
    bank = imagined.bank()
    answers: Counter[bool | None] = Counter()
    for evidence, count in worlds.items():
        with suppress(LookupError, ValueError):  # Such as for words that are no line of the script.
            answers[asked.template.rule(bank, asked.slots, evidence)] += count
    return answers[True], answers[False]


class _Worlds:
    """Draws many readings of a hearing at once. Each list has one entry for each world."""

    def __init__(self, hearing: Hearing, asked: Asked, facts: Facts, imagined: Imagination) -> None:
        self._hearing, self._facts, self._imagined = hearing, facts, imagined
        self._named = [
            word for value in asked.slots.values() for word in value.split() if word in facts.things
        ]
        self._random = np.random.default_rng(0)
        self._said: list[str] = []
        self._traits = [self._traits_of(turn) for turn in hearing.turns]
        turns = range(len(hearing.turns))
        any_casting = (
            casting
            for casting in product(*(range(turn + 1) for turn in turns))
            if all(casting[first] == first for first in casting)
        )
        self._castings = self._draw(hearing.castings or dict.fromkeys(any_casting, 1))

    def evidence(self, example: Evidence) -> Iterator[Evidence]:
        if example[0].clip.kind == "tune":
            return self._versions()
        pairs = zip(self._hearing.passages, example, strict=True)
        return zip(*(self._recordings(passage, like) for passage, like in pairs), strict=True)

    def _versions(self) -> Iterator[Evidence]:
        comparison = self._hearing.comparison
        any_relation = (Relation(*each) for each in product((True, False), CHANGE_PAIRS))
        one, other = (self._imagined.sound(f"tune {number}", "tune") for number in range(2))
        odds = (comparison and comparison.odds) or dict.fromkeys(any_relation, 1)
        for is_same, (first, second) in self._draw(odds):
            later = one if is_same else other
            yield Recording((one,), change=first), Recording((later,), change=second)

    def _recordings(self, passage: Passage, like: Recording) -> Iterator[Recording]:
        if is_ignored(like):
            return repeat(like, _WORLDS)
        if passage.moments:
            return self._scenes(passage, like)
        if passage.turns:
            clips = [self._speech(turn, like.clip) for turn in passage.turns]
        else:
            sources = self._sources(passage, like)
            clips = [sources[source] for source in passage.events]
        scenes: Sequence[Clip | None] = [None] * _WORLDS
        if passage.scene is not None:
            scenes = self._sounds(_labels(passage.scene, _places(self._facts)))
        return map(Recording, zip(*clips, strict=True), scenes)

    def _scenes(self, passage: Passage, like: Recording) -> Iterator[Recording]:
        """Differences in length and level are drawn larger, since a rule wants wide margins."""
        said = [self._speech(turn, like.clip) for turn in passage.turns]
        usual = {
            label: (_ANIMAL_ODDS if thing.kind == "animal" else 1)
            * (_NAMED_ODDS if label in self._named else 1)
            for label, thing in self._facts.things.items()
            if is_audible(self._facts, label) and not thing.where
        }
        sounds = [
            self._sounds(
                {label: usual[label] * each for label, each in _labels(odds, usual).items()}
            )
            for odds in passage.sources
        ]
        chances = [(_chance_of(m.overlap), expit(m.gain - _LOUD_FROM)) for m in passage.moments]
        holds = self._random.random((_WORLDS, len(chances), 2)) < chances
        for world, of_moments in enumerate(holds[:_WORLDS_OF_SCENE].tolist()):
            timed, now = [], 0.0
            for moment, (is_overlapped, is_loud) in zip(passage.moments, of_moments, strict=True):
                sound = sounds[moment.source or 0][world] if sounds else None
                clip = sound if moment.turn is None else said[moment.turn][world]
                assert clip is not None
                seconds = max(moment.seconds, 0.3 if moment.turn is None else 1) ** 2
                timed.append((self._imagined.lasting(clip, to_frames(seconds)), now, 20 * is_loud))
                if sound and is_overlapped:
                    timed.append((self._imagined.lasting(sound, to_frames(0.1)), now + 0.4, 0))
                now += seconds + 1
            clips, starts, gains = zip(*timed, strict=True)
            yield Recording(clips, starts=starts, gains=gains)

    def _speech(self, turn: Turn, like: Clip) -> list[Clip]:
        number, lines = len(self._said), self._facts.lines
        use = lines[like.text].use if like.text in lines else "foreign"
        # A part does not say whether words about a place are one line or a dialogue.
        uses = (use, "dialogue") if use == "scene" else (use,)
        script = [text for text, line in lines.items() if line.use in uses] or [""]
        is_scripted = use not in ("neutral", "foreign")
        self._said.append(nearest_text(turn.text or "", [*script, *self._said], is_scripted))
        texts = self._draw(dict.fromkeys(script if turn.text is None else self._said[-1:], 1))
        languages = ["english"] * _WORLDS
        if use == "foreign":
            any_language = (c.language for c in self._facts.countries.values() if c.language)
            languages = self._draw(_likely(turn.language) or dict.fromkeys(any_language, 1))
        clips = []
        for world, (casting, text, language) in enumerate(
            zip(self._castings, texts, languages, strict=True)
        ):
            voice = casting[number]
            speaker = person(voice, language, *self._traits[voice][world])
            clips.append(self._imagined.speech(speaker, text))
        return clips

    def _traits_of(self, turn: Turn) -> list[tuple[str, ...]]:
        values = {"gender": GENDERS, "accent": accents_of(self._facts), "age": AGES}
        drawn = (
            self._draw(_likely(turn.traits.get(trait, {})) or dict.fromkeys(values[trait], 1))
            for trait in values
        )
        return list(zip(*drawn, strict=True))

    def _sources(self, passage: Passage, like: Recording) -> list[list[Clip]]:
        """Events that are counted are of a few kinds, and those that are named are among them."""
        things, kinds = self._facts.things, len({clip.label for clip in like.clips})
        if kinds == 1:
            labels = [label for label in things if is_audible(self._facts, label)]
            return [self._sounds(_labels(passage.sources[0], labels))] * len(passage.sources)
        countable = [label for label, thing in things.items() if thing.events]
        sources = [_labels(odds, countable) for odds in passage.sources]
        others = [label for label in countable if label not in self._named]
        rests = combinations(others, max(kinds - len(self._named), 0))
        palettes = Counter(
            {
                palette: math.prod(sum(odds.get(label, 0) for label in palette) for odds in sources)
                for palette in ((*self._named, *rest) for rest in rests)
            }
        )
        chosen = self._draw(dict(palettes.most_common(_MOST_PALETTES)))
        drawn = []
        for odds in sources:
            within = {
                palette: iter(self._sounds(_labels(odds, palette), count))
                for palette, count in Counter(chosen).items()
            }
            drawn.append([next(within[palette]) for palette in chosen])
        return drawn

    def _sounds(self, odds: Odds[str], count: int = _WORLDS) -> list[Clip]:
        return self._draw({self._imagined.sound(label): o for label, o in odds.items()}, count)

    def _draw(self, odds: Odds[Any], count: int = _WORLDS) -> list[Any]:
        """Each value about as often as its chance says, in a random order."""
        values, bounds = list(odds), np.cumsum(list(odds.values()))
        shares = (self._random.permutation(count) + self._random.random()) / count
        return [values[at] for at in np.searchsorted(bounds, shares * bounds[-1]).tolist()]


def _labels(odds: Odds[str], among: Collection[str] | None = None) -> Odds[str]:
    """The odds of only some labels, or else of all that are no tune. Unknown ones are even."""
    if among is None:
        return {label: each for label, each in odds.items() if label != TUNE}
    return {label: odds.get(label, 0) if odds else 1 for label in among}


def _places(facts: Facts) -> list[str]:
    """The labels that a background may have."""
    return [label for label, thing in facts.things.items() if thing.where]


def _likely(odds: Odds[str]) -> Odds[str]:
    return {value: chance for value, chance in odds.items() if chance >= _LEAST_CHANCE}
