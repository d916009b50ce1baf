"""A user's own function, or object with an `answer` method, as a back end."""

from collections.abc import Sequence
from typing import TypeAlias

from eartest.errors import EartestError
from eartest.models.functions import BatchModel, FunctionModel, ModelFunction
from eartest.models.interface import Backend, FatalModelError, Model, Reply, Request

AnyModel: TypeAlias = str | Model | ModelFunction


class PlainModel(Backend):
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = str(getattr(model, "name", type(model).__name__))
        self.concurrency = getattr(model, "concurrency", Backend.concurrency)
        self.keeps_seconds = getattr(model, "keeps_seconds", Backend.keeps_seconds)
        self.max_clips = getattr(model, "max_clips", Backend.max_clips)
        self.takes_text_alone = getattr(model, "takes_text_alone", Backend.takes_text_alone)

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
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


class _PlainBatchModel(PlainModel):
    def __init__(self, model: BatchModel) -> None:
        super().__init__(model)
        self._answer_all = model.answer_all
        self.batch_size = model.size

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        return [[self._as_reply(answer)] for answer in self._answer_all(requests)]


def as_backend(model: Model | ModelFunction) -> Backend:
    if isinstance(model, Backend):
        return model
    if isinstance(model, BatchModel):
        return _PlainBatchModel(model)
    if isinstance(model, Model):
        return PlainModel(model)
    if callable(model) and not isinstance(model, type):
        return PlainModel(FunctionModel(model))
    raise EartestError(
        f"{model!r} is not a model. Give a function of a request, or an object with a method "
        "answer(request)."
    )
