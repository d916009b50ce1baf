"""Which of `ModelOptions` each kind of back end reads, so that any other can be refused.

An option that is ignored misleads: with `--base-url`, local weights would be scored in place of
the checkpoint on the server.
"""

from collections.abc import Collection
from dataclasses import fields
from typing import TypeAlias

from eartest.errors import EartestError
from eartest.models.options import ModelOptions

OptionNames: TypeAlias = frozenset[str]

ADDRESSES = frozenset({"base_url", "asr_base_url"})
SPEECH = frozenset({"transcribe_replies"})
AUDIO_LIMITS = frozenset({"keeps_seconds", "max_clips"})
CONNECTION = frozenset({"api_key_env", "concurrency", "timeout", "wait_for_server"})
WEIGHTS = frozenset({"device", "dtype", "trust_remote_code"})

SERVED = CONNECTION | AUDIO_LIMITS | {"base_url", "dialect", "extra"}
REALTIME = SERVED - {"dialect"}
GEMINI_LIVE = REALTIME - {"max_clips"}
LOCAL = WEIGHTS | AUDIO_LIMITS | {"batch_size"}
COMMAND = AUDIO_LIMITS | {"concurrency", "timeout"}
BUNDLED_WORKER = COMMAND | WEIGHTS | {"worker_python"}
OWN_OBJECT = AUDIO_LIMITS | {"concurrency"}

_ADVICE = {
    "base_url": "For a model on a server, write openai:NAME in place of the local one.",
    "asr_base_url": "It is for cascade:openai:NAME+LLM, or --transcribe-replies openai:NAME.",
    "transcribe_replies": "It is for a model under test that replies with speech.",
}


def refuse_unused(options: ModelOptions, used: Collection[str], model: str) -> None:
    """Refuse each option that differs from its default and is not among those `used`."""
    defaults = ModelOptions()
    unused = [
        field.name
        for field in fields(options)
        if field.name not in used and getattr(options, field.name) != getattr(defaults, field.name)
    ]
    if unused:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in unused)
        advice = _ADVICE.get(unused[0], f"Leave {'it' if len(unused) == 1 else 'them'} out.")
        raise EartestError(f"{model} ignores {flags}. {advice}")


def keeping_only(options: ModelOptions, names: Collection[str]) -> ModelOptions:
    """The options with all but these set back to their defaults."""
    return ModelOptions(**{name: getattr(options, name) for name in names})
