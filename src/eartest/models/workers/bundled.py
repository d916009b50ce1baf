"""The bundled workers, for models that need older libraries than eartest does."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eartest.errors import EartestError, unknown
from eartest.models.local.weights import (
    file_stamp,
    folder_settings,
    hub_revision,
    stamped_identity,
    weight_stamps,
)
from eartest.models.options import WEIGHTS, ModelOptions
from eartest.models.workers.command import CommandModel
from eartest.models.workers.redaction import Redactor

_FOLDER = Path(__file__).parent
_NAMES = ("ultravox", "qwen-audio-chat", "gama")
_CAVEATS = {"gama": " Its torch, 1.13.1, cannot use an H100, or any GPU from sm_90 up."}
_GAMA_PATHS = {
    "gama_checkout": "a clone of GAMA's repository",
    "gama_base_model": "the folder Llama-2-7b-chat-hf-qformer",
    "gama_checkpoint": "the pytorch_model.bin of a training stage",
}


class BundledModel(CommandModel):
    """`words` are the worker's name, and then its repository or folder, or GAMA's three paths."""

    may_speak = False

    def __init__(self, words: str | Sequence[str], options: ModelOptions) -> None:
        name, *arguments = words.split() if isinstance(words, str) else words
        if name not in _NAMES:
            raise unknown("worker", name, _NAMES)
        if not options.worker_python:
            requirements = _FOLDER / f"{name}-requirements.txt"
            raise EartestError(
                f"{name} needs a Python environment of its own. Make one with the packages in "
                f"{requirements}, and pass its python as --worker-python.{_CAVEATS.get(name, '')}"
            )
        self.option_names = CommandModel.option_names | WEIGHTS | {"worker_python"}
        if name == "gama" and not arguments:
            self.option_names |= {"extra"}
        arguments = arguments or _default_arguments(name, options)
        script = _FOLDER / f"{name.replace('-', '_')}_worker.py"
        command = [str(options.worker_python), str(script), *arguments, "--dtype", options.dtype]
        if options.device:
            command += ["--device", options.device]
        if options.trust_remote_code:
            command.append("--trust-remote-code")
        super().__init__(command, options)
        # Without the paths of Python and the script, so that a run resumes after either has moved.
        self.name = f"command:{shlex.join([name, *Redactor(arguments).command])}"
        self._arguments = arguments

    def identity(self) -> dict[str, Any]:
        stamps: dict[str, str] = {}
        for path in map(Path, self._arguments):
            if path.is_file():
                stamps[str(path)] = file_stamp(path)
            else:
                stamps |= weight_stamps(path)
        return stamped_identity(stamps, self._options)

    def whereabouts(self) -> dict[str, str]:
        return folder_settings(Path(self._arguments[0])) if self._arguments else {}

    def served_as(self) -> str | None:
        return hub_revision(self._arguments[0]) if self._arguments else None


def _default_arguments(name: str, options: ModelOptions) -> list[str]:
    if name == "gama":
        if strange := options.extra.keys() - _GAMA_PATHS.keys():
            raise unknown("--extra for GAMA", min(strange), _GAMA_PATHS)
        return [_gama_path(key, meaning, options) for key, meaning in _GAMA_PATHS.items()]
    if name == "qwen-audio-chat":
        return ["Qwen/Qwen-Audio-Chat"]
    return []


def _gama_path(key: str, meaning: str, options: ModelOptions) -> str:
    variable = f"EARTEST_{key.upper()}"
    given = options.extra.get(key) or os.environ.get(variable)
    if not given:
        raise EartestError(
            f"GAMA needs the path of {meaning}. Pass --extra {key}=PATH, or set {variable}."
        )
    path = Path(str(given)).expanduser().absolute()
    if not path.exists():
        raise EartestError(f"{path} is missing. It should be {meaning}.")
    return str(path)
