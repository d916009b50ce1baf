"""Ask a model the same questions along one dial, and find where it breaks."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from eartest.asking.dispatch import DEFAULT_RETRIES
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.sources import DatasetSource
from eartest.datasets.subsets import select
from eartest.dials import Dial, Setting, read_range
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.generation.retuning import sets_along
from eartest.models.options import ModelOptions
from eartest.models.plain import AnyModel
from eartest.notes import Note
from eartest.report.html import write_report
from eartest.runs.condition import Condition, Prices
from eartest.runs.controls import TEXT_ONLY
from eartest.runs.plan import RunPlan
from eartest.scoring.curves import Curve, curve_of
from eartest.workflows.planning import Cluster, Layout, plan_run, warn_of_unasked_object
from eartest.workflows.series import Series

DEFAULT_LIMIT = 216


def stress(
    model: AnyModel,
    dataset: DatasetSource = None,
    *,
    vary: str,
    out: PathLike | None = None,
    name: str | None = None,
    fresh: bool = False,
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    repeats: int | None = None,
    condition: Condition | None = None,
    options: ModelOptions | None = None,
    cluster: Cluster | None = None,
    prices: Prices | None = None,
    max_cost: float | None = None,
    retries: int = DEFAULT_RETRIES,
    show_progress: bool = False,
) -> Curve:
    """Ask the same questions at several settings of one dial, and find where accuracy is 75%.

    Each setting is a run that resumes, as in `evaluate`. A later call may raise `limit`, or name
    the same settings and more.

    Args:
        model: A name that `load_model` takes, a function of a request, or a `Model`.
        dataset: Anything that `open_dataset` takes.
        vary: A dial and its settings, as in `pitch=6,3,1`. A name alone tries its usual settings.
            `snr`, `reverb` and `telephone` work on any dataset. `events`, `pitch`, `speed`,
            `level` and `scene` need a generated one, and ask only the items that hang on them.
        out: The folder for the runs and a report on them all. The default lies under `runs/`.
        name: A name for this checkpoint. The runs resume only under the same name.
        fresh: Start anew, and move earlier runs aside.
        limit: The most items at each setting. The default is 216.
        tasks: Ask only the tasks with these codes.
        subset: `human` asks only the items of the listening test.
        repeats: Replies for each item. The default is one.
        condition: The prompt, example and decoding for all the runs.
        options: Where and how a named model runs.
        cluster: Run copies of the model on this Ray cluster.
        prices: Prices of tokens, with which the report gives each run's cost.
        max_cost: Stop, resumably, once all the runs together have cost this much.
        retries: Further tries for a request that fails.
        show_progress: Show progress on stderr.

    Returns:
        The curve, with its `verdict`, its `threshold` and an interval for that.

    Raises:
        EartestError: If the dial is unknown, a setting is out of range or the dataset lacks what
            the dial needs, or for the reasons of `evaluate`.
    """
    dial, settings = read_range(vary)
    usual = plan_run(
        model,
        dataset,
        out=out,
        name=name,
        fresh=fresh,
        limit=None,
        tasks=tasks,
        subset=subset,
        repeats=repeats,
        condition=condition,
        paper=False,
        options=options,
        cluster=cluster,
        prices=prices,
        max_cost=max_cost,
        retries=retries,
        show_progress=show_progress,
        layout=layout(dial, settings),
    )
    series = Series(plans_along(usual, dial, settings, limit=limit, subset=subset))
    with closing(usual.backend):
        for part, plan in series.plans.items():
            _keep_new_set(plan)
            series.run(part)

    scores = [evaluation.score for evaluation in series.evaluations.values()]
    folder = usual.folder.parent
    datasets = [plan.dataset for plan in series.plans.values()]
    curve = curve_of(scores[0].name, dial, dict(zip(settings, scores, strict=True)))
    report = write_report(scores, folder / "report", datasets=datasets, curves=[curve])
    curve.notes.extend([*series.notes(), Note(f"Report: {report}")])
    if not series.asked_any:
        curve.notes.extend(warn_of_unasked_object(model, folder))
    return curve


def layout(dial: Dial, settings: Sequence[Setting]) -> Layout:
    return Layout(suffix=f"-stress-{dial.name}", first_part=_part_name(dial, settings[0]))


def _part_name(dial: Dial, setting: Setting) -> str:
    return f"{dial.name}_{'off' if setting is None else setting}"


def plans_along(
    usual: RunPlan,
    dial: Dial,
    settings: Sequence[Setting],
    *,
    limit: int | None,
    subset: str | None,
) -> dict[str, RunPlan]:
    """A plan for each setting, by the name of its folder. Nothing is written."""
    if usual.condition.control in TEXT_ONLY:
        raise EartestError(f"The control {usual.condition.control} sends no audio to alter.")
    limit = limit or DEFAULT_LIMIT
    if not dial.in_recipes:
        items = select(usual.items, limit=limit)
        plans = [
            replace(usual, items=items, condition=_with_setting(usual.condition, dial, setting))
            for setting in settings
        ]
    elif subset:
        raise EartestError(f"The dial {dial.name} asks whole pairs, so it takes no --subset.")
    else:
        tasks = list({item.task for item in usual.items})
        values = [setting for setting in settings if setting is not None]
        sets = sets_along(usual.dataset, dial, values, tasks=tasks, limit=limit)
        plans = [replace(usual, dataset=made.dataset, items=made.items) for made in sets]
    parts = [_part_name(dial, setting) for setting in settings]
    return {
        part: replace(plan, folder=usual.folder.parent / part)
        for part, plan in zip(parts, plans, strict=True)
    }


def _with_setting(condition: Condition, dial: Dial, setting: Setting) -> Condition:
    if dial.name == "reverb":
        return replace(condition, reverb=setting)
    if dial.name == "telephone":
        return replace(condition, telephone=None if setting is None else int(setting))
    if condition.control:
        raise EartestError("The dial snr sets the control `noisy` itself, and takes no other.")
    return condition if setting is None else replace(condition, control="noisy", snr=setting)


def _keep_new_set(plan: RunPlan) -> None:
    """Beside the runs, so that a later report can play its audio."""
    dataset = plan.dataset
    if isinstance(dataset, GeneratedDataset) and dataset.dials and not dataset.location:
        folder = Path(plan.folder.parent, "sets", dataset.fingerprint)
        if not folder.exists():
            dataset.save(folder)
        dataset.location = str(folder.resolve())
