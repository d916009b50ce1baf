"""The part of a reply that is addressed to the user."""

import re
import unicodedata
from collections.abc import Iterable

_THOUGHT_TAGS = (
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reasoning",
    "reflection",
    "analysis",
    "scratchpad",
    "seed:think",
)
# How each family of models opens and closes its private reasoning.
_THOUGHT_MARKS = {
    **{f"<{tag}>": f"</{tag}>" for tag in _THOUGHT_TAGS},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<unused94>": "<unused95>",
    "<|channel|>analysis": "<|channel|>final",
    "<|channel>thought": "<channel|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
}
_TURN_TOKENS = (
    "<|im_end|>",
    "<|im_start|>user",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|user|>",
    "<end_of_turn>",
    "<start_of_turn>user",
    "</s>",
    "[inst]",
)
_TURN_LABEL = (
    r"(?-i:Human:|HUMAN:|USER:)|(?:^|(?<=[.!]))[#* ]{0,6}(?:user|human|instruction)\*{0,2}(?::|$)"
)


# What is left of a chat template when the prompt is decoded along with the reply.
_ECHOED_PROMPT = re.compile(r"\A(?:system|user)\n.*?\n(?:assistant|model)\n", re.S)


def _any_of(marks: Iterable[str]) -> str:
    return "|".join(map(re.escape, marks))


_THOUGHT_STARTS = re.compile(_any_of(_THOUGHT_MARKS), re.I)
_THOUGHT_ENDS = re.compile(_any_of(_THOUGHT_MARKS.values()), re.I)
_BOUNDARY = re.compile(
    f"(?P<thought_starts>{_THOUGHT_STARTS.pattern})|(?P<thought_ends>{_THOUGHT_ENDS.pattern})"
    f"|{_any_of(_TURN_TOKENS)}|{_TURN_LABEL}",
    re.I | re.M,
)


def first_turn(reply: str) -> str:
    """The reply up to where the model, having spoken, starts to write the user's next turn."""
    reply = _ECHOED_PROMPT.sub("", reply)
    is_thinking = False
    previous_end = 0
    for boundary in _BOUNDARY.finditer(reply):
        if boundary.lastgroup:
            is_thinking = boundary.lastgroup == "thought_starts"
        elif not is_thinking and reply[previous_end : boundary.start()].strip():
            return reply[: boundary.start()]
        previous_end = boundary.end()
    return reply


def without_thoughts(reply: str) -> str | None:
    """The reply after its private reasoning; None if that reasoning never ends."""
    text = _THOUGHT_ENDS.split(reply)[-1]
    return None if _THOUGHT_STARTS.search(text) else text.strip()


def visible_text(reply: str) -> str | None:
    """The same in lower case, with one form of each letter and apostrophe."""
    text = without_thoughts(reply)
    return text and plain_letters(text).lower()


def plain_letters(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'").replace("‘", "'")
