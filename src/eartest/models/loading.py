"""From a model's name to its back end. Back ends are imported only when named."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from eartest.errors import EartestError, unknown
from eartest.models.interface import Backend, Model, as_backend
from eartest.models.options import ModelOptions
from eartest.models.presets import JUDGE_PRESETS, PRESETS

_FORMS = ("openai:NAME", "hf:REPO", "cascade:ASR+LLM", "command:PROGRAM", "python:MODULE:OBJECT")
_ENTRY_POINTS = "eartest.models"


def load_model(model: str | Model, options: ModelOptions | None = None) -> Backend:
    """Cheap: weights load, and servers are reached, only when the back end is started."""
    options = options or ModelOptions()
    if not isinstance(model, str):
        return as_backend(model)
    if preset := PRESETS.get(model.lower()):
        backend = load_model(preset.model, options)
        backend.name = model.lower()
        return backend
    kind, _, rest = model.partition(":")
    match kind if rest.strip() else "":
        case "openai":
            from eartest.models.openai import OpenAiModel

            return OpenAiModel(rest, options)
        case "hf":
            from eartest.models.hf import HfModel

            return HfModel(rest, options)
        case "cascade":
            return _cascade(model, rest, options)
        case "command":
            from eartest.models.command import CommandModel

            return CommandModel(rest, options)
        case "worker":
            from eartest.models.command import bundled_worker

            return bundled_worker(rest.split()[0], rest.split()[1:], options)
        case "python":
            return _own(model, rest)
    for entry in entry_points(group=_ENTRY_POINTS, name=model):
        return _own(model, entry.value)
    if "/" in model and ":" not in model:
        raise EartestError(
            f"Say how to run {model}: hf:{model} for local weights, or openai:{model} on a server."
        )
    raise unknown("model", model, [*PRESETS, *installed_models(), *_FORMS])


def load_text_model(model: str | Model, options: ModelOptions | None = None) -> Backend:
    """A judge, or a cascade's second half. A bare repository runs locally, as does a preset without a URL."""
    options = options or ModelOptions()
    if not isinstance(model, str):
        return as_backend(model)
    if repo := JUDGE_PRESETS.get(model.lower()):
        model = f"openai:{repo}" if options.base_url else repo
    if "/" in model and ":" not in model:
        from eartest.models.text import TextModel

        return TextModel(model, options)
    return load_model(model, options)


def installed_models() -> list[str]:
    return sorted(entry_points(group=_ENTRY_POINTS).names)


def _cascade(name: str, halves: str, options: ModelOptions) -> Backend:
    from eartest.models.cascade import Cascade
    from eartest.models.openai import ServedTranscriber
    from eartest.models.whisper import Whisper

    asr, _, llm = halves.partition("+")
    if not asr or not llm:
        raise EartestError(
            "A cascade names two models, as in cascade:openai/whisper-tiny+google/flan-t5-base."
        )
    served = asr.startswith("openai:")
    first = (
        ServedTranscriber(asr.removeprefix("openai:"), options)
        if served
        else Whisper(asr.removeprefix("hf:"), options)
    )
    return Cascade(name, first, load_text_model(llm, options))


def _own(name: str, target: str) -> Backend:
    module, _, attribute = target.partition(":")
    try:
        found: Any = getattr(import_module(module), attribute)
        model = found() if isinstance(found, type) or not isinstance(found, Model) else found
    except Exception as error:
        raise EartestError(
            f"Cannot load {target}: {error!r}. Name it as MODULE:OBJECT, on PYTHONPATH."
        ) from error
    backend = as_backend(model)
    backend.name = getattr(model, "name", name)
    return backend
