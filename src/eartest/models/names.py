"""The names that users give to models: a row for each kind of back end, and the presets.

It imports nothing of eartest, so that `--help` can show these quickly.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    """One way to name a model, as in `PREFIX:TARGET`."""

    builder: str
    """MODULE:NAME within `eartest.models`, of what makes the back end from the target and the
    options. That must load no weights and reach no server."""
    placeholder: str | None = None
    """Stands for the target in help and errors. None keeps the kind out of them."""
    help: str = ""
    extra: str | None = None
    """The extra without which its module cannot be imported."""
    needs_target: bool = True


KINDS = {
    "openai": Kind(
        "served.openai:OpenAiModel",
        "NAME",
        "A model on an OpenAI-compatible server, such as vLLM. See --base-url.",
    ),
    "realtime": Kind(
        "voice.realtime:RealtimeModel",
        "NAME",
        "A voice model on OpenAI's Realtime API, or a server with that protocol.",
        extra="realtime",
    ),
    "gemini-live": Kind(
        "voice.gemini_live:GeminiLiveModel",
        "NAME",
        "A voice model on Gemini's Live API.",
        extra="realtime",
    ),
    "hf": Kind("local.hf:HfModel", "REPO", "Local weights, from the Hugging Face hub or a folder."),
    "cascade": Kind("cascade:Cascade", "ASR+LLM", "A speech recogniser, followed by a text model."),
    "reference": Kind(
        "reference.model:Reference",
        "[:WHISPER]",
        "eartest's own system, which hears the evidence and knows the rules.",
        needs_target=False,
    ),
    "command": Kind(
        "workers.command:CommandModel",
        "PROGRAM",
        "A program of yours that answers over stdin and stdout.",
    ),
    "python": Kind(
        "own:ImportedModel",
        "MODULE:OBJECT",
        "A Python function or class of yours, from PYTHONPATH.",
    ),
    "worker": Kind("workers.bundled:BundledModel"),  # Reached through presets.
}


def name_forms() -> dict[str, str]:
    """The ways to name a model that users are shown, such as `openai:NAME`, with their help."""
    shown = ((prefix, kind) for prefix, kind in KINDS.items() if kind.placeholder)
    return {
        f"{prefix}{':' * kind.needs_target}{kind.placeholder}": kind.help for prefix, kind in shown
    }


class Preset(NamedTuple):
    """`model` is the full name. The other fields are text for `eartest models`."""

    model: str
    needs: str
    keeps: str
    verified: str


_LARGE_ASR = "openai/whisper-large-v3"
_CASCADE_RUN = "same code run with small real weights"
_TINY = "real classes, tiny random weights"
_UPSTREAM = "upstream code, tiny random weights"
_WORKER = "--worker-python, --trust-remote-code"

PRESETS = {
    "baseline": Preset(
        model="cascade:openai/whisper-tiny+google/flan-t5-base",
        needs="[local]; any CPU",
        keeps="all",
        verified="real weights",
    ),
    "whisper-llama": Preset(
        model=f"cascade:{_LARGE_ASR}+llama-3.3-70b",
        needs="[local]; 145 GB, or --base-url for Llama",
        keeps="all",
        verified=_CASCADE_RUN,
    ),
    "whisper-qwen": Preset(
        model=f"cascade:{_LARGE_ASR}+qwen3-32b",
        needs="[local]; 70 GB, or --base-url for Qwen",
        keeps="all",
        verified=_CASCADE_RUN,
    ),
    "audio-flamingo-3": Preset(
        model="hf:nvidia/audio-flamingo-3-hf",
        needs="[local]; 17 GB",
        keeps="600 s, one audio",
        verified=_TINY,
    ),
    "qwen2-audio": Preset(
        model="hf:Qwen/Qwen2-Audio-7B-Instruct",
        needs="[local]; 17 GB",
        keeps="30 s",
        verified=_TINY,
    ),
    "qwen-audio-chat": Preset(
        model="worker:qwen-audio-chat",
        needs=_WORKER,
        keeps="30 s",
        verified=_UPSTREAM,
    ),
    "gama": Preset(
        model="worker:gama",
        needs=f"{_WORKER}, its checkout and weights",
        keeps="10.24 s, one audio",
        verified=_UPSTREAM,
    ),
    "ultravox-v0.4.1": Preset(
        model="worker:ultravox fixie-ai/ultravox-v0_4_1-llama-3_1-8b",
        needs=_WORKER,
        keeps="30 s or all, by its code",
        verified=_UPSTREAM,
    ),
    "ultravox-v0.6": Preset(
        model="worker:ultravox fixie-ai/ultravox-v0_6-llama-3_3-70b",
        needs=_WORKER,
        keeps="all",
        verified=_UPSTREAM,
    ),
}

JUDGE_PRESETS = {
    "llama-3.3-70b": "meta-llama/Llama-3.3-70B-Instruct",
    "qwen3-32b": "Qwen/Qwen3-32B",
}
