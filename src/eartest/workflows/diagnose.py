"""Run a model plainly and under each control, ask the items' parts, and say why it fails."""

from dataclasses import replace
from typing import Unpack

from eartest.datasets.sources import DatasetSource
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.generation.parts import NoPartsError, parts_of
from eartest.models.own import AnyModel
from eartest.notes import Note
from eartest.report.html import write_report
from eartest.runs.condition import CONTROLS
from eartest.runs.controls import UnsupportedControlError
from eartest.runs.plan import Plan
from eartest.runs.spec import RunKeywords, RunSpec, spec_of
from eartest.scoring.diagnosis import PARTS, PLAIN, WRITTEN_PARTS, Diagnosis, diagnose_scores
from eartest.scoring.score import Score
from eartest.workflows.series import Layout, Series

DEFAULT_LIMIT = 540


def diagnose(
    model: AnyModel | RunSpec,
    dataset: DatasetSource = None,
    *,
    snr: float | None = None,
    **keywords: Unpack[RunKeywords],
) -> Diagnosis:
    """Say whether a model fails to follow speech, to hear, to know or to combine.

    It runs the same items plainly and under each control, and then asks their parts. If the model
    fails to follow speech, it asks the parts again in writing. The runs resume as that of
    `evaluate` does, and `out` holds them all with a report.

    Args:
        model: As in `evaluate`.
        dataset: Anything that `open_dataset` takes. Most controls need a generated set.
        snr: Decibels of signal over noise for the `noisy` control. The default is 10.
        keywords: Any other fields of `RunSpec`, but no goal, control or `in_memory`. The default
            `limit` is 540, and `max_cost` covers all the runs.

    Returns:
        A verdict with the points lost at each step, `overall` and for the `tasks`. Its
        `composition` has the accuracy on the `parts`, on the `whole`, and on the
        `whole_given_parts`. Its `notes` name the controls that the model or the dataset does not
        support. If a run fails, it is not `complete`.

    Raises:
        EartestError: If a control is given, or for the reasons of `evaluate`.
    """
    notes: list[Note] = []
    series = Series(spec_of(model, dataset, keywords), layout(snr, notes))
    scores: dict[str, Score] = {}
    with series.running():
        for name in series.plans:
            if name == WRITTEN_PARTS and not diagnose_scores(scores, []).blames_speech:
                continue
            try:
                scores[name] = series.run(name).score
            except UnsupportedControlError as error:  # Some models say so only once they start.
                notes.append(_not_run(name, error))

    assert series.folder is not None
    datasets = [plan.dataset for plan in series.plans.values()]
    report = write_report(list(scores.values()), series.folder / "report", datasets=datasets)
    return diagnose_scores(scores, [*notes, *series.notes(), Note(f"Report: {report}")])


def layout(snr: float | None, notes: list[Note]) -> Layout:
    """The controls that cannot be run are added to `notes`."""

    def under_each_control(plain: Plan) -> dict[str, Plan]:
        if plain.spec.condition.control:
            raise EartestError("diagnose runs every control itself, so it takes no control.")
        plans = {PLAIN: plain}
        for control in CONTROLS:
            condition = replace(
                plain.spec.condition, control=control, snr=snr if control == "noisy" else None
            )
            try:
                plans[control] = plain.under(condition)
            except UnsupportedControlError as error:
                notes.append(_not_run(control, error))
        try:
            return plans | _on_parts(plain)
        except NoPartsError as error:
            notes.append(_not_run(PARTS, error))
            return plans

    return Layout("-diagnosis", DEFAULT_LIMIT, under_each_control)


def _on_parts(plain: Plan) -> dict[str, Plan]:
    parts, chosen = parts_of(plain.dataset), {item.id for item in plain.items}
    asked = [part for part in parts if not chosen.isdisjoint(part.part_of)]
    if not asked:
        raise NoPartsError("None of the items that were chosen has parts.")
    spoken = replace(plain.spec.condition, shot=None)  # Some kinds of part have no other example.
    written = replace(spoken, control="text-question")
    on_parts = plain.on(parts, select(asked))
    return {PARTS: on_parts.under(spoken), WRITTEN_PARTS: on_parts.under(written)}


def _not_run(control: str, error: EartestError) -> Note:
    return Note(f"Not run: {control}. {error}")
