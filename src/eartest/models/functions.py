"""A user's plain function, or batch function, as a model."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from eartest.errors import EartestError
from eartest.models.interface import FatalModelError, Model, Reply, Request

ModelFunction: TypeAlias = Callable[[Request], str | Reply]
BatchFunction: TypeAlias = Callable[[list[Request]], Sequence[str | Reply]]


class FunctionModel:
    def __init__(self, function: ModelFunction) -> None:
        self._function = function
        self.name = _name_of(function)

    def answer(self, request: Request) -> str | Reply:
        try:
            return self._function(request)
        except TypeError as error:
            raise FatalModelError(
                f"{self.name} raised TypeError: {error}. It is given one Request. "
                "If it takes a list of them, pass eartest.batched(function)."
            ) from error


class BatchModel:
    def __init__(self, function: BatchFunction, size: int) -> None:
        self._function = function
        self.size = size
        self.name = _name_of(function)

    def answer(self, request: Request) -> str | Reply:
        return self.answer_all([request])[0]

    def answer_all(self, requests: Sequence[Request]) -> list[str | Reply]:
        answers = self._function(list(requests))
        # A string is a sequence too, and "No" would pass for two replies.
        if isinstance(answers, str | Reply):
            raise FatalModelError(f"{self.name} returned one reply. It must return a list of them.")
        answers = list(answers)
        if len(answers) != len(requests):
            raise FatalModelError(
                f"{self.name} returned {len(answers)} replies to {len(requests)} requests. "
                "It must return one for each, in their order."
            )
        return answers


def batched(function: BatchFunction, size: int = 8) -> Model:
    """Make a model of a function that answers several requests at once.

    Args:
        function: It takes a list of requests, and returns a text or a `Reply` for each, in order.
        size: The most requests that it is given in one call.

    Returns:
        A model for `evaluate`, `diagnose` or `stress`.

    Raises:
        EartestError: If `function` cannot be called, or `size` is less than 1.
    """
    if not callable(function):
        raise EartestError(f"`batched` takes a function first, and not {function!r}.")
    if size < 1:
        raise EartestError(f"A batch holds at least one request, so `size` cannot be {size}.")
    return BatchModel(function, size)


def _name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>")
