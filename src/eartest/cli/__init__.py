"""The command line: it parses arguments, calls the library and prints.

A command imports the library only when it runs, which keeps `--help` quick.
"""

import io
import sys
import warnings

import click

from eartest.cli import bank, datasets, judging, people, results, running
from eartest.cli.output import say
from eartest.cli.parsing import Group
from eartest.errors import EartestError
from eartest.notes import NoteWarning
from eartest.signals import unwinding_on_termination


@click.group(
    cls=Group,
    commands=[
        running.run,
        running.suite,
        running.rerun,
        running.diagnose,
        running.stress,
        judging.judge,
        running.models,
        results.score,
        results.compare,
        results.report,
        results.predictions,
        results.responses,
        datasets.generate,
        datasets.show,
        datasets.export,
        datasets.audit,
        datasets.download,
        people.listen,
        people.review,
        bank.bank,
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "terminal_width": 100,
        "show_default": True,
    },
)
@click.version_option(package_name="eartest", message="%(version)s", help="Print the version.")
def app() -> None:
    """Test whether an audio language model can reason about what it hears.

    Try: eartest run baseline --limit 36
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, or else in `sys.argv`, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets every letter, whatever the code page. A terminal shows what it can.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")
    try:
        with unwinding_on_termination(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_where: say(f"Warning: {message}")
            warnings.simplefilter("always", NoteWarning)  # Whatever PYTHONWARNINGS says.
            app(arguments, prog_name="eartest")
    except (EartestError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
