"""What the voice services share: one turn on a new socket, and what to make of how it ended."""

import asyncio
import json
import ssl
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from anyio.from_thread import start_blocking_portal
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode

from eartest.audio.io import SAMPLE_RATE, Samples, resample, to_pcm
from eartest.errors import EartestError
from eartest.models.interface import (
    Backend,
    FatalModelError,
    OutageError,
    Reply,
    Request,
    RequestError,
    RetryableError,
    Status,
    UnreachableError,
)
from eartest.models.options import CONNECTION, ModelOptions
from eartest.models.served.extra_fields import check_extra
from eartest.models.served.http import DEFAULT_CONCURRENCY, BlockedError, Server, UnknownFieldError
from eartest.models.speech import ONLY_SPEECH, SERVICE_RATE, from_pcm
from eartest.models.tokens import Tokens
from eartest.models.voice.sockets import status_like
from eartest.reader import final_words

NO_KEY = "none"
"""Given no key, an SDK would send the one in its own variable, whatever the host."""
# What a broken socket raises, and what an SDK raises on a message that is not of its protocol.
_BREAKS = (OSError, WebSocketException, ValueError, AttributeError, LookupError, TypeError)
_HTTP_FAILURES = range(400, 600)
_HAS_NO_SOCKET = range(200, 300)  # A server that takes the request for an ordinary one.


@dataclass
class Turn:
    """What a service has sent so far in reply to one request."""

    is_connected: bool = False
    text: str = ""
    """What the model wrote, or the service's transcript of what it spoke."""
    speech: bytearray = field(default_factory=bytearray)
    """Bare 16-bit samples."""
    speech_rate: int = SERVICE_RATE
    tokens: Tokens = field(default_factory=Tokens)
    served_model: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    ending: Status | None = None
    """None until the whole reply is in."""
    preamble: str = ""
    """The words that the service marks as said on the way to the reply. They are not in `text`."""


class VoiceModel(Backend):
    """A subclass speaks one service's protocol in `converse`."""

    option_names = CONNECTION | {"base_url", "extra", "keeps_seconds"}

    def __init__(self, name: str, base_url: str | None, options: ModelOptions) -> None:
        self.name = name
        self.concurrency = options.concurrency or DEFAULT_CONCURRENCY
        self.keeps_seconds = options.keeps_seconds
        self.server = Server(base_url, options, connections=1)
        self.wants_speech = options.transcribe_replies is not None
        check_extra(options.extra)
        self._options = options
        self._was_reached = False

    @abstractmethod
    async def converse(self, request: Request, turn: Turn) -> None:
        """Connect, put the request, and fill in `turn` as the reply arrives."""

    def identity(self) -> dict[str, Any]:
        return {"extra": dict(self._options.extra)} if self._options.extra else {}

    def whereabouts(self) -> dict[str, str]:
        return self.server.address.whereabouts()

    def start(self) -> None:
        self.server.connect()

    def close(self) -> None:
        self.server.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        # The portal has a thread of its own, since a notebook's already runs an event loop.
        with start_blocking_portal() as portal:
            return [[portal.call(self._answer, request)] for request in requests]

    def reported_failure(self, title: str, error: Mapping[str, Any]) -> EartestError:
        """The error for one that the service reports on an open socket."""
        body = json.dumps(error)
        code = error.get("code")
        status = code if isinstance(code, int) and code in _HTTP_FAILURES else status_like(body)
        return self.server.failure(status, body, headers={}, title=title)

    def closing_failure(self, code: int, reason: str) -> EartestError:
        body = json.dumps({"message": reason}) if reason else "the reply was not finished."
        title = f"A closed connection (code {code})"
        return self.server.failure(status_like(reason, code), body, headers={}, title=title)

    async def _answer(self, request: Request) -> Reply:
        turn = Turn()
        try:
            await self._converse_in_time(request, turn)
            return self._reply(turn)
        except BlockedError as error:
            billed = turn.tokens if any(turn.tokens) else Tokens(input=0, output=0)
            return Reply("", "blocked", *billed, details={"reason": str(error)})
        except UnknownFieldError as error:
            message = f"The server does not take a field of the session. Check --extra. {error}"
            raise FatalModelError(message) from None
        except RequestError as error:
            error.tokens = turn.tokens
            raise

    async def _converse_in_time(self, request: Request, turn: Turn) -> None:
        seconds = self._options.timeout
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                await self.converse(request, turn)
        except _BREAKS as error:
            if turn.ending is not None:
                return  # Only the goodbye failed.
            if deadline.expired():
                message = f"{self.server.url} gave no reply within {seconds:g} s (--timeout)."
                raise RetryableError(message) from None
            raise self._failure(error, turn) from None  # The cause may quote the key.
        finally:
            self._was_reached |= turn.is_connected

    def _failure(self, error: Exception, turn: Turn) -> EartestError:
        url, cause = self.server.url, self.server.quote(f"{type(error).__name__}: {error}")
        match error:
            case InvalidStatus(response=response) if response.status_code in _HAS_NO_SOCKET:
                return FatalModelError(
                    f"{url} opens no socket (HTTP {response.status_code}). "
                    "Check --base-url, or use openai:NAME for a chat server."
                )
            case InvalidStatus(response=response):
                body = bytes(response.body).decode(errors="replace")
                headers = dict(response.headers.raw_items())
                return self.server.failure(response.status_code, body, headers)
            case ConnectionClosed(rcvd=None):
                return self.closing_failure(CloseCode.ABNORMAL_CLOSURE.value, "")
            case ConnectionClosed(rcvd=frame) if frame:
                return self.closing_failure(int(frame.code), frame.reason)
            case _ if turn.is_connected or not isinstance(error, OSError):
                return RetryableError(f"The conversation with {url} broke off. {cause}")
            case _ if self._was_reached:
                return OutageError(f"Cannot connect to {url} any more.")
            case ssl.SSLError():
                return FatalModelError(f"No secure connection to {url}. {cause}")
            case _:
                hint = "Check --base-url, or pass --wait-for-server while it starts."
                return UnreachableError(f"Cannot connect to {url}. {hint}")

    def _reply(self, turn: Turn) -> Reply:
        assert turn.ending is not None
        status = turn.ending
        keeps_speech = self.wants_speech and bool(turn.speech)
        preamble, said = (self.server.without_key(t.strip()) for t in (turn.preamble, turn.text))
        words = final_words(said)
        if words is None:
            words = said  # The reader finds the same, and the thoughts show why it has no answer.
        if preamble or words != said:
            turn.details["whole_turn"] = f"{preamble}\n{said}".strip()
        if status == "ok" and not words and not keeps_speech:
            if turn.speech:
                raise RetryableError(f"{self.server.url} {ONLY_SPEECH}")
            status = "empty"
        reply = Reply(words, status, *turn.tokens, turn.served_model, turn.details)
        if not keeps_speech:
            return reply
        return replace(reply, audio=from_pcm(turn.speech), sample_rate=turn.speech_rate)


def pcm_pieces(audio: Samples, rate: int) -> Iterator[bytes]:
    """The audio as bare 16-bit samples at `rate`, a second at a time."""
    samples = to_pcm(resample(audio, SAMPLE_RATE, rate)).astype("<i2", copy=False)
    for start in range(0, len(samples), rate):
        yield samples[start : start + rate].tobytes()
