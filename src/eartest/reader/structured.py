"""A reply that ends in a JSON object."""

import json
import re

# The first of these that an object has holds its answer.
_ANSWER_KEYS = ("finalanswer", "answer", "verdict", "conclusion", "response", "result")
# The value of a lone key is the answer, unless it is about the words heard or the model's state.
_OTHER_KEY = re.compile(
    r"transcri|word|text|speech|said|heard|error|audio|confiden|certain|able|^can"
)
_OBJECT_START = re.compile(r"""\{\s*["']""")


def without_json(text: str) -> str:
    """Replace a closing object with a sentence that states its answer, if it has one."""
    start, end = _OBJECT_START.search(text), text.rfind("}") + 1
    if start is None or text[end:].strip("`] \n"):
        return text
    fields = _parse(text[start.start() : end])
    if fields is None:
        return text
    before = text[: start.start()].replace("```json", "")
    return f"{before}\n\nFinal answer: {_answer_value(fields)}"


def _parse(text: str) -> dict[str, object] | None:
    # Models also write objects as Python prints them.
    for spelling in (text, text.replace("'", '"')):
        try:
            return dict(json.loads(spelling, strict=False))
        except (ValueError, RecursionError):
            continue
    return None


def _answer_value(fields: dict[str, object]) -> str:
    by_letters = {re.sub(r"[\W_]", "", key.lower()): value for key, value in fields.items()}
    for key in _ANSWER_KEYS:
        match by_letters.get(key):
            case bool(is_yes):
                return "yes" if is_yes else "no"
            case str(words):
                return words
            case dict(inner):
                return _answer_value(inner)
    match list(by_letters.items()):
        # Longer text under another key may be anything, such as a transcript.
        case [(key, str(word))] if len(word.split()) == 1 and not _OTHER_KEY.search(key):
            return word
    return ""
