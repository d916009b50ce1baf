"""The command that has language models rule on replies."""

import sys
from pathlib import Path
from typing import Any

import click

from eartest.cli.options import (
    json_flag,
    labels_flag,
    model_flags,
    run_argument,
    take_model_options,
)
from eartest.cli.output import say
from eartest.cli.results import show_score
from eartest.errors import EartestError


@click.command()
@run_argument
@click.option(
    "--judge",
    "judges",
    metavar="MODEL",
    multiple=True,
    required=True,
    help="A text model or judge preset. May be repeated.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    default=1024,
    help="New tokens for a verdict, thinking included.",
)
@click.option("--name", help="A name for a single judge, which resumes even at another address.")
@labels_flag
@json_flag
@model_flags
def judge(
    run: Path,
    dataset: str | None,
    judges: tuple[str, ...],
    max_tokens: int,
    name: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Have language models rule on a run's replies. The same command again resumes."""
    from eartest.models.loading import options_by_judge
    from eartest.report.html import write_light_report
    from eartest.runs.opening import open_run
    from eartest.scoring.judges import judge
    from eartest.scoring.score import score

    if name and len(set(judges)) > 1:
        raise EartestError("--name takes a single --judge. Run the command once for each.")
    opened, complete = open_run(run, dataset=dataset), True
    for model, options in options_by_judge(judges, take_model_options(flags)).items():
        result = judge(
            opened, model, name=name, options=options, max_tokens=max_tokens, show_progress=True
        )
        counts = f"{model}: {result.asked:,} new verdicts, {result.reused:,} reused."
        say(f"{counts} {result.stopped or ''}".strip())
        if result.stopped is not None:
            complete = False
    scored = score(opened)
    write_light_report(scored, opened.folder)
    show_score(scored, as_json=as_json, details=as_json)
    if not complete:
        sys.exit(1)
