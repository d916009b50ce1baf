"""The command that writes a dataset for other tools."""

from pathlib import Path
from typing import Any

import click

from eartest.cli.options import dataset_argument, out_argument, selection_flags
from eartest.cli.output import print_result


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
