"""Commands that serve pages to people."""

from pathlib import Path
from typing import Any

import click

from eartest.cli.options import DATASET_HELP, labels_flag, run_argument
from eartest.cli.parsing import PATH

_PORT = click.IntRange(min=0, max=65535)
_host_flag = click.option(
    "--host", default="127.0.0.1", help="Any address but loopback is served under a secret link."
)
_public_host_flag = click.option(
    "--public-host",
    help="The name or URL under which a proxy offers the page. It gets a lasting secret link.",
)


@click.command()
@click.argument("dataset", required=False, help=f"{DATASET_HELP} Default: the newest edition.")
@click.option("--out", type=PATH, help="The run folder for the answers. Default: under runs/.")
@click.option(
    "--study", type=PATH, help="A TOML file: consent, practice, replays, blocks, overlap."
)
@_host_flag
@click.option("--port", type=_PORT, default=8770)
@_public_host_flag
def listen(dataset: str | None, **options: Any) -> None:
    """Serve the 216-item human subset as a listening test."""
    from eartest.study.serve import listen

    listen(dataset, **options)


@click.command()
@run_argument
@click.option(
    "--reviewer",
    default="reviewer",
    help="Your name or initials; each reviewer has their own labels.",
)
@click.option("--sample", type=click.IntRange(min=1), default=100, help="How many replies.")
@_host_flag
@click.option("--port", type=_PORT, default=8771)
@_public_host_flag
@labels_flag
def review(run: Path, dataset: str | None, **options: Any) -> None:
    """Label a sample of a run's replies yourself, without seeing the judges' verdicts."""
    from eartest.runs.opening import open_run
    from eartest.study.serve import review

    review(open_run(run, dataset=dataset), **options)
