"""The accents that eartest knows, by the names that corpora and people give them."""

import re
from collections.abc import Mapping
from functools import cache

# Our name for each, and its other spellings. Any may come with the words "English" and "accent".
ACCENTS = {
    "American": ("United States", "US", "USA", "America", "General American", "en-US"),
    "Australian": ("Australia", "Aussie", "en-AU"),
    "British": ("United Kingdom", "UK", "GB", "Britain", "Great Britain", "en-GB"),
    "Canadian": ("Canada", "en-CA"),
    "English": ("England",),
    "Filipino": ("Philippines", "Philippine", "en-PH"),
    "Hong Kong": ("en-HK",),
    "Irish": ("Ireland", "en-IE"),
    "Malaysian": ("Malaysia", "en-MY"),
    "New Zealand": ("NZ", "en-NZ"),
    "Northern Irish": ("Northern Ireland",),
    "Scottish": ("Scotland", "Scots"),
    "Singaporean": ("Singapore", "en-SG"),
    # Common Voice does not say which country of these two regions a speaker is from.
    "South Asian": ("India and South Asia (India, Pakistan, Sri Lanka)", "Indian", "India"),
    "Southern African": (
        "Southern African (South Africa, Zimbabwe, Namibia)",
        "South African",
        "South Africa",
    ),
    "Welsh": ("Wales",),
}


@cache
def accent_named(written: str) -> str:
    """Give our name for an accent.

    Args:
        written: A whole cell, such as `NorthernIrish`, `U.S.` or `United States English`.

    Returns:
        The name, or an empty string for an unknown accent and for a list of several.
    """
    letters = _letters(written).removesuffix("accent")
    in_brackets = re.match(r"\s*english\s*\((.+)\)\s*$", written, re.IGNORECASE)
    spellings = (
        letters,
        "" if "," in written else letters.removesuffix("english"),
        _letters(in_brackets[1]) if in_brackets else "",
    )
    return next(filter(None, map(_by_spelling().get, spellings)), "")


@cache
def _by_spelling() -> Mapping[str, str]:
    return {
        _letters(spelling): name for name, others in ACCENTS.items() for spelling in (name, *others)
    }


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
