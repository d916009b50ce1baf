"""What is put to the model for an item: its audio, or a control that takes a difficulty away."""

from typing import NamedTuple

from eartest.audio.degrading import over_telephone, with_reverb
from eartest.audio.io import Samples
from eartest.audio.mix import with_noise
from eartest.datasets.base import Dataset
from eartest.datasets.describe import describe, in_place_of_audio
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Backend
from eartest.ordering import rank
from eartest.runs.condition import QUESTION_SLOT, TEXT_ONLY, Condition

_FROM_RECIPES = ("question-only", "described", "text-question")


class UnsupportedControlError(EartestError):
    pass


class Stimulus(NamedTuple):
    prompt: str
    audio: Samples | None


def require_support(control: str | None, dataset: Dataset, backend: Backend) -> None:
    if control in _FROM_RECIPES and dataset.recipes is None:
        problem = "needs recipes, which only a folder from `eartest generate` has"
    elif control == "transcript" and any(item.transcript is None for item in dataset.items):
        problem = "needs transcripts, which this dataset lacks"
    elif control in TEXT_ONLY and not backend.takes_text_alone:
        problem = f"sends no audio, and {backend.name} refuses such requests"
    else:
        return
    raise UnsupportedControlError(f"The control {control} {problem}.")


def with_question(text: str, item: Item) -> str:
    """A prompt with the item's question in place of `{question}`. Other braces stay as they are."""
    return QUESTION_SLOT.sub(lambda _: item.question, text)


def stimulus(dataset: Dataset, item: Item, condition: Condition) -> Stimulus:
    """The dataset must have passed `require_support`."""
    prompt, audio = _controlled(dataset, item, condition)
    if audio is None:
        return Stimulus(prompt, audio)
    seed = rank(item.pair_id or item.id)  # Twins get the same room and the same noise.
    if condition.reverb:
        audio = with_reverb(audio, condition.reverb, seed)
    if condition.control == "noisy":
        audio = with_noise(audio, condition.noise_snr, seed)
    if condition.telephone:
        audio = over_telephone(audio, condition.telephone)
    return Stimulus(prompt, audio)


def _controlled(dataset: Dataset, item: Item, condition: Condition) -> Stimulus:
    prompt, control = with_question(condition.text, item), condition.control
    if control in (None, "noisy"):
        return Stimulus(prompt, dataset.audio(item))
    if control == "transcript":
        written = f"In place of the audio, here is its transcript: {item.transcript}"
        return Stimulus(f"{prompt}\n\n{written}", audio=None)

    recipes = dataset.recipes
    assert recipes is not None
    if control == "described":
        account = f"Question: {item.question}\n{describe(recipes.bank, item)}".strip()
        return Stimulus(in_place_of_audio(prompt, account), audio=None)
    question_tracks = [track for track in item.tracks if track.role == "question"]
    if control == "question-only":
        return Stimulus(prompt, recipes.render(question_tracks, item.frames or 0))
    assert control == "text-question"
    question_end = max(track.end for track in question_tracks)
    evidence = dataset.audio(item)[question_end:]
    return Stimulus(f"{prompt}\n\nThe question is: {item.question}", evidence)
