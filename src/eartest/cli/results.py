"""Commands that read stored runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eartest.cli.options import (
    DATASET_HELP,
    details_flag,
    json_flag,
    labels_flag,
    price_flags,
    run_argument,
    take_prices,
)
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import PATH
from eartest.errors import EartestError
from eartest.notes import is_urgent

if TYPE_CHECKING:
    from eartest.scoring.score import Score

GATE_EXIT_CODES = {"pass": 0, "incomplete": 1, "regression": 3, "inconclusive": 4}


def show_score(result: "Score", *, as_json: bool, details: bool = False) -> None:
    if as_json:
        print_json(result.to_json(details))
        for note in result.notes:
            if is_urgent(note):
                say(note)
        return
    from eartest.display.terminal import show, show_in_brief
    from eartest.report import score_tables
    from eartest.report.brief import in_brief
    from eartest.scoring.score import fully_named, task_table
    from eartest.scoring.tables import (
        discrimination_table,
        facet_tables,
        weak_spots_table,
        with_meanings,
    )

    result = fully_named(result)
    asked_for = [
        *facet_tables(result.name, result.by),
        *score_tables.listening(result, brief=not details),
        score_tables.judges([result]),
        score_tables.agreement([result], brief=not details),
        score_tables.beside_the_paper([result]),
    ]
    if not details:
        show(with_meanings(asked_for) if result.by else asked_for)
        show_in_brief(in_brief(result))
        return
    tables = [
        score_tables.template_table(result),
        score_tables.crossed_fours(result),
        score_tables.subsets([result]),
        discrimination_table({**result.tasks, "overall": result.overall}, first_column="task"),
        score_tables.failures([result], examples=1),
        *asked_for,
        task_table(result),
        weak_spots_table({result.name: result.weak_spots}),
    ]
    show(with_meanings(tables))


@click.command()
@click.argument("source", metavar="RUN|PREDICTIONS.json", type=PATH)
@click.option("--dataset", help=f"For a predictions file. {DATASET_HELP}")
@details_flag
@click.option(
    "--by",
    metavar="FACET",
    multiple=True,
    help="Break the score down by sound, scene, voice, gender, accent, language, change, count, "
    "duration, depth, skill, template, question or label. May be repeated.",
)
@json_flag
@price_flags
def score(
    source: Path,
    dataset: str | None,
    details: bool,
    by: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Score a run folder, or the official client's predictions. Exits 1 if replies are missing."""
    from eartest.scoring.predictions import score_predictions
    from eartest.scoring.score import score

    if not source.exists():
        raise EartestError(f"There is no run or predictions file at {source}.")
    if source.is_file():
        if dataset is None:
            raise EartestError(
                "A predictions file holds no labels. Name its dataset with --dataset."
            )
        result = score_predictions(source, dataset, by=by)
    else:
        result = score(source, prices=take_prices(flags), by=by)
    if result.run and dataset:
        say("--dataset is ignored: a run folder holds its own labels.")
    show_score(result, as_json=as_json, details=details)
    if not result.complete:
        sys.exit(1)


@click.command()
@click.argument("runs", metavar="RUN RUN [RUN]...", type=PATH, nargs=-1, required=True)
@click.option("--baseline", metavar="RUN", type=PATH, help="Set each run against this one.")
@click.option(
    "--max-drop",
    type=float,
    help="Gate on the drop from the first run, or the baseline (0.02 is two points), overall and "
    "in each task. Exit 3: regression, 4: inconclusive.",
)
@click.option("--pairs", is_flag=True, help="With three or more runs, show the test of each two.")
@labels_flag
@json_flag
def compare(
    runs: tuple[Path, ...],
    baseline: Path | None,
    max_drop: float | None,
    pairs: bool,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Test whether runs differ, on the same items, and rank them. Exits 1 if any is incomplete.

    A predictions file may stand for a run.
    """
    from eartest.display.terminal import show
    from eartest.report.findings import comparison_tables, ranking_tables
    from eartest.scoring.compare import Comparison, compare
    from eartest.scoring.ranking import Ranking, compare_many

    result: Comparison | Ranking
    if len(runs) == 2 and baseline is None:
        result = compare(runs[0], runs[1], dataset=dataset)
        tables = comparison_tables(result)
    else:
        result = compare_many(runs, baseline=baseline, dataset=dataset)
        tables = ranking_tables(result, pairs=pairs)
    gate = None if max_drop is None else result.gate(max_drop)
    fallen = None if max_drop is None else result.fallen_tasks(max_drop)
    if as_json:
        print_json(result.to_json() | {"gate": gate, "fallen_tasks": fallen})
    else:
        show(tables)
        if gate:
            print_result(f"Gate, at a drop of {max_drop:.1%}: {gate}{_where(fallen)}")
    if gate:
        sys.exit(GATE_EXIT_CODES[gate])
    if not result.complete:
        sys.exit(1)


def _where(fallen: list[str] | dict[str, list[str]] | None) -> str:
    if not fallen:
        return ""
    if isinstance(fallen, list):
        return f" in {', '.join(fallen)}"
    return ";".join(f" of {name}{_where(tasks)}" for name, tasks in fallen.items())


@click.command()
@click.argument("runs", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The report's folder.")
@click.option("--no-items", is_flag=True, help="Leave out audio, labels and replies.")
@click.option(
    "--dataset", help="Where the dataset is now, if it has moved, or a predictions file's."
)
def report(runs: tuple[Path, ...], out: Path, no_items: bool, dataset: str | None) -> None:
    """Write an offline HTML report, with tables in Markdown, LaTeX and CSV, and figures in SVG."""
    from eartest.report.html import build_report

    print_result(build_report(runs, out, items=not no_items, dataset=dataset))


@click.command()
@run_argument
@click.argument("out", metavar="OUT.json", type=PATH)
@click.option("--repeat", default=1, help="Which repeat, counted from 1.")
def predictions(run: Path, out: Path, repeat: int) -> None:
    """Write a run as the official client's predictions file."""
    from eartest.scoring.predictions import write_predictions

    count = write_predictions(run, out, repeat=repeat)
    print_result(f"Wrote {count:,} replies to {out}")


@click.command()
@run_argument
@labels_flag
def responses(run: Path, dataset: str | None) -> None:
    """Print each single response of a run, by a model or by people, as CSV."""
    from eartest.runs.opening import open_run
    from eartest.scoring.responses import responses_csv

    print_result(responses_csv(open_run(run, dataset=dataset)), end="")
