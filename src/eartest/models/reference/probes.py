"""The two small models that the ears fit on Whisper's layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from eartest.audio.io import Decibels, Samples
from eartest.models.reference.whisper import FRAME

Rows: TypeAlias = NDArray[np.float32]

_QUIETEST_COUNTED: Decibels = 25


@dataclass(frozen=True)
class Classifier:
    """A logistic regression, in which every label is as likely beforehand."""

    labels: list[str]
    weights: Rows
    bias: Rows

    @classmethod
    def fit(cls, rows: Rows, labels: Sequence[str], freedom: float) -> Self:
        """The less `freedom` it has, the smaller its weights stay."""
        from sklearn.linear_model import LogisticRegression

        centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-5
        model = LogisticRegression(C=freedom, class_weight="balanced", max_iter=1000)
        model.fit((rows - centre) / spread, labels)
        weights = (model.coef_ / spread).T.astype(np.float32)
        bias = (model.intercept_ - centre @ weights).astype(np.float32)
        return cls(model.classes_.tolist(), weights, bias)

    def chances(self, rows: Rows) -> dict[str, Rows]:
        """Of each label, for each row."""
        logits = rows @ self.weights + self.bias
        if len(self.labels) == 2:  # The one logit is that of the second.
            chances = expit(np.concatenate([-logits, logits], axis=-1))
        else:
            chances = softmax(logits, axis=-1)
        return dict(zip(self.labels, chances.T, strict=True))


@dataclass(frozen=True)
class Space:
    """Directions in which whatever varies within one source counts for little.

    The product of two places in it says how alike they are, from -1 to 1.
    """

    centre: Rows
    axes: Rows

    @classmethod
    def fit(cls, centre: Rows, within: Rows, caution: float) -> Self:
        """`within` is the covariance within sources. `caution` is added to each variance."""
        spread = np.sqrt(np.diag(within)) + 1e-4
        variances, axes = np.linalg.eigh(within / np.outer(spread, spread))
        axes = axes / np.sqrt(np.maximum(variances, 0) + caution) / spread[:, None]
        return cls(centre, axes.astype(np.float32))

    def place(self, rows: Rows) -> Rows:
        return unit((rows - self.centre) @ self.axes)


def unit(rows: Rows) -> Rows:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9), np.float32)


def covariance_within(rows: Rows, sources: Sequence[str]) -> Rows:
    names, deviations = np.array(sources), rows.copy()
    for name in set(sources):
        deviations[names == name] -= rows[names == name].mean(axis=0)
    return np.asarray(deviations.T @ deviations / len(rows))


def is_loud(samples: Samples, frames: int) -> NDArray[np.bool_]:
    """For each of Whisper's frames, whether it is loud enough to say much of its source."""
    padded = np.pad(samples, (0, max(frames * FRAME - len(samples), 0)))[: frames * FRAME]
    power = np.square(padded).reshape(frames, FRAME).mean(axis=1)
    return np.asarray(power >= power.max() / 10 ** (_QUIETEST_COUNTED / 10))
