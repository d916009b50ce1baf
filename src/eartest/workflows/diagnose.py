"""Run a model plainly and under each control, on the same items, and say why it fails."""

from contextlib import closing
from dataclasses import replace
from typing import Unpack

from eartest.datasets.sources import DatasetSource
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError, Model
from eartest.report.html import write_report
from eartest.runs.controls import TEXT_ONLY, UnsupportedControlError
from eartest.runs.settings import CONTROLS
from eartest.scoring.diagnosis import PLAIN, Diagnosis, diagnose_scores
from eartest.workflows.evaluate import RunOptions, finish, make_job

DEFAULT_LIMIT = 540


def diagnose(
    model: str | Model,
    dataset: DatasetSource = None,
    *,
    snr: float | None = None,
    **settings: Unpack[RunOptions],
) -> Diagnosis:
    """Each condition is a run under `out`, beside a report on them all. Takes 540 items unless `limit` is given."""
    settings["limit"] = settings.get("limit") or DEFAULT_LIMIT
    plain = make_job(model, dataset, settings)
    if plain.protocol.control or plain.max_cost is not None:
        raise EartestError(
            "diagnose runs every control itself, and takes neither a control nor a cost limit."
        )
    folder = plain.out or plain.folder.with_name(f"{plain.folder.name}-diagnosis")
    scores, notes = {}, []
    with closing(plain.backend):
        for control in (None, *CONTROLS):
            condition = control or PLAIN
            protocol = replace(
                plain.protocol, control=control, snr=snr if control == "noisy" else None
            )
            plain.say(f"Condition: {condition}")
            try:
                evaluation = finish(replace(plain, protocol=protocol, out=folder / condition))
            except (UnsupportedControlError, FatalModelError) as error:
                if isinstance(error, FatalModelError) and control not in TEXT_ONLY:
                    raise
                notes.append(f"Not run: {condition}. {error}")
                continue
            scores[condition] = evaluation.score
            notes += (
                [f"INCOMPLETE: {condition}. {evaluation.stopped}"] if evaluation.stopped else []
            )
    report = write_report(list(scores.values()), folder / "report", datasets=[plain.dataset])
    return diagnose_scores(scores, [*notes, f"Report: {report}"])
