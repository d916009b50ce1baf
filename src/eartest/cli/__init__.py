"""The command line: it parses arguments, calls the library and prints. Commands import the library when they run."""

import io
import sys
from typing import Annotated

import typer

from eartest.cli import bank, datasets, people, results, running
from eartest.errors import EartestError

app = typer.Typer(
    help="Test whether an audio language model can reason about what it hears. Try: eartest run baseline --limit 18",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 100},
)
for group in (running, results, datasets, people):
    app.add_typer(group.app)
app.add_typer(bank.app, name="bank")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("eartest"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="replace"
        )  # A reply may hold characters that the terminal cannot show.
    try:
        app(arguments, prog_name="eartest")
    except (EartestError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
