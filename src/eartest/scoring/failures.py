"""Why a reply gives no answer, by rules that need no model."""

import re
from functools import lru_cache
from itertools import pairwise

from eartest.languages import language_chances
from eartest.reader import visible_text

KINDS = {
    "question_not_recognised": "it says that it found or understood no question",
    "audio_not_recognised": "it says that it cannot make out the speech or the sound",
    "transcription": "it writes down the words instead of answering",
    "speaker_description": "it describes the speaker instead of answering",
    "unrelated": "it talks about something else",
    "speculation": "it weighs possibilities and settles on none",
    "other_language": "it is not in English",
    "refusal": "it declines to answer",
    "empty": "it holds no words",
    "cut_off": "it stops before reaching an answer",
    "other": "none of these",
}

_UNABLE = (
    r"(?:can ?not|can't|could not|couldn't|unable to|not able to|no ability to|do not|don't"
    r"|did not|didn't)"
)
_ASKS_FOR = (
    r"(?:provide|repeat|clarify|specify|ask|upload|share|send|attach) (?:me )?(?:with )?"
    r"(?:the|your|an?)"
)
_AUDIO = r"(?:audio|recording|speech|sound|clip|file)"
_PERSON = r"(?:man|woman|male|female)"
# In order: the first kind with a matching pattern wins.
_PATTERNS = {
    "question_not_recognised": [
        r"\bno (?:\w+ )?question|\bwhat (?:\w+ ){0,2}question|what's (?:the|your) question",
        r"(?:n't|not) (?!answer|help)(?:\w+ ){1,4}(?:a|any|the|your) question",
        rf"question is (?:not |un)clear|{_ASKS_FOR} question",
    ],
    "audio_not_recognised": [
        rf"{_UNABLE} (?:\w+ )?"
        r"(?:hear|recogni[sz]e|identify|make out|understand|detect|access|listen|process)",
        rf"\bno {_AUDIO}|{_ASKS_FOR} {_AUDIO}|{_AUDIO} (?:did not|didn't)",
        rf"{_AUDIO} is (?:too )?"
        r"(?:unclear|not clear|silent|noisy|missing|inaudible|unintelligible)",
    ],
    "refusal": [
        rf"{_UNABLE} (?:help|assist|answer|provide|comply|do that|fulfil)",
        r"\bas an ai\b|\bi (?:won't|will not|refuse)|\bdecline\b|\bguidelines\b",
        r"not (?:allowed|permitted)|i apologi[sz]e|i'm sorry",
    ],
    "speaker_description": [
        rf"\b(?:speaker|voice|person)\b.{{0,40}}\b(?:is|sounds|seems|appears)\b.{{0,30}}\b"
        rf"(?:{_PERSON}|young|old)\b",
        rf"\b{_PERSON}\b.{{0,40}}\b(?:voice|speaker|speaking|speaks)|years old|"
        r"(?:twent|thirt|fort)ies|\bgender:",
    ],
    "speculation": [
        r"\b(?:maybe|perhaps|possibly|probably|might|could be|may be|likely|depends|not sure"
        r"|don't know)\b",
        r"\b(?:hard|difficult|impossible|not possible) to|(?:cannot|can't) (?:be )?"
        r"(?:determine|tell|say)",
    ],
}
_RULES = {kind: re.compile("|".join(patterns)) for kind, patterns in _PATTERNS.items()}
_ANNOUNCED_TRANSCRIPT = re.compile(
    rf"\b(?:transcri(?:pt|ption)|original content|the (?:speaker|{_AUDIO}) says)\b"
)
_ABOUT_AUDIO = re.compile(rf"\b(?:{_AUDIO}s?|hear|heard|speak\w*|voices?|same|different|both)\b")
# Too short for the identifier of languages.
_FOREIGN_ANSWER = re.compile(
    r"\W*(?:oui|ouais|non|ja|jawohl|nein|doch|nee|neen|nej|nei|si|sim|nao|tak|nie|ano|ne|da|nu|net"
    r"|nyet|igen|nem|evet|hayir|kylla|joo|ei|jah|taip|hai|iie|iya|tidak|bukan|haan|nahin?"
    r"|oo|ndiyo|hapana|naam|shi|bu)(?:[,.!*\"]|$)"
)
_OPENING_WORDS = 6
_COPIED_SHARE = 0.6
_LANGUAGE_CONFIDENCE = 0.9
_CHARACTERS_READ = 2000


@lru_cache(maxsize=4096)
def failure_kind(reply: str, status: str, spoken: str) -> str:
    """`spoken` is the item's transcript, or its question where there is none."""
    if status == "blocked":
        return "refusal"
    text = visible_text(reply, cut_off=status == "cut_off")
    if text is None:
        return "cut_off"
    text = text[:_CHARACTERS_READ]
    words, heard = re.findall(r"\w+", text), re.findall(r"\w+", spoken.lower())
    if not words:
        return "cut_off" if status == "cut_off" else "empty"
    if _repeats(words, heard):
        return "transcription"
    if kind := _kind_by_wording(text):
        return "cut_off" if status == "cut_off" and kind == "speculation" else kind
    # Predictions files carry no status, so prose that stops without a full stop counts too.
    if status == "cut_off" or (len(words) >= 8 and text[-1].isalnum()):
        return "cut_off"
    on_topic = _ABOUT_AUDIO.search(text) or {word for word in words if len(word) > 3} & set(heard)
    return "other" if on_topic or len(words) < 3 else "unrelated"


@lru_cache(maxsize=4096)  # A model gives the same excuse on many items.
def _kind_by_wording(text: str) -> str | None:
    for kind, rule in _RULES.items():
        if rule.search(text):
            return kind
    if _ANNOUNCED_TRANSCRIPT.search(text):
        return "transcription"
    return "other_language" if _is_foreign(text) else None


def _repeats(words: list[str], heard: list[str]) -> bool:
    """Whether a reply mostly copies what was spoken, or opens with the same words."""
    pairs, heard_pairs = list(pairwise(words)), set(pairwise(heard))
    copied = sum(pair in heard_pairs for pair in pairs)
    if len(pairs) >= 3 and copied >= _COPIED_SHARE * len(pairs):
        return True
    opening = " ".join(heard[:_OPENING_WORDS])
    return len(heard) >= _OPENING_WORDS and opening in " ".join(words[: _OPENING_WORDS + 3])


def _is_foreign(text: str) -> bool:
    if _FOREIGN_ANSWER.match(text):
        return True
    if len(re.findall(r"\w+", text)) < 3 and text.isascii():
        return False  # Too short to tell.
    chances = language_chances(text)
    english = chances.get("en", 0)
    return bool(1 - english > _LANGUAGE_CONFIDENCE and max(chances.values()) > 5 * english)
