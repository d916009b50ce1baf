"""From a model's name to its back end.

To add a back end, write a `Backend` in a file of its own. Then add a function here that imports and
builds it, and a row to `PREFIXES` with the options that it uses. Importing it inside that function
keeps other back ends light.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points

from eartest.errors import EartestError, needs_extra, unknown
from eartest.models import option_use
from eartest.models.asr.transcribed import Transcribed
from eartest.models.interface import Backend, Model
from eartest.models.option_use import OptionNames, keeping_only, refuse_unused
from eartest.models.options import ModelOptions
from eartest.models.plain import AnyModel, PlainModel, as_backend
from eartest.models.presets import JUDGE_PRESETS, PRESETS

_ENTRY_POINTS = "eartest.models"


@dataclass(frozen=True)
class Prefix:
    """One way to name a model, as in `PREFIX:TARGET`."""

    build: Callable[[str, ModelOptions], Backend]
    """Takes the target and the options. It must load nothing and reach no server."""
    uses: OptionNames | Callable[[str, ModelOptions], OptionNames]
    """The options that it reads. Where those vary, a function of the target and the options."""
    placeholder: str | None
    """Stands for the target in help and errors. None keeps the prefix out of them."""
    may_speak: bool = False
    """Whether its replies can hold audio, for `transcribe_replies`."""


def _openai(model: str, options: ModelOptions) -> Backend:
    from eartest.models.served.openai import OpenAiModel

    return OpenAiModel(model, options)


def _realtime(model: str, options: ModelOptions) -> Backend:
    with needs_extra("realtime"):
        from eartest.models.voice.realtime import RealtimeModel

    return RealtimeModel(model, options)


def _gemini_live(model: str, options: ModelOptions) -> Backend:
    with needs_extra("realtime"):
        from eartest.models.voice.gemini_live import GeminiLiveModel

    return GeminiLiveModel(model, options)


def _hf(repo: str, options: ModelOptions) -> Backend:
    from eartest.models.local.hf import HfModel

    return HfModel(repo, options)


def _cascade(halves: str, options: ModelOptions) -> Backend:
    from eartest.models.asr.cascade import Cascade, load_transcriber

    asr, llm = _halves(halves)
    cascade = Cascade(
        name=f"cascade:{halves}",
        transcriber=load_transcriber(asr, options),
        reader=_build_text_model(llm, options),
    )
    return _adjusted(cascade, keeping_only(options, option_use.AUDIO_LIMITS))


def _cascade_uses(halves: str, options: ModelOptions) -> OptionNames:
    asr, llm = _halves(halves)
    return _asr_uses(asr, options) | _text_model_uses(llm, options) | option_use.AUDIO_LIMITS


def _asr_uses(asr: str, options: ModelOptions) -> OptionNames:
    if asr.startswith("openai:"):
        return option_use.CONNECTION | {"asr_base_url" if options.asr_base_url else "base_url"}
    return option_use.WEIGHTS


def _halves(halves: str) -> tuple[str, str]:
    asr, _, llm = halves.partition("+")
    if not asr or not llm:
        raise EartestError(
            "A cascade names two models, as in cascade:openai/whisper-tiny+google/flan-t5-base."
        )
    return asr, llm


def _command(command: str, options: ModelOptions) -> Backend:
    from eartest.models.workers.command import CommandModel

    return CommandModel(command, options)


def _worker(words: str, options: ModelOptions) -> Backend:
    from eartest.models.workers.bundled import bundled_worker

    name, *arguments = words.split()
    return bundled_worker(name, arguments, options)


def _worker_uses(words: str, options: ModelOptions) -> OptionNames:
    takes_paths = words.split() == ["gama"]
    return option_use.BUNDLED_WORKER | {"extra"} if takes_paths else option_use.BUNDLED_WORKER


def _python(target: str, options: ModelOptions) -> Backend:
    return _adjusted(_import_model(target, default_name=f"python:{target}"), options)


PREFIXES = {
    "openai": Prefix(_openai, option_use.SERVED, placeholder="NAME", may_speak=True),
    "realtime": Prefix(_realtime, option_use.REALTIME, placeholder="NAME", may_speak=True),
    "gemini-live": Prefix(_gemini_live, option_use.GEMINI_LIVE, placeholder="NAME", may_speak=True),
    "hf": Prefix(_hf, option_use.LOCAL, placeholder="REPO"),
    "cascade": Prefix(_cascade, _cascade_uses, placeholder="ASR+LLM"),
    "command": Prefix(_command, option_use.COMMAND, placeholder="PROGRAM", may_speak=True),
    "python": Prefix(_python, option_use.OWN_OBJECT, placeholder="MODULE:OBJECT", may_speak=True),
    "worker": Prefix(_worker, _worker_uses, placeholder=None),  # Reached through presets.
}


def load_model(model: AnyModel, options: ModelOptions | None = None) -> Backend:
    """Find the back end for a model.

    This is cheap: weights load, and servers are reached, only when the back end is started.

    Args:
        model: A preset such as `baseline`; `openai:NAME`, `realtime:NAME`, `gemini-live:NAME`,
            `hf:REPO`, `cascade:ASR+LLM`, `command:PROGRAM` or `python:MODULE:OBJECT`; the name of
            an installed package's model; a function of a request; or an object with a method
            `answer(request)`.
        options: Where and how a named model runs. None means the defaults.

    Returns:
        The back end, not yet started.

    Raises:
        EartestError: The name is unknown, the object is not a model, an option is invalid, or a
            server is given for a model that would not use it.
    """
    options = options or ModelOptions()
    backend = _build(model, options)
    # Other options may be meant for other models, where a program loads several with one set.
    binding = keeping_only(options, option_use.ADDRESSES | option_use.SPEECH)
    refuse_unused(binding, uses(model, options), backend.name)
    if options.transcribe_replies is None:
        return backend
    is_served = "base_url" in _own_uses(model, options)
    return Transcribed(backend, options.transcribe_replies, options, is_served=is_served)


def load_text_model(model: AnyModel, options: ModelOptions | None = None) -> Backend:
    """A judge. It must use every option that is given."""
    options = options or ModelOptions()
    backend = _build_text_model(model, options)
    refuse_unused(options, _text_model_uses(model, options), backend.name)
    return backend


def options_by_judge(judges: Sequence[str], options: ModelOptions) -> dict[str, ModelOptions]:
    """Share one set of options among several judges. Each must be used by one of them."""
    used = {judge: _text_model_uses(judge, options) for judge in judges}
    who = judges[0] if len(used) == 1 else "Every judge"
    refuse_unused(options, frozenset().union(*used.values()), who)
    return {judge: keeping_only(options, names) for judge, names in used.items()}


def uses(model: AnyModel, options: ModelOptions) -> OptionNames:
    """The names of the options that have an effect on this model."""
    used = _own_uses(model, options)
    if options.transcribe_replies is None or not _may_speak(model):
        return used
    return used | option_use.SPEECH | _asr_uses(options.transcribe_replies, options)


def _may_speak(model: AnyModel) -> bool:
    if not isinstance(model, str):
        return not isinstance(model, Transcribed)
    if preset := PRESETS.get(model.lower()):
        return _may_speak(preset.model)
    prefix = model.partition(":")[0]
    return prefix not in PREFIXES or PREFIXES[prefix].may_speak


def _own_uses(model: AnyModel, options: ModelOptions) -> OptionNames:
    """Without the options of a recogniser that transcribes its replies."""
    if isinstance(model, Backend):
        return frozenset()  # It was given its settings when it was built.
    if not isinstance(model, str):
        return option_use.OWN_OBJECT
    if preset := PRESETS.get(model.lower()):
        return _own_uses(preset.model, options)
    prefix, _, target = model.partition(":")
    if prefix in PREFIXES:
        used = PREFIXES[prefix].uses
        return used(target, options) if callable(used) else used
    if model in installed_models():
        return option_use.OWN_OBJECT
    raise _unknown_model(model)


def has_identity(model: AnyModel) -> bool:
    """Whether a later call can tell that it is given the same model.

    A user's object cannot show that: its class and its `name` outlast any change to its weights.
    """
    if isinstance(model, Transcribed):
        return has_identity(model.speaker)
    if isinstance(model, str):
        return True
    if not isinstance(model, Backend) or isinstance(model, PlainModel):
        return False
    is_built_from_a_name = type(model).__module__.startswith("eartest.")
    return is_built_from_a_name or bool(model.identity())


def _build(model: AnyModel, options: ModelOptions) -> Backend:
    if isinstance(model, Backend):
        return model
    if not isinstance(model, str):
        return _adjusted(as_backend(model), options)
    if preset := PRESETS.get(model.lower()):
        backend = _build(preset.model, options)
        backend.name = model.lower()
        return backend
    prefix, _, target = model.partition(":")
    if prefix in PREFIXES and target.strip():
        return PREFIXES[prefix].build(target, options)
    for entry in entry_points(group=_ENTRY_POINTS, name=model):
        return _adjusted(_import_model(entry.value, default_name=model), options)
    raise _unknown_model(model)


def _unknown_model(model: str) -> EartestError:
    if _is_bare_repo(model):
        return EartestError(
            f"Say how to run {model}: hf:{model} for local weights, or openai:{model} on a server."
        )
    return unknown("model", model, [*PRESETS, *installed_models(), *name_forms()])


def _build_text_model(model: AnyModel, options: ModelOptions) -> Backend:
    """A judge, or a cascade's second half. A bare repository runs locally."""
    model = _without_judge_preset(model, options)
    if isinstance(model, str) and _is_bare_repo(model):
        from eartest.models.local.text import TextModel

        return TextModel(model, options)
    return _build(model, options)


def _text_model_uses(model: AnyModel, options: ModelOptions) -> OptionNames:
    model = _without_judge_preset(model, options)
    is_local = isinstance(model, str) and _is_bare_repo(model)
    return (option_use.LOCAL if is_local else _own_uses(model, options)) - option_use.AUDIO_LIMITS


def _without_judge_preset(model: AnyModel, options: ModelOptions) -> AnyModel:
    """A judge preset is served if there is a URL, and otherwise a bare repository."""
    if isinstance(model, str) and (repo := JUDGE_PRESETS.get(model.lower())):
        return f"openai:{repo}" if options.base_url else repo
    return model


def _adjusted(backend: Backend, options: ModelOptions) -> Backend:
    """For a back end that does not read options: apply those that the runner acts on."""
    for name in option_use.OWN_OBJECT:
        if (value := getattr(options, name)) is not None:
            setattr(backend, name, value)
    return backend


def name_forms() -> list[str]:
    """The ways to name a model that users are shown, such as `openai:NAME`."""
    return [f"{name}:{row.placeholder}" for name, row in PREFIXES.items() if row.placeholder]


def installed_models() -> list[str]:
    """The names that other packages register as entry points."""
    return sorted(entry_points(group=_ENTRY_POINTS).names)


def _is_bare_repo(model: str) -> bool:
    return "/" in model and ":" not in model


def _import_model(target: str, *, default_name: str) -> Backend:
    """`target` is MODULE:OBJECT, where the object is a model or, called with nothing, makes one."""
    module, _, attribute = target.partition(":")
    try:
        found = getattr(import_module(module), attribute)
        model = found() if _makes_a_model(found) else found
    except Exception as error:
        raise EartestError(
            f"Cannot load {target}: {error!r}. Name it as MODULE:OBJECT, on PYTHONPATH."
        ) from error
    backend = as_backend(model)
    backend.name = getattr(model, "name", default_name)
    return backend


def _makes_a_model(found: Callable[..., object]) -> bool:
    if isinstance(found, type):
        return True
    if isinstance(found, Model):
        return False
    try:
        inspect.signature(found).bind()
    except TypeError:  # It needs an argument, which is the request.
        return False
    return True
