"""Commands that fill a bank."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eartest.cli.options import say

app = typer.Typer(
    help="Fill a bank with your own audio.", no_args_is_help=True, rich_markup_mode=None
)

BankFolder = Annotated[Path, Argument(metavar="BANK")]
Replace = Annotated[
    bool, Option("--replace", help="A new bank replaces the bundled audio instead of extending it.")
]


@app.command()
def add(
    bank: BankFolder,
    source: Annotated[
        Path,
        Argument(metavar="SOURCE", help="A folder with a subfolder for each label, or a CSV file."),
    ],
    kind: Annotated[
        str | None, Option(help="sound, event, scene or tune, where the source does not say.")
    ] = None,
    facts: Annotated[
        Path | None, Option(help="A CSV file of facts about the labels, as in things.csv.")
    ] = None,
    licence: Annotated[
        str, Option("--licence", "--license", help="Where the source does not say.")
    ] = "",
    author: Annotated[str, Option(help="Where the source does not say.")] = "",
    replace: Replace = False,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Pass over rows that are not recorded yet.")
    ] = False,
) -> None:
    """Add recordings, making the bank if it is new. If any file is bad, nothing is added."""
    from eartest.authoring.add import add_to_bank

    result = add_to_bank(
        bank,
        source,
        kind=kind,
        facts=facts,
        licence=licence,
        author=author,
        replace=replace,
        skip_missing=skip_missing,
    )
    for notice in result.notices:
        say(f"Notice: {notice}")
    print(f"Added {result.clips:,} clips to {bank}")


@app.command()
def script(
    bank: BankFolder,
    speaker: Annotated[
        list[str] | None,
        Option(
            metavar="NAME:GENDER",
            help="Someone who will record, such as ana:woman. May be repeated.",
        ),
    ] = None,
    replace: Replace = False,
) -> None:
    """Print who must record which line, as a CSV file that `bank add` takes."""
    from eartest.authoring.script import bank_script

    print(bank_script(bank, speakers=speaker or (), replace=replace), end="")


@app.command()
def speak(
    bank: BankFolder,
    voice: Annotated[
        str | None, Option(help="A Piper voice for the questions: a hub name, a file or a folder.")
    ] = None,
) -> None:
    """Synthesise the questions and lines that the bank lacks. Resumable."""
    from eartest.authoring.speak import speak_bank

    print(
        f"Spoke {speak_bank(bank, voice=voice, show_progress=True):,} clips. Next: eartest bank check {bank}"
    )


@app.command()
def check(
    bank: BankFolder, model: Annotated[str, Option(help="A Whisper model.")] = "openai/whisper-base"
) -> None:
    """Keep speech only if Whisper hears its words, or its language. Resumable. Exits 1 if any is dropped."""
    from eartest.authoring.check import check_bank

    result = check_bank(bank, model=model, show_progress=True)
    for clip in result.rejected:
        print(f"Dropped {clip.speaker}: {clip.text!r}; heard {clip.heard_language} {clip.heard!r}")
    print(f"Kept {result.kept:,} clips and dropped {len(result.rejected):,}.")
    if result.rejected:
        say("Speak or record those again, try a larger --model, or reword them.")
        raise typer.Exit(1)


@app.command()
def show(
    bank: Annotated[
        Path | None, Argument(metavar="[BANK]", help="Default: the bundled bank.")
    ] = None,
) -> None:
    """Say what a bank holds, which templates it supports, and what it lacks for the rest."""
    from eartest.authoring.show import bank_summary

    summary = bank_summary(bank)
    for kind, counts in summary.holds.items():
        print(
            f"{kind} ({sum(counts.values()):,} clips): "
            + ", ".join(f"{name} {n}" for name, n in counts.items())
        )
    print(f"\nSupports {len(summary.supports)} templates: {' '.join(summary.supports)}")
    for line in (
        *(f"{name} is off: {reason}." for name, reason in summary.lacks.items()),
        *summary.to_do,
    ):
        print(line)
