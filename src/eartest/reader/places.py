"""The two places where a reply gives its answer: its opening and its close."""

from collections.abc import Sequence
from typing import NamedTuple

from eartest.items import Answer
from eartest.reader import wordings
from eartest.reader.prose import Sentence

_MOST_SENTENCES_AFTER_A_CONCLUSION = 3
_LEADS_BACK_TO_THE_QUESTION = ("so ", "so,", "therefore", "question", "the question", "you asked")


class _Conclusion(NamedTuple):
    answer: Answer
    position: int


def answer_in(sentences: Sequence[Sentence]) -> Answer | None:
    sentences = [sentence for sentence in sentences if not wordings.is_pleasantry(sentence.text)]
    if not sentences:
        return None
    opening, conclusion = _opening(sentences), _conclusion(sentences)
    if conclusion is None:
        is_in_doubt = any(_casts_doubt(later, on=opening) for later in sentences[1:])
        return None if is_in_doubt else opening
    return None if _is_contradicted(conclusion, opening, sentences) else conclusion.answer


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


def _casts_doubt(sentence: Sentence, on: Answer | None) -> bool:
    if wordings.has_second_thoughts(sentence.text):
        return True
    if sentence.is_listed or sentence.question:
        return False
    said = wordings.leading_answer(sentence.text) or wordings.stated_answer(sentence.text)
    return said not in (None, on)


def _conclusion(sentences: Sequence[Sentence]) -> _Conclusion | None:
    """The last answer, if the reasoning stops there. More may explain it, but not reopen it."""
    for position in reversed(range(len(sentences))):
        if answer := _concluding_answer(sentences, position):
            return _Conclusion(answer, position)
        text = sentences[position].text
        if wordings.has_second_thoughts(text) or wordings.goes_on_reasoning(text):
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
    if answers_own_question and (following or not sentence.starts_paragraph):
        return None
    if stated := wordings.stated_answer(sentence.text):
        return stated
    rest = sentences[position:]
    if sentence.is_listed or any(wordings.declines(later.text) for later in rest):
        return None
    return _unannounced_answer(sentences, position)


def _unannounced_answer(sentences: Sequence[Sentence], position: int) -> Answer | None:
    """A model also says "yes" to itself as it thinks, so only a few positions will do."""
    sentence, *later = sentences[position:]
    if sentence.question and later:
        return None
    stands_out = not later or (position and sentence.starts_paragraph)
    if stands_out and (concluded := wordings.concluded_answer(sentence.text)):
        return concluded
    in_last_paragraph = not any(other.starts_paragraph for other in later)
    if position and sentence.starts_paragraph and in_last_paragraph:
        return wordings.leading_answer(sentence.text)
    if later:
        return None
    if _follows_the_question(sentences, position):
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
    is_echo = position == 1 and sentences[position].question
    return bool(is_echo) or sentences[position - 1].text.startswith(_LEADS_BACK_TO_THE_QUESTION)


def _is_contradicted(
    conclusion: _Conclusion, opening: Answer | None, sentences: Sequence[Sentence]
) -> bool:
    """Whether the opening or the sentence before says the opposite, and was not taken back."""
    last = sentences[conclusion.position]
    if conclusion.position == 0 or "final answer" in last.text:
        return False
    previous = sentences[conclusion.position - 1]
    just_before = None if previous.question else wordings.stated_answer(previous.text)
    if {opening, just_before} <= {None, conclusion.answer}:
        return False
    since_opening = sentences[1 : conclusion.position + 1]
    return not any(
        wordings.has_second_thoughts(sentence.text) or "actually" in sentence.text
        for sentence in since_opening
    )
