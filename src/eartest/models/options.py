"""Settings that say where and how a named model runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eartest.audio.io import Seconds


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
