"""Run a model, score it, and leave a report in the run folder."""

from typing import Unpack

from eartest.datasets.sources import DatasetSource
from eartest.dials import read_range
from eartest.errors import EartestError
from eartest.models.own import AnyModel
from eartest.runs.estimate import Estimate
from eartest.runs.spec import RunKeywords, RunSpec, spec_of
from eartest.scoring.diagnosis import WRITTEN_PARTS
from eartest.workflows import diagnose, stress
from eartest.workflows.series import ALONE, Evaluation, Layout, Series


def evaluate(
    model: AnyModel | RunSpec, dataset: DatasetSource = None, **keywords: Unpack[RunKeywords]
) -> Evaluation:
    """Ask a model for the replies that its run still lacks, then score the run.

    Each reply is stored as it arrives. Under a given `name` or `out`, the same call again asks only
    for what is missing. Without either, it continues only an unfinished run of a named model.

    Args:
        model: A name that `load_model` takes, a function of a request, a `Model`, or a `RunSpec`.
        dataset: Anything that `open_dataset` takes. None gives the newest edition.
        keywords: Any other fields of `RunSpec`, such as `limit`, `out` and `condition`.

    Returns:
        The `score`, the run's `folder`, how many replies were `reused` and `asked`, and in
        `stopped` why any are missing. A run that met its goal has `score.conclusion`, and is
        complete.

    Raises:
        EartestError: If the folder holds another run, a setting is wrong or has no effect on this
            model, or the model fails before any reply is stored.
        KeyboardInterrupt: After the replies so far are safe in the log.
    """
    series = Series(spec_of(model, dataset, keywords), Layout())
    with series.running():
        evaluation = series.run(ALONE)
    evaluation.score.notes += series.warn_if_unasked()
    return evaluation


def dry_run(
    model: AnyModel | RunSpec,
    dataset: DatasetSource = None,
    *,
    diagnosis: bool = False,
    snr: float | None = None,
    vary: str | None = None,
    **keywords: Unpack[RunKeywords],
) -> Estimate:
    """Say what `evaluate`, `diagnose` or `stress` would ask. Nothing is sent or written.

    Args:
        model: The model, which is not loaded, or a `RunSpec`.
        dataset: As in `evaluate`.
        diagnosis: Count all the runs of `diagnose`.
        snr: For a diagnosis, the decibels of signal over noise in its `noisy` control.
        vary: Count all the runs of `stress` along this dial.
        keywords: Any other fields of `RunSpec`. With a goal, the estimate is the most that the run
            can take.

    Returns:
        The numbers of `items`, of `replies` to ask and of those `reused`. If one request brings
        all of an item's repeats it takes `fewest_requests` with `audio_hours` of audio, and
        otherwise one request a reply with `most_audio_hours`. Given prices, those two cases have
        a `cost` and a `most_cost`, which rest on its `assumptions`.

    Raises:
        EartestError: If the folder holds another run, or a setting is wrong.
    """
    if diagnosis and vary:
        raise EartestError("Give `diagnosis` or `vary`, and not both.")
    spec = spec_of(model, dataset, keywords)
    if vary:
        dial, settings = read_range(vary)
        spec, layout = stress.on_its_dataset(spec, dial), stress.layout(dial, settings)
    else:
        layout = diagnose.layout(snr, notes=[]) if diagnosis else Layout()
    series = Series(spec, layout, is_dry=True)
    written = series.plans.pop(WRITTEN_PARTS, None)
    estimate = series.estimate()
    if written:
        estimate.assumptions += (
            f"If the model fails to follow speech, the {len(written.items):,} parts are asked "
            "again in writing.",
        )
    return estimate
