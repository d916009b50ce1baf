"""P(yes), from the chances that a model gave to tokens at the place where it answered."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from eartest.items import Answer
from eartest.reader import final_words, read_answer
from eartest.reader.visible import marks_thoughts, with_the_rest_hidden

Alternatives = Iterable[tuple[str, float]]
"""Tokens, each with its log-probability or its logit."""

_ANSWERS: dict[str, Answer] = {"yes": "yes", "no": "no"}
_OPPOSITES = {"yes": "no", "no": "yes"}
_MARKS_OF_SPACE = str.maketrans("▁ĠĊĉč", "  \n\t\r")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>|(?:bytes:)?\\x([0-9a-f]{2})")
_AROUND_A_WORD = " \t\r\n▁ĠĊ*\"'`.,!"  # Tokenizers join these to words.
_NOT_A_LETTER = re.compile("[^A-Za-z0-9]+")
_MOST_UNLISTED_SHARE = 0.1
_PLACEHOLDER = -9999  # What servers give for a token whose chance they do not know.
_MOST_PLACES_TRIED = 16


def answer_spelt_by(token: str) -> Answer | None:
    """The answer, if this token is one of its spellings, such as `Yes`, ` yes` or `NO.`."""
    return _ANSWERS.get(token.strip(_AROUND_A_WORD).lower())


def p_yes(
    tokens: Sequence[str],
    alternatives_at: Callable[[int], Alternatives],
    reply: str | None = None,
    *,
    cut_off: bool = False,
) -> float | None:
    """The share of yes in the chance of yes or no, each summed over its spellings.

    `tokens` are those that the model chose. They may begin with thoughts that `reply` leaves out.
    The result is None if the reply has no place for an answer, or the share is not known there.
    """
    tokens = [_as_text(token) for token in tokens]
    place = _place_of_answer(tokens, "".join(tokens) if reply is None else reply, cut_off=cut_off)
    if place is None:
        return None
    # Some servers list the chosen token twice. Two tokens that only look alike differ in chance.
    known = {
        (_as_text(token), round(score, 5)): score
        for token, score in alternatives_at(place)
        if _PLACEHOLDER < score < math.inf
    }
    scores = [
        (answer, score) for (token, _), score in known.items() if (answer := answer_spelt_by(token))
    ]
    listed = {answer for answer, _ in scores}
    if not listed or len(known) < 2 or answer_spelt_by(tokens[place]) not in {None, *listed}:
        return None
    if len(listed) == 1 and not _leaves_little(known.values(), [score for _, score in scores]):
        return None
    highest = max(score for _, score in scores)
    chances = {"yes": 0.0, "no": 0.0}
    for answer, score in scores:
        chances[answer] += math.exp(score - highest)
    return chances["yes"] / (chances["yes"] + chances["no"])


def _leaves_little(listed: Iterable[float], of_one_answer: Iterable[float]) -> bool:
    """Whether the other answer, which is not among the likeliest tokens, may count as 0."""
    chances = [math.exp(min(score, 0)) for score in listed]
    at_most = min(*chances, 1 - sum(chances))
    return at_most <= _MOST_UNLISTED_SHARE * sum(math.exp(min(each, 0)) for each in of_one_answer)


def _as_text(token: str) -> str:
    """Some servers give a token as the tokenizer spells it."""
    return _BYTE.sub(lambda byte: chr(int(byte[1] or byte[2], 16)), token).translate(
        _MARKS_OF_SPACE
    )


def _letters(text: str) -> str:
    """Tokens and text are matched by these alone, since tokens garble spaces and other scripts."""
    return _NOT_A_LETTER.sub("", text)


def _place_of_answer(tokens: Sequence[str], reply: str, *, cut_off: bool) -> int | None:
    """The token on which the answer hangs. With no answer and no thoughts, the first word."""
    generated = "".join(tokens)
    shown, words = with_the_rest_hidden(generated), final_words(reply, cut_off=cut_off)
    if shown is None or not words:
        return None
    bounds = pairwise(accumulate(map(len, tokens), initial=0))
    pieces = [_letters(shown[start:end]) for start, end in bounds]
    spelt, wanted = "".join(pieces), _letters(words)
    if not spelt.endswith(wanted) and not wanted.startswith(spelt):
        return None
    in_thoughts = max(len(spelt) - len(wanted), 0)

    answer = read_answer(reply, cut_off=cut_off)
    offset = _offset_of(answer, words) if answer else 0
    if offset is None or (answer is None and (in_thoughts or marks_thoughts(generated + reply))):
        return None
    letters_before = in_thoughts + len(_letters(words[:offset]))
    place = bisect_right(list(accumulate(map(len, pieces))), letters_before)
    return place if place < len(tokens) and answer_spelt_by(tokens[place]) == answer else None


def _offset_of(answer: Answer, words: str) -> int | None:
    """Where the first word stands whose opposite would change the reading."""
    found = list(re.finditer(rf"(?<![a-z]){answer}(?![a-z])", words, re.I))
    tried = found[:1] + found[1:][-_MOST_PLACES_TRIED:]
    # Any word can spoil a reading by contradicting it, so one that reverses it comes first.
    readings = [
        (
            read_answer(words[: word.start()] + _OPPOSITES[answer] + words[word.end() :]),
            word.start(),
        )
        for word in tried
    ]
    reversing = (offset for reading, offset in readings if reading == _OPPOSITES[answer])
    spoiling = (offset for reading, offset in readings if reading is None)
    return next(reversing, next(spoiling, None))
