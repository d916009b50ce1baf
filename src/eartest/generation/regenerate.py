"""Making a set again from what it stored, on a machine that does not have its folder."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from eartest.bank.store import Bank, open_bank, undivided
from eartest.datasets.generated.dataset import GeneratedDataset, open_generated
from eartest.datasets.generated.editions import edition_with, open_edition
from eartest.datasets.spec import GenerationSpec, SourceSet
from eartest.dials import dial_named
from eartest.errors import EartestError
from eartest.files import PathLike, require_unused
from eartest.generation.generate import draw_set
from eartest.generation.parts import parts_of
from eartest.generation.retuning import retuned
from eartest.tasks.registry import BUILT_IN, all_templates
from eartest.tasks.template import Template


def regenerate(
    spec: GenerationSpec, fingerprint: str, out: PathLike | None = None
) -> GeneratedDataset:
    """The set with this fingerprint, saved in `out` if that is given.

    If it cannot be restored, the error says why, and nothing is written.
    """
    if out is not None:
        require_unused(Path(out))
    try:
        dataset = _restored(spec, fingerprint)
    except EartestError as error:
        raise EartestError(
            f"The dataset {fingerprint}, which eartest {spec.version} made, cannot be made again. "
            f"{error}"
        ) from error
    if out is not None:
        dataset.save(out)
    return dataset


def _restored(spec: GenerationSpec, fingerprint: str) -> GeneratedDataset:
    if source := spec.retuned_from:
        dataset = retuned(_source_set(source), dial_named(source.dial), spec.dials)
    elif spec.parts_of:
        dataset = parts_of(_source_set(spec.parts_of))
    else:
        dataset = _drawn(spec, fingerprint)
    if dataset.fingerprint != fingerprint:
        raise EartestError(
            f"With eartest {version('eartest')}, the same settings give {dataset.fingerprint} in "
            f"place of {fingerprint}. Install eartest {spec.version} if that differs. Otherwise "
            "the bank, a template or the set itself has been changed, so get a copy of the set."
        )
    return dataset


def _drawn(spec: GenerationSpec, fingerprint: str) -> GeneratedDataset:
    bank, templates = _bank(spec), _templates(spec)
    if spec.bank and spec.split is None:
        # It may have been drawn before any of the bank's clips were kept for training.
        with suppress(EartestError):
            dataset = draw_set(spec, undivided(bank), templates)
            if dataset.fingerprint == fingerprint:
                return dataset
    return draw_set(spec, bank, templates)


def _bank(spec: GenerationSpec) -> Bank:
    if spec.bank and not Path(spec.bank).is_dir():
        raise EartestError(
            f"Its bank, {spec.bank}, is missing. Put it there, or get a copy of the set."
        )
    return open_bank(spec.bank)


def _templates(spec: GenerationSpec) -> list[Template]:
    """A plug-in that is installed here and took no part must not take part now."""
    installed = all_templates(plug_ins=bool(spec.templates))
    if missing := [name for name in spec.templates if name not in installed]:
        raise EartestError(
            f"It needs templates that are not installed: {', '.join(missing)}. Install them as a "
            "plug-in, or get a copy of the set."
        )
    return [*BUILT_IN, *(installed[name] for name in spec.templates)]


def _source_set(source: SourceSet) -> GeneratedDataset:
    if edition := edition_with(source.fingerprint):
        return open_edition(edition)
    if source.generation is None:
        raise EartestError(
            f"It was derived from {source.fingerprint}, which does not say how it was made. "
            "Get a copy of the set."
        )
    dataset = _restored(source.generation, source.fingerprint)
    if not source.from_folder:
        return dataset
    with TemporaryDirectory() as folder:
        dataset.save(folder)
        opened = open_generated(Path(folder))
    view = undivided(opened.bank)
    # The copies of its clips went with the folder.
    view.folders = opened.bank.folders = dataset.bank.folders
    opened.bank = view
    return opened
