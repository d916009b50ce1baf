"""A chat model on any OpenAI-compatible server."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from eartest.errors import EartestError
from eartest.models.completions import read_replies
from eartest.models.dialects import chat_body, choose_dialect
from eartest.models.http import DEFAULT_CONCURRENCY, BlockedError, Server, ServerFaultError
from eartest.models.interface import Backend, Reply, Request, RequestError, RetryableError
from eartest.models.options import ModelOptions

# How servers word a refusal of `n`. Some send it with HTTP 500.
_REFUSES_N = re.compile(r"one completion choice|\bn\W{0,3}(?:must|is not|>)")
_RESERVED_FIELDS = {"model", "messages", "n"}
_KEY_FIELD = re.compile(r"api.?key|authorization", re.IGNORECASE)


class OpenAiModel(Backend):
    def __init__(self, model: str, options: ModelOptions | None = None) -> None:
        options = options or ModelOptions()
        self.name = f"openai:{model}"
        self.concurrency = options.concurrency or DEFAULT_CONCURRENCY
        self.keeps_seconds = options.keeps_seconds
        self.max_clips = options.max_clips
        self._model = model
        self._server = Server(options.base_url, options, connections=self.concurrency)
        self._dialect = choose_dialect(options.dialect, self._server.host)
        _check_extra(options.extra)
        self._extra = options.extra
        self._accepts_n = True
        self.takes_text_alone = not (self._dialect.audio_models_need_audio and "audio" in model)

    def identity(self) -> dict[str, Any]:
        return {"extra": dict(self._extra)} if self._extra else {}

    def served_as(self) -> str | None:
        return self._server.served_as(self._model)

    def start(self) -> None:
        self._server.connect()

    def close(self) -> None:
        self._server.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        return [self._answer(request) for request in requests]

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
            body = chat_body(
                request, model=self._model, n=n, dialect=self._dialect, extra=self._extra
            )
            content = self._server.post("/chat/completions", body)
            return read_replies(content, self._server)[:n]
        except BlockedError as error:
            details = {"reason": str(error)}
            return [Reply("", status="blocked", input_tokens=0, output_tokens=0, details=details)]
        except (AttributeError, LookupError, TypeError) as error:
            raise _NotACompletionError(
                f"{self._server.url} did not answer with a chat completion ({error!r})."
            ) from error


class _NotACompletionError(RequestError):
    """The server accepted the request, and answered with JSON of another shape."""


def _may_be_about_n(error: RequestError) -> bool:
    """Any rejection may be. A failure that should pass is so only if the server says it is."""
    if isinstance(error, ServerFaultError):
        return bool(_REFUSES_N.search(error.server_said))
    return not isinstance(error, RetryableError | _NotACompletionError)


def _check_extra(extra: Mapping[str, Any]) -> None:
    if reserved := _RESERVED_FIELDS & extra.keys():
        raise EartestError(f"--extra cannot set {min(reserved)!r}, which eartest sets itself.")
    if any(_KEY_FIELD.search(name) for name in extra):
        raise EartestError(
            "--extra is stored with the run, so it cannot hold a key. Use --api-key-env."
        )
