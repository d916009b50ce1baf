"""A voice model on Gemini's Live API."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import google.genai.types as types
from google.genai import Client
from google.genai.errors import APIError
from google.genai.live import AsyncSession
from pydantic import ValidationError
from websockets.frames import CloseCode

from eartest.audio.io import SAMPLE_RATE, Seconds
from eartest.errors import EartestError
from eartest.models.interface import Decoding, Request, RetryableError, Status
from eartest.models.options import ModelOptions
from eartest.models.served.extra_fields import with_extra
from eartest.models.served.services import GEMINI_URL, over_http
from eartest.models.tokens import Tokens
from eartest.models.voice.session import NO_KEY, Turn, VoiceModel, pcm_pieces
from eartest.models.voice.sockets import UnredirectedConnection, socket_options

# The transcript is sent apart from the turn, so it may end later, and often has no mark at its end.
_WAIT_FOR_MORE: Seconds = 1
_WAIT_FOR_FIRST_WORDS: Seconds = 5
_VERSION = re.compile(r"/(v\d+(?:alpha|beta)\d*)(?:/openai)?$")
_RATE = re.compile(r"rate=(\d+)")
_ERROR_MESSAGE = re.compile(rb'\s*\{\s*"error"\s*:')
_FILTERED = re.compile(r"^(?:INPUT|GENERATED|UNSAFE)_|PROHIBITED|BLOCKLIST")
_Reason = types.TurnCompleteReason
# The reasons for the end of a turn that end a reply. Any other is a failure.
_ENDINGS: dict[types.TurnCompleteReason | None, Status] = {
    None: "ok",
    _Reason.TURN_COMPLETE_REASON_UNSPECIFIED: "ok",
    **{reason: "blocked" for reason in _Reason if _FILTERED.search(reason.value)},
}


class _Connection(UnredirectedConnection):
    """The SDK stumbles over a message that reports an error, and loses its words."""

    async def recv(self, decode: bool | None = None) -> Any:
        message = await super().recv(decode)
        if isinstance(message, bytes) and _ERROR_MESSAGE.match(message):
            error = json.loads(message)["error"]
            raise APIError(0, error if isinstance(error, dict) else {"message": error})
        return message


@dataclass
class _Listener:
    """Gathers the service's messages into a turn."""

    turn: Turn
    reason: types.TurnCompleteReason | None = None
    was_interrupted: bool = False
    transcript_has_ended: bool = False
    words_before_pause: int | None = None
    """How much of the text was said in a turn that the service has marked as in progress."""

    def add(self, message: types.LiveServerMessage) -> None:
        if message.usage_metadata:
            self._add_usage(message.usage_metadata)
        content = message.server_content
        if content is None:
            return
        # A text part of a spoken turn is the model's thinking, and no part of its reply.
        for part in (content.model_turn and content.model_turn.parts) or []:
            if part.inline_data and part.inline_data.data:
                self._resume()
                self.turn.speech += part.inline_data.data
                self.transcript_has_ended = False
                if rate := _RATE.search(part.inline_data.mime_type or ""):
                    self.turn.speech_rate = int(rate[1])
        if transcription := content.output_transcription:
            self._add_words(transcription.text or "", is_last=bool(transcription.finished))
        if (
            content.turn_complete
            and content.interaction_status == types.InteractionStatus.IN_PROGRESS
        ):
            self.words_before_pause = len(self.turn.text)
        self.was_interrupted |= bool(content.interrupted)
        self.reason = content.turn_complete_reason or self.reason

    def _add_words(self, words: str, *, is_last: bool) -> None:
        if words.strip() and (self.transcript_has_ended or not self.turn.speech):
            self._resume()
        self.turn.text += words
        self.transcript_has_ended = is_last
        # The transcript of the turn before the pause may come late.
        if self.words_before_pause is not None and is_last:
            self.words_before_pause = len(self.turn.text)

    def _resume(self) -> None:
        """The model speaks again after a turn in progress, so that turn was a preamble."""
        if self.words_before_pause is None:
            return
        turn, end = self.turn, self.words_before_pause or len(self.turn.text)
        turn.preamble, turn.text = f"{turn.preamble} {turn.text[:end]}", turn.text[end:]
        turn.speech.clear()
        self.words_before_pause = None

    def _add_usage(self, usage: types.UsageMetadata) -> None:
        output = (usage.response_token_count or 0) + (usage.thoughts_token_count or 0)
        audio = _audio_tokens(usage.prompt_tokens_details)
        self.turn.tokens = Tokens(input=usage.prompt_token_count, output=output, audio=audio)
        if spoken := _audio_tokens(usage.response_tokens_details):
            self.turn.details["output_audio_tokens"] = spoken

    @property
    def has_everything(self) -> bool:
        return self.transcript_has_ended and self.turn.tokens.input is not None

    @property
    def patience(self) -> Seconds:
        awaits_words = self.turn.speech and not self.turn.text.strip()
        return _WAIT_FOR_FIRST_WORDS if awaits_words else _WAIT_FOR_MORE


class GeminiLiveModel(VoiceModel):
    max_clips = 1  # The end of an example's audio would be answered as a turn of its own.

    def __init__(self, model: str, options: ModelOptions) -> None:
        super().__init__(f"gemini-live:{model}", over_http(options.base_url) or GEMINI_URL, options)
        if self.server.address.scheme != "https" or self.server.address.query:
            raise EartestError("For gemini-live, --base-url must be https://, with no query.")
        if (options.transcribe_replies or "").startswith("openai:") and not options.asr_base_url:
            raise EartestError("Give the server of the speech recogniser with --asr-base-url.")
        self._model = model
        self._extra = _checked_extra(options)
        self._config(Request(""))  # Refuses an --extra that clashes.
        self._client = Client(
            vertexai=False,
            api_key=self.server.key or NO_KEY,
            http_options=_http_options(self.server.url),
        )

    def check_decoding(self, decoding: Decoding) -> None:
        if decoding.logprobs:
            raise EartestError("Gemini Live gives no logprobs. Leave out --logprobs.")

    def _config(self, request: Request) -> types.LiveConnectConfig:
        config = {
            "response_modalities": ["AUDIO"],
            "output_audio_transcription": {},
            "realtime_input_config": {"automatic_activity_detection": {"disabled": True}},
            "system_instruction": _instruction(request),
            "max_output_tokens": request.decoding.max_tokens,
            "temperature": request.decoding.temperature,
            "top_p": request.decoding.top_p,
            "seed": request.decoding.seed,
            "generation_config": None,
            "history_config": None,
            "http_options": None,
        }
        return types.LiveConnectConfig(**with_extra(config, self._extra))

    async def converse(self, request: Request, turn: Turn) -> None:
        live, listener = self._client.aio.live, _Listener(turn)
        try:
            async with live.connect(model=self._model, config=self._config(request)) as session:
                turn.is_connected = True
                if session.setup_complete is None:
                    raise RetryableError(f"{self.server.url} did not confirm the session's setup.")
                await _say(session, request)
                async for message in session.receive():
                    listener.add(message)
                await _wait_for_late_pieces(session, listener)
                turn.ending = self._ending(listener, request)
        except APIError as error:
            if isinstance(error.details, dict):
                raise self.reported_failure("An error message", error.details) from None
            raise self.closing_failure(int(error.code), str(error.details or "")) from None

    def _ending(self, listener: _Listener, request: Request) -> Status:
        url, tokens = self.server.url, listener.turn.tokens
        if listener.was_interrupted:
            raise RetryableError(f"{url} did not finish its reply (interrupted).")
        if listener.reason and listener.reason not in _ENDINGS:
            reason = self.server.quote(listener.reason.value)
            raise RetryableError(f"{url} did not finish its reply ({reason}).")
        if _ENDINGS[listener.reason] == "blocked":
            return "blocked"
        # The service does not say when it has stopped at the limit.
        return "cut_off" if (tokens.output or 0) >= request.decoding.max_tokens else "ok"


def _instruction(request: Request) -> str | None:
    """Beside audio, the prompt goes here. As live text it can be answered ahead of the audio."""
    prompt = None if request.audio is None else request.prompt
    return "\n\n".join(filter(None, (request.system, prompt))) or None


async def _say(session: AsyncSession, request: Request) -> None:
    earlier: list[Any] = []
    if example := request.example:
        if request.audios:
            raise EartestError("With audio, Gemini Live takes one turn. Join the example to it.")
        earlier = [_content("user", example.prompt), _content("model", example.answer)]
    if request.audio is None:
        await session.send_client_content(turns=[*earlier, _content("user", request.prompt)])
        return
    await session.send_realtime_input(activity_start=types.ActivityStart())
    for piece in pcm_pieces(request.audio, SAMPLE_RATE):
        blob = types.Blob(data=piece, mime_type=f"audio/pcm;rate={SAMPLE_RATE}")
        await session.send_realtime_input(audio=blob)
    await session.send_realtime_input(activity_end=types.ActivityEnd())


async def _wait_for_late_pieces(session: AsyncSession, listener: _Listener) -> None:
    """After the turn, listen until nothing is owed, or the service falls quiet or says goodbye."""
    try:
        with suppress(TimeoutError):
            while not listener.has_everything:
                listener.add(await asyncio.wait_for(anext(session.receive()), listener.patience))
    except APIError as error:
        if error.code != CloseCode.NORMAL_CLOSURE and not listener.transcript_has_ended:
            raise


def _content(role: str, text: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])


def _audio_tokens(counts: list[types.ModalityTokenCount] | None) -> int | None:
    if not counts:
        return None
    return sum(c.token_count or 0 for c in counts if c.modality == types.MediaModality.AUDIO)


def _http_options(url: str) -> types.HttpOptions:
    """The SDK takes the API's version apart from the address. Live has no plain `v1`."""
    version = _VERSION.search(url)
    root = url[: version.start()] if version else url.removesuffix("/v1")
    return types.HttpOptions(
        base_url=root,
        api_version=version[1] if version else "v1beta",
        async_client_args=socket_options(_Connection),
    )


def _checked_extra(options: ModelOptions) -> dict[str, Any]:
    """`--extra` under the SDK's names, however it was spelt."""
    try:
        return types.LiveConnectConfig(**options.extra).model_dump(exclude_none=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise EartestError(f"Gemini Live does not take --extra {place}: {first['msg']}.") from None
