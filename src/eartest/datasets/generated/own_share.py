"""How much of a set is made of its user's own clips."""

from collections.abc import Sequence
from dataclasses import dataclass

from eartest.bank.clips import corpus_of
from eartest.bank.store import Bank
from eartest.items import Item


@dataclass(frozen=True)
class OwnShare:
    """Shares from 0 to 1. The spoken questions are not counted.

    Attributes:
        audio: Of the evidence's length, what is the user's own.
        items: Of the items, those whose evidence is all the user's own.
        imported: Of the evidence's length, what is the user's own but from a public corpus.
    """

    audio: float
    items: float
    imported: float

    def __str__(self) -> str:
        text = (
            f"Your own clips are {_percent(self.audio)} of the evidence audio, and all of the "
            f"evidence in {_percent(self.items)} of the items."
        )
        if self.audio < 1:
            text += " The rest is bundled audio, which is public; --only-own leaves it out."
        if self.imported:
            text += (
                f" Imported corpora, which are {_percent(self.imported)} of the evidence audio, "
                "count as yours but are not private."
            )
        return text


def own_share(bank: Bank, items: Sequence[Item]) -> OwnShare:
    frames = own_frames = imported_frames = own_items = 0
    for item in items:
        evidence = [track for track in item.tracks if track.role != "question"]
        own = [track for track in evidence if bank.is_own(bank.clips[track.clip])]
        frames += sum(track.frames for track in evidence)
        own_frames += sum(track.frames for track in own)
        imported_frames += sum(t.frames for t in own if corpus_of(bank.clips[t.clip]))
        own_items += len(own) == len(evidence)
    return OwnShare(own_frames / frames, own_items / len(items), imported_frames / frames)


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
