"""The ways in which one plain sentence gives an answer, declines to, or takes one back."""

import re

from eartest.items import Answer

_WORD = r"(?P<word>yes|yeah|yep|yup|no|nope|nah)"
_NOES = ("no", "nope", "nah")
# The word stands alone: "no, it differs", and not "no audio", "no-one" or "no: 0.9".
_ALONE = r"(?= ?(?:$|[.,!;()。—–]|:(?! ?\d)|- |[^\w\s?/':-])| (?:because|since|as)\b)"
_THEN_A_CLAUSE = (
    r"(?= (?:it|its|they|the|there|this|that|these|those|i|he|she|we|you|both|neither|not|a|an)\b)"
)
_EMPHASIS = (
    r"(?:(?:an?|most|clear|clearly|definite|definitely|definitively|simply|indeed|actually|likely"
    r"|probably|therefore|thus|then|still),? ){0,3}"
)
_FILLER = (
    r"(?:(?:well|so|oh|hmm+|ok|okay|sure|actually|wait|absolutely|definitely|clearly|probably"
    r"|most likely|i think)[,.]? ){0,3}"
)
_SPEAKER_LABEL = r"(?:(?:assistant|model|ai|response|output|result|[ab1])[:.)] ?)?"
_SOURCE = r"(?:(?:based on|from|judging by|according to|after|having|to answer)[^,]{0,80}, )?"

_LEADING = re.compile(rf"\W*{_SPEAKER_LABEL}{_SOURCE}{_FILLER}{_WORD}(?:{_ALONE}|{_THEN_A_CLAUSE})")
_LONE = re.compile(rf"\W*{_SPEAKER_LABEL}{_FILLER}{_WORD}[^\w?]*")
_AGREEING = re.compile(r"(?:indeed|correct|that(?:'s| is) (?:right|correct))(?:[,.!]| it is\b)")
_DENYING = re.compile(r"(?:(?:absolutely|certainly|definitely) not|i don't think so)[,.!]")
_NEGATIVE = re.compile(r"\b(?:no|not|neither|never|differ\w*|only|but)\b|n't")
_CONCLUDING = re.compile(
    r"(?:\b(?:so|therefore|thus|hence|overall|in (?:short|summary|conclusion)|actually|wait|mean"
    r"|correction)"
    rf"[,:]? |^since [^,]{{0,120}}, |\b(?:but|and) (?=\w+,)|[—–→] ?|\s- ){_WORD}{_ALONE}"
)
_ABOUT_THE_QUESTION = (
    r"(?: to (?:(?:the|your) (?:\w+ )??(?<!first )(?<!second )(?<!sub-)question|whether|quotation)"
    r"[^.:]{0,200}?| among [^.:,]{0,30}?| here| \(either\))?,?"
)
_STATING = re.compile(
    r"(?:(?<!his )(?<!her )(?<!'s )(?<!their )(?<!initial )(?<!first )"
    rf"\b(?:answer|conclusion|verdict|(?:correct|my) (?:response|choice|option)|best guess)"
    rf"{_ABOUT_THE_QUESTION}"
    r"(?: (?:is|would be|must be|should be|has to be|remains)| ?(?=[:=—–-]))"
    r"|\bi(?:'d|'ll| would| will| must)?(?: have to)? (?:say|answer|pick|choose|go with))"
    rf"[^\w.?!]{{0,6}}(?:\(?[ab][.)] )?{_EMPHASIS}{_WORD}(?:{_ALONE}|(?= [^\w?]))"
)
_OTHER_WORD = re.compile(rf"[ ,]{{0,3}}(?:but |or )?{_WORD}{_ALONE}")

_CONDITION = re.compile(
    r"\b(?:if(?! (?:i|forced) (?:have to|had to|must|to))|unless|otherwise|assuming|suppos\w+)\b"
)
_DOUBT = re.compile(
    r"\b(?:cannot|can't|not sure|unsure|don't (?:know|think)|maybe|perhaps|whether|at first"
    r"|initially)\b"
)
_CONDITION_FOLLOWS = re.compile(r"[ ,(]{0,3}(?:only )?(?:if|unless|provided|assuming|or)\b")
_PLAIN_ANSWER = re.compile(
    rf"(?:yes|no)(?!{_CONDITION_FOLLOWS.pattern}),(?!.*{_WORD}\b)"
    r"(?: [a-z0-9]++(?:['-][a-z]++)?,?)++\.?"
)
_CONCESSION = re.compile(r"\b(?:(?:al)?though|while|even if)\b[^,]*")
_DECLINING = re.compile(
    r"\b(?:(?:can ?not|can't|unable to|not able to|not possible to|impossible to|no way to|hard to)"
    r" (?:\w+ly )?"
    r"(?:(?:determine|answer|know|be sure|say|listen|access|process|analy[sz]e|infer|help|judge"
    r"|identify|assist|verify)\b|tell(?! (?:any|a|the) differen| them apart)"
    r"|(?:hear|play|understand)(?: the| any| your)? (?:audio|question|file))"
    r"|i (?:do not|don't) (?:know|have (?:the ability|access|enough))\b"
    r"|i(?: am|'m) not (?:sure|able)\b|(?:is|it's) (?:unclear|not clear)\b"
    r"|(?:not|\w*n't) enough (?:information|evidence)\b|no audio\b"
    r"|please (?:provide|upload|share|send)\b|(?:happy|glad) to help\b"
    r"|i(?: can|'ll| will) (?:help|answer|assist|hear (?:you|the audio))\b"
    r"|your question\?|what would you like\b)"
)
_PLEASANTRY = re.compile(r"(?:sure|okay|ok|certainly|of course|alright|(?:good|great) question)\W*")
_SIGN_OFF = re.compile(
    r"\W*(?:let me know|(?:i )?hope (?:this|that)|feel free|would you like|do you (?:want|have)"
    r"|is there anything|if you)"
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|hmm+|hold on|correction|on second thoughts?|on reflection"
    r"|let(?: me|'s) (?:re|double|check|verify|listen|count|think))"
)
_GOING_ON = re.compile(r"^\W*(?:now|next|step \d|let me|let's|i (?:still )?need|but)\b|\?$")


def plain_answer(reply: str) -> Answer | None:
    """As in a whole reply of "Yes, it is a dog.": one sentence, no marks and no other yes or no."""
    sentence = reply.lower()
    if not _PLAIN_ANSWER.fullmatch(sentence) or declines(sentence):
        return None
    return "no" if sentence.startswith("no") else "yes"


def leading_answer(sentence: str) -> Answer | None:
    """As in "Yes, it is a dog"."""
    return _asserted(_LEADING.match(sentence))


def lone_answer(sentence: str) -> Answer | None:
    """A sentence that is nothing but the word."""
    return _asserted(_LONE.fullmatch(sentence))


def answer_in_other_words(sentence: str) -> Answer | None:
    """As in "Definitely not" and "Indeed, it is", though "indeed" may only stress a denial."""
    if _DENYING.match(sentence):
        return "no"
    return "yes" if _AGREEING.match(sentence) and not _NEGATIVE.search(sentence) else None


def concluded_answer(sentence: str) -> Answer | None:
    """As in "A cow has no wings, so no"."""
    return _asserted(_last(_CONCLUDING, sentence))


def stated_answer(sentence: str) -> Answer | None:
    """As in "The answer is no", "Conclusion: no" and "I would say no"."""
    return _asserted(_last(_STATING, sentence))


def declines(sentence: str) -> bool:
    """Whether it says that the question cannot be answered, or asks for one."""
    main_clause = _CONCESSION.sub("", sentence).rpartition(", but yes")[2]
    return _DECLINING.search(main_clause) is not None


def is_pleasantry(sentence: str) -> bool:
    return bool(_PLEASANTRY.fullmatch(sentence) or _SIGN_OFF.match(sentence))


def has_second_thoughts(sentence: str) -> bool:
    return _SECOND_THOUGHT.search(sentence) is not None


def goes_on_reasoning(sentence: str) -> bool:
    return _GOING_ON.search(sentence) is not None


def _last(wording: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    matches = list(wording.finditer(sentence))
    return matches[-1] if matches else None


def _asserted(match: re.Match[str] | None) -> Answer | None:
    """The matched word, unless it is asked, doubted, made conditional or said with its opposite."""
    if match is None:
        return None
    before, after = match.string[: match.start()], match.string[match.end() :]
    clause = before.rpartition("but ")[2]
    if _CONDITION.search(clause) or _DOUBT.search(clause.rpartition(", ")[2]):
        return None
    if _CONDITION_FOLLOWS.match(after) or after.endswith("?"):
        return None
    other = _OTHER_WORD.match(after)
    return None if other and _answer_of(other) != _answer_of(match) else _answer_of(match)


def _answer_of(match: re.Match[str]) -> Answer:
    return "no" if match["word"] in _NOES else "yes"
