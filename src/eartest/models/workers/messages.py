"""The workers' message format, as eartest writes and checks it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from eartest.audio.io import Samples, encode_wav
from eartest.models.interface import Reply, Request, Status

VERSION = 1


class _Message(BaseModel):
    # A misspelt keeps_seconds would otherwise leave cut audio unflagged.
    model_config = ConfigDict(strict=True, extra="forbid")


class Handshake(_Message):
    """What a worker prints once, when it is ready."""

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
    p_yes: Annotated[float, Field(ge=0, le=1)] | None = None
    audio: str | None = None
    """The path of a file that holds what the model spoke."""

    def to_reply(self) -> Reply:
        text = self.text or ""
        is_empty = self.status == "ok" and not text.strip() and not self.audio
        status = "empty" if is_empty else self.status
        return Reply(
            text=text,
            status=status,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            audio_tokens=self.audio_tokens,
            served_model=self.served_model,
            details=self.details,
            p_yes=self.p_yes,
            audio=Path(self.audio).read_bytes() if self.audio else None,
        )


def _spell_out(reply: object) -> object:
    """A worker may send a reply's text alone."""
    return {"text": reply} if reply is None or isinstance(reply, str) else reply


class Response(_Message):
    """What a worker prints for one request: its replies, or an error."""

    reply_to: str
    replies: list[Annotated[_WorkerReply, BeforeValidator(_spell_out)]] = []
    error: str | None = None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def request_message(request: Request, request_id: str, folder: Path) -> dict[str, Any]:
    """Writes the request's audio into `folder`."""
    decoding = asdict(request.decoding)
    if not decoding["logprobs"]:
        del decoding["logprobs"]  # A worker may pass on all that it is given.
    example = None
    if request.example:
        example = {
            "prompt": request.example.prompt,
            "audio": _save(request.example.audio, folder / "example.wav"),
            "answer": request.example.answer,
        }
    return {
        "id": request_id,
        "prompt": request.prompt,
        "audio": _save(request.audio, folder / "clip.wav"),
        "system": request.system,
        "example": example,
        "n": request.n,
        "decoding": decoding,
    }


def _save(audio: Samples | None, path: Path) -> str | None:
    if audio is None:
        return None
    path.write_bytes(encode_wav(audio))
    return str(path)
