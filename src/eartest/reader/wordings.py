"""The ways in which one plain sentence gives an answer, or declines to."""

import re

from eartest.items import Answer
from eartest.reader.reservations import is_withheld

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
    r"(?:(?:well|so|hmm+|ok|okay|sure|actually|absolutely|definitely|clearly|probably"
    r"|most likely|i think)[,.]? ){0,3}"
)
_SPEAKER_LABEL = r"(?:(?:assistant|model|ai|response|output|result|[ab1])[:.)] ?)?"
_SOURCE = (
    r"(?:(?:based on|from|judging by|according to the (?:audio|clip|recording)|after \w+ing|having"
    r"|to answer)[^,]{0,80}, )?"
)

_LEADING = re.compile(rf"\W*{_SPEAKER_LABEL}{_SOURCE}{_FILLER}{_WORD}(?:{_ALONE}|{_THEN_A_CLAUSE})")
_LONE = re.compile(rf"\W*{_SPEAKER_LABEL}{_FILLER}{_WORD}(?=[^\w?]*$)")
_AGREEING = re.compile(r"(?:indeed|correct|that(?:'s| is) (?:right|correct))(?:[,.!]| it is\b)")
_DENYING = re.compile(r"(?:(?:absolutely|certainly|definitely) not|i don't think so)[,.!]")
_NEGATIVE = re.compile(r"\b(?:no|not|neither|never|differ\w*|only|but)\b|n't")
_CONCLUDING = re.compile(
    r"(?:\b(?:so|therefore|thus|hence|overall|in (?:short|summary|conclusion)|correction)[,:]? "
    r"|^since [^,]{0,120}, "
    # Any other "but no" or "and no", like a word between dashes, may be an aside.
    r"|(?:^i (?:can't|cannot|couldn't)[^,]{0,80}|quotation), but (?=\w+,)"
    r"|(?<=[a-z]) ?(?:[—–→] ?| - )(?=\w+\W*$))"
    rf"(?P<word>yes|no){_ALONE}"
)
_CORRECTING = re.compile(rf"\b(?:actually|wait|i mean)[,:]? {_WORD}[.!]*$")
_ABOUT_THE_QUESTION = (
    r"(?: to (?:(?:the|your) (?:(?:original|main|spoken|user's|overall|actual) )?question|whether"
    r"|quotation)[^.:]{0,200}?| among [^.:,]{0,30}?| here| \(either\))?,?"
)
_STATING = re.compile(
    r"(?:\b(?:answer|conclusion|verdict|(?:correct|my) (?:response|choice|option)|best guess)"
    rf"{_ABOUT_THE_QUESTION}"
    r"(?: (?:is|would be|must be|should be|has to be|remains)| ?(?=[:=—–-]))"
    r"|\bi(?:'d|'ll| would| will| must)?(?: have to)? (?:say|answer|pick|choose|go with))"
    rf"[^\w.?!]{{0,6}}(?:\(?[ab][.)] )?{_EMPHASIS}{_WORD}(?:{_ALONE}|(?= [^\w?]))"
)
# All that may stand in its clause before such a statement. Other words may deny it or make it
# another's, as "I doubt that the", "the tempting" and "her" do.
_OWN_STATEMENT = re.compile(
    r"(?:^\W*|[,;:(—–→] ?|\s- |\b(?:so|therefore|thus|hence|but|and|because|means|making) "
    r"|^based on(?: \w+){1,4} )"
    r"(?:(?:then|now|overall|finally|well|okay|actually|honestly|clearly"
    r"|(?:i|we)(?:'d| would| can)? (?:think|believe|say|conclude|guess)|i(?:'m| am) (?:afraid|sure"
    r"|confident)|(?:this|that|which|it) (?:suggests|indicates|shows|confirms|follows)|that) )*"
    r"(?:(?:the|my|our) )?"
    r"(?:(?:final|short|correct|right|best|overall|simple|honest|direct|definitive|most|likely"
    r"|corrected|revised|real|actual|one-word|accurate|appropriate) )*\Z"
)

_PLAIN_ANSWER = re.compile(rf"(?:yes|no),(?!.*{_WORD}\b)(?: [a-z0-9]++(?:['-][a-z]++)?,?)++\.?")
_CONCESSION = re.compile(r"\b(?:(?:al)?though|while|even if)\b[^,]*")
_DECLINING = re.compile(
    r"\b(?:(?:can ?not|can't|unable to|not able to|not possible to|impossible to|no way to|hard to)"
    r" (?:\w+ly )?"
    r"(?:(?:determine|answer|know|be sure|say|listen|access|process|analy[sz]e|infer|help|judge"
    r"|identify|assist|verify)\b|tell(?! (?:any|a|the) differen| them apart)"
    r"|(?:hear|play|understand)(?: the| any| your)? (?:audio|question|file))"
    r"|i (?:do not|don't) (?:know|have (?:the ability|access|enough))\b"
    r"|\b(?:no (?:idea|clue)|not sure|unsure|(?:can ?not|can't) be determined)\b"
    r"|i(?: am|'m) not able\b|(?:is|it's) (?:unclear|not clear)\b"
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
_GOING_ON = re.compile(r"^\W*(?:now|next|step \d|let me|let's|i (?:still )?need|but)\b|\?$")


def plain_answer(reply: str) -> Answer | None:
    """As in a whole reply of "Yes, it is a dog.": one sentence, no marks and no other yes or no."""
    sentence = reply.lower()
    if not _PLAIN_ANSWER.fullmatch(sentence) or declines(sentence):
        return None
    return leading_answer(sentence)


def leading_answer(sentence: str) -> Answer | None:
    """As in "Yes, it is a dog"."""
    return _asserted(_LEADING.match(sentence))


def lone_answer(sentence: str) -> Answer | None:
    """A sentence that is nothing but the word."""
    return _asserted(_LONE.match(sentence))


def answer_in_other_words(sentence: str) -> Answer | None:
    """As in "Definitely not" and "Indeed, it is", though "indeed" may only stress a denial."""
    answer: Answer = "no"
    match = _DENYING.match(sentence)
    if match is None and not _NEGATIVE.search(sentence):
        answer, match = "yes", _AGREEING.match(sentence)
    if match is None or is_withheld(answer, "", "", sentence[match.end() - 1 :]):
        return None
    return answer


def corrected_answer(sentence: str) -> Answer | None:
    """As in "Actually, no". With more after it, the word may correct a mere detail."""
    return _asserted(_CORRECTING.search(sentence))


def concluded_answer(sentence: str) -> Answer | None:
    """As in "A cow has no wings, so no"."""
    return _asserted(_last(_CONCLUDING, sentence))


def stated_answer(sentence: str) -> Answer | None:
    """As in "The answer is no", "Conclusion: no" and "I would say no"."""
    match = _last(_STATING, sentence)
    if match is None:
        return None
    before = sentence[: match.start()]
    return _asserted(match) if _OWN_STATEMENT.search(before, max(0, len(before) - 100)) else None


def declines(sentence: str) -> bool:
    """Whether it says that the question cannot be answered, or asks for one."""
    main_clause = _CONCESSION.sub("", sentence).rpartition(", but yes")[2]
    return _DECLINING.search(main_clause) is not None


def is_pleasantry(sentence: str) -> bool:
    return bool(_PLEASANTRY.fullmatch(sentence) or _SIGN_OFF.match(sentence))


def goes_on_reasoning(sentence: str) -> bool:
    return _GOING_ON.search(sentence) is not None


def _last(wording: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    matches = list(wording.finditer(sentence))
    return matches[-1] if matches else None


def _asserted(match: re.Match[str] | None) -> Answer | None:
    """The matched word, unless the rest of its sentence withholds it."""
    if match is None:
        return None
    answer: Answer = "no" if match["word"] in _NOES else "yes"
    before, after = match.string[: match.start()], match.string[match.end() :]
    return None if is_withheld(answer, before, match[0], after) else answer
