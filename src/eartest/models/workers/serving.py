"""What the bundled workers share: their arguments, and their side of the message format."""

import argparse
import json
import os
import platform
import sys
import traceback
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

SAMPLE_RATE = 16_000
Message = dict[str, Any]
Answer = Callable[[Message, float], Message]
"""Gives one reply to a request at a temperature, where 0 means greedy."""


def parse_arguments(description: str | None, **positional: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name, meaning in positional.items():
        parser.add_argument(name, help=meaning)
    parser.add_argument(
        "--device", help="cpu, cuda, cuda:N or auto; by default cuda if there is one"
    )
    parser.add_argument(
        "--dtype", default="auto", choices=["auto", "float32", "bfloat16", "float16"]
    )
    parser.add_argument("--trust-remote-code", action="store_true")
    arguments = parser.parse_args()
    if not arguments.trust_remote_code:
        sys.exit("This model runs its own code. If you trust that code, pass --trust-remote-code.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return arguments


@contextmanager
def loading(model: str, requirements: str, memory_advice: str = "") -> Iterator[None]:
    """End the worker with one line that says why the model did not load."""
    try:
        yield
    except Exception as error:
        _exit_if_out_of_memory(error, memory_advice)
        versions = ", ".join(f"{name} {_version(name)}" for name in ("transformers", "torch"))
        sys.exit(
            f"Cannot load {model} with Python {platform.python_version()}, {versions}: "
            f"{_one_line(error)}\n"
            f"If a library is at fault, install what {requirements} lists."
        )


def advice_on_memory(device: str | None) -> str:
    """What to do when a model that can use several GPUs runs out of memory on `device`."""
    if device == "auto":
        return "Use more GPUs, or free those that it has."
    return "Pass --device auto to spread the model over every GPU."


def _exit_if_out_of_memory(error: Exception, advice: str) -> None:
    # By name, because importing torch may be the very thing that failed.
    if type(error).__name__ == "OutOfMemoryError":
        sys.exit(f"The GPU ran out of memory. {advice}")


def _version(package: str) -> str:
    # GAMA imports a fork from its checkout, so what is loaded may not be what is installed.
    if loaded := getattr(sys.modules.get(package), "__version__", None):
        return str(loaded)
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "missing"


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


def choose_device(device: str | None) -> str:
    import torch

    return device or ("cuda" if torch.cuda.is_available() else "cpu")


def read_audio(path: str) -> Any:
    """eartest writes 16-bit mono WAV at 16 kHz, so the standard library can read it."""
    import numpy as np

    with wave.open(path) as file:
        frames = file.readframes(file.getnframes())
    return np.frombuffer(frames, "<i2").astype(np.float32) / 32768


def user_turns(request: Message) -> list[Message]:
    """The example, if there is one, and then the request. Each has a `prompt` and an `audio`."""
    return [request["example"], request] if request["example"] else [request]


def audio_paths(request: Message) -> list[str]:
    """The file of each audio, in the order heard."""
    return [turn["audio"] for turn in user_turns(request) if turn["audio"]]


def reply(
    text: str, *, finished: bool, input_tokens: int, output_tokens: int, audio_tokens: int
) -> Message:
    return {
        "text": text.strip(),
        "status": "ok" if finished else "cut_off",
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "audio_tokens": audio_tokens,
    }


def serve(
    answer: Answer, default_temperature: float, memory_advice: str = "", **limits: Any
) -> None:
    """Send the handshake with `limits`, then answer requests until standard input closes."""
    _send({"eartest_worker": 1, **limits})
    for line in sys.stdin:
        request = json.loads(line)
        try:
            response: Message = {"replies": _replies(answer, request, default_temperature)}
        except Exception as error:
            _exit_if_out_of_memory(error, memory_advice)
            traceback.print_exc()
            response = {"error": _one_line(error)}
        _send({"reply_to": request["id"], **response})


def _replies(answer: Answer, request: Message, default_temperature: float) -> list[Message]:
    import torch

    decoding = request["decoding"]
    temperature = decoding["temperature"]
    if temperature is None:
        temperature = default_temperature
    if decoding["seed"] is not None:
        torch.manual_seed(decoding["seed"])
    with torch.no_grad():
        if temperature > 0:
            return [answer(request, float(temperature)) for _ in range(request["n"])]
        first = answer(request, 0)
    # Greedy decoding gives the same reply every time.
    free_copy = first | {"input_tokens": 0, "output_tokens": 0, "audio_tokens": None}
    return [first] + [free_copy] * (request["n"] - 1)


def _send(message: Message) -> None:
    print(json.dumps(message), flush=True)
