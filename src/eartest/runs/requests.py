"""Building the request for an item."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from eartest.audio.io import to_frames
from eartest.datasets.base import Dataset
from eartest.items import Item
from eartest.models.interface import Example, Request
from eartest.runs.controls import stimulus
from eartest.runs.examples import choose_examples
from eartest.runs.settings import Protocol

_PAUSE = np.zeros(to_frames(2), np.float32)
_JOINED = (
    'The audio holds two questions. The first is a solved example, and its answer is "{}". '
    "The second begins after a pause, and is the one for you."
)


class RequestBuilder:
    def __init__(self, dataset: Dataset, items: Sequence[Item], protocol: Protocol) -> None:
        self._dataset, self._protocol = dataset, protocol
        self.examples = choose_examples(dataset, items, protocol.shot) if protocol.shot else {}
        by_id = {example.id: example for example in self.examples.values()}
        self._solved = lru_cache(maxsize=32)(lambda item_id: self._example(by_id[item_id]))

    def build(self, item: Item, max_clips: int | None = None) -> Request:
        prompt, audio = stimulus(self._dataset, item, self._protocol)
        example = self._solved(self.examples[item.id].id) if self.examples else None
        if example and max_clips == 1 and example.audio is not None and audio is not None:
            own_text = example.prompt.removeprefix(self._protocol.text).strip()
            parts = (
                _JOINED.format(example.answer),
                own_text and f"For the example: {own_text}",
                prompt,
            )
            prompt, audio, example = (
                "\n".join(filter(None, parts)),
                np.concatenate([example.audio, _PAUSE, audio]),
                None,
            )
        return Request(prompt, audio, self._protocol.system, example, self._protocol.decoding)

    def _example(self, item: Item) -> Example:
        return Example(*stimulus(self._dataset, item, self._protocol), item.answer.title())
