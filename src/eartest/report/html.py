"""Reports that work offline: one page, with its tables and figures exported beside it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.display.rendering import render
from eartest.errors import EartestError
from eartest.files import PathLike, write_file
from eartest.notes import tell
from eartest.report.browser import Browser, build_browser
from eartest.report.contents import Contents, contents_of
from eartest.report.exports import export_figures, export_tables
from eartest.report.folder import PAGE, replacing_report
from eartest.runs.folders import runs_in
from eartest.runs.manifest import MANIFEST_FILE
from eartest.runs.opening import open_runs
from eartest.runs.run import Run
from eartest.scoring.curves import Curve
from eartest.scoring.diagnosis import PARTS, WRITTEN_PARTS, series_among
from eartest.scoring.naming import told_apart
from eartest.scoring.score import Score, fully_named, score
from eartest.scoring.suite import Suite

LIGHT_REPORT = "report.html"


def build_report(
    runs: Sequence[PathLike | Run],
    out: PathLike,
    *,
    items: bool = True,
    dataset: DatasetSource = None,
) -> Path:
    """Write an HTML page that compares runs, with its tables and figures exported beside it.

    Runs of one model under several controls get a diagnosis, and along one dial a curve. A
    warning says so if the audio of the sample cannot be found.

    Args:
        runs: Runs, their folders or predictions files. The folder of a diagnosis, a stress test
            or a suite stands for its runs.
        out: A new folder, or that of an earlier report, which is replaced. Files that were added
            to it are kept.
        items: Include a sample of items to listen to. Without it, no audio, label, reply or
            value of a facet is written, nor a row from which a label could be worked out.
        dataset: Where the runs' dataset is now, if it has moved, or the labels of predictions.

    Returns:
        The path of the page, which works offline.

    Raises:
        EartestError: If no run is given, one cannot be read, `out` holds something else, or a
            file that was added to it has a name that the report needs. Without `items`, also if
            all of a run's items have one label.
    """
    if not runs:
        raise EartestError("Name at least one run to report on.")
    datasets = [] if dataset is None else [open_dataset(dataset)]
    sources = [run for source in runs for run in _runs_in(source)]
    scores = [score(run) for run in open_runs(sources, next(iter(datasets), None))]
    return write_report(scores, Path(out), items=items, datasets=datasets)


def _runs_in(source: PathLike | Run) -> Sequence[PathLike | Run]:
    if isinstance(source, Run) or Path(source, MANIFEST_FILE).exists() or not Path(source).is_dir():
        return [source]
    in_deeper = (run for model in sorted(Path(source).glob("*/")) for run in runs_in(model))
    return runs_in(Path(source)) or list(in_deeper) or [source]


def write_report(
    scores: Sequence[Score],
    out: Path,
    *,
    items: bool = True,
    datasets: Sequence[Dataset] = (),
    curves: Sequence[Curve] | None = None,
    suite: Suite | None = None,
) -> Path:
    """Without `curves`, they are looked for among the scores. A `suite` has named them itself."""
    scores, on_parts = _apart_from_parts(scores)
    if suite is None:
        names = told_apart([fully_named(s).name for s in scores], [s.run for s in scores])
        scores = [replace(result, name=name) for result, name in zip(scores, names, strict=True)]
    contents = contents_of(
        scores, items=items, subsets=True, curves=curves, on_parts=on_parts, suite=suite
    )
    with replacing_report(out) as draft:
        browser = build_browser(scores, on_parts, draft, datasets) if items else None
        export_tables(contents, draft / "tables")
        export_figures(contents, draft / "figures")
        write_file(draft / PAGE, _page(contents, browser))
    for note in browser.notes if browser else ():
        tell(note)
    return out / PAGE


def _apart_from_parts(scores: Sequence[Score]) -> tuple[list[Score], list[Score]]:
    """A run on the parts of another's items is shown with those items, and is not ranked."""
    on_parts = {
        id(series[name]): series[name]
        for series in series_among(scores)
        for name in (PARTS, WRITTEN_PARTS)
        if name in series
    }
    return [score for score in scores if id(score) not in on_parts], list(on_parts.values())


def write_light_report(result: Score, folder: Path) -> None:
    """One small page, without audio, for a run's own folder."""
    contents = contents_of([fully_named(result)], items=True, subsets=False, curves=())
    write_file(folder / LIGHT_REPORT, _page(contents, browser=None, is_light=True))


def _page(contents: Contents, browser: Browser | None, *, is_light: bool = False) -> str:
    return render(
        "eartest.report", "report.html", contents=contents, browser=browser, is_light=is_light
    )
