"""Telling speech that follows the script from free speech, which is in a speaker's own words."""

from functools import lru_cache
from unicodedata import category

from eartest.bank.clips import Clip
from eartest.bank.facts import Facts
from eartest.tables import composed


def is_free_speech(facts: Facts, clip: Clip) -> bool:
    """Whether a user's speaker says something in it that nobody was asked to say.

    `bank add` lists any English text in lines.csv as a neutral line, so that alone is no script.
    """
    if clip.kind != "speech":
        return False
    speaker = facts.speakers[clip.speaker]
    if speaker.corpus:
        return True
    is_bundled = speaker.author and speaker.split
    if speaker.voice or is_bundled or speaker.use != "evidence":
        return False
    line = facts.lines.get(clip.text)
    return line is None or (line.use == "neutral" and not line.split and not line.said_by)


@lru_cache(maxsize=50_000)
def words_of(text: str) -> str:
    """A text without its letter case and punctuation, which cannot be heard."""
    # A pattern of word characters would also drop the vowel signs of scripts such as Hindi.
    letters = (" " if category(each)[0] == "P" else each for each in composed(text).casefold())
    return " ".join("".join(letters).split())
