"""The one way to tell the user something: a note, which is kept on a result or told at once."""

import sys
import traceback
import warnings
from collections.abc import Sequence
from enum import StrEnum
from typing import Self

from eartest.printable import say

_MOST_NAMED = 20
_WARNING = "Warning: "


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    INCOMPLETE = "incomplete"


class Note(str):
    """A sentence with a level. Being a string, it can be printed and stored as it is."""

    level: Level

    def __new__(cls, text: str, level: Level = Level.INFO) -> Self:
        note = super().__new__(cls, text)
        note.level = level
        return note


class NoteWarning(UserWarning):
    """An urgent note that is told at once."""


def warning(text: str) -> Note:
    """The result may mislead."""
    return Note(_WARNING + text, Level.WARNING)


def incomplete(text: str) -> Note:
    """The result rests on only part of what was asked for."""
    return Note(f"INCOMPLETE: {text}", Level.INCOMPLETE)


def is_urgent(note: str) -> bool:
    """Whether a note must stand out. A plain string, such as a table's caption, never does."""
    return isinstance(note, Note) and note.level is not Level.INFO


def remark_on(note: Note, remark: str) -> Note:
    """The note with a remark in brackets, at the same level."""
    return Note(f"{note} ({remark})", note.level)


def tell(note: str, *, show_progress: bool = True) -> None:
    """Tell the user now. An urgent note is a Python warning, and any other is progress."""
    if is_urgent(note):
        warnings.warn(note.removeprefix(_WARNING), NoteWarning, stacklevel=_level_of_caller())
    elif show_progress:
        say(note)


def _level_of_caller() -> int:
    """So that a warning points at the user's line, and not at one of ours."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    is_ours = [frame.f_globals.get("__name__", "").startswith("eartest.") for frame in frames]
    return is_ours.index(False) + 1 if False in is_ours else 1


def some_of(names: Sequence[object]) -> str:
    """The first few, for a sentence."""
    shown = ", ".join(map(str, names[:_MOST_NAMED]))
    more = len(names) - _MOST_NAMED
    return f"{shown} and {more:,} more" if more > 0 else shown
