"""What stands round a yes or a no that is not meant as the answer, or is not left standing."""

import re

from eartest.items import Answer

# "No" before a noun is no answer, so it counts only before a mark or one of these words.
_BARE_WORDS: dict[Answer, re.Pattern[str]] = {
    "yes": re.compile(r"\b(?:yes|yeah|yep|yup|oui|ja|sí|да)\b|是的"),
    "no": re.compile(
        r"\b(?:nope|nah|nein|нет|non(?=[,.!]))\b|不[对是]|\bno\b(?!-\w)(?! [a-z0-9])"
        r"|\bno (?=(?:for|to|on|in|if|when|otherwise|is|would|was|and|but|or|because|since|as|at"
        r"|it|they|the|there|this|that|i|wait|after|though|instead|then|too)\b|\d+(?:%|\.\d))"
    ),
}
_OPPOSITES: dict[Answer, Answer] = {"yes": "no", "no": "yes"}

_SECOND_THOUGHTS = (
    r"(?:wait|hmm+|hold on|hang on|correction|on (?:second thoughts?|reflection)|oops|then again"
    r"|on (?:a )?(?:closer|second|further|another) (?:listen|inspect|look|hear|review)\w*"
    r"|(?:listening|counting|checking|thinking about it) (?:again|back|more|closer)"
    r"|let(?: me|'s) (?:re|double|check|verify|listen|count|think|correct|take)\w*"
    r"|(?:scratch|strike|forget|ignore|disregard) (?:that|this|what|my)|never ?mind"
    r"|i (?:take (?:that|it) back|retract|withdraw|misheard|miscounted|misspoke"
    r"|was (?:wrong|mistaken)|spoke too|stand corrected|changed? my)"
    r"|you(?:'re| are) right|(?:the )?(?:other way|opposite is)|my (?:mistake|bad|error)"
    r"|(?:just |only )?kidding"
    r"|(?:that|which) (?:was|would be) (?:wrong|a mistake|incorrect|my first)|or so i"
    r"|(?:is |was )?what i(?:'d| would| first| thought)"
    r"|(?:maybe|perhaps|possibly) not|or (?:not|is it|are they)|(?:could|might) (?:go|be) either"
    r"|(?:can ?not|can't) (?:really |actually )?(?:tell|say|be sure|decide)(?=\W*$))\b"
)
_SECOND_THOUGHT = re.compile(
    rf"\b{_SECOND_THOUGHTS}|^\W*(?:or|edit|update|sorry)\b|(?<!,) after all\W*$"
    r"|^i mean\b|\b(?:determine the answer|answer(?::| is) (?:un\w+|can ?not|neither|the opposite))"
    r"|^(?:but|however),? (?:that|this)(?:'s| is) (?:wrong|incorrect|not right)"
    r"|^\W*(?:well,? )?not(?: really| quite| exactly)?\W*$"
    r"|^\W*(?:(?:well|but|oh),? )?actually(?:,|\b.{0,80}(?:\bnot\b|n't))"
    r"|^(?:that|this|those)(?:'s| is| was| are| were) (?:what|all|the (?:\w+ )?words?)\b"
)
_TAKEN_BACK = re.compile(
    rf"[,;:(—–-] ?(?:(?:but|or|oh|no|well|and|(?:al)?though),? )?(?:{_SECOND_THOUGHTS}"
    r"|actually[, ]*"
    r"(?:not\b|(?:it|they)(?: is| are|'s|'re| do| does)?(?: not|n't)\W*$)|i mean\b|or rather\b)"
)
_CORRECTION = re.compile(r"\b(?:but|wait|actually|mean|sorry|correction|rather|although)\b")

_CONDITION = re.compile(
    r"\b(?:(?<!even )(?<!as )if(?! (?:i|forced) (?:have to|had to|must|to))|unless|otherwise"
    r"|assuming|suppos(?:e|ing)|provided that|as long as|depend(?:s|ing)|were it"
    r"|had (?:it|there))\b"
)
_FRAME = re.compile(
    r"^\W*(?:had|were|should)\b|\b(?:at first|initially|normally|usually|ordinarily|in general"
    r"|hypothetically|in (?:that|which) case|on the (?:surface|face)|for (?:example|instance)"
    r"|(?:example|format|template|sample|thinking|thoughts?|thinks|scratchpad)(?=:)"
    r"|(?:for|on|as to) (?:the (?:first|second|third|last|other|former|latter)|\w+ [\dab]\b)"
    r"|(?:he|she|man|woman|caller) ask(?:s|ed))\b"
)
_REPORTED = re.compile(
    r"\b(?:(?:says|said|shouts|replies|sings|whispers) ?[,:—–]|transcri\w+:|in the (?:story|song)"
    r"|according to (?!the (?:audio|clip|recording)|my|what))"
)
_DOUBT = re.compile(
    r"\b(?:cannot|can't|not sure|unsure|don't (?:know|think)|maybe|perhaps|whether)\b"
)
# What comes straight after a word that is conditional, hedged, reported or a mere acknowledgement.
_UNMEANT = re.compile(
    r"[ ,(—–-]{0,3}(?:but )?(?:only )?(?:if|provided|or|when|once|except|had|were"
    r"|(?:maybe|perhaps|possibly|partly|partially|sort of|kind of|in part|right)(?=\W*$)"
    r"|(?:for|to) the (?:first|second|former|latter)|\d+(?:\.\d+)?%?(?=\W*$)"
    r"|(?:he|she|the \w+|someone) (?:says|said|replies|replied|answers|shouts)(?=[,.]| and\b|$)"
    r"|(?:no, |yes, )*(?:says|said|replies|replied|shouts|sings|chants|is|was) (?:the|a|what|all"
    r"|he|she)"
    r"|as in|placeholder|the (?:\w+ ){0,3}(?:band|word)(?=[,)])|thanks?|please|hello|hi"
    r"|let(?: me|'s)|um+|uh+"
    r"|seriously|really(?=,)|so|sir|in theory|at first|more or less"
    r"|(?:it's |it is )?not (?:just|only)|according to"
    r"|(?:you|they|one)(?:'d| would)|i (?:know (?:this|that) one|can do that)"
    r"|(?:he|she) tells \w+(?=\W*$)"
    r"|i(?: can't| cannot| won't| will not| couldn't| wouldn't|'m not| am not"
    r"| didn't (?:get|receive))"
    r"(?! (?:hear|detect|find|say (?:so|that|it|they)|call|tell (?:any|a|the|them)\b))"
    r"|(?:one|just a) (?:moment|second)(?=\W*$)"
    r"|i(?: can| have|'ve| do)? (?:heard?|understand|understood|got|received|listened to) "
    r"(?:you|it(?=\W*$)|(?:the|your|both) (?:audio|clip|question|recording|file|request)s?(?! is))"
    r"|i (?:understand|see)(?=\W*$)|i(?:'m| am) (?:here|listening|ready|an ai"
    r"|an? (?:\w+ )?model))\b"
)
_NOT_ABOUT_THE_ANSWER = re.compile(
    r"\b(?:good|great|interesting|tricky|tough|hard|difficult) (?:one|question|call)\b"
    r"|(?:\bnot|n't) (?:not|untrue|impossible|incorrect|unlike\w*|false|wrong)\b"
    r"|\bor (?:it|they) (?:could|might|may)\b|👎|^ ?= ?\d|^\W*no doubt|\bi doubt|\bnot so much"
    r"|(?:\bno|\bnot|n't) (?:deny\w*|disagree)|\btoo \w+ to (?:tell|say|judge|know)"
    r"|\b(?:audio|file|clip|recording) (?:came through"
    r"|(?:would|will|did)(?: not|n't) (?:play|load))"
    # "No" is also "not" in Spanish, and "well" in Polish, Czech and Finnish.
    r"|\b(?:s[íìé]|tak|ano|joo?|kyllä|niin|nie|non(?!-)|puedo|posso|lo s[eo]|nada|jest|jsou|je"
    r"|jasn[eě]|pewnie|oczywiście|estoy|hay (?:audio|forma)|itu|ini)\b"
    r"|^(?!.*\b(?:the|is|are|it|they|and|both|one|in|of)\b).*[^\W\x00-\x7f]"
)
_NEGATIVE = r"(?:\b(?:not|no|neither|never|cannot|differ\w*|distinct|separate|only)\b|n't)"
_CONTRAST = r"\b(?:but|however|yet)\b"
_DENIES_IN_THE_END = (
    r"\b(?:so|therefore|thus|hence|which means),? (?:(?:it|they|that|the \w+)"
    r"(?: is| are|'s|'re| do| does| can)? ?)?(?:not|n't|false)\b"
)
# "Yes, they are alike, but they differ" and "No, it is no dog, but it is a mammal" concede a point.
_CONCEDES: dict[Answer, re.Pattern[str]] = {
    "yes": re.compile(
        rf"(?:(?!\bsame\b).){{0,200}}?{_CONTRAST}(?! i\b).{{0,200}}?{_NEGATIVE}"
        rf"|.{{0,200}}?{_DENIES_IN_THE_END}"
        r"|\W*(?:it|they|that)(?: is| are|'s|'re)(?: not|n't)\b"
        r"|\W*(?:i (?:don't think so|doubt)|not (?:really|quite|at all|exactly)"
        r"|that's (?:wrong|not))"
    ),
    "no": re.compile(
        rf".{{0,200}}?{_CONTRAST} (?:it|they|both|that)"
        r"(?:'s still|'re still| is| are| does| do| still)"
        r"\b(?! not| differ| in differ| an? differ)"
    ),
}
_FIRST_OF_TWO = r"(?:the )?(?:first|(?:clip|sound|recording|speaker) (?:1|one|a))\b"
_FIRST_STEP = re.compile(rf"\W*\w+\W+{_FIRST_OF_TWO}")
_GRANTS_A_POINT = re.compile(
    rf"{_FIRST_STEP.pattern}|.*\b(?:similar|alike|resembl\w+|sounds? like|close|seems?|true that)\b"
)
_TURNS_AWAY = re.compile(rf"^\W*{_CONTRAST}(?!,? i\b)")
_DENIES = re.compile(rf"{_DENIES_IN_THE_END}|^(?:but )?that(?:'s| is) ?(?:not|n't|false|wrong)\b")
_WEIGHING = re.compile(
    rf"\?|{_CONTRAST}|\b(?:user|maybe|perhaps|might|seems?|need to|at first|so far|okay|actually)\b"
)
_WINDOW = 400


def is_withheld(answer: Answer, before: str, wording: str, after: str) -> bool:
    """Whether the rest of its sentence keeps `wording`, which ends in the word, from answering."""
    is_asked = after.endswith("?")
    before, after = before[-_WINDOW:], after[:_WINDOW]
    clause = before.rpartition("but ")[2]
    is_unreal = "would" in wording or "'d" in wording
    return bool(
        is_asked
        or _CONDITION.search(clause)
        or _FRAME.search(clause + wording)
        or _REPORTED.search(clause + wording)
        or _DOUBT.search(clause.rpartition(", ")[2])
        or (says_the_opposite(before, answer) and not _CORRECTION.search(before + wording))
        or (is_unreal and (re.search(_CONTRAST, after) or "without " in clause))
        or says_the_opposite(after, answer)
        or _UNMEANT.match(after)
        or _CONDITION.search(after)
        or _TAKEN_BACK.search(after)
        or _NOT_ABOUT_THE_ANSWER.search(after)
        or _CONCEDES[answer].match(after)
    )


def says_the_opposite(text: str, answer: Answer) -> bool:
    return _BARE_WORDS[_OPPOSITES[answer]].search(text) is not None


def has_second_thoughts(sentence: str) -> bool:
    return _SECOND_THOUGHT.search(sentence) is not None


def argues_against(answer: Answer, opening: str, later: str) -> bool:
    """As in "Yes, the first is a dog. But the second is not" and "No. Well, in fact it is"."""
    if answer == "no":
        return later.startswith(("actually", "well,"))
    if _DENIES.search(later):
        return True
    return bool(_GRANTS_A_POINT.match(opening) and _TURNS_AWAY.search(later))


def is_first_step(sentence: str) -> bool:
    """As in "Yes, the first is a dog"."""
    return _FIRST_STEP.match(sentence) is not None


def is_weighing(sentence: str) -> bool:
    return _WEIGHING.search(sentence) is not None
