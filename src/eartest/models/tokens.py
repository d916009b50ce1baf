"""The tokens that a request is billed for, from the many ways in which services count them."""

from collections.abc import Mapping
from typing import NamedTuple

# Where each count may be in a response's `usage`. The first place that holds a number is read.
_PLACES = {
    "prompt": ("prompt_tokens", "input_tokens"),
    "completion": ("completion_tokens", "output_tokens"),
    "total": ("total_tokens",),
    "audio": (
        "prompt_tokens_details.audio_tokens",
        "prompt_token_details.audio_tokens",
        "input_tokens_details.audio_tokens",
        "input_token_details.audio_tokens",
        "audio_tokens",
    ),
    "thinking": ("completion_tokens_details.reasoning_tokens", "reasoning_tokens"),
    "audio_seconds": ("prompt_audio_seconds",),
}


class Tokens(NamedTuple):
    """A count is None where it was not reported."""

    input: int | None = None
    """Audio included."""
    output: int | None = None
    """Thinking included."""
    audio: int | None = None

    def zeroed(self) -> "Tokens":
        """Zero for each count that was reported."""
        return Tokens(*(None if count is None else 0 for count in self))


def read_tokens(usage: object) -> Tokens:
    """Every billed token in a response's `usage`.

    OpenAI counts audio within the prompt, and thinking within the completion. Mistral leaves audio
    out of the prompt, and Gemini leaves thinking out of the completion. Both put them in the total.
    """
    prompt, completion = _count(usage, "prompt"), _count(usage, "completion")
    total, audio = _count(usage, "total"), _count(usage, "audio")
    thinking = _count(usage, "thinking") or 0
    if prompt is None:
        if total is None or completion is None:
            return Tokens(output=completion)
        prompt = max(total - completion, 0)
    unlisted = max((total or 0) - prompt - (completion or 0), 0)

    if not audio and unlisted > thinking and _count(usage, "audio_seconds") is not None:
        audio = unlisted - thinking  # Mistral may give the length of the audio and no count.
    if audio and (audio > prompt or audio == unlisted - thinking):
        prompt += audio
        unlisted = max(unlisted - audio, 0)
    if total is None and thinking > (completion or 0):
        unlisted = thinking
    if completion is None and total is None and not unlisted:
        return Tokens(input=prompt, audio=audio)
    return Tokens(input=prompt, output=(completion or 0) + unlisted, audio=audio)


def _count(usage: object, name: str) -> int | None:
    for place in _PLACES[name]:
        value = usage
        for key in place.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if isinstance(value, int | float) and 0 <= value < float("inf"):
            return int(value)
    return None
