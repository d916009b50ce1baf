"""A voice model on any server that speaks OpenAI's Realtime protocol."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from openai import AsyncOpenAI, Omit, omit
from openai.resources.realtime.realtime import AsyncRealtimeConnection
from openai.types.realtime import RealtimeErrorEvent, RealtimeResponse
from pybase64 import b64decode, b64encode
from websockets.exceptions import ConnectionClosed

from eartest.audio.io import Samples
from eartest.errors import EartestError
from eartest.models.interface import Decoding, FatalModelError, Request, RetryableError, Status
from eartest.models.options import ModelOptions
from eartest.models.served.extra_fields import with_extra
from eartest.models.served.services import over_http
from eartest.models.speech import SERVICE_RATE
from eartest.models.tokens import read_tokens
from eartest.models.voice.session import NO_KEY, Turn, VoiceModel, pcm_pieces
from eartest.models.voice.sockets import socket_options

_MOST_TOKENS = 4096
_PCM = {"type": "audio/pcm", "rate": SERVICE_RATE}  # The protocol has no other rate.
# A response's status and reason, where they end a reply. Any others are a failure.
_ENDINGS: dict[tuple[str | None, str | None], Status] = {
    ("completed", None): "ok",
    ("incomplete", "max_output_tokens"): "cut_off",
    ("incomplete", "content_filter"): "blocked",
}


@dataclass
class _Output:
    """The pieces of a response. Which of its items are commentary may be known only at its end."""

    words: list[Any] = field(default_factory=list)
    speech: list[Any] = field(default_factory=list)
    commentary: set[str | int] = field(default_factory=set)
    """The id of each such item, or else its position."""

    def add(self, event: Any) -> None:
        match event.type:
            case "response.output_text.delta" | "response.output_audio_transcript.delta":
                self.words.append(event)
            case "response.output_audio.delta":
                self.speech.append(event)
            case "response.output_item.added" | "response.output_item.done":
                self._note_phase(event.item, event.output_index)

    def _note_phase(self, item: Any, position: int) -> None:
        if getattr(item, "phase", None) == "commentary":
            self.commentary.add(item.id or position)

    def _is_final(self, item_id: str | None, position: int) -> bool:
        return self.commentary.isdisjoint((item_id, position))

    def fill(self, turn: Turn, response: RealtimeResponse) -> None:
        """The finished response repeats the words, though some servers send only the pieces."""
        whole: dict[bool, list[str]] = {True: [], False: []}
        for position, item in enumerate(response.output or []):
            self._note_phase(item, position)
            if item.type == "message" and item.role == "assistant":
                texts = (part.text or part.transcript for part in item.content or [])
                whole[self._is_final(item.id, position)] += filter(None, texts)
        turn.text, turn.preamble = (
            "\n".join(whole[is_final]) or "".join(self._deltas(self.words, is_final))
            for is_final in (True, False)
        )
        turn.speech += b"".join(map(b64decode, self._deltas(self.speech, is_final=True)))

    def _deltas(self, events: list[Any], is_final: bool) -> list[str]:
        return [e.delta for e in events if self._is_final(e.item_id, e.output_index) == is_final]


class RealtimeModel(VoiceModel):
    option_names = VoiceModel.option_names | {"max_clips"}

    def __init__(self, model: str, options: ModelOptions) -> None:
        super().__init__(f"realtime:{model}", over_http(options.base_url), options)
        self.max_clips = options.max_clips
        self._model = model
        self._extra = options.extra
        self._query = dict(parse_qsl(self.server.address.query))
        if self._query.pop("model", model) != model:
            raise EartestError(f"--base-url names another model than {model}. Leave that out.")
        self._session(Request(""))  # Refuses an --extra that clashes.
        self._client = AsyncOpenAI(api_key=self.server.key or NO_KEY, base_url=self.server.url)

    def check_decoding(self, decoding: Decoding) -> None:
        is_given = {
            "--temperature": decoding.temperature is not None,
            "--top-p": decoding.top_p is not None,
            "--seed": decoding.seed is not None,
            "--logprobs": decoding.logprobs,
        }
        if flags := " and ".join(flag for flag in is_given if is_given[flag]):
            raise EartestError(f"The Realtime protocol has no such setting. Leave out {flags}.")
        if decoding.max_tokens > _MOST_TOKENS:
            raise EartestError(f"The Realtime protocol takes --max-tokens {_MOST_TOKENS} at most.")

    def served_as(self) -> str | None:
        return self.server.served_as(self._model)

    def _headers(self) -> dict[str, str | Omit]:
        """Only the key. The SDK would add headers from its own variables, whatever the host."""
        names = {"Authorization", *self._client.default_headers} - {"User-Agent"}
        headers: dict[str, str | Omit] = {name.lower(): omit for name in names}
        if key := self.server.key:
            headers["authorization"] = f"Bearer {key}"
            if self.server.key_header:
                headers[self.server.key_header] = key
        return headers

    def _session(self, request: Request) -> Any:
        session = {
            "type": "realtime",
            "instructions": request.system or "",  # Left out, they would be the service's own.
            "max_output_tokens": request.decoding.max_tokens,
            "audio": {
                "input": {"format": _PCM, "turn_detection": None},
                "output": {"format": _PCM},
            },
        }
        if self.wants_speech:
            return with_extra(session | {"output_modalities": ["audio"]}, self._extra)
        return {"output_modalities": ["text"]} | with_extra(session, self._extra)

    async def converse(self, request: Request, turn: Turn) -> None:
        async with self._client.realtime.connect(
            model=self._model,
            extra_query=self._query,
            extra_headers=self._headers(),
            websocket_connection_options=socket_options(),
        ) as connection:
            turn.is_connected = True
            try:
                await self._set_up(connection, request, turn)
                await self._ask(connection, request)
            except ConnectionClosed:
                # An event that is still unread may say why. Otherwise this fails in the same way.
                raise self._reported(await self._wait_for("error", connection)) from None
            output = _Output()
            done = await self._wait_for("response.done", connection, output)
            self._read_response(done.response, output, turn)

    async def _set_up(
        self, connection: AsyncRealtimeConnection, request: Request, turn: Turn
    ) -> None:
        await self._wait_for("session.created", connection)
        await connection.session.update(session=self._session(request))
        session = (await self._wait_for("session.updated", connection)).session
        turn.served_model = session.model
        heard = session.audio and session.audio.input
        spoken = session.audio and session.audio.output
        # The protocol's beta had this setting at the top, and ignores it where it stands today.
        if (heard and heard.turn_detection) or getattr(session, "turn_detection", None):
            raise self._takes_own_turns()
        for side in (heard, spoken if self.wants_speech else None):
            if side and side.format and _PCM | side.format.to_dict(exclude_none=True) != _PCM:
                raise FatalModelError(
                    f"{self.server.url} keeps an audio format other than 24 kHz PCM, so the audio "
                    f"would be garbled: {self.server.quote(str(side.format.to_dict()))}"
                )

    def _takes_own_turns(self) -> FatalModelError:
        return FatalModelError(
            f"{self.server.url} keeps its turn detection on, so it would answer at the first "
            "pause, before it has heard the evidence. Use a server that takes manual turns."
        )

    async def _ask(self, connection: AsyncRealtimeConnection, request: Request) -> None:
        if example := request.example:
            await self._say(connection, example.prompt, example.audio)
            await connection.conversation.item.create(item=_answer_item(example.answer))
        await self._say(connection, request.prompt, request.audio)
        await connection.response.create()

    async def _say(
        self, connection: AsyncRealtimeConnection, prompt: str, audio: Samples | None
    ) -> None:
        """Add the user's side of a turn: the text, and then the audio."""
        if prompt:
            await connection.conversation.item.create(item=_prompt_item(prompt))
        if audio is not None:
            for piece in pcm_pieces(audio, SERVICE_RATE):
                await connection.input_audio_buffer.append(audio=b64encode(piece).decode())
            await connection.input_audio_buffer.commit()
            await self._wait_for("input_audio_buffer.committed", connection)

    async def _wait_for(
        self, kind: str, connection: AsyncRealtimeConnection, output: _Output | None = None
    ) -> Any:
        """The next event of this kind. Whatever comes of the reply meanwhile goes to `output`."""
        while True:
            event = await connection.recv()
            if event.type == kind:
                return event
            match event.type:
                case "error":  # The socket stays open, but the model would lack part of its input.
                    raise self._reported(event)
                case "response.created" if kind != "response.done":
                    raise self._takes_own_turns()
                case "input_audio_buffer.speech_stopped":
                    raise self._takes_own_turns()
                case _ if output:
                    output.add(event)

    def _reported(self, event: RealtimeErrorEvent) -> EartestError:
        return self.reported_failure("An error event", event.error.to_dict())

    def _read_response(self, response: RealtimeResponse, output: _Output, turn: Turn) -> None:
        if usage := response.usage:
            turn.tokens = read_tokens(usage.to_dict())
            if usage.output_token_details and usage.output_token_details.audio_tokens:
                turn.details["output_audio_tokens"] = usage.output_token_details.audio_tokens
        details = response.status_details
        if details and details.error:
            raise self.reported_failure("A failed response", details.error.to_dict())
        reason = details.reason if details else None
        if (response.status, reason) not in _ENDINGS:
            how = self.server.quote(", ".join(filter(None, (response.status, reason))))
            raise RetryableError(f"{self.server.url} did not finish its reply ({how}).")
        output.fill(turn, response)
        turn.ending = _ENDINGS[response.status, reason]


def _prompt_item(text: str) -> Any:
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def _answer_item(text: str) -> Any:
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}
