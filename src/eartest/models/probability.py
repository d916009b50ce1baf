"""P(yes), from the chances that a model gave to tokens at the place where it answered."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from eartest.items import Answer
from eartest.reader import read_answer, without_thoughts

Alternatives = Iterable[tuple[str, float]]
"""Tokens, each with its log-probability or its logit."""

_ANSWERS: dict[str, Answer] = {"yes": "yes", "no": "no"}
_OPPOSITES = {"yes": "no", "no": "yes"}
# Tokenizers mark a leading space or line break with these, and join punctuation to words.
_AROUND_A_WORD = " \t\r\n▁ĠĊ*\"'`.,!"
_PLACEHOLDER = -9999  # What servers give for a token whose chance they do not know.
_MOST_PLACES_TRIED = 16


def answer_spelt_by(token: str) -> Answer | None:
    """The answer, if this token is one of its spellings, such as `Yes`, ` yes` or `NO.`."""
    return _ANSWERS.get(token.strip(_AROUND_A_WORD).lower())


def p_yes(tokens: Sequence[str], alternatives_at: Callable[[int], Alternatives]) -> float | None:
    """The share of yes in the chance of yes or no, each summed over its spellings.

    `tokens` are those of a reply, as text. The result is None if the reply has no place for an
    answer, or neither answer is among the alternatives there.
    """
    place = _place_of_answer(tokens)
    if place is None:
        return None
    scores = [
        (answer, score)
        for token, score in alternatives_at(place)
        if (answer := answer_spelt_by(token)) and _PLACEHOLDER < score < math.inf
    ]
    if not scores:
        return None
    highest = max(score for _, score in scores)
    chances = {"yes": 0.0, "no": 0.0}
    for answer, score in scores:
        chances[answer] += math.exp(score - highest)
    return chances["yes"] / (chances["yes"] + chances["no"])


def _place_of_answer(tokens: Sequence[str]) -> int | None:
    """The first token on which the reader's answer hangs. Without an answer, the first word."""
    text = "".join(tokens)
    answer = read_answer(text)
    if answer is None:
        has_thought = without_thoughts(text) != text.strip()
        words = (place for place, token in enumerate(tokens) if token.strip(_AROUND_A_WORD))
        return None if has_thought else next(words, None)

    places = [place for place, token in enumerate(tokens) if answer_spelt_by(token) == answer]
    ends = list(accumulate(map(len, tokens)))
    for place in sorted({*places[:1], *places[-_MOST_PLACES_TRIED:]}):
        token = tokens[place]
        before, after = text[: ends[place] - len(token)], text[ends[place] :]
        if (
            read_answer(before + token.lower().replace(answer, _OPPOSITES[answer]) + after)
            != answer
        ):
            return place
    return None
