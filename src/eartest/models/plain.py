"""A user's own object with an `answer` method, as a back end."""

from collections.abc import Sequence

from eartest.errors import EartestError
from eartest.models.interface import Backend, FatalModelError, Model, Reply, Request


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
            f"{self.name}.answer returned {type(answer).__name__}, not a str or a Reply."
        )


def as_backend(model: Model) -> Backend:
    if not isinstance(model, Model):
        raise EartestError(f"{model!r} is not a model: it needs a method answer(request).")
    return model if isinstance(model, Backend) else PlainModel(model)
