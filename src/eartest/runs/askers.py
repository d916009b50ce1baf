"""The same items, with their questions spoken by another voice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from eartest.bank.clips import Clip
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.errors import EartestError, unknown
from eartest.generation.layout import question_tracks
from eartest.items import Item


class Asker:
    """A speaker of the bank that is named, or else of the set's own bank or the bundled one."""

    def __init__(self, name: str, dataset: Dataset, folder: str | None) -> None:
        if not isinstance(dataset, GeneratedDataset):
            raise EartestError(
                "--asker needs recipes, which only an edition or a generated set has."
            )
        made_from = dataset.generation and dataset.generation.bank
        if folder is None and made_from and Path(made_from).is_dir():
            folder = made_from
        self._name, self._folder = name, folder
        banks = [open_bank(folder), open_bank()]
        bank = next((each for each in banks if self._name in each.facts.speakers), None)
        if bank is None:
            askers = {clip.speaker for each in banks for clip in each.of_kind("question")}
            error = unknown("asker", name, sorted(askers))
            raise EartestError(f"{error} For a voice of your own, name its --bank.")
        self._own = bank.with_only(c for c in bank.of_kind("question") if c.speaker == self._name)
        self._usual = usual = dataset.bank
        speakers = usual.facts.speakers | {self._name: bank.facts.speakers[self._name]}
        both = Bank(
            usual.clips | self._own.clips,
            replace(usual.facts, speakers=speakers),
            {**usual.folders, **{clip: bank.folders[clip] for clip in self._own.clips}},
        )
        self.dataset = GeneratedDataset([], both, dataset.seed)
        """It mixes the items that `asking` gives."""

    def require_able_to_ask(self, items: Sequence[Item]) -> None:
        heard = {track.clip for item in items for track in item.evidence_tracks}
        if any(
            clip.speaker == self._name for clip in self._usual.clips.values() if clip.id in heard
        ):
            raise EartestError(f"{self._name} speaks in these items, so cannot ask them too.")
        self.spoken(items)

    def spoken(self, items: Iterable[Item]) -> list[tuple[Clip, ...]]:
        """The clips of each item's question."""
        questions = [item.question for item in items]
        spoken = {text: self._own.spoken(text) for text in set(questions)}
        if lacking := sorted(text for text, clips in spoken.items() if not clips):
            raise EartestError(
                f"{self._name} has not voiced {len(lacking):,} of these questions, such as "
                f"{lacking[0]!r} For a voice of your own, run `eartest bank speak "
                f"{self._folder or 'BANK'} --asker NAME --dataset DATASET`."
            )
        return [spoken[text] for text in questions]

    def asking(self, item: Item) -> Item:
        """The evidence is as it was, and so is the pause before it."""
        asked = question_tracks(self.spoken([item])[0])
        shift = asked[-1].end - max(t.end for t in item.tracks if t.role == "question")
        evidence = (replace(track, start=track.start + shift) for track in item.evidence_tracks)
        return replace(item, tracks=(*asked, *evidence), frames=(item.frames or 0) + shift)
