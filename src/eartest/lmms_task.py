"""What an exported lmms-eval task calls. Exported folders name these functions, so they stay.

lmms-eval needs an older PyAV than eartest does, so eartest is installed beside it without its
dependencies. This module may therefore need nothing but NumPy, soundfile and lazy-loader.
"""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

import soundfile

from eartest.errors import EartestError, unknown
from eartest.reader import read_answer, strict_reading

Doc = Mapping[str, str]
"""One line of the task's JSON Lines file."""

# What lmms-eval's adapters give in place of a reply that never came.
_NO_REPLY = ("[LMMS_EVAL_REQUEST_FAILED", "[LMMS_EVAL_BUDGET_EXCEEDED")


class Mark(TypedDict):
    """One item's part in a metric. lmms-eval clusters its standard errors by `family`."""

    family: str
    score: NotRequired[int]


def visuals(doc: Doc, folder: Path, form: str) -> list[object]:
    """The item's audio, for an adapter that builds its own message."""
    return [_audio(folder / doc["audio_file"], form)]


def messages(doc: Doc, folder: Path, form: str) -> list[dict[str, object]]:
    """The request for a chat adapter: the prompt, and then the audio."""
    text = {"type": "text", "text": doc["prompt"]}
    audio = {"type": "audio", "url": _audio(folder / doc["audio_file"], form)}
    return [{"role": "user", "content": [text, audio]}]


def process_results(doc: Doc, results: Sequence[str]) -> dict[str, Mark]:
    """Mark one reply. A failed request counts only against `coverage` and `strict_accuracy`."""
    reply, label, family = results[0], doc["answer"], doc["family"]
    replied = not reply.startswith(_NO_REPLY)
    answer = read_answer(reply)

    def of_all(holds: bool) -> Mark:
        return Mark(family=family, score=int(holds))

    def of_replies(holds: bool) -> Mark:
        return of_all(holds) if replied else Mark(family=family)

    return {
        "accuracy": of_replies(answer == label),
        f"accuracy_{doc['task']}": of_replies(answer == label),
        "relevance": of_replies(answer is not None),
        "strict_accuracy": of_all(strict_reading(reply) == label),
        "coverage": of_all(replied),
    }


def mean(marks: Sequence[Mark]) -> float:
    """The mean over the items that have a score, or NaN if none has."""
    scores = [mark["score"] for mark in marks if "score" in mark]
    return sum(scores) / len(scores) if scores else math.nan


def _audio(file: Path, form: str) -> object:
    match form:
        case "path":
            return str(file)
        case "data-url":
            return f"data:audio/wav;base64,{b64encode(file.read_bytes()).decode()}"
        case "samples":
            samples, rate = soundfile.read(file, dtype="float32")
            return {"array": samples, "sampling_rate": rate}
        case "dropped":
            raise EartestError(
                "This adapter of lmms-eval drops the audio, so the model could only guess. "
                "Serve the model and use --model openai."
            )
    raise unknown("form of audio", form, ("path", "data-url", "samples"))
