"""The workers' message format, as eartest writes and checks it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from eartest.audio.io import Samples, encode_wav
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError, Reply, Request, Status
from eartest.records import Record, as_record

VERSION = 1

_Count = Annotated[int, Meta(ge=0)]


class _Message(Struct, forbid_unknown_fields=True):
    """A misspelt keeps_seconds is refused, or it would leave cut audio unflagged."""


class Handshake(_Message):
    """What a worker prints once, when it is ready."""

    eartest_worker: int
    keeps_seconds: Annotated[float, Meta(gt=0)] | None = None
    max_clips: Annotated[int, Meta(gt=0)] | None = None
    takes_text_alone: bool = True


class _WorkerReply(_Message):
    text: str | None
    status: Status = "ok"
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    audio_tokens: _Count | None = None
    served_model: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    p_yes: Annotated[float, Meta(ge=0, le=1)] | None = None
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


class Response(_Message):
    """What a worker prints for one request: its replies, or an error."""

    reply_to: str
    replies: list[_WorkerReply | str | None] = field(default_factory=list)
    """A worker may send a reply's text alone."""
    error: str | None = None

    def as_replies(self) -> list[Reply]:
        whole = (r if isinstance(r, _WorkerReply) else _WorkerReply(r) for r in self.replies)
        return [reply.to_reply() for reply in whole]


def checked(kind: type[Record], message: object, complaint: str) -> Record:
    try:
        return as_record(kind, message, "It")
    except EartestError as error:
        raise FatalModelError(f"{complaint}. {error}") from None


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
