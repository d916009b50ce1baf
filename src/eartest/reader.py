"""Reading yes or no from a reply. The reader never sees the label, and never guesses."""

import re
import string
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from eartest.items import Answer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LONGEST_READ = 20_000

_THOUGHT_ENDS = re.compile(
    r"</think(?:ing)?>|</reasoning>|\[/think\]|<\|channel\|>final|<channel\|>", re.I
)
_THOUGHT_STARTS = re.compile(
    r"<think(?:ing)?>|<reasoning>|\[think\]|<\|channel\|?>(?:analysis|thought)", re.I
)
_MARKED = re.compile(r"\\boxed\{|<answer>")
_DECORATION = re.compile(
    r"<\|[^<>]{0,30}\|>|</?[a-z_]{1,20}>|\\(?:text|math)[a-z]{0,2}\b|[*_`#$\\{}\[\]\"“”«»]"
)
_QUOTED_SPEECH = re.compile(
    r"\b(?:says?|said|saying|asks?|asked|replies|replied|responds|transcri\w+|content|words)\b"
    r"[^\n\"“'.]{0,30}?(?:[\"“][^\"”]{0,600}[\"”]|(?<=[\s:])'.{0,600}?'(?!\w))"
)
_BOTH = re.compile(
    r"\b(?:yes\W{0,3}(?:or|and|nor|/)\W{0,3}(?:an? )?no|no\W{0,3}(?:or|and|nor|/)\W{0,3}"
    r"(?:an? )?yes)\b"
)
_SENTENCE = re.compile(r"[^.!?\n。]+[.!?。]*")

_YES, _NO = r"yes|yeah|yep|yup", r"no|nope|nah"
_WORD = rf"({_YES}|{_NO})"
_CLOSED = r"(?=\s*(?:$|[.,!;:()。—–]|-\s|[^\w\s?/'-])| (?:because|since|as)\b)"
# "No it isn't" answers; "no audio was provided" and "no one speaks" do not.
_THEN_A_CLAUSE = (
    r"(?= (?:it|its|they|the|there|this|that|these|those|i|he|she|we|you|both|neither|not|a|an)\b)"
)
_OPENING = re.compile(
    r"^\W*(?:(?:assistant|model|ai|response|output|result|verdict|conclusion|[ab1])\s*[:.)]\s*)?"
    r"(?:(?:well|so|oh|ah|hmm+|ok|okay|sure|actually|wait|overall|in short|absolutely|definitely"
    r"|clearly),? )*"
    rf"(?:{_WORD}(?:{_CLOSED}|{_THEN_A_CLAUSE})|(yes)(?= (?!is\b|was\b|means\b|would\b)\w))"
)
_STATED = re.compile(
    r"(?:\b(?:answer|correct response)(?: to [^.:,]{0,200}?| \(either\))?"
    r"(?: is| would be| must be| should be|(?=\s*[:=-]))|\bi(?:'d| would| will)? "
    r"(?:say|answer|pick|choose))"
    rf"[\s:=,-]*(?:(?:an?|clearly|definitely|simply|therefore|thus) )?{_WORD}{_CLOSED}"
)
_CONCLUDED = re.compile(
    r"(?:\b(?:so|therefore|thus|hence),? |\b(?:but|and) (?=\w+,)|\s[—–-]\s"
    r"|^\W*(?:based on|from|judging by|according to|after listening)"
    rf"[^,]{{0,80}}, ){_WORD}{_CLOSED}"
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on second thoughts?)\b")
_CONDITIONAL = re.compile(
    r"\b(?:if|whether|unless|otherwise|cannot|can't|not sure|unsure|don't know|don't think|maybe"
    r"|perhaps)\b"
)
_IF_CLAUSE = re.compile(r"^\s*,?\s*(?:if|unless|provided|assuming|or)\b")
_ASIDE = re.compile(r"\b(?:al)?though\b[^.]*")
_NOT_ANSWERING = re.compile(
    r"\b(?:can ?not|can't|unable to|not able to|impossible to|no way to)\s+(?:\w+ly\s+)?"
    r"(?:(?:determine|answer|know|be sure|say|listen|access|process|analy[sz]e)\b"
    r"|tell(?! (?:any|a|the) differen| them apart)"
    r"|(?:hear|play|understand)(?: the| any| your)? (?:audio|question|file))"
    r"|\bi (?:do not|don't) know\b|\bi(?: am|'m) not sure\b|\bplease "
    r"(?:provide|upload|share|send)\b"
    r"|\bi(?: can|'ll| will) (?:help|answer|assist)\b|\bno audio\b|\b(?:happy|glad) to help\b"
    r"|\byour question\?"
)


def strict_reading(reply: str) -> str:
    """The official scorer's normalisation. A reply is right only if this equals the label."""
    return reply.translate(_NO_PUNCTUATION).lower().strip()


def without_thoughts(reply: str) -> str | None:
    """The reply after its private reasoning; None if that reasoning never ends."""
    text = _THOUGHT_ENDS.split(reply)[-1]
    return None if _THOUGHT_STARTS.search(text) else text.strip()


def visible_text(reply: str) -> str | None:
    text = without_thoughts(reply)
    return text and unicodedata.normalize("NFKC", text).lower().replace("’", "'")


@lru_cache(maxsize=1024)
def read_answer(reply: str) -> Answer | None:
    """Read the yes or no that a reply states, past thinking blocks, Markdown and quoted speech.

    Args:
        reply: A model's raw reply.

    Returns:
        `yes` or `no`, or None for a hedge, a contradiction, a refusal or an answer that is only
        implied.

    Raises:
        Nothing.
    """
    match strict_reading(reply):  # So that accuracy is never below strict accuracy.
        case "yes":
            return "yes"
        case "no":
            return "no"
    text = visible_text(reply)
    if text is None or len(text) > _LONGEST_READ:
        return None
    text = _plain_prose(text)
    found = _answer_words(text)
    if not found.is_stated and _NOT_ANSWERING.search(_ASIDE.sub("", text)):
        return None  # "No, I cannot hear audio" is a refusal, whatever its first word.
    answers = {re.fullmatch(_YES, word) is not None for word in found.final or found.said}
    if len(answers) != 1:
        return None
    return "yes" if answers.pop() else "no"


def _plain_prose(text: str) -> str:
    """Without quoted speech, markup, quotation marks, spare spaces, or the phrase "yes or no"."""
    text = _QUOTED_SPEECH.sub("says something", text)
    text = _MARKED.sub("\nfinal answer: ", text)
    text = _DECORATION.sub(" ", text)
    text = re.sub(r"(?<!\w)'|'(?!\w)", "", text)
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r":\s+", ": ", text)
    return _BOTH.sub("either", text)


@dataclass
class _AnswerWords:
    said: list[str] = field(default_factory=list)
    """Every yes or no since the last self-correction."""
    final: list[str] = field(default_factory=list)
    """Those that are called the final answer."""
    is_stated: bool = False
    """Whether any is announced as the answer."""


def _answer_words(text: str) -> _AnswerWords:
    found = _AnswerWords()
    is_correcting = False
    questions = 0
    for sentence in _SENTENCE.findall(text):
        words = []
        for match in _STATED.finditer(sentence):
            if _is_asserted(sentence, match):
                found.is_stated = True
                words.append(match[1])
                if sentence[: match.start()].endswith("final "):
                    found.final.append(match[1])
        # After two questions, a bare "No" is more likely a line of a transcribed dialogue.
        if questions < 2:
            words += _bare_answers(sentence)
        if found.said and _CORRECTION.search(sentence):
            is_correcting = True
        if words:
            found.said = words if is_correcting else found.said + words
            is_correcting = False
        questions += sentence.endswith("?")
    return found


def _bare_answers(sentence: str) -> list[str]:
    words = []
    for match in (*_OPENING.finditer(sentence), *_CONCLUDED.finditer(sentence)):
        if _is_asserted(sentence, match):
            words.append(match[match.lastindex or 1])
            if other := re.match(
                rf"[\s,]*(?:but |wait,? |i mean )?{_WORD}{_CLOSED}", sentence[match.end() :]
            ):
                words.append(other[1])
    return words


def _is_asserted(sentence: str, match: re.Match[str]) -> bool:
    clause = sentence[: match.end()].rpartition("but ")[2]
    return not _CONDITIONAL.search(clause) and not _IF_CLAUSE.match(sentence[match.end() :])
