"""A user's own function, batch function or object as a back end."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from eartest.errors import EartestError
from eartest.models.identity import source_hash
from eartest.models.interface import Backend, FatalModelError, Model, Reply, Request, Wrapper
from eartest.models.options import AUDIO_LIMITS, ModelOptions

ModelFunction: TypeAlias = Callable[[Request], str | Reply]
BatchFunction: TypeAlias = Callable[[list[Request]], Sequence[str | Reply]]
AnyModel: TypeAlias = str | Model | ModelFunction

_OPTIONS = AUDIO_LIMITS | {"concurrency"}


class _FunctionModel:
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


class _BatchModel:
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
        # A dict would give its keys, and a set has no order.
        if isinstance(answers, Mapping | Set | bytes) or not isinstance(answers, Iterable):
            raise FatalModelError(
                f"{self.name} returned {type(answers).__name__}. It must return a list of replies."
            )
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
    return _BatchModel(function, size)


def _name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>")


class PlainModel(Backend):
    """Anything with `answer`. It has only the limits that it states."""

    option_names = _OPTIONS

    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = str(getattr(model, "name", type(model).__name__))
        for limit in ("concurrency", "keeps_seconds", "max_clips", "takes_text_alone"):
            setattr(self, limit, getattr(model, limit, getattr(Backend, limit)))
        if isinstance(model, _BatchModel):
            self.batch_size = model.size

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        if isinstance(self._model, _BatchModel):
            answers = self._model.answer_all(requests)
        else:
            answers = [self._model.answer(request) for request in requests]
        return [[self._as_reply(answer)] for answer in answers]

    def _as_reply(self, answer: object) -> Reply:
        if isinstance(answer, Reply):
            return answer
        if isinstance(answer, str):
            return Reply(answer, status="ok" if answer.strip() else "empty")
        raise FatalModelError(
            f"{self.name} returned {type(answer).__name__}, not a str or a Reply. "
            'Return words, as in "Yes", or Reply("Yes", p_yes=0.8).'
        )


def as_backend(model: Model | ModelFunction, options: ModelOptions) -> Backend:
    if isinstance(model, Backend):
        return model
    if isinstance(model, Model):
        return _with_limits(PlainModel(model), options)
    if callable(model) and not isinstance(model, type):
        return as_backend(_FunctionModel(model), options)
    raise EartestError(
        f"{model!r} is not a model. Give a function of a request, or an object with a method "
        "answer(request)."
    )


def _with_limits(backend: Backend, options: ModelOptions) -> Backend:
    """A user's model reads no options, so those that the runner acts on are set for it."""
    for name in _OPTIONS:
        if (value := getattr(options, name)) is not None:
            setattr(backend, name, value)
    return backend


class ImportedModel(Wrapper):
    """`target` is MODULE:OBJECT, where the object is a model or, called with nothing, makes one."""

    option_names = _OPTIONS

    def __init__(self, target: str, options: ModelOptions, name: str | None = None) -> None:
        model = imported(target, then=lambda found: found() if _makes_a_model(found) else found)
        super().__init__(_with_limits(as_backend(model, options), options))
        self.name = getattr(model, "name", name or f"python:{target}")
        self._source = source_of(target)

    def whereabouts(self) -> dict[str, str]:
        return self.inner.whereabouts() | self._source


def imported(target: str, then: Callable[[Any], Any] = lambda found: found) -> Any:
    """The object that MODULE:OBJECT names, or what `then` makes of it."""
    module, _, attribute = target.partition(":")
    try:
        return then(getattr(import_module(module), attribute))
    except Exception as error:
        raise EartestError(
            f"Cannot load {target}: {error!r}. Name it as MODULE:OBJECT, on PYTHONPATH."
        ) from error


def source_of(target: str) -> dict[str, str]:
    """The whereabouts of an object that was `imported`."""
    module = target.partition(":")[0]
    if not (file := getattr(sys.modules[module], "__file__", None)):
        return {}
    path = Path(file)
    depth = module.count(".") + (path.stem == "__init__")
    return {"source": source_hash(path, root=path.parents[depth])}


def _makes_a_model(found: Callable[..., object]) -> bool:
    if isinstance(found, type):
        return True
    if isinstance(found, Model):
        return False
    try:
        inspect.signature(found).bind()
    except TypeError:  # It needs an argument, which is the request.
        return False
    return True


def has_identity(backend: Backend) -> bool:
    """Whether a later call can tell that it is given the same model.

    A user's object cannot show that: its class and its `name` outlast any change to its weights.
    """
    if isinstance(backend, Wrapper):
        return isinstance(backend, ImportedModel) or has_identity(backend.inner)
    is_ours = type(backend).__module__.startswith("eartest.")
    return (is_ours and not isinstance(backend, PlainModel)) or bool(backend.identity())
