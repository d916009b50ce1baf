"""Reading the replies out of a chat completion, whole or streamed."""

from dataclasses import dataclass
from typing import Any

from eartest.models.http import Server
from eartest.models.interface import Reply, RetryableError, Status

Json = dict[str, Any]

_BLOCKED_REASONS = {"content_filter", "safety", "recitation", "prohibited_content"}
_CUT_OFF_REASONS = {"length", "model_length", "max_tokens"}
_END_OF_STREAM = b"[DONE]"


@dataclass(slots=True)
class _Usage:
    input_tokens: int | None
    output_tokens: int | None
    audio_tokens: int | None

    def zeroed(self) -> "_Usage":
        """Zero for each count that the server reports."""
        return _Usage(
            input_tokens=None if self.input_tokens is None else 0,
            output_tokens=None if self.output_tokens is None else 0,
            audio_tokens=None if self.audio_tokens is None else 0,
        )


def read_replies(content: bytes, server: Server) -> list[Reply]:
    """One reply for each choice in the response that `server` sent."""
    is_stream = content.lstrip().startswith((b"data:", b":"))
    completion = _join_stream(content, server) if is_stream else server.parse(content)
    choices = completion.get("choices")
    if not choices and "blockReason" in str(completion.get("promptFeedback")):
        choices = [{"finish_reason": "content_filter"}]  # Gemini blocked the prompt itself.
    if not choices or any(choice.get("finish_reason") == "error" for choice in choices):
        raise RetryableError(f"{server.url} answered without a reply.")
    usage = _read_usage(completion)
    served_model = str(completion.get("model") or "") or None
    # Usage covers the whole request, so it is booked on the first reply.
    first, *others = choices
    replies = [_read_choice(first, usage, served_model)]
    replies += [_read_choice(choice, usage.zeroed(), served_model) for choice in others]
    return replies


def _join_stream(stream: bytes, server: Server) -> Json:
    """Gather server-sent events into the shape of a whole completion."""
    data_lines = [line for line in stream.splitlines() if line.startswith(b"data:")]
    events = [line.removeprefix(b"data:").strip() for line in data_lines]
    completion: Json = {}
    choices: dict[int, Json] = {}
    for event in events:
        if event == _END_OF_STREAM:
            continue
        chunk = server.parse(event)
        completion |= {key: chunk[key] for key in ("model", "usage") if chunk.get(key)}
        for part in chunk.get("choices") or ():
            choice = choices.setdefault(part.get("index") or 0, {"message": {"content": ""}})
            delta = part.get("delta") or {}
            choice["message"]["content"] += delta.get("content") or ""
            choice["finish_reason"] = part.get("finish_reason") or choice.get("finish_reason")
    has_finished = any(choice["finish_reason"] for choice in choices.values())
    if _END_OF_STREAM not in events and not has_finished:
        raise RetryableError(f"The stream from {server.url} ended early.")
    return completion | {"choices": list(choices.values())}


def _read_usage(completion: Json) -> _Usage:
    usage = completion.get("usage") or {}
    input_details = usage.get("prompt_tokens_details") or {}
    return _Usage(
        input_tokens=_count(usage.get("prompt_tokens")),
        output_tokens=_count(usage.get("completion_tokens")),
        audio_tokens=_count(input_details.get("audio_tokens")),
    )


def _count(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _read_choice(choice: Json, usage: _Usage, served_model: str | None) -> Reply:
    message = choice.get("message") or {}
    text = _text(message)
    refusal = message.get("refusal")
    reason, _, _ = str(choice.get("finish_reason")).lower().partition(":")
    status: Status
    if reason in _BLOCKED_REASONS or refusal:
        status = "blocked"
        text = text or str(refusal or "")
    elif reason in _CUT_OFF_REASONS:
        status = "cut_off"
    else:
        status = "ok" if text.strip() else "empty"
    return Reply(
        text=text,
        status=status,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        audio_tokens=usage.audio_tokens,
        served_model=served_model,
    )


def _text(message: Json) -> str:
    """The content is a string or a list of parts. A spoken reply has a transcript instead."""
    content = message.get("content")
    if not content:
        speech = message.get("audio") or {}
        content = speech.get("transcript") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")
