"""Commands that make, check, export and fetch datasets."""

import sys
import webbrowser
from pathlib import Path
from typing import Any

import click

from eartest.cli.options import (
    dataset_argument,
    json_flag,
    out_argument,
    reference_bank_flag,
    selection_flags,
    tagger_flag,
    task_flag,
    templates_flag,
)
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import PATH
from eartest.errors import EartestError

_template_flag = click.option(
    "--template", "only", metavar="ID", multiple=True, help="Only this template. May be repeated."
)


@click.command()
@out_argument
@click.option("--seed", default=0)
@click.option(
    "--per-task",
    type=int,
    help="Items in each task; an even number. Default: as many as there are, up to 1,000.",
)
@task_flag
@click.option("--bank", type=PATH, help="Your own bank. Default: the bundled one.")
@click.option(
    "--split",
    help="test or train; your own clips are divided too. "
    "Default: the bundled test split, and all your own clips that are not kept for training.",
)
@click.option("--only-own", is_flag=True, help="Use no bundled audio but the spoken questions.")
@_template_flag
@click.option(
    "--set",
    "dials",
    metavar="NAME=VALUE",
    multiple=True,
    help="Fix a dial: events, pitch, speed, level, scene or depth. May be repeated.",
)
@click.option(
    "--parts-of",
    metavar="DATASET",
    help="Write the parts of this set: each fact behind its answers, as a question of its own.",
)
@click.option(
    "--for",
    "run",
    type=PATH,
    metavar="RUN",
    help="Make training data with more of the templates, sounds, counts and depths that RUN is "
    "weak on.",
)
@templates_flag
def generate(out: Path, run: Path | None, **options: Any) -> None:
    """Generate a set of twins from a bank. Needs no model and no network."""
    from eartest.generation.generate import generate

    if run:
        from eartest.workflows.training import generate_for

        dataset = generate_for(run, out, **options)
    else:
        dataset = generate(out, **options)
    for notice in dataset.notices:
        say(f"Notice: {notice}")
    print_result(f"Wrote {len(dataset):,} items to {out} (fingerprint {dataset.fingerprint})")


@click.command()
@dataset_argument
@click.option("--out", type=PATH, help="The page's folder. Default: in the cache.")
@task_flag
@_template_flag
@click.option(
    "--facet",
    "facets",
    metavar="NAME=VALUE",
    multiple=True,
    help="Only items with this, such as sound=dog or depth=4. May be repeated.",
)
@click.option("--limit", type=click.IntRange(min=1), help="Items on the page. Default: 300.")
def show(dataset: str, **options: Any) -> None:
    """Open a page with a set's items: their audio, timeline, label and derivation."""
    from eartest.report.showing import show

    page = show(dataset, **options).resolve()
    print_result(f"Page: {page}")
    if sys.stdout.isatty():
        webbrowser.open(page.as_uri())


@click.command()
@dataset_argument
@click.option(
    "--against",
    metavar="OTHER",
    help="Another dataset: say what the two share, and what it gives away. "
    "An overlap between two splits is a defect.",
)
@click.option("--no-audio", is_flag=True, help="Check the metadata only.")
@click.option(
    "--by-ear",
    is_flag=True,
    help="Have the reference system answer it, and name the clips that it hears as something else.",
)
@tagger_flag
@reference_bank_flag
@click.option("--limit", type=click.IntRange(min=1), help="The most items that --by-ear answers.")
@templates_flag
@json_flag
def audit(
    dataset: str,
    templates: tuple[Path, ...],
    against: str | None,
    no_audio: bool,
    by_ear: bool,
    as_json: bool,
    **hearing: Any,
) -> None:
    """Check a dataset for defects and shortcuts. Exits 1 if it finds a defect."""
    from eartest.datasets.audit.summary import audit
    from eartest.display.terminal import show
    from eartest.report.findings import audit_tables

    if by_ear and no_audio:
        raise EartestError("--by-ear listens to the audio, so leave out --no-audio.")
    if not by_ear and (given := [name for name, value in hearing.items() if value is not None]):
        raise EartestError(f"--{given[0]} applies only with --by-ear.")
    heard = None
    if by_ear:  # It comes first, so that a tagger that cannot run is found out at once.
        from eartest.workflows.by_ear import audit_by_ear

        heard = audit_by_ear(dataset, show_progress=True, **hearing)
    result = audit(
        dataset, against=against, templates=templates, audio=not no_audio, show_progress=True
    )
    if as_json:
        print_json(result.to_json() | ({"by_ear": heard.to_json()} if heard else {}))
    else:
        show([*audit_tables(result), *(heard.tables() if heard else ())])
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


@click.command()
@dataset_argument
@out_argument
@click.option(
    "--format",
    default="art",
    help="art (the official layout), parquet, chat (training data) or lmms-eval (a task folder).",
)
@click.option("--prompt", help="For chat and lmms-eval, your own prompt. It may hold {question}.")
@click.option(
    "--rationale", is_flag=True, help="For chat, describe the evidence before each answer."
)
@click.option(
    "--allow-test-split",
    is_flag=True,
    help="For chat, write a test set too. A model trained on it cannot be scored on that split.",
)
@selection_flags
def export(dataset: str, out: Path, **options: Any) -> None:
    """Write a dataset with its audio mixed, for training or for other tools.

    \b
    For training data, make the train split first:
      eartest generate train-set --split train
      eartest export train-set train-chat --format chat
    """
    from eartest.exports.export import export

    count = export(dataset, out, show_progress=True, **options)
    print_result(f"Wrote {count:,} items to {out}")
