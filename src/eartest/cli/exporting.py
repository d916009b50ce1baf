"""The command that writes a dataset for other tools."""

from pathlib import Path
from typing import Unpack

import click

from eartest.cli.options import SelectionFlags, dataset_argument, out_argument, selection_flags
from eartest.cli.output import print_result


@click.command()
@dataset_argument
@out_argument
@click.option("--format", default="art", help="art (the official layout) or parquet.")
@selection_flags
def export(dataset: str, out: Path, format: str, **flags: Unpack[SelectionFlags]) -> None:
    """Write a dataset with its audio mixed, for other tools."""
    from eartest.datasets.export import export

    count = export(
        dataset,
        out,
        format=format,
        limit=flags["limit"],
        tasks=flags["tasks"],
        subset=flags["subset"],
        show_progress=True,
    )
    print_result(f"Wrote {count:,} items to {out}")
