"""P(yes) from the logits of a local model, taken while it generates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from eartest.models.probability import Alternatives, answer_spelt_by, p_yes


class AnswerLogits:
    """Keeps, at each step, the raw logits of only those tokens that spell yes or no."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._steps: list[Any] = []

    @cached_property
    def _spellings(self) -> dict[int, str]:
        vocabulary = self._tokenizer.get_vocab().items()
        return {number: token for token, number in vocabulary if answer_spelt_by(token)}

    @contextmanager
    def recording(self, *, wanted: bool) -> Iterator[None]:
        """Call `generate` once within this."""
        self._steps = []
        if not wanted:
            yield
            return
        numbers = list(self._spellings)

        def keep(_module: Any, _args: Any, output: Any) -> None:
            self._steps.append(output.logits[:, -1, numbers].float().cpu())

        with self._model.register_forward_hook(keep):
            yield

    def p_yes(self, new_tokens: Sequence[Sequence[int]], row: int) -> float | None:
        """For one row of the batch that was last recorded."""
        if not self._steps or len(self._steps[0]) != len(new_tokens):
            return None  # A beam search has several rows for each reply.

        def alternatives_at(place: int) -> Alternatives:
            return zip(self._spellings.values(), self._steps[place][row].tolist(), strict=True)

        return p_yes(self._pieces(new_tokens[row]), alternatives_at)

    def _pieces(self, tokens: Sequence[int]) -> list[str]:
        """Each token's text. Decoded alone, some would lose the space before them."""
        pieces = []
        for place in range(len(tokens)):
            start = max(place - 1, 0)
            before, both = (
                self._tokenizer.decode(tokens[start:end], skip_special_tokens=True)
                for end in (place, place + 1)
            )
            pieces.append(both[len(before) :])
        return pieces
