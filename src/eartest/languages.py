"""Which language a text is written in."""

from functools import cache
from typing import Any


def language_chances(text: str) -> dict[str, float]:
    """The probability of each language, by its two-letter code."""
    return dict(_identifier().rank(text))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
