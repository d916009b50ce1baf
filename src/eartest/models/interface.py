"""What a model is given, and what it gives back.

A request never holds an item's id, text or label.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, get_args, runtime_checkable

from eartest.audio.io import Samples, Seconds
from eartest.errors import EartestError
from eartest.models.tokens import Tokens

Status = Literal["ok", "cut_off", "blocked", "empty"]
ACCOUNT_DETAIL = "account"
"""Where the details of a reply hold a written account of what was heard."""


@dataclass(frozen=True)
class Decoding:
    """How a model chooses its tokens. None leaves a setting to the model.

    Args:
        max_tokens: The most new tokens that a reply may have.
        temperature: The sampling temperature. 0 is greedy.
        top_p: The probability mass that sampling draws from.
        seed: The sampling seed. A run derives from it one for each family and repeat.
        logprobs: Ask for the probability of yes, which a reply gives as `p_yes`.
    """

    max_tokens: int = 512
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    logprobs: bool = False


@dataclass(frozen=True, eq=False)
class Example:
    """A solved item, shown first.

    Args:
        prompt: The text of its user turn.
        audio: Its mono samples at 16 kHz, or None if it has no audio of its own.
        answer: The right reply.
    """

    prompt: str
    audio: Samples | None
    answer: str


@dataclass(frozen=True, eq=False)
class Request:
    """One question for a model. It never holds the item's id or label.

    Args:
        prompt: The text of the user turn.
        audio: Mono float32 samples at 16 kHz. None for text-only controls and for judges.
        system: A system prompt, if there is one.
        example: A solved item to show first, with a `prompt`, an `audio` and an `answer`.
        decoding: How to choose tokens.
        n: How many replies are wanted.
    """

    prompt: str
    audio: Samples | None = None
    system: str | None = None
    example: Example | None = None
    decoding: Decoding = Decoding()
    n: int = 1

    @property
    def audios(self) -> list[Samples]:
        """Each audio in the order heard: the example's, then the request's own."""
        example_audio = self.example.audio if self.example else None
        return [audio for audio in (example_audio, self.audio) if audio is not None]


@dataclass(frozen=True)
class Reply:
    """What a model said. A count is None where the model does not report it.

    Args:
        text: The words of the reply.
        status: `ok`; `cut_off` at the token limit; `blocked` by a filter or a refusal; or `empty`.
        input_tokens: The tokens in the request, audio included.
        output_tokens: The tokens generated, thinking included.
        audio_tokens: The part of `input_tokens` that was audio.
        served_model: The model that the server says answered.
        details: Anything else worth storing, such as a cascade's transcript.
        p_yes: The probability of yes as against no, from 0 to 1.
        audio: What the model spoke, for `transcribe_replies`: mono samples, as floats or 16-bit
            integers, or the bytes of an audio file. It is not stored.
        sample_rate: The rate of those samples in hertz. A file takes none.

    Raises:
        EartestError: If a field has the wrong type, `p_yes` is not from 0 to 1, samples come
            without their rate, or bytes come with one.
    """

    text: str
    status: Status = "ok"
    input_tokens: int | None = None
    output_tokens: int | None = None
    audio_tokens: int | None = None
    served_model: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    p_yes: float | None = None
    audio: Samples | bytes | None = field(default=None, compare=False, repr=False)
    sample_rate: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise FatalModelError(
                f"A reply's text must be a str, not {type(self.text).__name__}. "
                'For a model that said nothing, give Reply("", status="empty").'
            )
        if self.status not in get_args(Status):
            raise FatalModelError(
                f"A reply's status is one of {', '.join(get_args(Status))}, not {self.status!r}."
            )
        for name in ("input_tokens", "output_tokens", "audio_tokens"):
            if (count := getattr(self, name)) is not None:
                number = _number(count, name)
                object.__setattr__(self, name, round(number) if math.isfinite(number) else None)
        has_samples = self.audio is not None and not isinstance(self.audio, bytes)
        if has_samples and (self.sample_rate or 0) <= 0:
            raise FatalModelError(
                'Give the rate of the samples, as in Reply("", audio=samples, sample_rate=24000).'
            )
        if isinstance(self.audio, bytes) and self.sample_rate is not None:
            raise FatalModelError(
                "Bytes are read as an audio file, so leave out sample_rate. "
                'For bare samples, give audio=numpy.frombuffer(content, "int16").'
            )
        if self.p_yes is None:
            return
        object.__setattr__(self, "p_yes", _number(self.p_yes, "p_yes"))
        if not 0 <= self.p_yes <= 1:
            raise FatalModelError(
                f"p_yes must be a probability from 0 to 1, and not a logit. It is {self.p_yes}."
            )


def _number(value: Any, name: str) -> float:
    """A tensor or a NumPy number as one that can be stored."""
    with suppress(TypeError, ValueError, RuntimeError):
        return float(value)
    raise FatalModelError(f"A reply's {name} must be one number, not {value!r}.")


@runtime_checkable
class Model(Protocol):
    """The interface of a model: any object with an `answer` method.

    It may also have a `name`, and the `concurrency`, `keeps_seconds`, `max_clips` and
    `takes_text_alone` that `Backend` describes.
    """

    def answer(self, request: Request) -> str | Reply:
        """Give one reply.

        Args:
            request: The prompt, the audio and the decoding settings.

        Returns:
            The reply's text, or a `Reply` to give its status and token counts too.

        Raises:
            RetryableError: The request may succeed if it is sent again soon.
            RequestError: This request failed, and others may not.
        """


class RequestError(EartestError):
    """Raise this from a model if one request failed and others may not.

    The failure is not scored as a wrong answer, and the request is asked again on resume.
    """

    tokens: Tokens | None = None
    """What the request was billed for, although it failed."""


class RetryableError(RequestError):
    """This request failed for a passing reason, so the runner waits and sends it again.

    Args:
        message: What went wrong.
        wait: The seconds that the service asked to wait. None leaves that to the runner.
    """

    def __init__(self, message: str, wait: Seconds | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RateLimitError(RetryableError):
    """The service takes no more for now, so the whole run waits and slows down."""


class OutageError(RetryableError):
    """A server that was there is down or loading, so the whole run waits for it."""


class UnreachableError(RetryableError):
    """Nothing has ever answered at the address, so the run soon stops."""


class FatalModelError(EartestError):
    """No further request can succeed, so the run stops."""


class Backend(ABC):
    """A model that batches, runs requests side by side, or has limits for the runner to know.

    A subclass sets `name` and writes `answer_batch`. It may set its limits as late as `start`.

    Attributes:
        name: The model's name in run folders and reports.
        batch_size: The most requests in one call of `answer_batch`.
        concurrency: The most calls of `answer_batch` at once, each in a thread of its own.
        keeps_seconds: How much of an audio the model hears, or None for all of it. Replies to
            longer audio are flagged.
        max_clips: The most audios in one request, or None for any number. With 1, a one-shot
            example's audio is joined to the item's.
        takes_text_alone: Whether a request may come without audio.
        may_speak: Whether its replies can hold audio, for `transcribe_replies`.
        option_names: The fields of `ModelOptions` that it reads, if it is built from a name. A run
            refuses any other.
    """

    name: str
    batch_size: int = 1
    concurrency: int = 1
    keeps_seconds: Seconds | None = None
    max_clips: int | None = None
    takes_text_alone: bool = True
    may_speak: bool = True
    option_names: frozenset[str] = frozenset()

    def identity(self) -> dict[str, Any]:
        """Say what, besides the name, changes the replies.

        Returns:
            Values that JSON can hold. A run resumes only if they are the same.
        """
        return {}

    def whereabouts(self) -> dict[str, str]:
        """Say where the model is, without reaching it: its address, or a hash of its source.

        Returns:
            Texts by name. A run resumes only if they are the same, unless it has a `name`.
        """
        return {}

    def continue_from(self, identity: Mapping[str, Any]) -> None:  # noqa: B027
        """Go back to the defaults that a stored run was begun with, if they have changed since.

        Args:
            identity: What `identity` returned when that run was begun.
        """

    def check_decoding(self, decoding: Decoding) -> None:  # noqa: B027
        """Refuse a setting that the model is known not to take, before anything is sent.

        Args:
            decoding: The settings that the run's requests will have.

        Raises:
            EartestError: The model does not take one of them.
        """

    def served_as(self) -> str | None:
        """Ask the server what it has loaded, or the hub which revision it has.

        Returns:
            Its name for the weights, or None if there is no server, or it is down or does not say.
        """
        return None

    def weights(self) -> dict[str, str | None]:
        """Ask for the weights of each of its parts. Only a model of several parts overrides this.

        Returns:
            What `served_as` gives for each. A run resumes only if those that are known agree.
        """
        return {"weights": self.served_as()}

    def start(self) -> None:  # noqa: B027
        """Load weights or connect. The runner calls this only when there is something to ask.

        Raises:
            EartestError: The model cannot be loaded or reached.
        """

    def close(self) -> None:  # noqa: B027
        """Release what `start` took."""

    @abstractmethod
    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        """Reply to several requests.

        Args:
            requests: At most `batch_size` requests.

        Returns:
            For each request in order, between one and `n` replies. The runner asks again for the
            rest.

        Raises:
            RetryableError: The batch may succeed if it is sent again soon.
            RequestError: This batch failed, and others may not.
            EartestError: No further request can succeed.
        """

    def answer(self, request: Request) -> Reply:
        """Reply to one request.

        Args:
            request: The prompt, the audio and the decoding settings.

        Returns:
            The first of its replies.

        Raises:
            EartestError: Whatever `answer_batch` raises.
        """
        replies = self.answer_batch([request])[0]
        return replies[0]


LIMITS = ("batch_size", "concurrency", "keeps_seconds", "max_clips", "takes_text_alone")
"""What a back end may learn of itself as it starts."""


class Wrapper(Backend):
    """A back end that passes everything on to another, except what a subclass overrides."""

    def __init__(self, inner: Backend) -> None:
        self.inner = inner
        self.name = inner.name
        self.may_speak = inner.may_speak
        self.adopt_limits()

    def adopt_limits(self) -> None:
        for limit in LIMITS:
            setattr(self, limit, getattr(self.inner, limit))

    def identity(self) -> dict[str, Any]:
        return self.inner.identity()

    def whereabouts(self) -> dict[str, str]:
        return self.inner.whereabouts()

    def weights(self) -> dict[str, str | None]:
        return self.inner.weights()

    def served_as(self) -> str | None:
        return self.inner.served_as()

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        self.inner.continue_from(identity)

    def check_decoding(self, decoding: Decoding) -> None:
        self.inner.check_decoding(decoding)

    def start(self) -> None:
        self.inner.start()
        self.adopt_limits()

    def close(self) -> None:
        self.inner.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        return self.inner.answer_batch(requests)
