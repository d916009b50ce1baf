"""Building the request for an item. A solved example is chosen without regard to its label."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from eartest.audio.io import to_frames
from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Decoding, Example, Request
from eartest.ordering import grouped, rank
from eartest.runs.askers import Asker
from eartest.runs.condition import Condition
from eartest.runs.controls import Stimulus, stimulus, with_question
from eartest.runs.spec import MAX_REPEATS

_PAUSE = np.zeros(to_frames(2), np.float32)
_SEEDS = 2**31 - MAX_REPEATS  # Some servers take only a signed 32-bit number.
_JOINED = (
    'The audio holds two questions. The first is a solved example, and its answer is "{}". '
    "The second begins after a pause, and is the one for you."
)


class RequestBuilder:
    def __init__(
        self, dataset: Dataset, items: Sequence[Item], condition: Condition, asker: Asker | None
    ) -> None:
        self._dataset, self._asker = dataset, asker
        self._condition = condition
        self.examples = choose_examples(dataset, items, condition.shot) if condition.shot else {}
        self._example_items = {example.id: example for example in self.examples.values()}
        self._solved = lru_cache(maxsize=32)(self._solve)

    def build(self, item: Item, max_clips: int | None = None) -> Request:
        """`max_clips` is the most pieces of audio that the model takes in one request."""
        prompt, audio = self._stimulus(item)
        system = self._condition.system
        request = Request(
            prompt,
            audio,
            system=system and with_question(system, item),
            example=self._solved(self.examples[item.id].id) if self.examples else None,
            decoding=self._decoding(item),
        )
        return self._joined(request) if max_clips == 1 else request

    def frames(self, item: Item, max_clips: int | None = None) -> int:
        """The length of all the audio in an item's request. It is mixed only if need be."""
        if item.frames and not self._condition.shot and not self._condition.control:
            return (self._asker.asking(item) if self._asker else item).frames or 0
        return sum(map(len, self.build(item, max_clips).audios))

    def _decoding(self, item: Item) -> Decoding:
        """Each family gets a seed of its own, to which an errand adds the number of the repeat.

        With one seed for all, every item would get the same random draw. Twins do get the same, so
        that only their audio can make their replies differ.
        """
        decoding = self._condition.decoding
        if decoding.seed is None:
            return decoding
        return replace(decoding, seed=rank(f"{decoding.seed} {item.family}") % _SEEDS)

    def _solve(self, example_id: str) -> Example:
        item = self._example_items[example_id]
        prompt, audio = self._stimulus(item)
        return Example(prompt, audio, item.answer.title())

    def _stimulus(self, item: Item) -> Stimulus:
        if self._asker:
            return stimulus(self._asker.dataset, self._asker.asking(item), self._condition)
        return stimulus(self._dataset, item, self._condition)

    def _joined(self, request: Request) -> Request:
        """The request with its example's audio and its own as one."""
        example = request.example
        if example is None or example.audio is None or request.audio is None:
            return request
        lines = [_JOINED.format(example.answer)]
        # All of its prompt, if that holds its question, and otherwise what a control added.
        if own_words := example.prompt.removeprefix(self._condition.text).strip():
            lines.append(f"For the example: {own_words}")
        if request.prompt:
            lines.append(request.prompt)
        audio = np.concatenate([example.audio, _PAUSE, request.audio])
        return replace(request, prompt="\n".join(lines), audio=audio, example=None)


_FAVOURITES = 16  # Items share a few examples, so that their audio is read once.


def choose_examples(dataset: Dataset, items: Sequence[Item], shot: str) -> dict[str, Item]:
    """Each item's example, by the item's id. A family shares one.

    They are drawn from the whole dataset, so that a larger limit keeps every earlier choice.
    """
    families = grouped(dataset.items, lambda item: item.family)
    ranked = sorted(dataset.items, key=lambda item: rank(item.id))
    by_task = grouped(ranked, lambda item: item.task)
    sounds_and_words = partial(_evidence_parts, dataset)
    chosen: dict[str, Item] = {}
    for template, of_template in grouped(items, lambda item: item.template).items():
        of_task = by_task[of_template[0].task]
        if shot == "same-template":
            candidates = [other for other in of_task if other.template == template]
        else:
            candidates = [other for other in of_task if other.template != template]
        for family, members in grouped(of_template, lambda item: item.family).items():
            example = _unrelated_example(families[family], candidates, sounds_and_words)
            if example is None and dataset.recipes:  # A template may have only one line.
                example = _unrelated_example(families[family], candidates, _clips)
            if example is None:
                raise EartestError(
                    f"No {shot} example is free of the evidence of {members[0].id}. "
                    "Use a larger dataset or the other --shot."
                )
            chosen |= {item.id: example for item in members}
    return chosen


def _unrelated_example(
    family: Sequence[Item], candidates: Sequence[Item], parts_of: Callable[[Item], list[str]]
) -> Item | None:
    """The first candidate that shares no evidence with a family, from a start of the family's."""
    family_id = family[0].family
    heard = {part for item in family for part in parts_of(item)}
    start = min(rank(family_id) % _FAVOURITES, len(candidates))
    for index in chain(range(start, len(candidates)), range(start)):
        candidate = candidates[index]
        if candidate.family != family_id and heard.isdisjoint(parts_of(candidate)):
            return candidate
    return None


def _clips(item: Item) -> list[str]:
    return [track.clip for track in item.evidence_tracks]


def _evidence_parts(dataset: Dataset, item: Item) -> list[str]:
    parts = dataset.evidence_parts(item)
    if parts is None:
        raise EartestError(
            "An export does not say which clips its items share. "
            "Run one-shot on the dataset folder."
        )
    return parts
