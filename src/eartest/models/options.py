"""Settings that say where and how a named model runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eartest.audio.io import Seconds


@dataclass(frozen=True)
class ModelOptions:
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
