"""Ask a model the same questions along one dial, and find where it breaks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.generated.editions import CHAINS
from eartest.datasets.sources import DatasetSource
from eartest.dials import Dial, Setting, read_range
from eartest.errors import EartestError
from eartest.files import PathLike, safe_file_name
from eartest.generation.retuning import sets_along
from eartest.models.loading import load_model
from eartest.models.own import AnyModel
from eartest.notes import Note, incomplete
from eartest.report.html import write_report
from eartest.runs.condition import TEXT_ONLY, Condition
from eartest.runs.plan import Plan, chosen_items
from eartest.runs.spec import RunKeywords, RunSpec, spec_of
from eartest.scoring.curves import Curve, curve_of
from eartest.scoring.score import Score
from eartest.workflows.series import Layout, Series

DEFAULT_LIMIT = 216


def stress(
    model: AnyModel | RunSpec,
    dataset: DatasetSource = None,
    *,
    vary: str,
    **keywords: Unpack[RunKeywords],
) -> Curve:
    """Ask the same questions at several settings of one dial, and find where accuracy is 75%.

    The runs resume as that of `evaluate` does, and `out` holds them all with a report. Under the
    same `name` or `out`, a later call may raise `limit`, or name the same settings and more.

    Args:
        model: As in `evaluate`.
        dataset: Anything that `open_dataset` takes.
        vary: A dial and its settings, as in `pitch=6,3,1`. A name alone tries its usual settings.
            `snr`, `reverb` and `telephone` work on any dataset. `events`, `pitch`, `speed`,
            `level` and `scene` need a generated one, and ask only the items that hang on them.
            `depth` needs chains, and takes `chains-1` if no dataset is named.
        keywords: Any other fields of `RunSpec`, but no goal or `in_memory`. The default `limit` is
            216 at each setting, and `max_cost` covers all the runs.

    Returns:
        The curve, with its `verdict`, its `threshold` and an interval for that.

    Raises:
        EartestError: If the dial is unknown, a setting is out of range or the dataset lacks what
            the dial needs, or for the reasons of `evaluate`.
    """
    [curve] = _curves([spec_of(model, dataset, keywords)], vary, together=None)
    return curve


def stress_many(
    models: Sequence[AnyModel | RunSpec],
    dataset: DatasetSource = None,
    *,
    vary: str,
    **keywords: Unpack[RunKeywords],
) -> list[Curve]:
    """Stress several models in turn, and draw their curves together in one report.

    Args:
        models: Each as in `evaluate`.
        dataset: As in `stress`.
        vary: As in `stress`.
        keywords: Any other fields of `RunSpec`, as in `stress`, but no `name`. `out` gets a folder
            for each model, and each gets an equal share of `max_cost`.

    Returns:
        The curve of each model. That of one which fails is not `complete`, and the rest go on.

    Raises:
        EartestError: If two models have one name, or for the reasons of `stress`.
    """
    specs = [spec_of(model, dataset, keywords) for model in models]
    return _curves(of_each_model(specs), vary, together=specs[0].out)


def of_each_model(specs: Sequence[RunSpec]) -> list[RunSpec]:
    """Several specs get a folder each within their `out`, and a share of their budget."""
    if len(specs) == 1:
        return list(specs)
    if specs[0].name:
        raise EartestError("--name is for one model. With several, --out lets them resume.")
    folders = [safe_file_name(load_model(spec.model, spec.options).name) for spec in specs]
    if len({folder.casefold() for folder in folders}) < len(folders):
        raise EartestError("Two of the models have the same name. Name each model once.")
    share = specs[0].max_cost and specs[0].max_cost / len(specs)
    return [
        replace(spec, out=spec.out and Path(spec.out, folder), max_cost=share)
        for spec, folder in zip(specs, folders, strict=True)
    ]


def _curves(specs: Sequence[RunSpec], vary: str, together: PathLike | None) -> list[Curve]:
    """The report is in the folder `together`, or else in that of the first model that ran."""
    dial, settings = read_range(vary)
    # All are planned first, so that a mistake in the last is found before any is asked.
    waiting = [Series(on_its_dataset(spec, dial), layout(dial, settings)) for spec in specs]
    curves: list[Curve] = []
    scores: list[Score] = []
    datasets: list[Dataset] = []
    notes: list[list[Note]] = []
    while waiting:
        series = waiting.pop(0)  # The model before it then leaves memory.
        try:
            own = _run_along(series)
        except EartestError as error:
            if not (waiting or scores):
                raise
            name = series.model.backend.name
            curves.append(Curve(name, dial.name, dial.unit, [], "incomplete", None, (None, None)))
            notes.append([incomplete(str(error))])
            continue
        curves.append(curve_of(own[0].name, dial, dict(zip(settings, own, strict=True))))
        notes.append(list(series.notes()))
        scores += own
        datasets += [plan.dataset for plan in series.plans.values()]
        together = together or series.folder

    assert together is not None
    drawn = [curve for curve in curves if curve.points]
    report = write_report(scores, Path(together, "report"), datasets=datasets, curves=drawn)
    for curve, of_curve in zip(curves, notes, strict=True):
        curve.notes.extend([*of_curve, Note(f"Report: {report}")])
    return curves


def _run_along(series: Series) -> list[Score]:
    with series.running():
        assert series.folder is not None
        for part, plan in series.plans.items():
            _keep_new_set(plan.dataset, series.folder)
            series.run(part)
    return [evaluation.score for evaluation in series.evaluations.values()]


def on_its_dataset(spec: RunSpec, dial: Dial) -> RunSpec:
    """The default edition has no chains."""
    needs_chains = dial.name == "depth" and spec.dataset is None
    return replace(spec, dataset=CHAINS.name) if needs_chains else spec


def layout(dial: Dial, settings: Sequence[Setting]) -> Layout:
    return Layout(f"-stress-{dial.name}", DEFAULT_LIMIT, partial(_plans_along, dial, settings))


def _plans_along(dial: Dial, settings: Sequence[Setting], usual: Plan) -> dict[str, Plan]:
    spec, condition = usual.spec, usual.spec.condition
    if condition.control in TEXT_ONLY:
        raise EartestError(f"The control {condition.control} sends no audio to alter.")
    if not dial.in_recipes:
        plans = [usual.under(_with_setting(condition, dial, setting)) for setting in settings]
    elif spec.subset or spec.ids:
        raise EartestError(f"The dial {dial.name} asks whole pairs, so it takes no --subset.")
    else:
        tasks = list({item.task for item in chosen_items(replace(spec, limit=None), usual.dataset)})
        values = [setting for setting in settings if setting is not None]
        limit = spec.limit or DEFAULT_LIMIT
        sets = sets_along(usual.dataset, dial, values, tasks=tasks, limit=limit)
        plans = [usual.on(made.dataset, made.items) for made in sets]
    parts = (f"{dial.name}_{'off' if setting is None else setting}" for setting in settings)
    return dict(zip(parts, plans, strict=True))


def _with_setting(condition: Condition, dial: Dial, setting: Setting) -> Condition:
    if dial.name == "reverb":
        return replace(condition, reverb=setting)
    if dial.name == "telephone":
        return replace(condition, telephone=None if setting is None else int(setting))
    if condition.control:
        raise EartestError("The dial snr sets the control `noisy` itself, and takes no other.")
    return condition if setting is None else replace(condition, control="noisy", snr=setting)


def _keep_new_set(dataset: Dataset, beside: Path) -> None:
    """Beside the runs, so that a later report can play its audio."""
    if isinstance(dataset, GeneratedDataset) and dataset.dials and not dataset.location:
        folder = beside / "sets" / dataset.fingerprint
        if not folder.exists():
            dataset.save(folder)
        dataset.location = str(folder.resolve())
