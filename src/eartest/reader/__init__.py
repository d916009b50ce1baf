"""Reading yes or no from a reply. The reader never sees the label, and never guesses.

1. `visible.py` keeps the final words, without thoughts, control tokens and invented turns.
2. `structured.py` takes the answer's value from a JSON object.
3. `prose.py` splits the rest into sentences, and sets quotations, lists and sub-questions aside.
4. `places.py` reads an opening answer or a closing conclusion, in the words of `wordings.py`.
5. `reservations.py` discards one that is conditional, reported, conceded or taken back.
"""

import re
import string
from functools import lru_cache

from eartest.items import Answer
from eartest.reader.places import answer_before_the_cut, answer_in
from eartest.reader.prose import sentences_of
from eartest.reader.structured import without_json
from eartest.reader.visible import final_words, visible_text
from eartest.reader.wordings import plain_answer

__all__ = ["final_words", "read_answer", "strict_reading", "visible_text"]

VERSION = 3
"""It rises whenever any reply is read otherwise. A score's signature names it."""
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ANOTHER_QUESTION = re.compile(r"\n[#* ]{0,6}(?:Q|Question) ?\d*[*]{0,2}:")


def strict_reading(reply: str) -> str:
    """The official scorer's normalisation. A reply is right only if this equals the label."""
    return reply.translate(_NO_PUNCTUATION).lower().strip()


@lru_cache(maxsize=1024)
def read_answer(reply: str, *, cut_off: bool = False) -> Answer | None:
    """Read the yes or no with which a reply opens or concludes.

    Thoughts, invented turns of dialogue, quotations, lists and the model's own sub-questions are
    not read. A JSON object is read by its `answer`, or by its only value.

    Args:
        reply: A model's raw reply.
        cut_off: Whether the token limit ended it. It may then be unfinished reasoning, so only an
            opening answer is read, and only if the rest does not weigh the question further.

    Returns:
        `yes` or `no`, or None for a hedge, a contradiction, a refusal, reasoning that does not
        conclude, or an answer that is only implied.

    Raises:
        Nothing.
    """
    # The steps below find the same, more slowly.
    if not cut_off and (answer := plain_answer(reply)):
        return answer
    match strict_reading(reply):  # So that accuracy is never below strict accuracy.
        case "yes":
            return "yes"
        case "no":
            return "no"
    text = final_words(reply, cut_off=cut_off)
    if text is None:
        return None
    # "Question:" restates what was asked, unless it follows an answer. Then it is invented.
    before_question, *rest = _ANOTHER_QUESTION.split(text, maxsplit=1)
    if cut_off:
        return answer_before_the_cut(sentences_of(without_json(before_question)))
    return _read(before_question) or (_read(text) if rest else None)


def _read(text: str) -> Answer | None:
    return answer_in(sentences_of(without_json(text)))
