"""From a model's name to its back end.

To add a back end, write a `Backend` in a file of its own. Then add a function here that imports and
builds it, and a row to `PREFIXES`. Importing it inside that function keeps other back ends light.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points

from eartest.errors import EartestError, unknown
from eartest.models.interface import Backend, Model
from eartest.models.options import ModelOptions
from eartest.models.plain import as_backend
from eartest.models.presets import JUDGE_PRESETS, PRESETS

_ENTRY_POINTS = "eartest.models"


@dataclass(frozen=True)
class Prefix:
    """One way to name a model, as in `PREFIX:TARGET`."""

    build: Callable[[str, ModelOptions], Backend]
    """Takes the target and the options. It must load nothing and reach no server."""
    placeholder: str | None
    """Stands for the target in help and errors. None keeps the prefix out of them."""


def _openai(model: str, options: ModelOptions) -> Backend:
    from eartest.models.openai import OpenAiModel

    return OpenAiModel(model, options)


def _hf(repo: str, options: ModelOptions) -> Backend:
    from eartest.models.hf import HfModel

    return HfModel(repo, options)


def _cascade(halves: str, options: ModelOptions) -> Backend:
    from eartest.models.cascade import Cascade, load_transcriber

    asr, _, llm = halves.partition("+")
    if not asr or not llm:
        raise EartestError(
            "A cascade names two models, as in cascade:openai/whisper-tiny+google/flan-t5-base."
        )
    return Cascade(
        name=f"cascade:{halves}",
        transcriber=load_transcriber(asr, options),
        reader=load_text_model(llm, options),
    )


def _command(command: str, options: ModelOptions) -> Backend:
    from eartest.models.command import CommandModel

    return CommandModel(command, options)


def _worker(words: str, options: ModelOptions) -> Backend:
    from eartest.models.bundled import bundled_worker

    name, *arguments = words.split()
    return bundled_worker(name, arguments, options)


def _python(target: str, options: ModelOptions) -> Backend:
    return _import_model(target, default_name=f"python:{target}")


PREFIXES = {
    "openai": Prefix(_openai, placeholder="NAME"),
    "hf": Prefix(_hf, placeholder="REPO"),
    "cascade": Prefix(_cascade, placeholder="ASR+LLM"),
    "command": Prefix(_command, placeholder="PROGRAM"),
    "python": Prefix(_python, placeholder="MODULE:OBJECT"),
    "worker": Prefix(_worker, placeholder=None),  # Users reach these through presets.
}


def load_model(model: str | Model, options: ModelOptions | None = None) -> Backend:
    """Find the back end for a model.

    This is cheap: weights load, and servers are reached, only when the back end is started.

    Args:
        model: A preset such as `baseline`; `openai:NAME`, `hf:REPO`, `cascade:ASR+LLM`,
            `command:PROGRAM` or `python:MODULE:OBJECT`; the name of an installed package's model;
            or an object with a method `answer(request)`.
        options: Where and how a named model runs. None means the defaults.

    Returns:
        The back end, not yet started.

    Raises:
        EartestError: The name is unknown, the object is not a model, or an option is invalid.
    """
    options = options or ModelOptions()
    if not isinstance(model, str):
        return as_backend(model)
    if preset := PRESETS.get(model.lower()):
        backend = load_model(preset.model, options)
        backend.name = model.lower()
        return backend
    prefix, _, target = model.partition(":")
    if prefix in PREFIXES and target.strip():
        return PREFIXES[prefix].build(target, options)
    for entry in entry_points(group=_ENTRY_POINTS, name=model):
        return _import_model(entry.value, default_name=model)
    if _is_bare_repo(model):
        raise EartestError(
            f"Say how to run {model}: hf:{model} for local weights, or openai:{model} on a server."
        )
    raise unknown("model", model, [*PRESETS, *installed_models(), *name_forms()])


def load_text_model(model: str | Model, options: ModelOptions | None = None) -> Backend:
    """A judge, or a cascade's second half.

    A bare repository runs locally, as does a judge preset without a URL.
    """
    options = options or ModelOptions()
    if not isinstance(model, str):
        return as_backend(model)
    if repo := JUDGE_PRESETS.get(model.lower()):
        model = f"openai:{repo}" if options.base_url else repo
    if _is_bare_repo(model):
        from eartest.models.text import TextModel

        return TextModel(model, options)
    return load_model(model, options)


def name_forms() -> list[str]:
    """The ways to name a model that users are shown, such as `openai:NAME`."""
    return [f"{name}:{row.placeholder}" for name, row in PREFIXES.items() if row.placeholder]


def installed_models() -> list[str]:
    """The names that other packages register as entry points."""
    return sorted(entry_points(group=_ENTRY_POINTS).names)


def _is_bare_repo(model: str) -> bool:
    return "/" in model and ":" not in model


def _import_model(target: str, *, default_name: str) -> Backend:
    """`target` is MODULE:OBJECT, where the object is a model, or a class or function to call."""
    module, _, attribute = target.partition(":")
    try:
        found = getattr(import_module(module), attribute)
        is_factory = isinstance(found, type) or not isinstance(found, Model)
        model = found() if is_factory else found
    except Exception as error:
        raise EartestError(
            f"Cannot load {target}: {error!r}. Name it as MODULE:OBJECT, on PYTHONPATH."
        ) from error
    backend = as_backend(model)
    backend.name = getattr(model, "name", default_name)
    return backend
