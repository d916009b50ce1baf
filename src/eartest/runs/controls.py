"""What is put to the model for an item: the clip itself, or a control that takes one difficulty away."""

from typing import NamedTuple

from eartest.audio.io import Samples
from eartest.audio.mix import with_noise
from eartest.datasets.base import Dataset
from eartest.datasets.describe import describe
from eartest.datasets.generated import GeneratedDataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Backend
from eartest.ordering import rank
from eartest.runs.settings import Protocol

TEXT_ONLY = ("transcript", "described")
_FROM_RECIPES = ("question-only", "described", "text-question")


class UnsupportedControlError(EartestError):
    pass


class Stimulus(NamedTuple):
    prompt: str
    audio: Samples | None


def require_support(control: str | None, dataset: Dataset, backend: Backend) -> None:
    if control in _FROM_RECIPES and not isinstance(dataset, GeneratedDataset):
        problem = "needs recipes, which only a folder from `eartest generate` has"
    elif control == "transcript" and any(item.transcript is None for item in dataset.items):
        problem = "needs transcripts, which this dataset lacks"
    elif control in TEXT_ONLY and not backend.takes_text_alone:
        problem = f"sends no audio, and {backend.name} refuses such requests"
    else:
        return
    raise UnsupportedControlError(f"The control {control} {problem}.")


def stimulus(dataset: Dataset, item: Item, protocol: Protocol) -> Stimulus:
    prompt = protocol.text
    match protocol.control, dataset:
        case "noisy", _:
            return Stimulus(
                prompt,
                with_noise(dataset.audio(item), protocol.noise_snr, rank(item.pair_id or item.id)),
            )
        case "transcript", _:
            return Stimulus(
                f"{prompt}\n\nIn place of the audio, here is its transcript: {item.transcript}",
                None,
            )
        case "described", GeneratedDataset(bank=bank):
            account = f"Question: {item.question}\n{describe(bank, item)}"
            return Stimulus(
                f"{prompt}\n\nIn place of the audio, here is a written account of it.\n{account}",
                None,
            )
        case "question-only", GeneratedDataset() as generated:
            return Stimulus(
                prompt,
                generated.render(
                    [t for t in item.tracks if t.role == "question"], item.frames or 0
                ),
            )
        case "text-question", GeneratedDataset():
            asked = max(
                track.start + track.frames for track in item.tracks if track.role == "question"
            )
            return Stimulus(
                f"{prompt}\n\nThe question is: {item.question}", dataset.audio(item)[asked:]
            )
    return Stimulus(prompt, dataset.audio(item))
