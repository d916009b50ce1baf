"""Commands that make, check and move datasets."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eartest.cli.options import DATASET_HELP, AsJson, Limit, Subset, Tasks, print_json, say

app = typer.Typer()

DatasetArgument = Annotated[str, Argument(metavar="DATASET", help=DATASET_HELP)]
Out = Annotated[Path, Argument(metavar="OUT", help="A new folder.")]


@app.command()
def generate(
    out: Out,
    seed: int = 0,
    per_task: Annotated[int, Option(help="Items in each task; an even number.")] = 1000,
    task: Tasks = None,
    bank: Annotated[Path | None, Option(help="Your own bank. Default: the bundled one.")] = None,
) -> None:
    """Generate a set that a transcript cannot solve. Needs no model and no network."""
    from eartest.generation.generate import generate

    dataset = generate(out, seed=seed, per_task=per_task, tasks=task or (), bank=bank)
    for notice in dataset.notices:
        say(f"Notice: {notice}")
    print(f"Wrote {len(dataset):,} items to {out} (fingerprint {dataset.fingerprint})")


@app.command()
def export(
    dataset: DatasetArgument,
    out: Out,
    format: Annotated[str, Option(help="art (the official layout) or parquet.")] = "art",
    limit: Limit = None,
    task: Tasks = None,
    subset: Subset = None,
) -> None:
    """Write a dataset with its audio mixed, for other tools."""
    from eartest.datasets.export import export

    count = export(
        dataset,
        out,
        format=format,
        limit=limit,
        tasks=task or (),
        subset=subset,
        show_progress=True,
    )
    print(f"Wrote {count:,} items to {out}")


@app.command()
def audit(
    dataset: DatasetArgument,
    no_audio: Annotated[bool, Option("--no-audio", help="Check the metadata only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check a dataset for defects and shortcuts. Exits 1 if any item is defective."""
    from eartest.datasets.audit.summary import audit
    from eartest.report.findings import audit_tables
    from eartest.report.terminal import show

    result = audit(dataset, audio=not no_audio, show_progress=True)
    if as_json:
        print_json(result.to_json())
    else:
        show(audit_tables(result))
    raise typer.Exit(1 if result.defects else 0)


@app.command()
def download(
    out: Out,
    repo: Annotated[str, Option(help="A dataset on the Hugging Face hub.")] = "amu-cai/ART",
    revision: Annotated[str | None, Option(help="Default: the newest.")] = None,
) -> None:
    """Save the official data, for machines that are offline."""
    from eartest.datasets.hub import download

    saved = download(out, repo=repo, revision=revision)
    print(f"Saved {saved.items:,} items of {repo} at {saved.revision} to {out}")
