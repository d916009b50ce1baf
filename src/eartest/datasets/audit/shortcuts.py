"""How well the answer can be guessed from part of an item that the guesser has not seen."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn import config_context
from sklearn.feature_extraction import DictVectorizer

from eartest.datasets.audit.views import VIEWS, Features, Sample, View
from eartest.items import Item
from eartest.ordering import grouped, rank

_FOLDS = 5
_FALSE_ALARM = 0.001  # For one template and view; some fifty templates are tested.
_DENSE_FROM = 0.2

Flags = NDArray[np.bool_]


class Guess(NamedTuple):
    right: int
    items: int

    @property
    def accuracy(self) -> float:
        return self.right / self.items

    @property
    def beats_chance(self) -> bool:
        return bool(binomtest(self.right, self.items, alternative="greater").pvalue < _FALSE_ALARM)


class _Trial(NamedTuple):
    """A guesser's result on one share of the items."""

    right: int
    promise: float
    """A forest's out-of-bag accuracy, which owes nothing to the items that it is tested on."""


def guess_within(sample: Sample) -> dict[str, Guess]:
    """From each view that the sample supports, with a fifth of its families held out at a time."""
    folds = _folds(sample.items)
    if folds is None:
        return {}
    labels = _labels(sample.items)
    trials = {}
    for name, view in VIEWS.items():
        if len(labels) >= view.fewest_items and (features := view.features(sample)):
            matrix = _matrix(features)
            trials[name] = [_try(view, matrix, labels, folds == fold) for fold in np.unique(folds)]
    return _guesses(trials, len(labels))


def guess_across(training: Sample, tested: Sample) -> dict[str, Guess]:
    """From each view that both samples support, having learnt from all of `training`."""
    labels = _labels([*training.items, *tested.items])
    is_tested = np.arange(len(labels)) >= len(training.items)
    trials = {}
    for name, view in VIEWS.items():
        learnt_from, shown = view.features(training), view.features(tested)
        if learnt_from and shown:
            trials[name] = [_try(view, _matrix(learnt_from + shown), labels, is_tested)]
    return _guesses(trials, len(tested.items))


def _guesses(trials: Mapping[str, Sequence[_Trial]], items: int) -> dict[str, Guess]:
    """On each share of the items, a view takes the most promising of itself and its parts."""
    guesses = {}
    for name in trials:
        rivals = zip(*(trials[each] for each in (name, *VIEWS[name].parts)), strict=True)
        chosen = (max(tried, key=lambda trial: trial.promise) for tried in rivals)
        guesses[name] = Guess(sum(trial.right for trial in chosen), items)
    return guesses


def pooled(by_template: Iterable[Mapping[str, Guess]]) -> dict[str, Guess]:
    """Each view's guesses, summed over the templates that support it."""
    totals: dict[str, Guess] = {}
    for guesses in by_template:
        for name, guess in guesses.items():
            total = totals.get(name, Guess(0, 0))
            totals[name] = Guess(total.right + guess.right, total.items + guess.items)
    return {name: totals[name] for name in VIEWS if name in totals}


def accuracies(guesses: Mapping[str, Guess]) -> dict[str, float | None]:
    """For every view, with None where there is no guess."""
    return {name: guesses[name].accuracy if name in guesses else None for name in VIEWS}


def _labels(items: Sequence[Item]) -> Flags:
    return np.array([item.answer == "yes" for item in items])


def _folds(items: Sequence[Item]) -> NDArray[np.int_] | None:
    """Families stay together, and are dealt out by answer so that every fold is balanced."""
    families = grouped(items, lambda item: item.family)
    if len(families) < 2:
        return None
    order = sorted(families, key=lambda name: (_labels(families[name]).sum(), rank(name)))
    fold_of = {name: turn % _FOLDS for turn, name in enumerate(order)}
    return np.array([fold_of[item.family] for item in items])


def _matrix(features: list[Features]) -> Any:
    matrix = DictVectorizer().fit_transform(features)
    if matrix.nnz > _DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        return matrix.toarray()  # Trees grow faster on a dense one.
    # Some of scikit-learn's classifiers refuse the 64-bit indices that it has just made.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def _try(view: View, matrix: Any, labels: Flags, is_tested: Flags) -> _Trial:
    """Guess the tested rows after learning from the others."""
    learnt = labels[~is_tested]
    if len(set(learnt)) == 1:
        return _Trial(int((labels[is_tested] == learnt[0]).sum()), promise=0)
    with config_context(skip_parameter_validation=True):
        guesser = view.guesser().fit(matrix[~is_tested], learnt)
        guessed = guesser.predict(matrix[is_tested])
    return _Trial(int((guessed == labels[is_tested]).sum()), getattr(guesser, "oob_score_", 0))
