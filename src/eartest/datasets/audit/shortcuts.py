"""How well the answer can be guessed from part of an item that the guesser has not seen."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from eartest.datasets.audit.defects import Measure
from eartest.datasets.base import Dataset
from eartest.datasets.slots import slot_values
from eartest.items import Item
from eartest.ordering import grouped, rank

VIEWS = ("question", "words", "all_but_words", "length_loudness")
_FOLDS = 5
_WORD_SLOTS = ("utterance", "dialogue")
_FALSE_ALARM = 0.001  # For one template and view; some fifty templates are tested.

Features = dict[str, float]


class Guess(NamedTuple):
    right: int
    items: int

    @property
    def accuracy(self) -> float:
        return self.right / self.items

    @property
    def beats_chance(self) -> bool:
        return bool(binomtest(self.right, self.items, alternative="greater").pvalue < _FALSE_ALARM)


def guess_template(
    dataset: Dataset, items: Sequence[Item], measures: Mapping[str, Measure]
) -> dict[str, Guess]:
    """The views that this template's items support."""
    folds = _folds(items)
    if folds is None:
        return {}
    labels = np.array([item.answer == "yes" for item in items])
    views: dict[str, Callable[[Item], Sequence[str] | None]] = {
        "question": lambda item: (),
        "words": _words,
        "all_but_words": lambda item: _all_but_words(dataset, item),
    }
    guesses = {}
    for view, parts_of in views.items():
        parts = [parts_of(item) for item in items]
        if None not in parts:
            features = [
                _crossed(item.question, seen or ()) for item, seen in zip(items, parts, strict=True)
            ]
            guesses[view] = _held_out(
                LogisticRegression(C=10, solver="liblinear", random_state=0),
                features,
                labels,
                folds,
            )
    if all(item.id in measures for item in items):
        tree = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
        guesses["length_loudness"] = _held_out(tree, _measured(items, measures), labels, folds)
    return guesses


def _words(item: Item) -> Sequence[str]:
    if item.transcript is None:
        return slot_values(item, *_WORD_SLOTS)
    return item.transcript.removeprefix(item.question).replace("?", ".").split(".")[:-1] or [
        item.transcript
    ]


def _all_but_words(dataset: Dataset, item: Item) -> Sequence[str] | None:
    if dataset.recipes:
        parts = []
        for track in item.tracks[1:]:
            clip = dataset.recipes.bank.clips.get(track.clip)
            parts.append(f"{clip and (clip.speaker or clip.label)} {track.change}")
        return parts
    if item.pair_id or not item.slots:
        return None
    return [
        f"{key} {value}"
        for key, value in sorted(item.slots.items())
        if not key.startswith(_WORD_SLOTS)
    ]


def _crossed(question: str, parts: Sequence[str]) -> Features:
    """Each part, each two parts and the whole, alone and together with the question."""
    placed = [f"{index}:{part}" for index, part in enumerate(parts)]
    seen = ["", *placed, *map(" ".join, combinations(placed, 2)), " ".join(placed)]
    return dict.fromkeys([*seen, *(f"{question} {entry}" for entry in seen)], 1.0)


def _measured(items: Sequence[Item], measures: Mapping[str, Measure]) -> list[Features]:
    by_question = grouped(items, lambda item: item.question)
    usual = {
        question: np.mean([measures[i.id] for i in members], axis=0)
        for question, members in by_question.items()
    }
    features = []
    for item in items:
        seconds, loudness = measures[item.id]
        longer, louder = np.subtract(measures[item.id], usual[item.question])
        features.append(
            {
                item.question: 1,
                "seconds": seconds,
                "loudness": loudness,
                "longer": longer,
                "louder": louder,
            }
        )
    return features


def _folds(items: Sequence[Item]) -> NDArray[np.int_] | None:
    """Families stay together, and are dealt out by answer so that every fold is balanced."""
    families = grouped(items, lambda item: item.family)
    if len(families) < 2:
        return None
    order = sorted(
        families, key=lambda name: (sum(i.answer == "yes" for i in families[name]), rank(name))
    )
    fold_of = {
        item.id: index % _FOLDS for index, name in enumerate(order) for item in families[name]
    }
    return np.array([fold_of[item.id] for item in items])


def _held_out(
    guesser: Any, features: list[Features], labels: NDArray[np.bool_], folds: NDArray[np.int_]
) -> Guess:
    matrix = DictVectorizer().fit_transform(features)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    right = 0
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        mixed = len(set(labels[train])) == 2
        guessed = (
            guesser.fit(matrix[train], labels[train]).predict(matrix[test])
            if mixed
            else labels[train][0]
        )
        right += int((guessed == labels[test]).sum())
    return Guess(right, len(labels))
