"""The two places where a reply gives its answer: its opening and its close."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from eartest.items import Answer
from eartest.reader import reservations, wordings
from eartest.reader.prose import Sentence

_MOST_SENTENCES_AFTER_A_CONCLUSION = 3
_LEADS_BACK_TO_THE_QUESTION = ("so ", "so,", "therefore", "question", "the question", "you asked")
# A question about one part, about the model itself or from a dialogue is not the user's.
_ANOTHER_QUESTION = re.compile(
    r"\b(?:i|you|we|could|possible|doubt)\b|^\w+ the first (?:\w+ )?an? "
)
_ANNOUNCES_SPEECH = re.compile(
    r"\b(?:one|single|the|last|first|only) words?\b|transcri|verbatim|\bformat\b"
)
_DRAWS_A_CONCLUSION = re.compile(r"\b(?:so|therefore|thus|hence|correction)\b")
_GENERAL_REMARK = re.compile(r"\w+, (?:some |many |most )?\w+s (?:can|do|don't|often|have|are)\b")
_COUNTERFACTUAL = re.compile(r"\bwould have\b")


class _Conclusion(NamedTuple):
    answer: Answer
    position: int


def answer_in(sentences: Sequence[Sentence]) -> Answer | None:
    sentences = _without_pleasantries(sentences)
    if not sentences:
        return None
    opening, conclusion = _opening(sentences), _conclusion(sentences)
    if conclusion is None or (conclusion.position == 0 and opening):
        return opening if opening and _stands(opening, sentences) else None
    return None if _is_contradicted(conclusion, opening, sentences) else conclusion.answer


def answer_before_the_cut(sentences: Sequence[Sentence]) -> Answer | None:
    """An unfinished reply has no close. Its opening counts if the rest only explains it."""
    sentences = _without_pleasantries(sentences)
    if not sentences or reservations.is_first_step(sentences[0].text):
        return None
    if any(
        reservations.is_weighing(sentence.text) or wordings.goes_on_reasoning(sentence.text)
        for sentence in sentences
    ):
        return None
    opening = _opening(sentences)
    return opening if opening == answer_in(sentences) else None


def _without_pleasantries(sentences: Sequence[Sentence]) -> list[Sentence]:
    """One that holds an answer stays, as in "If you mean the second clip, no"."""
    return [
        sentence
        for sentence in sentences
        if not wordings.is_pleasantry(sentence.text)
        or any(reservations.says_the_opposite(sentence.text, word) for word in ("yes", "no"))
    ]


def _opening(sentences: Sequence[Sentence]) -> Answer | None:
    first = sentences[0]
    if first.is_listed:
        return None
    if stated := wordings.stated_answer(first.text):
        is_questioned = any(later.text.endswith("?") for later in sentences[1:2])
        return None if is_questioned else stated
    # "No, I cannot hear audio" is a refusal, whatever its first word.
    if any(wordings.declines(sentence.text) for sentence in sentences[:2]):
        return None
    return wordings.leading_answer(first.text) or wordings.answer_in_other_words(first.text)


def _stands(opening: Answer, sentences: Sequence[Sentence]) -> bool:
    """Whether nothing later takes it back, says the opposite or shows it to be dialogue."""
    first, *rest = sentences
    return not any(
        reservations.has_second_thoughts(later.text)
        or (reservations.says_the_opposite(later.text, opening) and not later.is_listed)
        or reservations.argues_against(opening, first.text, later.text)
        or later.text.startswith("b:")
        for later in rest
    )


def _conclusion(sentences: Sequence[Sentence]) -> _Conclusion | None:
    """The last answer, if the reasoning stops there. More may explain it, but not reopen it."""
    for position in reversed(range(len(sentences))):
        if answer := _concluding_answer(sentences, position):
            is_reopened = any(
                reservations.says_the_opposite(later.text, answer)
                and not (later.is_listed or _COUNTERFACTUAL.search(later.text))
                for later in sentences[position + 1 :]
            )
            return None if is_reopened else _Conclusion(answer, position)
        text = sentences[position].text
        if reservations.has_second_thoughts(text) or wordings.goes_on_reasoning(text):
            return None
    return None


def _concluding_answer(sentences: Sequence[Sentence], position: int) -> Answer | None:
    sentence = sentences[position]
    following = len(sentences) - 1 - position
    if _is_labelled_final(sentence):
        return wordings.stated_answer(sentence.text)
    if following > _MOST_SENTENCES_AFTER_A_CONCLUSION or (sentence.is_listed and following):
        return None
    answers_own_question = sentence.question and not _follows_the_question(sentences, position)
    is_aside = not sentence.starts_paragraph or _ANOTHER_QUESTION.search(sentence.question)
    if answers_own_question and (following or is_aside):
        return None
    if stated := wordings.stated_answer(sentence.text):
        return stated
    rest = sentences[position:]
    if sentence.is_listed or any(wordings.declines(later.text) for later in rest):
        return None
    if not following and (corrected := wordings.corrected_answer(sentence.text)):
        so_far = " ".join(earlier.text for earlier in sentences)
        return corrected if reservations.says_the_opposite(so_far, corrected) else None
    answer = _unannounced_answer(sentences, position)
    if answer is None or position == 0:
        return answer
    previous = sentences[position - 1]
    is_one_of_a_row = reservations.says_the_opposite(previous.text, answer) and not (
        previous.is_listed or previous.question or _DRAWS_A_CONCLUSION.search(sentence.text)
    )
    return None if is_one_of_a_row else answer


def _unannounced_answer(sentences: Sequence[Sentence], position: int) -> Answer | None:
    """A model also says "yes" to itself as it thinks, so only a few positions will do."""
    sentence, *later = sentences[position:]
    if sentence.question and later:
        return None
    stands_out = not later or (position and sentence.starts_paragraph)
    if stands_out and (concluded := wordings.concluded_answer(sentence.text)):
        return concluded
    is_correction = reservations.has_second_thoughts(sentence.text)
    if is_correction or (position and _ANNOUNCES_SPEECH.search(sentences[position - 1].text)):
        return None
    in_last_paragraph = not any(other.starts_paragraph for other in later)
    if position and sentence.starts_paragraph and in_last_paragraph:
        return (
            None if _GENERAL_REMARK.match(sentence.text) else wordings.leading_answer(sentence.text)
        )
    if later:
        return None
    if _follows_the_question(sentences, position):
        if sentence.question and _DRAWS_A_CONCLUSION.search(sentence.text, 3):
            return None  # The question was a step towards that conclusion.
        return wordings.leading_answer(sentence.text)
    return wordings.lone_answer(sentence.text)


def _is_labelled_final(sentence: Sentence) -> bool:
    """Whether it is announced as the answer to the whole question, wherever it stands."""
    is_labelled = sentence.text.startswith("answer:") and not (
        sentence.is_listed or sentence.question
    )
    return is_labelled or "final answer" in sentence.text


def _follows_the_question(sentences: Sequence[Sentence], position: int) -> bool:
    """Whether the sentence before restates the user's question, and is not a step towards it."""
    if position == 0:
        return False
    question = sentences[position].question
    is_echo = position == 1 and question and not _ANOTHER_QUESTION.search(question)
    return bool(is_echo) or sentences[position - 1].text.startswith(_LEADS_BACK_TO_THE_QUESTION)


def _is_contradicted(
    conclusion: _Conclusion, opening: Answer | None, sentences: Sequence[Sentence]
) -> bool:
    """Whether the opening or the sentence before says the opposite, and was not taken back."""
    last = sentences[conclusion.position]
    if conclusion.position == 0:
        return False
    previous = sentences[conclusion.position - 1]
    just_before = None if previous.question else wordings.stated_answer(previous.text)
    if "final answer" in last.text and not (just_before and "final answer" in previous.text):
        return False
    if {opening, just_before} <= {None, conclusion.answer}:
        return False
    since_opening = sentences[1 : conclusion.position + 1]
    return not any(
        reservations.has_second_thoughts(sentence.text) or "actually" in sentence.text
        for sentence in since_opening
    )
