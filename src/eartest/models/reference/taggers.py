"""Models that score audio for each of AudioSet's classes, which `--tagger` names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Samples, resample, to_frames
from eartest.bank.facts import Thing
from eartest.bank.labels import classes_of
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError
from eartest.models.local import weights
from eartest.models.options import ModelOptions
from eartest.models.own import imported, source_of

_SHORTEST, _PAUSE = to_frames(1.5), to_frames(0.3)


class Tagger(ABC):
    """It says what it is as a `Backend` does."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._offered: frozenset[str] = frozenset()
        self._classes: dict[str, list[str]] = {}

    def identity(self) -> dict[str, Any]:
        return {"model": self.name}

    @abstractmethod
    def whereabouts(self) -> dict[str, str]: ...

    def served_as(self) -> str | None:
        return None

    def start(self) -> None:  # noqa: B027
        """Load any weights."""

    @abstractmethod
    def _tag(self, samples: Samples) -> Any: ...

    def has_class_for(self, label: str) -> bool:
        return bool(self._classes.get(label))

    def scores(self, samples: Samples, things: Sequence[Thing]) -> dict[str, float]:
        """For each label that it has classes for, the highest score among them."""
        if len(samples) < _SHORTEST:  # A tagger misses a short sound that comes only once.
            samples = np.resize(np.pad(samples, (0, _PAUSE)), 2 * _SHORTEST)
        try:
            tagged = self._tag(samples)
            if not isinstance(tagged, Mapping):
                raise TypeError(f"it returned {type(tagged).__name__}, and not a score by name")
            scores = {str(name): float(score) for name, score in tagged.items()}
        except EartestError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {weights.one_line(error)}"
            raise FatalModelError(f"The tagger {self.name} failed: {cause}") from error
        for name, score in scores.items():
            if not 0 <= score <= 1:
                raise FatalModelError(
                    f"The tagger {self.name} gave {name!r} the score {score:g}. "
                    "A score must be from 0 to 1, and not a logit."
                )
        if (offered := frozenset(scores)) != self._offered:
            self._offered = offered
            self._classes = {thing.label: classes_of(thing, offered) for thing in things}
        if not any(self._classes.values()):
            raise FatalModelError(
                f"The tagger {self.name} has no class for any label of the bank. It must use "
                "AudioSet's names, such as 'Dog'."
            )
        tagged_as = self._classes.items()
        return {label: max(scores[name] for name in names) for label, names in tagged_as if names}


class _Function(Tagger):
    def __init__(self, target: str) -> None:
        super().__init__(f"python:{target}")
        self._function, self._source = imported(target), source_of(target)

    def whereabouts(self) -> dict[str, str]:
        return self._source

    def _tag(self, samples: Samples) -> Any:
        return self._function(samples)


class _Weights(Tagger):
    def __init__(self, repo: str, options: ModelOptions) -> None:
        super().__init__(repo)
        self._options = options

    def identity(self) -> dict[str, Any]:
        stamps = weights.weight_stamps(Path(self.name))
        return super().identity() | weights.stamped_identity(stamps, self._options)

    def whereabouts(self) -> dict[str, str]:
        return weights.folder_settings(Path(self.name))

    def served_as(self) -> str | None:
        return weights.hub_revision(self.name)

    def start(self) -> None:
        with weights.loading(self.name) as transformers:
            self._extractor = transformers.AutoFeatureExtractor.from_pretrained(
                self.name, trust_remote_code=self._options.trust_remote_code
            )
            load = transformers.AutoModelForAudioClassification.from_pretrained
            self._model = weights.load_weights(load, self.name, self._options)

    def _tag(self, samples: Samples) -> dict[str, float]:
        with weights.running(self.name, self._options):
            rate = self._extractor.sampling_rate
            inputs = self._extractor(
                resample(samples, SAMPLE_RATE, rate), sampling_rate=rate, return_tensors="pt"
            )
            logits = self._model(**inputs.to(self._model.device, self._model.dtype)).logits[0]
        names = self._model.config.id2label
        return {names[number]: score for number, score in enumerate(logits.sigmoid().tolist())}


def tagger_named(name: str, options: ModelOptions) -> Tagger:
    """`name` is `python:MODULE:FUNCTION`, or a repository or folder. No weights load yet."""
    if name.startswith("python:"):
        return _Function(name.removeprefix("python:"))
    return _Weights(name.removeprefix("hf:"), options)
