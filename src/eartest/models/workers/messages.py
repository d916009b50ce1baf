"""The messages of the worker protocol, as eartest writes and checks them."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from eartest.audio.io import Samples, encode_wav
from eartest.models.interface import Reply, Request, Status

VERSION = 1


class _Message(BaseModel):
    # A misspelt keeps_seconds would otherwise leave cut clips unflagged.
    model_config = ConfigDict(strict=True, extra="forbid")


class Handshake(_Message):
    eartest_worker: int
    keeps_seconds: PositiveFloat | None = None
    max_clips: PositiveInt | None = None
    takes_text_alone: bool = True


class _WorkerReply(_Message):
    text: str | None
    status: Status = "ok"
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    audio_tokens: NonNegativeInt | None = None
    served_model: str | None = None
    details: dict[str, Any] = {}

    def to_reply(self) -> Reply:
        text = self.text or ""
        status = "empty" if self.status == "ok" and not text.strip() else self.status
        return Reply(text, status, **self.model_dump(exclude={"text", "status"}))


def _spell_out(reply: Any) -> Any:
    return {"text": reply} if reply is None or isinstance(reply, str) else reply


class Outcome(_Message):
    reply_to: str
    replies: list[Annotated[_WorkerReply, BeforeValidator(_spell_out)]] = []
    error: str | None = None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def request_message(request: Request, request_id: str, folder: Path) -> dict[str, Any]:
    """Writes the request's clips into `folder`."""

    def saved(clip: Samples | None, name: str) -> str | None:
        if clip is None:
            return None
        (folder / name).write_bytes(encode_wav(clip))
        return str(folder / name)

    example = request.example
    return {
        "id": request_id,
        "prompt": request.prompt,
        "audio": saved(request.audio, "clip.wav"),
        "system": request.system,
        "example": example
        and {
            "prompt": example.prompt,
            "audio": saved(example.audio, "example.wav"),
            "answer": example.answer,
        },
        "n": request.n,
        "decoding": asdict(request.decoding),
    }
