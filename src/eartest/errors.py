"""Errors whose message is meant for the user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_CHOICES_SHOWN = 30


class EartestError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""


class MissingAudioError(EartestError):
    """Audio is not where it should be, as opposed to being there but unreadable."""


@contextmanager
def needs_extra(extra: str | None) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        raise EartestError(
            f'{error.name} is not installed. Install it with: pip install "eartest[{extra}]"'
        ) from error


def unknown(what: str, name: str, known: Iterable[str]) -> EartestError:
    """The error for a name that is not among the known ones."""
    choices = list(known)
    if close := get_close_matches(name, choices, n=1):
        hint = f"Did you mean {close[0]!r}?"
    else:
        more = f" and {left} more" if (left := len(choices) - _CHOICES_SHOWN) > 0 else ""
        hint = f"Choose from: {', '.join(choices[:_CHOICES_SHOWN])}{more}."
    return EartestError(f"Unknown {what} {name!r}. {hint}")
