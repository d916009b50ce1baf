"""Reading what a judge has written."""

import re

from eartest.reader import visible_text
from eartest.scoring.failures import KINDS

_CHARACTERS_READ = 4000
_NEGATION = r"(?:\bnot?|n't|\bnever|\bneither|\bnor)\W+(?:\w+\W+){0,2}?|\bnon-?"
# "The correct answer is no" states the label, and is no ruling.
_NOT_ABOUT_THE_LABEL = r"(?! (?:answer|one|response) (?:is|was|would))"
_HEDGE = re.compile(
    r"\b(?:partial|partly|whether|if|unsure|cannot|can't|maybe)|\?|:\W*(?:no|false)\b"
)


def read_ruling(reply: str, word: str, opposites: str) -> bool | None:
    """Whether a judge says `word`, as against one of `opposites` or "not `word`".

    None if it says both or neither, or says `word` with a hedge.
    """
    text = (visible_text(reply) or "")[:_CHARACTERS_READ]
    mention = rf"(?P<negated>{_NEGATION})?\b(?:(?P<word>{word})|{opposites})\b"
    # In "No, correct" the "no" repeats the reply and negates nothing.
    mentions = re.finditer(mention + _NOT_ABOUT_THE_LABEL, re.sub(r"\bno,", "", text))
    rulings = {bool(match["word"]) != bool(match["negated"]) for match in mentions}
    if len(rulings) != 1:
        return None
    ruling = rulings.pop()
    return None if ruling and _HEDGE.search(text) else ruling


def read_kind(reply: str) -> str | None:
    """The kind of failure that a judge names, if it names exactly one."""
    text = (visible_text(reply) or "").replace("recognized", "recognised")
    text = re.sub(r"[\s-]+", "_", text)
    named = [kind for kind in KINDS if re.search(rf"(?<![a-z]){kind}(?![a-z]|_language)", text)]
    return named[0] if len(named) == 1 else None
