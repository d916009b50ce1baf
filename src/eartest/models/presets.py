"""Short names for the paper's systems and judges."""

import re
from typing import NamedTuple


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

THINKS_UNLESS_TOLD = re.compile(r"Qwen3-[\d.]+B(?!.*(?:Thinking|Instruct))")
"""Text models, by their names on the hub, whose thinking would use up the token limit."""
