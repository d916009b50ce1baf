"""The events of a timed recording, and how one lies to another.

Each relation gives None where a listener could doubt it, so its margins are wide.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from eartest.audio.io import SAMPLE_RATE, Decibels, Seconds
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.tasks.template import Evidence

SORTS = ("sentence", "animal", "other")

_LEAST_PAUSE: Seconds = 0.5
_LEAST_INSET: Seconds = 0.25  # Of a sound, from each end of the sentence that it overlaps.
_PLAINLY_LOUDER: Decibels = 14
_PLAINLY_LONGER = 3  # Times. A sound may take half of its length to die away.


@dataclass(slots=True, eq=False)
class Event:
    clip: Clip
    start: Seconds
    end: Seconds
    gain: Decibels
    sort: str
    """One of `SORTS`."""

    @property
    def clips(self) -> tuple[Clip]:
        """So that a test reads it as it reads a recording."""
        return (self.clip,)

    @property
    def seconds(self) -> Seconds:
        return self.end - self.start

    def precedes(self, other: "Event") -> bool:
        return self.end + _LEAST_PAUSE <= other.start

    def touches(self, other: "Event") -> bool:
        """Whether they are two events, of which neither plainly comes first."""
        return not (self is other or self.precedes(other) or other.precedes(self))

    def lies_within(self, other: "Event") -> bool:
        return other.start + _LEAST_INSET <= self.start and self.end + _LEAST_INSET <= other.end


def events_of(bank: Bank, evidence: Evidence) -> list[Event]:
    """In the order of their starts. There are none unless the evidence is one timed recording."""
    if len(evidence) != 1 or not evidence[0].starts:
        return []
    [recording] = evidence
    return [
        Event(clip, start, start + clip.frames / SAMPLE_RATE, gain, sort_of(bank, clip))
        for clip, start, gain in recording.timed()
    ]


def sort_of(bank: Bank, clip: Clip) -> str:
    if clip.kind == "speech":
        return "sentence"
    return "animal" if bank.thing(clip).kind == "animal" else "other"


def only(events: Sequence[Event]) -> Event | None:
    return events[0] if len(events) == 1 else None


def on_one_side(focus: Event, side: str, events: Iterable[Event]) -> list[Event] | None:
    """Those `after` or `before` the focus, nearest first. None if one is on neither side."""
    found = []
    for event in events:
        if focus.precedes(event):
            if side == "after":
                found.append(event)
        elif event.precedes(focus):
            if side == "before":
                found.insert(0, event)
        elif event is not focus:
            return None
    return found


def at_place(events: Sequence[Event] | None, place: int) -> Event | None:
    """The one at a place in a row, counted from 0, if no overlap blurs the order up to there."""
    if events is None or place >= len(events):
        return None
    for one, following in pairwise(events[: place + 2]):
        if one.touches(following):
            return None
    return events[place]


def loudest(events: Sequence[Event]) -> Event | None:
    if len(events) < 2:
        return None
    first, second, *_ = sorted(events, key=lambda event: -event.gain)
    return first if first.gain - second.gain >= _PLAINLY_LOUDER else None


def by_length(one: Event, other: Event) -> tuple[Event, Event] | None:
    """The shorter and the longer."""
    shorter, longer = (one, other) if one.seconds < other.seconds else (other, one)
    return (shorter, longer) if longer.seconds >= _PLAINLY_LONGER * shorter.seconds else None
