"""Reading yes or no from a reply. The reader never sees the label, and where it is unsure it reads nothing."""

import re
import string
import unicodedata
from functools import lru_cache

from eartest.items import Answer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LONGEST_READ = 20_000

_THOUGHT_ENDS = re.compile(r"</think(?:ing)?>|</reasoning>|\[/think\]|<\|channel\|>final|<channel\|>", re.I)
_THOUGHT_STARTS = re.compile(r"<think(?:ing)?>|<reasoning>|\[think\]|<\|channel\|?>(?:analysis|thought)", re.I)
_MARKED = re.compile(r"\\boxed\{|<answer>")
_DECORATION = re.compile(r"<\|[^<>]{0,30}\|>|</?[a-z_]{1,20}>|\\(?:text|math)[a-z]{0,2}\b|[*_`#$\\{}\[\]\"“”«»]")
_QUOTED_SPEECH = re.compile(
    r"\b(?:says?|said|saying|asks?|asked|replies|replied|responds|transcri\w+|content|words)\b"
    r"[^\n\"“'.]{0,30}?(?:[\"“][^\"”]{0,600}[\"”]|(?<=[\s:])'.{0,600}?'(?!\w))"
)
_BOTH = re.compile(r"\b(?:yes\W{0,3}(?:or|and|nor|/)\W{0,3}(?:an? )?no|no\W{0,3}(?:or|and|nor|/)\W{0,3}(?:an? )?yes)\b")
_SENTENCE = re.compile(r"[^.!?\n。]+[.!?。]*")

_YES, _NO = r"yes|yeah|yep|yup", r"no|nope|nah"
_WORD = rf"({_YES}|{_NO})"
_CLOSED = r"(?=\s*(?:$|[.,!;:()。—–]|-\s|[^\w\s?/'-])| (?:because|since|as)\b)"
# "No it isn't" answers; "no audio was provided" and "no one speaks" do not.
_THEN_A_CLAUSE = r"(?= (?:it|its|they|the|there|this|that|these|those|i|he|she|we|you|both|neither|not|a|an)\b)"
_OPENING = re.compile(
    rf"^\W*(?:(?:assistant|model|ai|a|response|output|result|verdict|conclusion|[ab1])\s*[:.)]\s*)?"
    rf"(?:(?:well|so|oh|ah|hmm+|ok|okay|sure|actually|wait|therefore|thus|hence|overall|in short),? )*"
    rf"(?:{_WORD}(?:{_CLOSED}|{_THEN_A_CLAUSE})|(yes)(?= \w))"
)
_STATED = re.compile(
    rf"(?:\banswer(?: to [^.:,]{{0,200}}?)?(?: is| would be| must be| should be"
    rf"|(?=\s*[:=-]))|\bi(?:'d| would| will)? (?:say|answer))"
    rf"[\s:=,-]*(?:(?:an?|clearly|definitely|simply|therefore|thus) )?{_WORD}{_CLOSED}"
)
_CONCLUDED = re.compile(
    rf"(?:\b(?:so|therefore|thus|hence),? |^(?:based on|from|judging by|according to|after listening)[^,]{{0,80}}, "
    rf"|\s[—–-]\s){_WORD}{_CLOSED}"
)
_CONDITIONAL = re.compile(
    r"\b(?:if|whether|unless|otherwise|cannot|can't|not sure|unsure|don't know|don't think|maybe|perhaps)\b"
)
_IF_CLAUSE = re.compile(r"^\s*,?\s*(?:if|unless|provided|assuming|or)\b")
_INABLE = re.compile(
    r"\b(?:can ?not|can't|unable to|not able to|impossible to|no way to)\s+(?:\w+ly\s+)?"
    r"(?:determine|answer|know|be sure|say\b|tell(?! (?:any|a|the) differen| them "
    r"apart)|(?:listen|access|process|analy[sz]e)\b|"
    r"(?:hear|play|understand)(?: the| any| your)? (?:audio|question|file))"
    r"|\bi (?:do not|don't) know\b|\bi(?: am|'m) not sure\b|\bplease (?:provide|upload|share|send)\b"
    r"|\bi(?: can|'ll| will) (?:help|answer|assist)\b|\bno audio\b"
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
    text = visible_text(reply)
    if text is None or len(text) > _LONGEST_READ:
        return None
    text = _DECORATION.sub(" ", _MARKED.sub("\nfinal answer: ", _QUOTED_SPEECH.sub("says something", text)))
    text = re.sub(r"(?<!\w)'|'(?!\w)", "", text)
    text = _BOTH.sub("either", re.sub(r":\s+", ": ", re.sub(r"[^\S\n]+", " ", text)))
    final: list[str] = []
    stated: list[str] = []
    plain: list[str] = []
    for sentence in _SENTENCE.findall(text):
        for match in _STATED.finditer(sentence):
            if _is_asserted(sentence, match):
                (final if sentence[: match.start()].endswith("final ") else stated).append(match[1])
        for match in (*_OPENING.finditer(sentence), *_CONCLUDED.finditer(sentence)):
            if _is_asserted(sentence, match):
                plain.append(match[match.lastindex or 1])
                if other := re.match(rf"[\s,]*(?:but |wait,? |i mean )?{_WORD}{_CLOSED}", sentence[match.end() :]):
                    plain.append(other[1])
    if not final and not stated and _INABLE.search(text):
        return None  # "No, I cannot hear audio" is a refusal, whatever its first word.
    answers = {re.fullmatch(_YES, word) is not None for word in final or [*stated, *plain]}
    return None if len(answers) != 1 else "yes" if answers.pop() else "no"


def _is_asserted(sentence: str, match: re.Match[str]) -> bool:
    return not _CONDITIONAL.search(sentence, 0, match.start()) and not _IF_CLAUSE.match(sentence[match.end() :])
