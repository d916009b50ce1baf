"""Models that score audio for each of AudioSet's classes, which `--tagger` names."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Samples, resample, to_frames
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError
from eartest.models.local import weights
from eartest.models.options import ModelOptions
from eartest.models.own import imported, source_of

_SHORTEST = to_frames(1)


class Tagger(ABC):
    """It says what it is as a `Backend` does."""

    name: str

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

    def scores(self, samples: Samples, wanted: Collection[str]) -> dict[str, float]:
        """Its score for each of the `wanted` classes that it has."""
        padded = np.pad(samples, (0, max(_SHORTEST - len(samples), 0)))
        try:
            tagged = self._tag(padded)
            if not isinstance(tagged, Mapping):
                raise TypeError(f"it returned {type(tagged).__name__}, and not a score by name")
            scores = {name: float(tagged[name]) for name in wanted if name in tagged}
        except EartestError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {weights.one_line(error)}"
            raise FatalModelError(f"The tagger {self.name} failed: {cause}") from error
        if not scores:
            raise FatalModelError(
                f"The tagger {self.name} scores none of the classes in the `audioset` column of "
                "things.csv. It must use AudioSet's names, such as 'Dog'."
            )
        for name, score in scores.items():
            if not 0 <= score <= 1:
                raise FatalModelError(
                    f"The tagger {self.name} gave {name!r} the score {score:g}. "
                    "A score must be from 0 to 1, and not a logit."
                )
        return scores


class _Function(Tagger):
    def __init__(self, target: str) -> None:
        self.name = f"python:{target}"
        self._function, self._source = imported(target), source_of(target)

    def whereabouts(self) -> dict[str, str]:
        return self._source

    def _tag(self, samples: Samples) -> Any:
        return self._function(samples)


class _Weights(Tagger):
    def __init__(self, repo: str, options: ModelOptions) -> None:
        self.name = repo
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
