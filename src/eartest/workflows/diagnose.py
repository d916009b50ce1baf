"""Run a model plainly and under each control, on the same items, and say why it fails."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from eartest.asking.dispatch import DEFAULT_RETRIES
from eartest.datasets.sources import DatasetSource
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.interface import FatalModelError
from eartest.models.options import ModelOptions
from eartest.models.plain import AnyModel
from eartest.notes import Note
from eartest.report.html import write_report
from eartest.runs.condition import CONTROLS, Condition, Prices
from eartest.runs.controls import TEXT_ONLY, UnsupportedControlError
from eartest.runs.plan import RunPlan
from eartest.scoring.diagnosis import PLAIN, Diagnosis, diagnose_scores
from eartest.workflows.planning import (
    Cluster,
    Layout,
    one_condition,
    plan_run,
    warn_of_unasked_object,
)
from eartest.workflows.series import Series

DEFAULT_LIMIT = 540
LAYOUT = Layout(suffix="-diagnosis", first_part=PLAIN)


def diagnose(
    model: AnyModel,
    dataset: DatasetSource = None,
    *,
    snr: float | None = None,
    out: PathLike | None = None,
    name: str | None = None,
    fresh: bool = False,
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    repeats: int | None = None,
    condition: Condition | None = None,
    paper: bool = False,
    options: ModelOptions | None = None,
    cluster: Cluster | None = None,
    prices: Prices | None = None,
    max_cost: float | None = None,
    retries: int = DEFAULT_RETRIES,
    show_progress: bool = False,
    protocol: Condition | None = None,
) -> Diagnosis:
    """Say whether a model fails to follow speech, to hear or to reason.

    It runs the same items plainly and under each control. Each is a run that resumes, as in
    `evaluate`.

    Args:
        model: A name that `load_model` takes, a function of a request, or a `Model`.
        dataset: Anything that `open_dataset` takes. Most controls need a generated set.
        snr: Decibels of signal over noise for the `noisy` control. The default is 10.
        out: The folder for the runs and a report on them all. The default lies under `runs/`.
        name: A name for this checkpoint. The runs resume only under the same name.
        fresh: Start anew, and move earlier runs aside.
        limit: The items in each run. The default is 540.
        tasks: Ask only the tasks with these codes.
        subset: `human` asks only the items of the listening test.
        repeats: Replies for each item. The default is one, or five with `paper`.
        condition: The prompt, example and decoding for all the runs. It must have no control.
        paper: Default to the official data and five repeats.
        options: Where and how a named model runs.
        cluster: Run copies of the model on this Ray cluster.
        prices: Prices of tokens, with which the report gives each run's cost.
        max_cost: Stop, resumably, once all the runs together have cost this much.
        retries: Further tries for a request that fails.
        show_progress: Show progress on stderr.
        protocol: The released name of `condition`.

    Returns:
        A verdict with the points lost at each step, `overall` and for the `tasks`. Its `notes`
        name the controls that could not be run.

    Raises:
        EartestError: If a control is given, or for the reasons of `evaluate`.
    """
    plain = plan_run(
        model,
        dataset,
        out=out,
        name=name,
        fresh=fresh,
        limit=None,
        tasks=tasks,
        subset=subset,
        repeats=repeats,
        condition=one_condition(condition, protocol),
        paper=paper,
        options=options,
        cluster=cluster,
        prices=prices,
        max_cost=max_cost,
        retries=retries,
        show_progress=show_progress,
        layout=LAYOUT,
    )
    plans, notes = plans_of_controls(plain, limit=limit, snr=snr)
    series = Series(plans)
    with closing(plain.backend):
        for control in plans:
            try:
                series.run(control)
            except (UnsupportedControlError, FatalModelError) as error:
                # A model may turn out to refuse requests without audio. Any other failure is real.
                if isinstance(error, FatalModelError) and control not in TEXT_ONLY:
                    raise
                notes.append(_not_run(control, error))

    scores = {control: each.score for control, each in series.evaluations.items()}
    folder = plain.folder.parent
    report = write_report(list(scores.values()), folder / "report", datasets=[plain.dataset])
    notes += [*series.notes(), Note(f"Report: {report}")]
    if not series.asked_any:
        notes += warn_of_unasked_object(model, folder)
    return diagnose_scores(scores, notes)


class ControlPlans(NamedTuple):
    plans: dict[str, RunPlan]
    notes: list[Note]
    """On the controls that cannot be run."""


def plans_of_controls(plain: RunPlan, *, limit: int | None, snr: float | None) -> ControlPlans:
    if plain.condition.control:
        raise EartestError("diagnose runs every control itself, so it takes no control.")
    plain = replace(plain, items=select(plain.items, limit=limit or DEFAULT_LIMIT))
    plans, notes = {PLAIN: plain}, []
    for control in CONTROLS:
        condition = replace(
            plain.condition, control=control, snr=snr if control == "noisy" else None
        )
        try:
            plans[control] = replace(
                plain, condition=condition, folder=plain.folder.parent / control
            )
        except UnsupportedControlError as error:
            notes.append(_not_run(control, error))
    return ControlPlans(plans, notes)


def _not_run(control: str, error: EartestError) -> Note:
    return Note(f"Not run: {control}. {error}")
