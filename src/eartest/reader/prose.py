"""Splitting a reply into plain sentences, and marking those that cannot be its answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from eartest.reader.visible import plain_letters

_QUOTED = "[quotation]"
_MARKED_ANSWER = re.compile(r"\\boxed\{|<(?:final_?)?answer>", re.I)
# Two marked answers in one sentence show a format, or a choice that is still open.
_TWO_MARKED = re.compile(rf"(?:(?:{_MARKED_ANSWER.pattern})[^.!?\n]{{1,80}}){{2}}", re.I)
_QUOTATION = re.compile(r""""[^"]*"?|“[^“”]*”?|«[^«»]*»|(?<!\w)'(?:[^']|(?<=\w)'(?=\w))*+'(?!\w)""")
_QUOTES = "\"“”«»'"
_ANNOUNCES_ANSWER = re.compile(r"\banswer(?: is| would be)?\W*$", re.I)
_LEADS_TO_OWN_WORD = re.compile(
    r"(?:\b(?:is|be|so|therefore|thus|with|pick|choose|i(?:'d| would| will)? say)|:)[ ,*_]*$", re.I
)
_NUMBER_SIGN = re.compile(
    r"\b(?i:no)\.[*_]{0,2} ?(?=#?\d|(?:of|one|two|three|four|five|six)\b|[IVX]{2,4}\b"
    r"|(?:Two|Three|Four|Five|Six) (?:is|was|has|sounds like)\b"
    r"|One (?:is|was|has|sounds)\b(?!.*other))"
)
_STRUCK_OUT = re.compile(r"~~[^~]{1,200}~~")
_SENTENCE_FOLLOWS = re.compile(r"[*_]{0,3}(?:$| [*_]{0,3}[A-Z])")
_MARKUP = re.compile(r"</?[a-z_]{1,20}>|\\(?:text|math)[a-z]{0,2}\b|```[a-z]*|[*_`#$\\{}\[\]]")
_LIST_MARK = re.compile(r"(?:[-+•*]|(?:\*\*)?\d{1,2}[.)])\s|[|>]")
_TRANSCRIPT_LABEL = re.compile(
    r"(?:transcri\w+|spoken text|speaker \w+|person \w+|man|woman)(?: \([^()]{0,30}\))?:"
)
_ANSWER_HEADING = re.compile(r"\W*(?:final )?(?:answer|conclusion|verdict)\W*")
_BOTH_WORDS = re.compile(
    r"\b(?:yes\W{0,3}(?:or|and|nor|/)\W{0,3}(?:an? )?no|no\W{0,3}(?:or|and|nor|/)\W{0,3}"
    r"(?:an? )?yes)\b"
)
_OPTIONS = re.compile(r"\b[a1][.):]\W{1,6}(?:yes|no)\W{1,8}[b2][.):]\W{1,6}(?:yes|no)\b", re.I)
_STUTTER = re.compile(r"\b(yes|no)(?: \1\b)++")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=。)")


class Sentence(NamedTuple):
    """One sentence in lower case, without markup or quotations.

    Attributes:
        text: Its words and punctuation.
        starts_paragraph: Whether an empty line, or the start of the reply, comes before it.
        is_listed: Whether it stands in a list, a table, a block quotation or a transcript.
        question: The sentence before it, if that is a question.
    """

    text: str
    starts_paragraph: bool
    is_listed: bool
    question: str


class _Line(NamedTuple):
    text: str
    starts_paragraph: bool
    is_listed: bool


def sentences_of(text: str) -> list[Sentence]:
    sentences = []
    question = ""
    for line in _joined_at_colons(_plain_lines(text)):
        starts_paragraph = line.starts_paragraph
        for words in filter(_has_words, _SENTENCE_END.split(line.text)):
            sentences.append(Sentence(words.strip(), starts_paragraph, line.is_listed, question))
            question = words if words.endswith("?") else ""
            starts_paragraph = False
    return sentences


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _plain_lines(text: str) -> list[_Line]:
    text = _TWO_MARKED.sub(_unless_they_differ, plain_letters(text))
    text = _MARKED_ANSWER.sub("\nFinal answer: ", text)
    text = _OPTIONS.sub("either", text)
    written = [" ".join(line.split()) for line in text.splitlines()]
    is_one_line = sum(map(bool, written)) == 1
    lines = []
    starts_paragraph = True
    for line in written:
        list_mark = _LIST_MARK.match(line)
        plain = _plain(line[list_mark.end() :] if list_mark else line)
        if _has_words(plain):
            is_listed = (list_mark and not is_one_line) or _TRANSCRIPT_LABEL.match(plain)
            lines.append(_Line(plain, starts_paragraph, bool(is_listed)))
        starts_paragraph = not _has_words(plain)
    return lines


def _unless_they_differ(marked: re.Match[str]) -> str:
    words = set(re.findall(r"\b(?:yes|no)\b", marked[0].lower()))
    return "either" if len(words) > 1 else marked[0]


def _plain(line: str) -> str:
    line = _NUMBER_SIGN.sub("number ", _STRUCK_OUT.sub(" ", line))
    line = _QUOTATION.sub(_in_place_of_quotation, line).lower()
    line = " ".join(_MARKUP.sub(" ", line).split())
    line = re.sub(r" (?=[.,:;!?])", "", line)
    return _STUTTER.sub(r"\1", _BOTH_WORDS.sub("either", line))


def _in_place_of_quotation(quotation: re.Match[str]) -> str:
    """Quotation marks may also stand round the model's own answer. Other quotations are hidden."""
    line, inside = quotation.string, quotation[0].strip(_QUOTES)
    just_before = line[max(0, quotation.start() - 30) : quotation.start()]
    is_lone_word = inside.strip("*.,! ").lower() in ("yes", "no")
    is_whole_line = is_lone_word and len(line) < 30 and not _has_words(line.replace(inside, "", 1))
    is_own_word = is_whole_line or (is_lone_word and _LEADS_TO_OWN_WORD.search(just_before))
    if is_own_word or _ANNOUNCES_ANSWER.search(just_before):
        return inside
    ends_sentence = inside.endswith((".", "!", "?")) and _SENTENCE_FOLLOWS.match(
        line, quotation.end()
    )
    return _QUOTED + inside[-1] if ends_sentence else _QUOTED


def _joined_at_colons(lines: list[_Line]) -> Iterator[_Line]:
    """What a label introduces belongs to it, whether that is "Answer:" or "The man replies:"."""
    label: _Line | None = None
    for line in lines:
        if label and not line.is_listed and not line.text.endswith(":"):
            line = label._replace(text=f"{label.text} {line.text}")
        elif label:
            yield label
        label = None
        if _ANSWER_HEADING.fullmatch(line.text):
            label = line._replace(text=line.text.rstrip(":") + ":")
        elif line.text.endswith(":"):
            label = line
        else:
            yield line
    if label:
        yield label
