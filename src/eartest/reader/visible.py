"""The one step that separates a reply's final words from thoughts, preambles and control tokens."""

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
    "commentary",
    "scratchpad",
    "inner_monologue",
    "seed:think",
    "mm:think",
)
# How each family of models opens and closes its private reasoning.
_THOUGHT_MARKS = {
    **{f"<{tag}>": f"</{tag}>" for tag in _THOUGHT_TAGS},
    "[think]": "[/think]",
    "[thinking]": "[/thinking]",
    "◁think▷": "◁/think▷",
    "<unused94>": "<unused95>",
    "<|think|>": "<|/think|>",
    "<|channel|>analysis": "<|channel|>final",
    "<|channel|>commentary": "<|channel|>final",
    "<|channel>": "<channel|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    # What is left of the channels when a server drops special tokens.
    "assistantanalysis": "assistantfinal",
    "assistantcommentary": "assistantfinal",
}
_LONE_ENDS = ("...done thinking.", "[begin final response]")  # Ollama; Apriel.
_BARE_CHANNEL = r"\A\s*(?-i:(?:analysis|commentary)(?=[^\s:,.]|\n| [A-Z]))"
# Gemini and Gemma leak this label. Without brackets, nothing shows where the thought ends.
_BARE_THOUGHT = re.compile(r"\s*thought(?: ?(?P<closed>\[[^\[\]]*\]|\([^()]*\))|(?=\n| ?[A-Z*]))")
_TURN_TOKENS = (
    "<|im_end|>",
    "<|im_start|>user",
    "<|start|>user",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|user|>",
    "<end_of_turn>",
    "<start_of_turn>user",
    "<turn|>",
    "</s>",
    "[inst]",
)
_TURN_LABEL = (
    r"(?-i:Human:|HUMAN:|USER:)|(?:^|(?<=[.!]))[#* ]{0,6}(?:user|human|instruction)\*{0,2}(?::|$)"
)
_CONTROL_TOKEN = re.compile(
    r"(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>|<\|turn>)(?:assistant|model)"
    r"|<[|｜][^<>\s]{1,40}>|<\w{1,40}\|>|</s>"
    r"|<(?:ctrl\d+|unused\d+|s|bos|eos|pad|unk|(?:start|end)_of_turn)>|\A\s*final(?=[A-Z])"
)
# What is left of a chat template when the prompt is decoded along with the reply.
_ECHOED_PROMPT = re.compile(r"(?:system|user)\n.*?\n(?:assistant|model)\n", re.S)
_ANSWER_FIRST = re.compile(r"[\W_]*(?:answer\W+)?(?:yes|no)\b", re.I)
_ANSWER_WORD = re.compile(r"\b(?i:yes|no)\b|(?:Yes|No)\b")

HIDDEN = "\0"
"""Stands for each character that is no part of the final words."""


def _any_of(marks: Iterable[str]) -> str:
    return "|".join(map(re.escape, marks))


_THOUGHT_MARK = re.compile(
    f"(?P<starts>{_any_of(_THOUGHT_MARKS)}|{_BARE_CHANNEL})"
    f"|(?P<ends>{_any_of([*_THOUGHT_MARKS.values(), *_LONE_ENDS])})",
    re.I,
)
_BOUNDARY = re.compile(
    f"{_THOUGHT_MARK.pattern}|{_any_of(_TURN_TOKENS)}|{_TURN_LABEL}", re.I | re.M
)
_ANOTHER_TURN = re.compile(f"{_any_of(_TURN_TOKENS)}|assistant:", re.I)


def final_words(reply: str, *, cut_off: bool = False) -> str | None:
    """What the model says to the user in the end. None if it may still have been thinking."""
    text = with_the_rest_hidden(reply, cut_off=cut_off)
    if text is None:
        return None
    return re.sub(rf"(?<=\w){HIDDEN}++(?=\w)", " ", text).replace(HIDDEN, "").strip()


def with_the_rest_hidden(reply: str, *, cut_off: bool = False) -> str | None:
    """The same, with each word still at its place in the reply."""
    echo = _ECHOED_PROMPT.match(reply)
    own = reply[echo.end() :] if echo else reply
    span = _after_thoughts(own)
    if span is None:
        return None
    start, end = span
    has_thought = start > 0
    if label := _BARE_THOUGHT.match(own, start, end):
        start = label.end()
    words = _CONTROL_TOKEN.sub(lambda token: HIDDEN * len(token[0]), own[start:end])
    # A chat template may open the thoughts, and then only their end is marked. Thoughts do not
    # begin with the answer.
    has_open_label = label is not None and not label["closed"] and not has_thought
    if (has_open_label or (cut_off and not has_thought)) and not _ANSWER_FIRST.match(words):
        return None
    if has_open_label and len(_ANSWER_WORD.findall(words)) > 1:
        return None
    return (words + HIDDEN * (len(own) - end)).rjust(len(reply), HIDDEN)


def _after_thoughts(reply: str) -> tuple[int, int] | None:
    """From the end of the last thought to where the model starts to write the user's next turn."""
    first = _THOUGHT_MARK.search(reply)
    began_inside = first and first["ends"] and not _ANOTHER_TURN.search(reply, 0, first.start())
    awaited = {""} if began_inside else set()
    start = previous_end = 0
    for boundary in _BOUNDARY.finditer(reply):
        mark = boundary[0].lower()
        if boundary["starts"]:
            awaited.add(_THOUGHT_MARKS.get(mark, "assistantfinal"))
        elif boundary["ends"]:
            awaited = awaited - {mark} if mark in awaited else set()
            start = boundary.end()
        elif not awaited and reply[previous_end : boundary.start()].strip():
            return start, boundary.start()
        previous_end = boundary.end()
    return None if awaited else (start, len(reply))


def marks_thoughts(reply: str) -> bool:
    return bool(_THOUGHT_MARK.search(reply) or _BARE_THOUGHT.match(reply))


def begins_in_thoughts(reply: str) -> bool:
    """Whether it closes thoughts that it did not open, so that its prompt must have."""
    first = _THOUGHT_MARK.search(reply)
    return bool(first and first["ends"])


def thoughts_opened_by(prompt: str) -> str:
    """The mark with which a prompt leaves the model thinking, if any. Naming a mark is not that."""
    marks = list(_THOUGHT_MARK.finditer(prompt))
    if not marks or marks[-1][0].lower() not in _THOUGHT_MARKS:
        return ""
    before, after = prompt[: marks[-1].start()], prompt[marks[-1].end() :]
    stands_first = before.rstrip(" ")[-1:] in ("", "\n", ">") and not _ANOTHER_TURN.search(after)
    return marks[-1][0] if stands_first or not after.strip() else ""


def visible_text(reply: str, *, cut_off: bool = False) -> str | None:
    """The final words in lower case, with one form of each letter and apostrophe."""
    text = final_words(reply, cut_off=cut_off)
    return text and plain_letters(text).lower()


def plain_letters(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'").replace("‘", "'")
