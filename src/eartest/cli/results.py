"""Commands that read stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from eartest.cli.options import DATASET_HELP, AsJson, price_options, print_json, say, with_groups
from eartest.errors import EartestError

if TYPE_CHECKING:
    from eartest.scoring.score import Score

app = typer.Typer()

RunFolder = Annotated[Path, Argument(metavar="RUN")]
_GATE_CODES = {"pass": 0, "incomplete": 1, "regression": 3, "inconclusive": 4}


def show_score(result: "Score", as_json: bool, details: bool = False) -> None:
    if as_json:
        print_json(result.to_json(details))
        for note in result.notes:
            if note.startswith(("INCOMPLETE", "Warning")):
                say(note)
        return
    from eartest.report import score_tables
    from eartest.report.terminal import show

    parts = (score_tables.judges, score_tables.agreement, score_tables.beside_the_paper)
    show([score_tables.template_table(result), score_tables.subsets([result])] if details else [])
    show(
        [
            score_tables.failures([result], examples=1),
            *score_tables.listening(result),
            score_tables.task_table(result),
        ]
    )
    show(part([result]) for part in parts)


@app.command()
@with_groups(prices=price_options)
def score(
    source: Annotated[Path, Argument(metavar="RUN|PREDICTIONS.json")],
    prices: Any,
    dataset: Annotated[str | None, Option(help=f"For a predictions file. {DATASET_HELP}")] = None,
    details: Annotated[
        bool, Option("--details", help="Add each template, and the spread over subsets.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score a run folder, or the official client's predictions. Exits 1 if replies are missing."""
    from eartest.scoring.predictions import score_predictions
    from eartest.scoring.score import score

    if not source.exists():
        raise EartestError(f"There is no run or predictions file at {source}.")
    if source.is_file() and dataset is None:
        raise EartestError("A predictions file holds no labels. Name its dataset with --dataset.")
    result = (
        score_predictions(source, dataset) if source.is_file() else score(source, prices=prices)
    )
    if result.run and dataset:
        say("--dataset is ignored: a run folder holds its own labels.")
    show_score(result, as_json, details)
    raise typer.Exit(0 if result.complete else 1)


@app.command()
def compare(
    first: RunFolder,
    second: RunFolder,
    max_drop: Annotated[
        float | None,
        Option(
            help="Gate on the second run's drop (0.02 is two points). Exit 3: regression, 4: inconclusive."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test whether two runs differ, on the same items. Exits 1 if either is incomplete."""
    from eartest.report.findings import comparison_tables
    from eartest.report.terminal import show
    from eartest.scoring.compare import compare

    result = compare(first, second)
    gate = None if max_drop is None else result.gate(max_drop)
    if as_json:
        print_json(result.to_json() | {"gate": gate})
    else:
        show(comparison_tables(result))
        print(f"Gate, at a drop of {max_drop:.1%}: {gate}\n" if gate else "", end="")
    raise typer.Exit(_GATE_CODES[gate or ("pass" if result.complete else "incomplete")])


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...")],
    out: Annotated[Path, Option(help="The report's folder.")],
    no_items: Annotated[
        bool, Option("--no-items", help="Leave out audio, labels and replies.")
    ] = False,
    dataset: Annotated[
        str | None, Option(help="Where the dataset is now, if it has moved.")
    ] = None,
) -> None:
    """Write an offline HTML report, with tables in Markdown, LaTeX and CSV, and figures in SVG."""
    from eartest.report.html import build_report

    print(build_report(runs, out, items=not no_items, dataset=dataset))


@app.command()
def predictions(
    run: RunFolder,
    out: Annotated[Path, Argument(metavar="OUT.json")],
    repeat: Annotated[int, Option(help="Which repeat, counted from 1.")] = 1,
) -> None:
    """Write a run as the official client's predictions file."""
    from eartest.scoring.predictions import write_predictions

    print(f"Wrote {write_predictions(run, out, repeat=repeat):,} replies to {out}")


@app.command()
def responses(run: RunFolder) -> None:
    """Print each single response of a run, by a model or by people, as CSV."""
    from eartest.scoring.listeners import responses_csv

    print(responses_csv(run), end="")
