"""How services that speak OpenAI's chat format differ, and the body of a request in each."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pybase64 import b64encode

from eartest.audio.io import Samples, encode_wav
from eartest.errors import unknown
from eartest.models.interface import Request

# Stands in for audio while the body is serialised, so that megabytes of base64 are never scanned
# for characters to escape.
_PLACEHOLDER = uuid.uuid4().hex
TOP_LOGPROBS = (20, 5, 2)
"""The most that OpenAI and vLLM allow, Alibaba's and Azure's limit, and the least of use."""


@dataclass(frozen=True)
class Dialect:
    input_audio: object = field(default_factory=lambda: {"data": _PLACEHOLDER, "format": "wav"})
    max_tokens_field: str = "max_tokens"
    seed_field: str = "seed"
    takes_seed: bool = True
    takes_logprobs: bool = True
    no_thinking: Mapping[str, Any] = field(default_factory=dict)
    """The fields that tell a model such as Qwen3 to answer without thinking aloud."""
    further_fields: Mapping[str, Any] = field(default_factory=dict)
    speech: Mapping[str, Any] = field(default_factory=dict)
    """The fields that ask for a spoken reply."""
    audio_models_need_audio: bool = False
    """Whether a model with "audio" in its name refuses a request that has none."""


DIALECTS = {
    "compatible": Dialect(no_thinking={"chat_template_kwargs": {"enable_thinking": False}}),
    "openai": Dialect(
        max_tokens_field="max_completion_tokens",
        speech={"modalities": ["text", "audio"], "audio": {"voice": "alloy", "format": "wav"}},
        audio_models_need_audio=True,
    ),
    "gemini": Dialect(takes_seed=False, takes_logprobs=False),
    "mistral": Dialect(input_audio=_PLACEHOLDER, seed_field="random_seed"),
    "alibaba": Dialect(
        input_audio={"data": f"data:;base64,{_PLACEHOLDER}", "format": "wav"},
        no_thinking={"enable_thinking": False},
        speech={"modalities": ["text", "audio"]},
        further_fields={
            "stream": True,
            "stream_options": {"include_usage": True},
            "modalities": ["text"],
        },
    ),
}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise unknown("dialect", name, DIALECTS)
    return DIALECTS[name]


def chat_body(
    request: Request,
    *,
    model: str,
    n: int,
    dialect: Dialect,
    extra: Mapping[str, Any],
    top_logprobs: int = TOP_LOGPROBS[0],
) -> bytes:
    """The JSON that asks for `n` replies. Fields that are None are left out."""
    decoding = request.decoding
    fields = {
        "model": model,
        "messages": _messages(request, dialect),
        dialect.max_tokens_field: decoding.max_tokens,
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
        dialect.seed_field: decoding.seed,
        "n": n if n > 1 else None,
        **({"logprobs": True, "top_logprobs": top_logprobs} if decoding.logprobs else {}),
        **dialect.further_fields,
        **extra,
    }
    body = json.dumps({name: value for name, value in fields.items() if value is not None})
    return _fill_placeholders(body.encode(), request.audios)


def _messages(request: Request, dialect: Dialect) -> list[dict[str, object]]:
    messages: list[dict[str, object]] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    if example := request.example:
        messages.append(_user_message(example.prompt, example.audio, dialect))
        messages.append({"role": "assistant", "content": example.answer})
    messages.append(_user_message(request.prompt, request.audio, dialect))
    return messages


def _user_message(prompt: str, audio: Samples | None, dialect: Dialect) -> dict[str, object]:
    if audio is None:
        return {"role": "user", "content": prompt}
    text_part = {"type": "text", "text": prompt}
    audio_part = {"type": "input_audio", "input_audio": dialect.input_audio}
    return {"role": "user", "content": [text_part, audio_part]}


def _fill_placeholders(body: bytes, audios: list[Samples]) -> bytes:
    opening, *after_each = body.split(_PLACEHOLDER.encode())
    parts = [opening]
    for audio, after in zip(audios, after_each, strict=True):
        parts += [b64encode(encode_wav(audio)), after]
    return b"".join(parts)
