"""Short names for the paper's systems and judges."""

from typing import NamedTuple


class Preset(NamedTuple):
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
        "cascade:openai/whisper-tiny+google/flan-t5-base", "[local]; any CPU", "all", "real weights"
    ),
    "whisper-llama": Preset(
        f"cascade:{_LARGE_ASR}+llama-3.3-70b",
        "[local]; 145 GB, or --base-url for Llama",
        "all",
        _CASCADE_RUN,
    ),
    "whisper-qwen": Preset(
        f"cascade:{_LARGE_ASR}+qwen3-32b",
        "[local]; 70 GB, or --base-url for Qwen",
        "all",
        _CASCADE_RUN,
    ),
    "audio-flamingo-3": Preset(
        "hf:nvidia/audio-flamingo-3-hf", "[local]; 17 GB", "600 s, one clip", _TINY
    ),
    "qwen2-audio": Preset("hf:Qwen/Qwen2-Audio-7B-Instruct", "[local]; 17 GB", "30 s", _TINY),
    "qwen-audio-chat": Preset("worker:qwen-audio-chat", _WORKER, "30 s", _UPSTREAM),
    "gama": Preset(
        "worker:gama", f"{_WORKER}, its checkout and weights", "10.24 s, one clip", _UPSTREAM
    ),
    "ultravox-v0.4.1": Preset(
        "worker:ultravox fixie-ai/ultravox-v0_4_1-llama-3_1-8b",
        _WORKER,
        "30 s or all, by its code",
        _UPSTREAM,
    ),
    "ultravox-v0.6": Preset(
        "worker:ultravox fixie-ai/ultravox-v0_6-llama-3_3-70b", _WORKER, "all", _UPSTREAM
    ),
}

JUDGE_PRESETS = {
    "llama-3.3-70b": "meta-llama/Llama-3.3-70B-Instruct",
    "qwen3-32b": "Qwen/Qwen3-32B",
}
