"""Partial views of an item. If a guesser does well from one, the set has a shortcut."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from eartest.bank.store import Bank
from eartest.bank.wording import words_of
from eartest.datasets.audit.cues import Measure
from eartest.datasets.base import Dataset
from eartest.items import Item, slot_values
from eartest.languages import language_chances
from eartest.ordering import grouped

Features = Mapping[str, float]

_WORD_SLOTS = ("utterance", "dialogue")
_SENTENCE_END = re.compile(r"[.?!。？！।]")
_CUES = ("timing", "level", "noise_floor", "copies")
_SURELY_NOT_ENGLISH = 0.01
_LETTERS_OF_A_LONG_WORD = 5
_MOST_COUNTED_IN_COMMON = 2


class Sample(NamedTuple):
    """One template's items, with what was measured in their audio."""

    dataset: Dataset
    items: Sequence[Item]
    measures: Mapping[str, Measure]


class View(NamedTuple):
    features: Callable[[Sample], list[Features] | None]
    """Each item as the guesser sees it, or None if the dataset does not offer this view."""
    guesser: Callable[[], Any]
    """Makes an untrained scikit-learn classifier."""
    fewest_items: int = 0
    parts: tuple[str, ...] = ()
    """Earlier views that it holds. It gives way to one that does better on what they learn from."""


def _of_parts(
    parts_of: Callable[[Dataset, Item], Sequence[str] | None],
) -> Callable[[Sample], list[Features] | None]:
    """Features for each part, each two parts and the whole, alone and with the question."""

    def features(sample: Sample) -> list[Features] | None:
        rows: list[Features] = []
        for item in sample.items:
            parts = parts_of(sample.dataset, item)
            if parts is None:
                return None
            placed = [f"{index}:{part}" for index, part in enumerate(parts)]
            seen = ["", *placed, *map(" ".join, combinations(placed, 2)), " ".join(placed)]
            rows.append(dict.fromkeys([*seen, *(f"{item.question} {s}" for s in seen)], 1.0))
        return rows

    return features


def _words(dataset: Dataset, item: Item) -> Sequence[str]:
    """The sentences after the question. Foreign ones count by the languages they are written in."""
    if item.transcript is None:
        return slot_values(item, *_WORD_SLOTS)
    if item.has_other_words_than_twin and dataset.recipes:
        return _free_words(dataset.recipes.bank, item)
    after_question = item.transcript.removeprefix(item.question)
    sentences = [text for text in map(str.strip, _SENTENCE_END.split(after_question)) if text]
    languages = [_language(sentence) for sentence in sentences]
    if set(languages) <= {"en"}:
        return sentences
    return [f"{len(set(languages))} languages", *languages]


def _free_words(bank: Bank, item: Item) -> list[str]:
    """Each clip's text, and how many long words the first recording shares with the later ones.

    Such texts seldom recur, but one reader's may have names and a subject in common.
    """
    texts = []
    first: set[str] = set()
    later: set[str] = set()
    for track in item.evidence_tracks:
        text = bank.clips[track.clip].text if track.clip in bank.clips else ""
        texts.append(text)
        long_words = (w for w in words_of(text).split() if len(w) >= _LETTERS_OF_A_LONG_WORD)
        (first if track.recording == 1 else later).update(long_words)
    return [f"{min(len(first & later), _MOST_COUNTED_IN_COMMON)} long words in common", *texts]


@lru_cache(maxsize=10_000)
def _language(sentence: str) -> str:
    chances = language_chances(sentence)
    if chances.get("en", 0) > _SURELY_NOT_ENGLISH:
        return "en"
    return max(chances, key=lambda code: chances[code])


def _all_but_words(dataset: Dataset, item: Item) -> Sequence[str] | None:
    if dataset.recipes:
        parts = []
        for track in item.evidence_tracks:
            clip = dataset.recipes.bank.clips.get(track.clip)
            parts.append(f"{clip and (clip.speaker or clip.label)} {track.change}")
        return parts
    if item.pair_id or not item.slots:
        return None
    slots = sorted(item.slots.items())
    return [f"{key} {value}" for key, value in slots if not key.startswith(_WORD_SLOTS)]


def _length_and_loudness(sample: Sample) -> list[Features] | None:
    """Each item's length and RMS, alone and against the mean of those with its question."""
    if any(item.id not in sample.measures for item in sample.items):
        return None
    rows: dict[str, Features] = {}
    for question, items in grouped(sample.items, lambda item: item.question).items():
        measures = [sample.measures[item.id] for item in items]
        usual_seconds = sum(measure.seconds for measure in measures) / len(measures)
        usual_loudness = sum(measure.loudness for measure in measures) / len(measures)
        for item, measure in zip(items, measures, strict=True):
            rows[item.id] = {
                question: 1,
                "seconds": measure.seconds,
                "loudness": measure.loudness,
                "longer": measure.seconds - usual_seconds,
                "louder": measure.loudness - usual_loudness,
            }
    return [rows[item.id] for item in sample.items]


def _of_cues(*names: str) -> Callable[[Sample], list[Features] | None]:
    def features(sample: Sample) -> list[Features] | None:
        rows: list[Features] = []
        for item in sample.items:
            measure = sample.measures.get(item.id)
            if measure is None or measure.cues is None:
                return None
            # The slots say what the question asks in a form that carries over to other sets.
            asked = [f"{key}={value}" for key, value in item.slots.items()] if item.pair_id else []
            row: dict[str, float] = dict.fromkeys(asked or [item.question], 1)
            for name in names:
                row.update((f"{name} {n}", x) for n, x in enumerate(measure.cues[name].tolist()))
            rows.append(row)
        return rows

    return features


def _recipe(sample: Sample) -> list[Features] | None:
    """The question, and which clips, voices and changes are heard where, without their facts."""
    if sample.dataset.recipes is None:
        return None
    clips = sample.dataset.recipes.bank.clips
    rows: list[Features] = []
    for item in sample.items:
        row = {item.question: 2.0}
        for place, track in enumerate(item.evidence_tracks):
            speaker = clips[track.clip].speaker if track.clip in clips else ""
            parts = (track.clip, speaker, track.change)
            row |= {f"{place}:{part}": 1.0 for part in parts if part}
        rows.append(row)
    return rows


def _regression() -> Any:
    return LogisticRegression(C=10, solver="liblinear", random_state=0)


def _tree() -> Any:
    return DecisionTreeClassifier(min_samples_leaf=3, random_state=0)


def _forest() -> Any:
    return RandomForestClassifier(
        30, min_samples_leaf=2, max_features=0.2, oob_score=True, random_state=0
    )


def _lookup() -> Any:
    return KNeighborsClassifier(1, algorithm="brute")


_FEWEST_FOR_A_FOREST = 20

VIEWS = {
    "question": View(_of_parts(lambda dataset, item: ()), _regression),
    "words": View(_of_parts(_words), _regression),
    "all_but_words": View(_of_parts(_all_but_words), _regression),
    "length_loudness": View(_length_and_loudness, _tree),
    **{cue: View(_of_cues(cue), _forest, _FEWEST_FOR_A_FOREST) for cue in _CUES},
    # Among all the figures, a forest misses the few that tell only together with the question.
    "waveform": View(_of_cues(*_CUES), _forest, _FEWEST_FOR_A_FOREST, parts=_CUES),
    "recipe": View(_recipe, _lookup),
}
