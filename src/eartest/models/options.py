"""Settings that say where and how a named model runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

from eartest.audio.io import Seconds
from eartest.errors import EartestError

OptionNames: TypeAlias = frozenset[str]

AUDIO_LIMITS = frozenset({"keeps_seconds", "max_clips"})
CONNECTION = frozenset({"api_key_env", "concurrency", "timeout", "wait_for_server"})
WEIGHTS = frozenset({"device", "dtype", "trust_remote_code"})

_ADVICE = {
    "base_url": "For a model on a server, write openai:NAME in place of the local one.",
    "asr_base_url": "It is for cascade:openai:NAME+LLM, or --transcribe-replies openai:NAME.",
    "transcribe_replies": "It is for a model under test that replies with speech.",
    **dict.fromkeys(("tagger", "without"), "It is for the model `reference`."),
    "bank": "It is for the model `reference`, or for --asker.",
}


@dataclass(frozen=True)
class ModelOptions:
    """Where and how a named model runs. A run refuses an option that its model does not use.

    Args:
        base_url: The server, such as `http://localhost:8000/v1`. None means `OPENAI_BASE_URL`, or
            else OpenAI's own.
        asr_base_url: The server of a cascade's first half or of `transcribe_replies`, if another.
        api_key_env: The environment variable that holds the key. None means the host's usual one.
        dialect: `compatible`, `openai`, `gemini`, `mistral` or `alibaba`. None chooses by host.
        extra: Further fields for each request to a server, or the paths that GAMA needs.
        concurrency: Requests at once. None means 8 for a server, one `command:` worker, and
            what your own object says.
        timeout: Seconds that a request may take.
        wait_for_server: Seconds to wait for a server that is still loading.
        device: A torch device, or `auto` to spread over GPUs. None means `cuda` if there is one.
        dtype: `auto`, `float32`, `bfloat16` or `float16`.
        batch_size: Requests that a local model takes at once. None means 8.
        trust_remote_code: Whether a model may run its own code.
        worker_python: The Python of a bundled worker's environment.
        keeps_seconds: How much of an audio the model hears, in place of what it reports. Replies
            to longer audio are flagged.
        max_clips: The most audios in one request, in place of what the model reports. With 1, a
            one-shot example's audio is joined to the item's.
        transcribe_replies: Score what the model speaks, as this speech recogniser hears it: a
            Whisper repository, or `openai:NAME` on a server.
        tagger: For the reference system, a model of AudioSet's classes: a repository, a folder,
            or `python:MODULE:FUNCTION`.
        without: The ears that the reference system must do without: any of `words`, `voices`,
            `sounds` and `signal`.
        bank: The bank whose facts and train split the reference system learns, and in which a
            condition's `asker` is. None means the dataset's own, or else the bundled one.
    """

    # Served models.
    base_url: str | None = None
    asr_base_url: str | None = None
    api_key_env: str | None = None
    dialect: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    concurrency: int | None = None
    timeout: Seconds = 120
    wait_for_server: Seconds = 0
    # Local models.
    device: str | None = None
    dtype: str = "auto"
    batch_size: int | None = None
    trust_remote_code: bool = False
    worker_python: str | None = None
    # Limits that a server or worker does not report.
    keeps_seconds: Seconds | None = None
    max_clips: int | None = None
    # Models that speak.
    transcribe_replies: str | None = None
    # The reference system.
    tagger: str | None = None
    without: Sequence[str] = ()
    bank: str | None = None

    def __post_init__(self) -> None:
        ears = [self.without] if isinstance(self.without, str) else self.without
        object.__setattr__(self, "without", tuple(ears))
        object.__setattr__(self, "bank", self.bank and str(Path(self.bank).resolve()))

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = ModelOptions()
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value for name, value in values if value != getattr(defaults, name)}

    def only(self, names: Collection[str]) -> "ModelOptions":
        """These options, with all others set back to their defaults."""
        return ModelOptions(**{name: getattr(self, name) for name in names})

    def require_used(self, used: Collection[str], model: str) -> None:
        """Refuse any that `model` would ignore, such as a server's address for local weights."""
        if unused := [name for name in self.given() if name not in used]:
            flags = " and ".join(f"--{name.replace('_', '-')}" for name in unused)
            advice = _ADVICE.get(unused[0], f"Leave {'it' if len(unused) == 1 else 'them'} out.")
            raise EartestError(f"{model} ignores {flags}. {advice}")
