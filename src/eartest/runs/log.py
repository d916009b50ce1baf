"""The lines of a run's files: its items, and its log of replies and failures."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from eartest.audio.io import Seconds
from eartest.items import Answer, Facets, Item
from eartest.models.tokens import Tokens
from eartest.reader import final_words, read_answer
from eartest.records import as_json, read_lines, read_log


class LogEntry(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """What a user's own model reports goes unchecked, since a line that failed would be lost."""

    item_id: str = msgspec.field(name="id")
    repeat: int
    input_tokens: Any = None
    output_tokens: Any = None
    audio_tokens: Any = None

    @property
    def tokens(self) -> Tokens:
        input_tokens, audio_tokens = self.input_tokens, self.audio_tokens
        if audio_tokens and audio_tokens > (input_tokens or 0):
            # Format 1 holds Mistral's counts as they came, with the audio apart from the input.
            input_tokens = (input_tokens or 0) + audio_tokens
        return Tokens(input_tokens, self.output_tokens, audio_tokens)

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = as_json(self)
        return record


class LoggedReply(LogEntry, kw_only=True, omit_defaults=True, gc=False):
    """One reply of a model, or one answer of a listener."""

    text: str
    status: Any = "ok"
    seconds: Seconds | None = None
    audio_cut: bool = False
    """The audio was longer than the model keeps."""
    example: str | None = None
    """The id of the solved example that was shown first."""
    details: dict[str, Any] | None = None
    plays: int | None = None
    """How often a listener played the item."""
    p_yes: float | None = None

    @property
    def shown_text(self) -> str:
        """What the model's user would have seen. A blocked reply's text is the service's notice."""
        return "" if self.status == "blocked" else self.text

    @property
    def final_words(self) -> str:
        """Without its thoughts. Empty if it may still have been thinking."""
        return final_words(self.shown_text, cut_off=self.status == "cut_off") or ""

    @property
    def answer(self) -> Answer | None:
        """The yes or no that it gives, if any."""
        return read_answer(self.shown_text, cut_off=self.status == "cut_off")

    def to_json(self) -> dict[str, Any]:
        """The status is always stated, and the words come early, for whoever reads the file."""
        first = {"id": self.item_id, "repeat": self.repeat, "text": self.text}
        return first | {"status": self.status} | super().to_json()


class LoggedFailure(LogEntry, kw_only=True, omit_defaults=True, gc=False):
    """A request that brought no reply, with any tokens that it was billed for all the same."""

    error: str


class CountedReply(NamedTuple):
    """A reply that counts towards the score, with its item and that item's row in the run."""

    row: int
    item: Item
    reply: LoggedReply


def read_entries(path: Path) -> Iterator[LogEntry]:
    return read_log(_kind_of_entry, path)


def _kind_of_entry(record: dict[str, Any]) -> type[LogEntry]:
    return LoggedReply if "text" in record else LoggedFailure


class StoredItem(msgspec.Struct, omit_defaults=True):
    """An item without its recipe. Format 1 has no facets or slots."""

    id: str
    task: str
    template: str
    question: str
    answer: Answer
    pair_id: str | None
    four_id: str | None
    transcript: str | None
    facets: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    slots: dict[str, Any] = msgspec.field(default_factory=dict)
    part_of: dict[str, int] = msgspec.field(default_factory=dict)

    @classmethod
    def of(cls, item: Item) -> "StoredItem":
        values = {name: getattr(item, name) for name in cls.__struct_fields__}
        values.update(
            facets=dict(item.facets.items()), slots=dict(item.slots), part_of=dict(item.part_of)
        )
        return cls(**values)


def read_items(path: Path) -> Iterator[Item]:
    """Texts and facets that recur are held once, since a run may have 90,000 items."""
    known: dict[str, Facets] = {}

    def shared(value: Any) -> Any:
        if isinstance(value, dict):
            return known.setdefault(repr(value), value)
        return value and sys.intern(value)

    for stored in read_lines(StoredItem, path):
        yield Item(**{name: shared(getattr(stored, name)) for name in stored.__struct_fields__})
