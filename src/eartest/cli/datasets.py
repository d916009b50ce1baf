"""Commands that make, check and fetch datasets."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from eartest.cli.options import dataset_argument, json_flag, out_argument, task_flag
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import PATH


@click.command()
@out_argument
@click.option("--seed", default=0)
@click.option(
    "--per-task",
    default=1000,
    help="Items in each task; an even number. If it is left out, a small bank gives what it has.",
)
@task_flag
@click.option("--bank", type=PATH, help="Your own bank. Default: the bundled one.")
@click.option(
    "--split",
    help="test or train; your own clips are divided too. "
    "Default: the bundled test split and all your own clips.",
)
@click.option("--only-own", is_flag=True, help="Use no bundled audio but the spoken questions.")
@click.option(
    "--template", "only", metavar="ID", multiple=True, help="Only this template. May be repeated."
)
@click.option(
    "--set",
    "dials",
    metavar="NAME=VALUE",
    multiple=True,
    help="Fix a dial: events, pitch, speed, level or scene. May be repeated.",
)
def generate(
    out: Path,
    seed: int,
    per_task: int,
    tasks: tuple[str, ...],
    bank: Path | None,
    split: str | None,
    only_own: bool,
    only: tuple[str, ...],
    dials: tuple[str, ...],
) -> None:
    """Generate a set of twins from a bank. Needs no model and no network."""
    from eartest.generation.generate import generate
    from eartest.generation.sizing import USUAL_SIZE

    size_source = click.get_current_context().get_parameter_source("per_task")
    dataset = generate(
        out,
        seed=seed,
        per_task=USUAL_SIZE if size_source is ParameterSource.DEFAULT else per_task,
        tasks=tasks,
        bank=bank,
        split=split,
        only_own=only_own,
        only=only,
        dials=dials,
    )
    for notice in dataset.notices:
        say(f"Notice: {notice}")
    print_result(f"Wrote {len(dataset):,} items to {out} (fingerprint {dataset.fingerprint})")


@click.command()
@dataset_argument
@click.option(
    "--against",
    metavar="OTHER",
    help="Another dataset: say what the two share, and what it gives away.",
)
@click.option("--no-audio", is_flag=True, help="Check the metadata only.")
@json_flag
def audit(dataset: str, against: str | None, no_audio: bool, as_json: bool) -> None:
    """Check a dataset for defects and shortcuts. Exits 1 if any item is defective."""
    from eartest.datasets.audit.summary import audit
    from eartest.display.terminal import show
    from eartest.report.findings import audit_tables

    result = audit(dataset, against=against, audio=not no_audio, show_progress=True)
    if as_json:
        print_json(result.to_json())
    else:
        show(audit_tables(result))
    if result.defects:
        sys.exit(1)


@click.command()
@out_argument
@click.option("--repo", default="amu-cai/ART", help="A dataset on the Hugging Face hub.")
@click.option("--revision", help="Default: the newest.")
def download(out: Path, repo: str, revision: str | None) -> None:
    """Save the official data, for machines that are offline."""
    from eartest.datasets.imported.hub import download

    saved = download(out, repo=repo, revision=revision)
    print_result(f"Saved {saved.items:,} items of {repo} at {saved.revision} to {out}")
