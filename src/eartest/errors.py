"""Errors whose message is meant for the user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class EartestError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EartestError(
            f'{error.name} is not installed. Install it with: pip install "eartest[{extra}]"'
        ) from error


def unknown(what: str, name: str, known: Iterable[str]) -> EartestError:
    """The error for a name that is not among the known ones."""
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices[:30])}."
    return EartestError(f"Unknown {what} {name!r}. {hint}")
