"""From a model's name, function or object to its back end."""

from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from pkgutil import resolve_name

from eartest.errors import EartestError, needs_extra, unknown
from eartest.models.interface import Backend
from eartest.models.names import JUDGE_PRESETS, KINDS, PRESETS, name_forms
from eartest.models.options import AUDIO_LIMITS, ModelOptions, OptionNames
from eartest.models.own import AnyModel, ImportedModel, as_backend

_Builder = Callable[[str, ModelOptions], Backend]

_ENTRY_POINTS = "eartest.models"
# Ignoring one of these would score another model than the one that was meant.
_BINDING = frozenset({"base_url", "asr_base_url", "transcribe_replies"})


def load_model(model: AnyModel, options: ModelOptions | None = None) -> Backend:
    """Find the back end for a model.

    This is cheap: weights load, and servers are reached, only when the back end is started.

    Args:
        model: A preset such as `baseline`; a name such as `openai:NAME` or `hf:REPO`, in any of the
            forms that `eartest models` lists; a function of a request; or an object with a method
            `answer(request)`.
        options: Where and how a named model runs. None means the defaults.

    Returns:
        The back end, not yet started.

    Raises:
        EartestError: The name is unknown, the object is not a model, an option is invalid, or a
            server is given for a model that would not use it.
    """
    options = options or ModelOptions()
    backend, used = _with_recogniser(model, options)
    # Other options may be meant for other models, where a program loads several with one set.
    options.only(_BINDING).require_used(used, backend.name)
    return backend


def load_for_run(model: AnyModel, options: ModelOptions, *, has_asker: bool = False) -> Backend:
    """The model under test. It must use every option that is given, but an asker's bank."""
    backend, used = _with_recogniser(model, options)
    options.require_used(used | {"bank"} if has_asker else used, backend.name)
    return backend


def load_judge(model: AnyModel, options: ModelOptions) -> Backend:
    """It must use every option that is given."""
    backend = build_text_model(model, options)
    options.require_used(_used(model, backend) - AUDIO_LIMITS, backend.name)
    return backend


def options_by_judge(judges: Sequence[str], options: ModelOptions) -> dict[str, ModelOptions]:
    """Share one set of options among several judges. Each must be used by one of them."""
    used = {name: build_text_model(name, options).option_names - AUDIO_LIMITS for name in judges}
    who = judges[0] if len(used) == 1 else "Every judge"
    options.require_used(frozenset().union(*used.values()), who)
    return {judge: options.only(names) for judge, names in used.items()}


def build_text_model(model: AnyModel, options: ModelOptions) -> Backend:
    """A judge, or a cascade's second half. A bare repository runs locally."""
    if isinstance(model, str) and (repo := JUDGE_PRESETS.get(model.lower())):
        model = f"openai:{repo}" if options.base_url else repo
    if isinstance(model, str) and _is_bare_repo(model):
        from eartest.models.local.text import TextModel

        return TextModel(model, options)
    return _build(model, options)


def installed_models() -> list[str]:
    """The names that other packages register as entry points."""
    return sorted(entry_points(group=_ENTRY_POINTS).names)


def _with_recogniser(model: AnyModel, options: ModelOptions) -> tuple[Backend, OptionNames]:
    """The back end, with any recogniser of its spoken replies, and the options that they use."""
    backend = _build(model, options)
    used = _used(model, backend)
    if options.transcribe_replies is None or not backend.may_speak:
        return backend, used
    from eartest.models.asr.transcribed import Transcribed

    transcribed = Transcribed(backend, options, is_served="base_url" in used)
    return transcribed, used | transcribed.recogniser.option_names | {"transcribe_replies"}


def _used(model: AnyModel, backend: Backend) -> OptionNames:
    was_built_with_its_settings = model is backend
    return frozenset() if was_built_with_its_settings else backend.option_names


def _build(model: AnyModel, options: ModelOptions) -> Backend:
    if not isinstance(model, str):
        return as_backend(model, options)
    if preset := PRESETS.get(model.lower()):
        backend = _build(preset.model, options)
        backend.name = model.lower()
        return backend
    prefix, _, target = model.partition(":")
    if (kind := KINDS.get(prefix)) and (target.strip() or not kind.needs_target):
        with needs_extra(kind.extra):
            build: _Builder = resolve_name(f"eartest.models.{kind.builder}")
        return build(target, options)
    for entry in entry_points(group=_ENTRY_POINTS, name=model):
        return ImportedModel(entry.value, options, name=model)
    if _is_bare_repo(model):
        raise EartestError(
            f"Say how to run {model}: hf:{model} for local weights, or openai:{model} on a server."
        )
    raise unknown("model", model, [*PRESETS, *installed_models(), *name_forms()])


def _is_bare_repo(model: str) -> bool:
    return "/" in model and ":" not in model
