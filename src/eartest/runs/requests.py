"""Building the request for an item."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from eartest.audio.io import to_frames
from eartest.datasets.base import Dataset
from eartest.items import Item
from eartest.models.interface import Decoding, Example, Request
from eartest.ordering import rank
from eartest.runs.condition import MAX_REPEATS, Condition
from eartest.runs.controls import stimulus, with_question
from eartest.runs.examples import choose_examples

_PAUSE = np.zeros(to_frames(2), np.float32)
_SEEDS = 2**31 - MAX_REPEATS  # Some servers take only a signed 32-bit number.
_JOINED = (
    'The audio holds two questions. The first is a solved example, and its answer is "{}". '
    "The second begins after a pause, and is the one for you."
)


class RequestBuilder:
    def __init__(self, dataset: Dataset, items: Sequence[Item], condition: Condition) -> None:
        self._dataset = dataset
        self._condition = condition
        self.examples = choose_examples(dataset, items, condition.shot) if condition.shot else {}
        self._example_items = {example.id: example for example in self.examples.values()}
        self._solved = lru_cache(maxsize=32)(self._solve)

    def build(self, item: Item, max_clips: int | None = None) -> Request:
        """`max_clips` is the most pieces of audio that the model takes in one request."""
        prompt, audio = stimulus(self._dataset, item, self._condition)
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
            return item.frames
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
        prompt, audio = stimulus(self._dataset, item, self._condition)
        return Example(prompt, audio, item.answer.title())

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
