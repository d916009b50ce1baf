"""Reports that work offline: one page, with its tables and figures exported beside it."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from eartest.datasets.base import Dataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike, require_unused, write_file
from eartest.report import score_tables
from eartest.report.browser import browser_data
from eartest.report.tables import Table, as_csv, as_latex, as_markdown, one_line, percent
from eartest.runs.folder import Run
from eartest.scoring.score import Score, score
from eartest.tasks.names import in_task_order, task_title

LIGHT_REPORT = "report.html"
_PAGE = "index.html"
_MARKER = ".eartest-report"
_FORMS = {"md": as_markdown, "tex": as_latex, "csv": as_csv}
_FIGURES = ("leaderboard", "heat_map", "relevance")


def build_report(
    runs: Sequence[PathLike | Run],
    out: PathLike,
    *,
    items: bool = True,
    dataset: DatasetSource = None,
) -> Path:
    """Compare runs on one page, and return its path. Without `items`, no audio, label or reply is written."""
    if not runs:
        raise EartestError("Name at least one run to report on.")
    datasets = [] if dataset is None else [open_dataset(dataset)]
    return write_report([score(run) for run in runs], Path(out), items=items, datasets=datasets)


def write_report(
    scores: Sequence[Score], out: Path, *, items: bool = True, datasets: Sequence[Dataset] = ()
) -> Path:
    if not (out / _MARKER).exists():
        require_unused(out)
    write_file(out / _MARKER, "")
    for written_before in (
        "audio",
        "tables",
        "figures",
    ):  # Audio from an earlier report must not outlive --no-items.
        shutil.rmtree(out / written_before, ignore_errors=True)
    scores = _distinctly_named(scores)
    browser = browser_data(scores, out, datasets) if items else None
    sections = _sections(scores, items, subsets=True)
    for index, table in enumerate(sections["exported"]):
        repeated = any(table.name == other.name for other in sections["exported"][:index])
        for suffix, form in _FORMS.items():
            write_file(
                out / "tables" / f"{table.name}{f'_{index}' if repeated else ''}.{suffix}",
                form(table),
            )
    figures = _figures(scores)
    for name, figure in figures.items():
        write_file(out / "figures" / f"{name}.svg", figure)
    write_file(
        out / _PAGE,
        _render("report.html", scores=scores, figures=figures, browser=browser, **sections),
    )
    return out / _PAGE


def write_light_report(result: Score, folder: Path) -> None:
    sections = _sections([result], items=True, subsets=False)
    page = _render(
        "report.html", scores=[result], figures=_figures([result]), browser=None, **sections
    )
    write_file(folder / LIGHT_REPORT, page)


def _sections(scores: Sequence[Score], items: bool, subsets: bool) -> dict[str, list[Table]]:
    found = [
        score_tables.beside_the_paper(scores),
        score_tables.failures(
            scores, examples=3 if items else 0
        ),  # A reply may repeat an item's words.
        score_tables.judges(scores),
        score_tables.agreement(scores),
        score_tables.controls(scores),
        *(table for result in scores for table in score_tables.listening(result, clips=items)),
        score_tables.subsets(scores) if subsets else None,
    ]
    leaderboard, further = score_tables.leaderboard(scores), [table for table in found if table]
    per_run = [
        table(result)
        for result in scores
        for table in (score_tables.task_table, score_tables.template_table)
    ]
    exported = [leaderboard, score_tables.by_task(scores), *further, *per_run]
    return {"leading": [leaderboard], "further": further, "per_run": per_run, "exported": exported}


def _distinctly_named(scores: Sequence[Score]) -> list[Score]:
    def full_name(result: Score) -> str:
        identity = result.run.settings.identity if result.run else {}
        variants = [
            identity.get(key)
            for key in ("mode", "shot", "control")
            if identity.get(key) not in (None, "yesno")
        ]
        return f"{result.name} ({', '.join(map(str, variants))})" if variants else result.name

    names = [full_name(result) for result in scores]
    counts = Counter(names)
    return [
        replace(
            result,
            name=name
            if counts[name] == 1
            else f"{name} #{number} ({result.run and result.run.folder.name})",
        )
        for number, (result, name) in enumerate(zip(scores, names, strict=True), 1)
    ]


def _figures(scores: Sequence[Score]) -> dict[str, str]:
    ranked = sorted(
        (s for s in scores if s.overall.accuracy is not None),
        key=lambda s: -(s.overall.accuracy or 0),
    )
    codes = in_task_order(code for result in scores for code in result.tasks)
    return {name: _render(f"{name}.svg", scores=ranked, tasks=codes) for name in _FIGURES}


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("eartest.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(percent=percent, one_line=one_line, task_title=task_title)
    return environment
