"""What the transformers back ends share: loading, and saying clearly why it failed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eartest.errors import EartestError, needs_extra, unknown
from eartest.models.interface import FatalModelError
from eartest.models.options import ModelOptions

_DTYPES = ("auto", "float32", "bfloat16", "float16")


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
        versions = ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))
        cause = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            cause = "it runs its own code. If you trust that code, pass --trust-remote-code."
        raise FatalModelError(
            f"Cannot load {repo} with {versions}: {type(error).__name__}: {cause}"
        ) from error


def load_weights(model_class: Any, repo: str, options: ModelOptions) -> Any:
    import torch

    if options.dtype not in _DTYPES:
        raise unknown("dtype", options.dtype, _DTYPES)
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    model, report = model_class.from_pretrained(
        repo,
        dtype=options.dtype,
        trust_remote_code=options.trust_remote_code,
        output_loading_info=True,
        **({} if device == "cpu" else {"device_map": device}),
    )
    if missing := sorted(report["missing_keys"]):
        # Transformers fills these at random and carries on, which would give a score that means nothing.
        raise ValueError(f"the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()


def weights_identity(repo: str, options: ModelOptions) -> dict[str, Any]:
    """A folder is often overwritten by the next checkpoint, so its files are part of what it is."""
    files = (
        sorted(Path(repo).glob("*.safetensors")) + sorted(Path(repo).glob("*.bin"))
        if Path(repo).is_dir()
        else []
    )
    stamps = {file.name: f"{file.stat().st_size}@{int(file.stat().st_mtime)}" for file in files}
    return {"dtype": options.dtype, **({"weights": stamps} if stamps else {})}
