"""Repeat a stored run from its spec, perhaps on another machine."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from eartest.datasets.base import Dataset
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, safe_file_name
from eartest.generation.regenerate import regenerate
from eartest.models.loading import load_model
from eartest.models.options import ModelOptions
from eartest.models.own import AnyModel
from eartest.models.workers.redaction import HIDDEN
from eartest.notes import tell, warning
from eartest.runs.folders import runs_in
from eartest.runs.manifest import MANIFEST_FILE
from eartest.runs.run import Run, has_replies, read_run_to_resume
from eartest.runs.spec import RunSpec, with_items
from eartest.workflows.evaluate import evaluate
from eartest.workflows.placing import holds, is_unfinished
from eartest.workflows.series import Evaluation

_OPTION_FOR = {"address": "base_url", "recogniser address": "asr_base_url"}


def rerun(
    run: PathLike,
    *,
    out: PathLike | None = None,
    model: AnyModel | None = None,
    dataset: DatasetSource = None,
    options: ModelOptions | None = None,
    max_cost: float | None = None,
    show_progress: bool = False,
) -> Evaluation:
    """Ask again what a stored run asked, in a new run. The stored one is left as it is.

    It runs whatever program or module the spec names, so repeat only runs that you trust. A
    warning names each thing that is not as it was, such as the revision of the weights.

    Args:
        run: A run, its folder or its run.json.
        out: The new run's folder. The default lies under `runs/`.
        model: The model, if the spec cannot name it, as for a function that was passed.
        dataset: Where the dataset is now. A generated set that has gone is generated again.
        options: Those that differ from their defaults replace the stored ones, such as `base_url`.
        max_cost: In place of the stored limit on cost.
        show_progress: Show progress on stderr.

    Returns:
        What `evaluate` returns.

    Raises:
        EartestError: If the model, its key or the dataset cannot be restored, or for the reasons
            of `evaluate`.
    """
    stored = _stored_run(run)
    if out is not None and holds(Path(out), stored.folder):
        raise EartestError(f"{out} holds the run to repeat. Choose another --out.")
    spec = _with_model(stored, model, options.given() if options else {})
    spec = replace(spec, dataset=_dataset_of(stored, dataset), out=out or _default_folder(stored))
    if max_cost is not None:
        spec = replace(spec, max_cost=max_cost)
    if isinstance(spec.against, str) and not Path(spec.against).exists():
        spec = _without_goal(spec, stored)
    evaluation = evaluate(spec, show_progress=show_progress)
    assert evaluation.score.run is not None
    before, now = stored.manifest, evaluation.score.run.manifest
    of_both = before.versions.keys() & now.versions.keys()
    changes = [
        before.model.changes_to(now.model),
        before.model.moves_to(now.model),
        *(
            f"{name} was {before.versions[name]}, now {now.versions[name]}"
            for name in sorted(of_both)
            if before.versions[name] != now.versions[name]
        ),
    ]
    if changed := "; ".join(filter(None, changes)):
        evaluation.score.notes.append(note := warning(f"Not as in {stored.folder}: {changed}."))
        tell(note)
    return evaluation


def _stored_run(run: PathLike) -> Run:
    """Only its run.json has to be there."""
    if Path(run).name == MANIFEST_FILE:
        run = Path(run).parent
    stored = run if isinstance(run, Run) else read_run_to_resume(Path(run))
    if stored is None:
        within = runs_in(Path(run))
        fix = f"Name one of its runs, such as {within[0]}." if within else "It has no run.json."
        raise EartestError(f"{run} is not a run folder. {fix}")
    if stored.manifest.listeners is not None:
        raise EartestError(f"{stored.folder} is a listening test. `eartest listen` begins another.")
    return stored


def _without_goal(spec: RunSpec, stored: Run) -> RunSpec:
    gone = f"{spec.against}, which the run was set against, is not here"
    if not stored.items:
        raise EartestError(f"{gone}. Put it there, or get the run's items.jsonl too.")
    tell(warning(f"{gone}. The {len(stored.items):,} items that counted are asked with no goal."))
    spec = replace(spec, against=None, max_drop=None, until_width=None)
    return with_items(spec, list(stored.positions))


def _default_folder(stored: Run) -> Path:
    """The first that holds no finished run, so that the same command resumes."""
    usual = f"runs/{safe_file_name(stored.folder.resolve().name)}-rerun"
    folders = (Path(f"{usual}-{number}" if number > 1 else usual) for number in count(1))
    return next(each for each in folders if not has_replies(each) or is_unfinished(each))


def _with_model(stored: Run, model: AnyModel | None, given: dict[str, Any]) -> RunSpec:
    spec, known = stored.spec, stored.manifest.model
    if model is None and not spec.model:
        raise EartestError(
            f"{known.name} was passed as a Python object, which a spec cannot restore. "
            "Name it with --model, as in python:MODULE:OBJECT."
        )
    if model is None and "command:" in str(spec.model) and HIDDEN in str(spec.model):
        raise EartestError(
            f"The key in {spec.model} was not stored. Give the whole command with --model."
        )
    if spec.options.trust_remote_code and "trust_remote_code" not in given:
        raise EartestError(
            f"{known.name} was let run its own code. If you trust it too, pass --trust-remote-code."
        )
    if spec.cluster:
        tell(warning(f"It ran on Ray, at {spec.cluster.address}. This time it runs here."))
    options = replace(spec.options, **given)
    spec = replace(spec, model=model or spec.model, options=options, cluster=None)
    # An address may have come from OPENAI_BASE_URL, which can be another here.
    backend = load_model(spec.model, options)
    for place, address in backend.whereabouts().items():
        option, before = _OPTION_FOR.get(place), known.whereabouts.get(place)
        if not option or before == address or options.base_url or getattr(options, option):
            continue
        if before is None:
            raise EartestError(
                f"{stored.folder} does not say which server it asked. Give it with --base-url."
            )
        given[option] = before.partition("?")[0]
    return replace(spec, options=replace(options, **given))


def _dataset_of(stored: Run, source: DatasetSource) -> Dataset:
    facts = stored.manifest.dataset
    if source is not None:
        dataset = open_dataset(source)
        if not same_dataset(dataset.fingerprint, facts.fingerprint):
            raise EartestError(
                f"The run was asked on {facts.fingerprint}, and that dataset is "
                f"{dataset.fingerprint}. Check --dataset."
            )
        return dataset
    if (found := stored.dataset(download=True)) is not None:
        return found
    if facts.generation is None or facts.edited:
        raise EartestError(
            f"The dataset {facts.fingerprint} is no longer at {facts.location or 'hand'}, and "
            "cannot be generated again. Say where it is with --dataset."
        )
    return regenerate(facts.generation, facts.fingerprint)
