"""What the transformers back ends share: loading, running, and saying clearly why it failed."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eartest.errors import EartestError, needs_extra, unknown
from eartest.models.identity import short_hash
from eartest.models.interface import Backend, FatalModelError
from eartest.models.options import AUDIO_LIMITS, WEIGHTS, ModelOptions

_DEFAULT_BATCH_SIZE = 8
_READ_BY_TRANSFORMERS = re.compile("config|template|^modeling|^processing")
_DTYPES = ("auto", "float32", "bfloat16", "float16")
_CAUSE_LENGTH = 400


@contextmanager
def loading(repo: str) -> Iterator[Any]:
    """Yield the transformers module, and turn whatever a loader raises into one error."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needs_extra("local"):
        import torch  # noqa: F401
        import transformers
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except EartestError:
        raise
    except Exception as error:
        cause = one_line(error)
        if "trust_remote_code" in str(error):  # Transformers has no class for this error.
            cause = "it runs its own code. If you trust that code, pass --trust-remote-code."
        raise FatalModelError(
            f"Cannot load {repo} with {library_versions()}: {type(error).__name__}: {cause}"
        ) from error


@contextmanager
def running(repo: str, options: ModelOptions) -> Iterator[None]:
    """Run without gradients, and turn whatever the libraries raise into one error."""
    import torch

    try:
        with torch.inference_mode():
            yield
    except EartestError:
        raise
    except torch.OutOfMemoryError as error:
        raise FatalModelError(
            f"{repo} ran out of memory. Run again with a smaller --batch-size, "
            f"or {_more_memory(options)}."
        ) from error
    except Exception as error:
        raise FatalModelError(
            f"{repo} failed with {library_versions()}: {type(error).__name__}: {one_line(error)}"
        ) from error


def _more_memory(options: ModelOptions) -> str:
    if options.device == "auto":
        return "with more GPUs"
    return "with --device auto, which spreads the model over every GPU"


def library_versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:_CAUSE_LENGTH]


def load_weights(from_pretrained: Callable[..., Any], repo: str, options: ModelOptions) -> Any:
    """Load a model with its class's `from_pretrained`, and refuse one that lacks weights."""
    import torch

    if options.dtype not in _DTYPES:
        raise unknown("dtype", options.dtype, _DTYPES)
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    placement = {} if device == "cpu" else {"device_map": device}
    try:
        model, report = from_pretrained(
            repo,
            dtype=options.dtype,
            trust_remote_code=options.trust_remote_code,
            output_loading_info=True,
            **placement,
        )
    except torch.OutOfMemoryError as error:
        raise FatalModelError(
            f"{repo} ran out of memory while loading. Run again {_more_memory(options)}."
        ) from error
    if missing := sorted(report["missing_keys"]):
        # Transformers fills these at random and carries on, so the score would mean nothing.
        raise ValueError(f"the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()


class LocalWeights(Backend):
    """A model whose weights come from the hub or a folder, which `repo` names."""

    may_speak = False
    option_names = WEIGHTS | AUDIO_LIMITS | {"batch_size"}

    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        self.name = f"hf:{repo}"
        self.repo = repo
        self._options = options or ModelOptions()
        self.batch_size = self._options.batch_size or _DEFAULT_BATCH_SIZE

    def identity(self) -> dict[str, Any]:
        return stamped_identity(weight_stamps(Path(self.repo)), self._options)

    def whereabouts(self) -> dict[str, str]:
        return folder_settings(Path(self.repo))

    def served_as(self) -> str | None:
        return hub_revision(self.repo)


def hub_revision(repo: str) -> str | None:
    """The commit that would be loaded: the hub's newest or, offline, the one in the cache."""
    if Path(repo).exists():
        return None
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, "config.json")).parent.name
    except Exception:  # Loading fails in the same way, and says why.
        return None


def folder_settings(folder: Path) -> dict[str, str]:
    """A hash of the configuration, chat template and code that lie beside a folder's weights."""
    files = sorted(
        file for suffix in ("json", "jinja", "py") for file in folder.glob(f"*.{suffix}")
    )
    read = [file.read_bytes() for file in files if _READ_BY_TRANSFORMERS.search(file.name)]
    return {"configuration": short_hash(*read)} if read else {}


def stamped_identity(stamps: dict[str, str], options: ModelOptions) -> dict[str, Any]:
    """A folder is often overwritten by the next checkpoint, so its files are part of what it is."""
    if not stamps:
        return {"dtype": options.dtype}
    return {"dtype": options.dtype, "weights": stamps}


def weight_stamps(folder: Path) -> dict[str, str]:
    """The stamp of each file of weights, by its name. A hub id has none."""
    if not folder.is_dir():
        return {}
    files = sorted(folder.glob("*.safetensors")) + sorted(folder.glob("*.bin"))
    return {file.name: file_stamp(file) for file in files}


def file_stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size}@{int(status.st_mtime)}"
