"""Reading the replies out of a chat completion, whole or streamed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eartest.audio.io import SAMPLE_RATE
from eartest.models.interface import Reply, RequestError, RetryableError, Status
from eartest.models.probability import Alternatives, p_yes
from eartest.models.served.http import Server
from eartest.models.speech import ONLY_SPEECH, decode_chat_speech
from eartest.models.tokens import Tokens, read_tokens

Json = dict[str, Any]

# The values of `finish_reason` that end a reply. Any other, such as `abort`, is a failure.
_ENDINGS: dict[str, Status] = {
    "stop": "ok",
    "stop_sequence": "ok",
    "end_turn": "ok",
    "eos": "ok",
    "eos_token": "ok",
    "complete": "ok",
    "completed": "ok",
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_length": "cut_off",
    "repetition": "cut_off",
    "content_filter": "blocked",
    "blocklist": "blocked",
    "prohibited_content": "blocked",
    "recitation": "blocked",
    "refusal": "blocked",
    "safety": "blocked",
    "sensitive": "blocked",
    "spii": "blocked",
}
# The fields of a message that hold speech, and the field within each that holds its words.
_SPEECH_FIELDS = {"audio": "transcript", "tts_content": "tts_text"}
_TEXT_PARTS = ("text", "output_text")
_SPEECH_PARTS = ("audio", "output_audio", "audio_url")
_END_OF_STREAM = b"[DONE]"


@dataclass(slots=True)
class _Choice:
    """One choice of a completion, gathered from its pieces if it was streamed."""

    written: str = ""
    spoken: str = ""
    refusal: str = ""
    has_speech: bool = False
    speech: list[str] = field(default_factory=list)
    """The pieces of its audio, in base64."""
    finish_reason: str | None = None
    logprobs: list[Json] = field(default_factory=list)
    """One entry for each token, with its alternatives."""

    def add(self, piece: Json) -> None:
        message = piece.get("message") or piece.get("delta") or {}
        content = message.get("content") or piece.get("text") or ""
        if isinstance(content, str):
            self.written += content
        else:
            for part in content:
                self._add_part(part)
        for name, words_field in _SPEECH_FIELDS.items():
            self._add_speech(message.get(name), words_field)
        self.refusal += message.get("refusal") or ""
        self.logprobs += (piece.get("logprobs") or {}).get("content") or []
        if reason := "error" if piece.get("error") else piece.get("finish_reason"):
            # Gemini adds a detail, as in `content_filter: OTHER`.
            self.finish_reason = str(reason).lower().partition(":")[0]

    def _add_part(self, part: Json) -> None:
        if part.get("type") in _TEXT_PARTS:
            self.written += part["text"]
        elif part.get("type") in _SPEECH_PARTS:
            self._add_speech(part if "transcript" in part else part.get(part["type"], part))

    def _add_speech(self, speech: object, words_field: str = "transcript") -> None:
        self.has_speech |= bool(speech)
        if isinstance(speech, dict):
            self.spoken += speech.get(words_field) or ""
            if data := speech.get("data") or speech.get("url", "").partition(";base64,")[2]:
                self.speech.append(data)

    @property
    def text(self) -> str:
        return self.written if self.written.strip() else self.spoken or self.refusal

    def p_yes(self, status: Status) -> float | None:
        tokens = [entry["token"] for entry in self.logprobs]
        if not tokens or status == "blocked":
            return None
        return p_yes(tokens, self._alternatives_at, self.text, cut_off=status == "cut_off")

    def _alternatives_at(self, place: int) -> Alternatives:
        chosen = self.logprobs[place]
        listed = [e for e in chosen.get("top_logprobs") or [] if e.get("logprob") is not None]
        is_listed = any(entry["token"] == chosen["token"] for entry in listed)
        if not is_listed and chosen.get("logprob") is not None:
            listed.append(chosen)
        return [(entry["token"], entry["logprob"]) for entry in listed]

    def status(self, wants_speech: bool) -> Status | None:
        """None if it is no finished reply."""
        if self.refusal:
            return "blocked"
        has_words = bool(self.text.strip() or (wants_speech and self.speech))
        if self.finish_reason is None:  # Some servers never give one.
            return "ok" if has_words else None
        ending = _ENDINGS.get(self.finish_reason)
        if ending == "ok" and not has_words:
            return None if self.has_speech else "empty"
        return ending


def read_replies(content: bytes, server: Server, *, wants_speech: bool = False) -> list[Reply]:
    """The finished replies in the response that `server` sent. There is at least one.

    With `wants_speech`, they carry their audio, and need no words.

    Raises:
        RequestError: If there is none. It carries any tokens that were billed.
    """
    events = _events(content)
    tokens, served_model = Tokens(), None
    choices: dict[int, _Choice] = {}
    try:
        for event in events or [content]:
            if event == _END_OF_STREAM:
                continue
            record = server.parse(event)
            if record.get("usage"):
                tokens = read_tokens(record["usage"])
            served_model = str(record.get("model") or "") or served_model
            _gather(choices, record, is_streamed=bool(events))
        was_broken_off = bool(events) and _END_OF_STREAM not in events
        ended = [each for each in choices.values() if each.finish_reason or not was_broken_off]
        repeats = _speaking(ended) if wants_speech else _one_for_each_repeat(ended)
        finished = [(each, status) for each in repeats if (status := each.status(wants_speech))]
        if not finished:
            raise RetryableError(f"{server.url} {_why_unfinished(repeats, server)}")
        speeches = [
            decode_chat_speech(each.speech, is_streamed=bool(events)) if wants_speech else None
            for each, _ in finished
        ]
    except RequestError as error:
        error.tokens = error.tokens or tokens
        raise
    # Usage covers the whole request, so it is booked on the first reply.
    booked = [tokens] + [tokens.zeroed()] * (len(finished) - 1)
    return [
        Reply(
            server.without_key(each.text),
            status,
            share.input,
            share.output,
            share.audio,
            served_model,
            p_yes=each.p_yes(status),
            audio=speech,
            sample_rate=None if speech is None else SAMPLE_RATE,
        )
        for (each, status), share, speech in zip(finished, booked, speeches, strict=True)
    ]


def _events(content: bytes) -> list[bytes]:
    """The data of each server-sent event. A whole completion has none."""
    if content.lstrip().startswith(b"{"):
        return []
    lines = (line for line in content.splitlines() if line.startswith(b"data:"))
    return [data for line in lines if (data := line.removeprefix(b"data:").strip())]


def _gather(choices: dict[int, _Choice], record: Json, *, is_streamed: bool) -> None:
    pieces = record.get("choices") or []
    if not pieces and "blockReason" in str(record.get("promptFeedback")):
        pieces = [{"finish_reason": "content_filter"}]  # Gemini blocked the prompt itself.
    if is_streamed and record.get("modality") == "audio":
        for piece in pieces:  # vLLM-Omni streams its speech as base64 in `content`.
            if data := (piece.get("delta") or {}).get("content"):
                choices.setdefault(piece.get("index") or 0, _Choice()).speech.append(data)
        return
    for position, piece in enumerate(pieces):
        index = (piece.get("index") or 0) if is_streamed else position
        choices.setdefault(index, _Choice()).add(piece)


def _one_for_each_repeat(choices: Sequence[_Choice]) -> Sequence[_Choice]:
    """vLLM-Omni gives one reply as two choices, the text and the speech. Only one may count."""
    texts = [each for each in choices if each.written.strip() or not each.has_speech]
    transcripts = [each for each in choices if each.spoken.strip()]
    if any(each.written.strip() for each in texts):
        return texts
    return transcripts or texts or choices


def _speaking(choices: Sequence[_Choice]) -> Sequence[_Choice]:
    """The choices that hold speech. Where its text is a choice apart, that says how it ended."""
    speaking = [each for each in choices if each.speech]
    silent = [each for each in choices if not each.speech]
    if len(speaking) == len(silent) == 1 and not speaking[0].text.strip():
        return [replace(silent[0], speech=speaking[0].speech)]
    return speaking or choices


def _why_unfinished(choices: Iterable[_Choice], server: Server) -> str:
    for choice in choices:
        if choice.finish_reason and choice.finish_reason not in _ENDINGS:
            return f"did not finish its reply (finish_reason {server.quote(choice.finish_reason)})."
        if choice.has_speech:
            return f"{ONLY_SPEECH} Or try --extra 'modalities=[\"text\"]'."
    return "answered without a finished reply."
