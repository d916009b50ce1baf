"""A chat model on any OpenAI-compatible server."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from eartest.errors import EartestError
from eartest.models.interface import (
    Backend,
    Decoding,
    FatalModelError,
    Reply,
    Request,
    RequestError,
    RetryableError,
)
from eartest.models.options import AUDIO_LIMITS, CONNECTION, ModelOptions
from eartest.models.served.completions import read_replies
from eartest.models.served.dialects import TOP_LOGPROBS, chat_body, dialect_named
from eartest.models.served.extra_fields import check_extra
from eartest.models.served.http import (
    DEFAULT_CONCURRENCY,
    BlockedError,
    Server,
    ServerFaultError,
    UnknownFieldError,
)
from eartest.models.tokens import Tokens

# How servers word a refusal of `n`. Some send it with HTTP 500.
_REFUSES_N = re.compile(r"one completion choice|\bn\W{0,3}(?:must|is not|>)")
# Text models, by their names on the hub, whose thinking would use up the token limit.
_THINKS_UNLESS_TOLD = re.compile(r"Qwen3-[\d.]+B(?!.*(?:Thinking|Instruct))")
_RESERVED_FIELDS = {"model", "messages", "n"}
# What to do when a server names one of these fields as unknown.
_FIXES = {
    "seed": "Leave out --seed.",
    "temperature": "Leave out --temperature.",
    "top_p": "Leave out --top-p.",
    "logprobs": "Leave out --logprobs.",
    "top_logprobs": "Leave out --logprobs.",
    "max_tokens": "Try --dialect openai.",
    "max_completion_tokens": "Try --dialect compatible.",
    "chat_template_kwargs": "Pass --extra chat_template_kwargs=null.",
}


class OpenAiModel(Backend):
    option_names = CONNECTION | AUDIO_LIMITS | {"base_url", "dialect", "extra"}

    def __init__(self, model: str, options: ModelOptions) -> None:
        self.name = f"openai:{model}"
        self.concurrency = options.concurrency or DEFAULT_CONCURRENCY
        self.keeps_seconds = options.keeps_seconds
        self.max_clips = options.max_clips
        self._model = model
        self._server = Server(options.base_url, options, connections=self.concurrency)
        self._dialect = dialect_named(self._server.dialect)
        check_extra(options.extra, reserved=_RESERVED_FIELDS)
        self._wants_speech = options.transcribe_replies is not None
        self._asked_extra = {
            **(self._dialect.speech if self._wants_speech else {}),
            **options.extra,
        }
        defaults = self._dialect.no_thinking if _THINKS_UNLESS_TOLD.search(model) else {}
        self._extra = {**defaults, **self._asked_extra}
        self._accepts_n = True
        self._top_logprobs = TOP_LOGPROBS[0]
        self.takes_text_alone = not (self._dialect.audio_models_need_audio and "audio" in model)

    def identity(self) -> dict[str, Any]:
        return {"extra": dict(self._extra)} if self._extra else {}

    def whereabouts(self) -> dict[str, str]:
        return self._server.address.whereabouts()

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        # A run that was begun with thinking on must not go on with it off.
        if identity.get("extra", {}) == self._asked_extra:
            self._extra = dict(self._asked_extra)

    def check_decoding(self, decoding: Decoding) -> None:
        sends_seed = self._extra.get("seed", decoding.seed) is not None
        if sends_seed and not self._dialect.takes_seed:
            raise EartestError(
                f"{self._server.host} refuses every request that has a seed. Leave out --seed."
            )
        if decoding.logprobs and not self._dialect.takes_logprobs:
            raise EartestError(
                f"{self._server.host} refuses every request for logprobs. Leave out --logprobs."
            )

    def served_as(self) -> str | None:
        return self._server.served_as(self._model)

    def start(self) -> None:
        self._server.connect()

    def close(self) -> None:
        self._server.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        try:
            return [self._answer(request) for request in requests]
        except UnknownFieldError as error:
            # Every request has the same fields, so none can succeed.
            named = (word for word in re.findall(r"\w+", error.server_said) if word in _FIXES)
            fix = _FIXES.get(next(named, ""), "Check --extra and --dialect.")
            message = f"The server does not take a field of the request. {fix} {error}"
            raise FatalModelError(message) from error

    def _answer(self, request: Request) -> list[Reply]:
        """Ask for all the repeats at once, until the server is seen to refuse that."""
        if request.n == 1 or not self._accepts_n:
            return self._ask(request, n=1)
        try:
            return self._ask(request, n=request.n)
        except RequestError as error:
            if not _may_be_about_n(error):
                raise
        replies = self._ask(request, n=1)
        self._accepts_n = False  # That worked, so it was `n` that the server minded.
        return replies

    def _ask(self, request: Request, *, n: int) -> list[Reply]:
        try:
            return self._post(request, n, self._top_logprobs)[:n]
        except BlockedError as error:
            billed = error.tokens or Tokens(input=0, output=0)
            details = {"reason": str(error)}
            return [
                Reply("", "blocked", billed.input, billed.output, billed.audio, details=details)
            ]
        except (AttributeError, LookupError, TypeError) as error:
            raise RetryableError(
                f"{self._server.url} did not answer with a chat completion ({error!r})."
            ) from error

    def _post(self, request: Request, n: int, top_logprobs: int) -> list[Reply]:
        """Ask for fewer alternatives to each token, if the server refuses so many."""
        body = chat_body(
            request,
            model=self._model,
            n=n,
            dialect=self._dialect,
            extra=self._extra,
            top_logprobs=top_logprobs,
        )
        try:
            content = self._server.post("/chat/completions", body)
            replies = read_replies(content, self._server, wants_speech=self._wants_speech)
        except RequestError as error:
            fewer = [count for count in TOP_LOGPROBS if count < top_logprobs]
            is_ours = request.decoding.logprobs and "top_logprobs" not in self._extra
            if not (fewer and is_ours and "logprobs" in str(error).lower()):
                raise
            return self._post(request, n, fewer[0])
        self._top_logprobs = min(self._top_logprobs, top_logprobs)
        return replies


def _may_be_about_n(error: RequestError) -> bool:
    """Any rejection may be. A failure that should pass is so only if the server says it is."""
    if isinstance(error, ServerFaultError):
        return bool(_REFUSES_N.search(error.server_said))
    return not isinstance(error, RetryableError)
