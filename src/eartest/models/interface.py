"""What a model is given, and what it gives back. A request never holds an item's id, text or label."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from eartest.audio.io import Samples, Seconds
from eartest.errors import EartestError

Status = Literal["ok", "cut_off", "blocked", "empty"]


@dataclass(frozen=True)
class Decoding:
    """None leaves a setting to the model."""

    max_tokens: int = 512
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """A solved item, shown first."""

    prompt: str
    audio: Samples | None
    answer: str


@dataclass(frozen=True, eq=False)
class Request:
    """`audio` is 16 kHz mono; it is None for text-only controls and for judges. `n` replies are wanted."""

    prompt: str
    audio: Samples | None = None
    system: str | None = None
    example: Example | None = None
    decoding: Decoding = Decoding()
    n: int = 1

    @property
    def clips(self) -> list[Samples]:
        return [
            audio
            for audio in (self.example.audio if self.example else None, self.audio)
            if audio is not None
        ]


@dataclass(frozen=True)
class Reply:
    text: str
    status: Status = "ok"
    input_tokens: int | None = None
    output_tokens: int | None = None
    audio_tokens: int | None = None
    """The part of `input_tokens` that was audio."""
    served_model: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """Anything else worth keeping, such as a cascade's transcript."""


@runtime_checkable
class Model(Protocol):
    """The least that a model needs."""

    def answer(self, request: Request) -> str | Reply: ...


class RequestError(EartestError):
    """This request failed, and others may not. It is asked again on resume."""


class RetryableError(RequestError):
    def __init__(self, message: str, wait: Seconds | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class UnreachableError(RetryableError):
    """Nothing answers at the address. If it lasts, the run stops."""


class FatalModelError(EartestError):
    """No further request can succeed, so the run stops."""


class Backend(ABC):
    """A model that batches, runs requests side by side, or has limits that the runner should know."""

    name: str
    batch_size: int = 1
    concurrency: int = 1
    keeps_seconds: Seconds | None = None
    """How much of a clip is heard. Replies to longer ones are flagged."""
    max_clips: int | None = None
    takes_text_alone: bool = True

    def identity(self) -> dict[str, Any]:
        """Whatever, besides the name, changes the replies. A run resumes only if this is the same."""
        return {}

    def served_as(self) -> str | None:
        """What a server says that it has loaded, if it is up and says."""
        return None

    def start(self) -> None:  # noqa: B027
        """Load weights or connect. Called only when there is something to ask."""

    def close(self) -> None:  # noqa: B027
        """Release what `start` took."""

    @abstractmethod
    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        """Between one and `n` replies for each request. The runner asks again for the rest."""

    def answer(self, request: Request) -> Reply:
        return self.answer_batch([request])[0][0]


class _Plain(Backend):
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = str(getattr(model, "name", type(model).__name__))
        for limit in ("concurrency", "keeps_seconds", "max_clips", "takes_text_alone"):
            setattr(self, limit, getattr(model, limit, getattr(Backend, limit)))

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        replies = [self._model.answer(request) for request in requests]
        for reply in replies:
            if not isinstance(reply, str | Reply):
                raise FatalModelError(
                    f"{self.name}.answer returned {type(reply).__name__}, not a str or a Reply."
                )
        return [
            [Reply(r, "ok" if r.strip() else "empty") if isinstance(r, str) else r] for r in replies
        ]


def as_backend(model: Model) -> Backend:
    if not isinstance(model, Model):
        raise EartestError(f"{model!r} is not a model: it needs a method answer(request).")
    return model if isinstance(model, Backend) else _Plain(model)
