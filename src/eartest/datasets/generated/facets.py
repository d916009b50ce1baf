"""The facets of a generated item: what is heard in it, by name.

They are worked out from the recipe and the bank, and are not stored in a dataset, so a new facet
changes no fingerprint. To add one, write a function of `Heard` and list it in `FACETS`.
"""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from eartest.audio.io import SAMPLE_RATE
from eartest.bank.facts import Speaker
from eartest.bank.store import Bank
from eartest.items import Role, Track
from eartest.tasks.names import CHAIN, SKILLS

_DURATION_STEP = 5


class Heard(NamedTuple):
    """An item without its spoken question, so that the asker never counts as a voice."""

    bank: Bank
    task: str
    tracks: list[Track]
    frames: int
    sentences: int
    """The number of clips that its question is made of."""

    def labels(self, role: Role) -> list[str]:
        return [self.bank.clips[track.clip].label for track in self.tracks if track.role == role]

    def speakers(self) -> list[Speaker]:
        clips = (self.bank.clips[track.clip] for track in self.tracks if track.role == "speech")
        return [self.bank.speaker(clip) for clip in clips]


def _count(heard: Heard) -> list[str]:
    """The number of events of all kinds, where the task is to count them."""
    return [str(len(heard.tracks))] if heard.task == "aa" else []


def _duration(heard: Heard) -> list[str]:
    shortest = heard.frames // (_DURATION_STEP * SAMPLE_RATE) * _DURATION_STEP
    return [f"{shortest}-{shortest + _DURATION_STEP} s"]


FACETS: dict[str, Callable[[Heard], Iterable[str]]] = {
    "sound": lambda heard: heard.labels("sound"),
    "scene": lambda heard: heard.labels("scene"),
    "voice": lambda heard: [speaker.speaker for speaker in heard.speakers()],
    "gender": lambda heard: [speaker.gender for speaker in heard.speakers()],
    "age": lambda heard: [speaker.age for speaker in heard.speakers()],
    "accent": lambda heard: [speaker.accent for speaker in heard.speakers()],
    "language": lambda heard: [speaker.language for speaker in heard.speakers()],
    "change": lambda heard: [track.change.value for track in heard.tracks if track.change],
    "count": _count,
    "duration": _duration,
    "depth": lambda heard: [str(heard.sentences - 1)] if heard.task == CHAIN else [],
    "skill": lambda heard: [heard.task] if heard.task in SKILLS else [],
}
"""Each function gives an item's values. Repeated and empty ones are dropped afterwards."""


class RecipeFacets(Mapping[str, tuple[str, ...]]):
    """Facets that are worked out when asked for, so that a large set opens quickly and small."""

    __slots__ = ("_bank", "_frames", "_task", "_tracks")

    def __init__(self, bank: Bank, task: str, tracks: Sequence[Track], frames: int) -> None:
        self._bank = bank
        self._task = task
        self._tracks = tracks
        self._frames = frames

    def _worked_out(self) -> dict[str, tuple[str, ...]]:
        # A clip that the bank has lost is reported when the item is mixed, and not here.
        tracks = list(self._tracks)
        evidence = [t for t in tracks if t.role != "question" and t.clip in self._bank.clips]
        sentences = sum(track.role == "question" for track in tracks)
        heard = Heard(self._bank, self._task, evidence, self._frames, sentences)
        facets = {}
        for name, values_of in FACETS.items():
            if values := set(values_of(heard)) - {""}:
                facets[name] = tuple(sorted(values))
        return facets

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return self._worked_out()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._worked_out())

    def __len__(self) -> int:
        return len(self._worked_out())

    def items(self) -> ItemsView[str, tuple[str, ...]]:
        return self._worked_out().items()

    def __repr__(self) -> str:
        return repr(self._worked_out())

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy or a pickle is a plain dict, and does not drag the bank along.
        return dict, (self._worked_out(),)
