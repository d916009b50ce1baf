"""Commands that serve pages to people."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eartest.cli.options import DATASET_HELP

app = typer.Typer()

Host = Annotated[str, Option(help="Any address but loopback is served under a secret link.")]
Port = Annotated[int, Option(min=0, max=65535)]


@app.command()
def listen(
    dataset: Annotated[
        str | None, Argument(metavar="[DATASET]", help=f"{DATASET_HELP} Default: seed 0.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The run folder for the answers. Default: under runs/.")
    ] = None,
    study: Annotated[
        Path | None, Option(help="A TOML file: consent, practice, replays, blocks, overlap.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8770,
) -> None:
    """Serve the 216-item human subset as a listening test."""
    from eartest.study.serve import listen

    listen(dataset, out=out, study=study, host=host, port=port)


@app.command()
def review(
    run: Annotated[Path, Argument(metavar="RUN")],
    reviewer: Annotated[
        str, Option(help="Your name or initials; each reviewer has their own labels.")
    ] = "reviewer",
    sample: Annotated[int, Option(min=1, help="How many replies.")] = 100,
    host: Host = "127.0.0.1",
    port: Port = 8771,
) -> None:
    """Label a sample of a run's replies yourself, without seeing the judges' verdicts."""
    from eartest.study.serve import review

    review(run, reviewer=reviewer, sample=sample, host=host, port=port)
