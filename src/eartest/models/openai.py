"""Chat and transcription on any OpenAI-compatible server."""

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import urllib3
from pybase64 import b64encode

from eartest.audio.io import Samples, encode_wav
from eartest.errors import EartestError, unknown
from eartest.models.http import BlockedError, Server
from eartest.models.interface import Backend, Reply, Request, RequestError, RetryableError, Status
from eartest.models.options import ModelOptions
from eartest.models.whisper import Transcript

_DEFAULT_CONCURRENCY = 8
# Stands in for audio while the body is serialised, so that megabytes of base64 are never scanned for escapes.
_AUDIO = uuid.uuid4().hex
_BLOCKED = {"content_filter", "safety", "recitation", "prohibited_content"}
_ABOUT_N = re.compile(
    r"one completion choice|\bn\W{0,3}(?:must|is not|>)"
)  # Some servers say so with HTTP 500.
_OURS = {"model", "messages", "n"}


@dataclass(frozen=True)
class Dialect:
    audio: object = field(default_factory=lambda: {"data": _AUDIO, "format": "wav"})
    max_tokens: str = "max_tokens"
    seed: str = "seed"
    fields: dict[str, Any] = field(default_factory=dict)


DIALECTS = {
    "compatible": Dialect(),
    "openai": Dialect(max_tokens="max_completion_tokens"),
    "mistral": Dialect(audio=_AUDIO, seed="random_seed"),
    "alibaba": Dialect(
        audio={"data": f"data:;base64,{_AUDIO}", "format": "wav"},
        fields={"stream": True, "stream_options": {"include_usage": True}, "modalities": ["text"]},
    ),
}
_HOST_DIALECTS = {
    "api.openai.com": "openai",
    "api.mistral.ai": "mistral",
    "aliyuncs.com": "alibaba",
}


class OpenAiModel(Backend):
    def __init__(self, model: str, options: ModelOptions | None = None) -> None:
        self._options = options = options or ModelOptions()
        self.name = f"openai:{model}"
        self.concurrency = options.concurrency or _DEFAULT_CONCURRENCY
        self.keeps_seconds, self.max_clips = options.keeps_seconds, options.max_clips
        self._model = model
        self._server = Server(options.base_url, options, self.concurrency)
        by_host = next(
            (name for host, name in _HOST_DIALECTS.items() if self._server.host.endswith(host)),
            None,
        )
        dialect = options.dialect or by_host or "compatible"
        if dialect not in DIALECTS:
            raise unknown("dialect", dialect, DIALECTS)
        if taken := _OURS & options.extra.keys():
            raise EartestError(f"--extra cannot set {min(taken)!r}, which eartest sets itself.")
        if any(re.search(r"api.?key|authorization", name, re.I) for name in options.extra):
            raise EartestError(
                "--extra is stored with the run, so it cannot hold a key. Use --api-key-env."
            )
        self._dialect = DIALECTS[dialect]
        self._accepts_n = True
        # OpenAI's audio models refuse a request that has no audio.
        self.takes_text_alone = not (dialect == "openai" and "audio" in model)

    def identity(self) -> dict[str, Any]:
        return {"extra": dict(self._options.extra)} if self._options.extra else {}

    def served_as(self) -> str | None:
        return self._server.served_as(self._model)

    def start(self) -> None:
        self._server.connect()

    def close(self) -> None:
        self._server.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        return [self._answer(request, request.n if self._accepts_n else 1) for request in requests]

    def _answer(self, request: Request, n: int) -> list[Reply]:
        try:
            content = self._server.post("/chat/completions", self._body(request, n))
            streamed = content.lstrip().startswith((b"data:", b":"))
            return self._replies(
                self._joined(content) if streamed else self._server.parse(content)
            )[:n]
        except BlockedError as error:
            return [Reply("", "blocked", 0, 0, details={"reason": str(error)})]
        except (AttributeError, LookupError, TypeError) as error:
            raise RequestError(
                f"{self._server.url} did not answer with a chat completion ({error!r})."
            ) from error
        except RequestError as error:
            if n == 1 or (isinstance(error, RetryableError) and not _ABOUT_N.search(str(error))):
                raise
            replies = self._answer(request, 1)
            self._accepts_n = False  # It was `n` that the server minded.
            return replies

    def _body(self, request: Request, n: int) -> bytes:
        dialect, decoding = self._dialect, request.decoding

        def user(prompt: str, audio: Samples | None) -> dict[str, object]:
            parts = [
                {"type": "text", "text": prompt},
                {"type": "input_audio", "input_audio": dialect.audio},
            ]
            return {"role": "user", "content": prompt if audio is None else parts}

        messages: list[dict[str, object]] = (
            [{"role": "system", "content": request.system}] if request.system else []
        )
        if example := request.example:
            messages += [
                user(example.prompt, example.audio),
                {"role": "assistant", "content": example.answer},
            ]
        body = {
            "model": self._model,
            "messages": [*messages, user(request.prompt, request.audio)],
            dialect.max_tokens: decoding.max_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            dialect.seed: decoding.seed,
            "n": n if n > 1 else None,
            **dialect.fields,
            **self._options.extra,
        }
        first, *rest = (
            json.dumps({k: v for k, v in body.items() if v is not None})
            .encode()
            .split(_AUDIO.encode())
        )
        clips = (b64encode(encode_wav(clip)) for clip in request.clips)
        return b"".join([first, *(part for pair in zip(clips, rest, strict=True) for part in pair)])

    def _joined(self, stream: bytes) -> dict[str, Any]:
        """Gather server-sent events into the shape of a whole completion."""
        whole: dict[str, Any] = {}
        choices: dict[int, dict[str, Any]] = {}
        events = [line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:")]
        for chunk in (self._server.parse(event) for event in events if event != b"[DONE]"):
            whole |= {key: chunk[key] for key in ("model", "usage") if chunk.get(key)}
            for part in chunk.get("choices") or ():
                choice = choices.setdefault(part.get("index") or 0, {"message": {"content": ""}})
                choice["message"]["content"] += (part.get("delta") or {}).get("content") or ""
                choice["finish_reason"] = part.get("finish_reason") or choice.get("finish_reason")
        if b"[DONE]" not in events and not any(
            choice["finish_reason"] for choice in choices.values()
        ):
            raise RetryableError(f"The stream from {self._server.url} ended early.")
        return whole | {"choices": list(choices.values())}

    def _replies(self, completion: dict[str, Any]) -> list[Reply]:
        choices = completion.get("choices")
        if not choices and "blockReason" in str(completion.get("promptFeedback")):
            choices = [{"finish_reason": "content_filter"}]
        if not choices or any(choice.get("finish_reason") == "error" for choice in choices):
            raise RetryableError(f"{self._server.url} answered without a reply.")
        usage = completion.get("usage") or {}
        audio = (usage.get("prompt_tokens_details") or {}).get("audio_tokens")
        counts = [
            c if isinstance(c, int) else None
            for c in (usage.get("prompt_tokens"), usage.get("completion_tokens"), audio)
        ]
        served = str(completion.get("model") or "") or None
        # Usage covers the whole request, so it is booked on the first reply.
        rest = [None if count is None else 0 for count in counts]
        return [
            Reply(*_read(choice), *(rest if index else counts), served)
            for index, choice in enumerate(choices)
        ]  # type: ignore[call-arg, arg-type]


def _read(choice: dict[str, Any]) -> tuple[str, Status]:
    message = choice.get("message") or {}
    content = message.get("content") or (message.get("audio") or {}).get("transcript") or ""
    text = (
        content
        if isinstance(content, str)
        else "".join(p["text"] for p in content if p.get("type") == "text")
    )
    reason = str(choice.get("finish_reason")).lower().partition(":")[0]
    if reason in _BLOCKED or message.get("refusal"):
        return text or str(message.get("refusal") or ""), "blocked"
    if reason in ("length", "model_length", "max_tokens"):
        return text, "cut_off"
    return text, "ok" if text.strip() else "empty"


class ServedTranscriber:
    def __init__(self, model: str, options: ModelOptions) -> None:
        self.concurrency = options.concurrency or _DEFAULT_CONCURRENCY
        self._model = model
        self._server = Server(options.asr_base_url or options.base_url, options, self.concurrency)

    def identity(self) -> dict[str, Any]:
        return {"model": self._model}

    def cache_identity(self) -> dict[str, Any]:
        return {
            "model": self._model,
            "url": self._server.url,
            "served": self._server.served_as(self._model),
        }

    def start(self) -> None:
        self._server.connect()

    def transcribe(self, clips: Sequence[Samples]) -> list[Transcript]:
        return [self._transcribe(encode_wav(clip)) for clip in clips]

    def _transcribe(self, wav: bytes) -> Transcript:
        if self._server.host == "openrouter.ai":
            audio = {"data": b64encode(wav).decode(), "format": "wav"}
            body, content_type = (
                json.dumps({"model": self._model, "input_audio": audio}).encode(),
                "application/json",
            )
        else:
            form = {
                "model": self._model,
                "response_format": "json",
                "file": ("clip.wav", wav, "audio/wav"),
            }
            body, content_type = urllib3.encode_multipart_formdata(form)  # type: ignore[arg-type]
        record = self._server.parse(self._server.post("/audio/transcriptions", body, content_type))
        if not isinstance(record.get("text"), str):
            raise RequestError(f"{self._server.url} answered without a transcript.")
        return Transcript(record["text"].strip(), record.get("language"))
