"""Reports that work offline: one page, with its tables and figures exported beside it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, write_file
from eartest.notes import is_urgent
from eartest.report import score_tables
from eartest.report.browser import Browser, build_browser
from eartest.report.folder import PAGE, replacing_report
from eartest.report.latex import as_latex
from eartest.report.tables import Table, as_csv, as_markdown, one_line, percent
from eartest.runs.folder import Run
from eartest.scoring.score import Score, score
from eartest.tasks.names import in_task_order, task_title

LIGHT_REPORT = "report.html"
_FORMS = {"md": as_markdown, "tex": as_latex, "csv": as_csv}
_FIGURES = ("leaderboard", "heat_map", "relevance")


class _Sections(NamedTuple):
    """The page's tables."""

    leaderboard: Table
    further: list[Table]
    per_run: list[Table]


def build_report(
    runs: Sequence[PathLike | Run],
    out: PathLike,
    *,
    items: bool = True,
    dataset: DatasetSource = None,
) -> Path:
    """Write an HTML page that compares runs, with its tables and figures exported beside it.

    Args:
        runs: Runs or their folders.
        out: A new folder, or that of an earlier report, which is replaced. Files that were added
            to it are kept.
        items: Include a sample of items to listen to. Without it, no audio, label or reply is
            written.
        dataset: Where the runs' dataset is now, if it has moved.

    Returns:
        The path of the page, which works offline.

    Raises:
        EartestError: If no run is given, one cannot be read, `out` holds something else, or a
            file that was added to it has a name that the report needs.
    """
    if not runs:
        raise EartestError("Name at least one run to report on.")
    datasets = [] if dataset is None else [open_dataset(dataset)]
    return write_report([score(run) for run in runs], Path(out), items=items, datasets=datasets)


def write_report(
    scores: Sequence[Score], out: Path, *, items: bool = True, datasets: Sequence[Dataset] = ()
) -> Path:
    scores = _distinctly_named(scores)
    sections = _sections(scores, items=items, subsets=True)
    by_task = score_tables.by_task(scores)  # On the page, the heat map stands for it.
    tables = [sections.leaderboard, by_task, *sections.further, *sections.per_run]
    figures = _figures(scores)
    with replacing_report(out) as draft:
        browser = build_browser(scores, draft, datasets) if items else None
        _export(tables, draft / "tables")
        for name, figure in figures.items():
            write_file(draft / "figures" / f"{name}.svg", figure)
        write_file(draft / PAGE, _page(scores, sections, figures, browser))
    return out / PAGE


def write_light_report(result: Score, folder: Path) -> None:
    """One small page, without audio, for a run's own folder."""
    sections = _sections([result], items=True, subsets=False)
    write_file(folder / LIGHT_REPORT, _page([result], sections, _figures([result]), browser=None))


def _sections(scores: Sequence[Score], *, items: bool, subsets: bool) -> _Sections:
    further = [
        score_tables.beside_the_paper(scores),
        score_tables.failures(scores, examples=3 if items else 0),  # A reply may quote its item.
        score_tables.judges(scores),
        score_tables.agreement(scores),
        score_tables.controls(scores),
    ]
    per_run = []
    for result in scores:
        further += score_tables.listening(result, items=items)
        per_run += [score_tables.task_table(result), score_tables.template_table(result)]
    if subsets:
        further.append(score_tables.subsets(scores))
    return _Sections(score_tables.leaderboard(scores), list(filter(None, further)), per_run)


def _export(tables: Sequence[Table], folder: Path) -> None:
    """Where a name recurs, the later tables add their position to it."""
    used_names = set()
    for position, table in enumerate(tables):
        stem = f"{table.name}_{position}" if table.name in used_names else table.name
        used_names.add(table.name)
        for suffix, form in _FORMS.items():
            write_file(folder / f"{stem}.{suffix}", form(table))


def _distinctly_named(scores: Sequence[Score]) -> list[Score]:
    names = [_with_condition(result) for result in scores]
    uses = Counter(names)
    renamed = []
    for number, (result, name) in enumerate(zip(scores, names, strict=True), 1):
        if uses[name] > 1:
            name = f"{name} #{number} ({result.run and result.run.folder.name})"
        renamed.append(replace(result, name=name))
    return renamed


def _with_condition(result: Score) -> str:
    variants = result.run.identity.condition.variants() if result.run else []
    return f"{result.name} ({', '.join(variants)})" if variants else result.name


def _figures(scores: Sequence[Score]) -> dict[str, str]:
    scored = [result for result in scores if result.overall.accuracy is not None]
    codes = in_task_order(code for result in scores for code in result.tasks)
    ranked = score_tables.best_first(scored)
    return {name: _render(f"{name}.svg", scores=ranked, tasks=codes) for name in _FIGURES}


def _page(
    scores: Sequence[Score], sections: _Sections, figures: dict[str, str], browser: Browser | None
) -> str:
    return _render(
        "report.html", scores=scores, sections=sections, figures=figures, browser=browser
    )


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eartest.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(percent=percent, one_line=one_line, task_title=task_title)
    environment.tests.update(urgent=is_urgent)
    return environment
