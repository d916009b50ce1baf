"""Commands that fill a bank."""

import sys
from pathlib import Path

import click

from eartest.cli.output import print_result, say
from eartest.cli.parsing import PATH, Group

_bank_argument = click.argument("folder", metavar="BANK", type=PATH)
_replace_flag = click.option(
    "--replace", is_flag=True, help="A new bank replaces the bundled audio instead of extending it."
)


@click.group(cls=Group)
def bank() -> None:
    """Fill a bank with your own audio."""


@bank.command()
@_bank_argument
@click.argument(
    "source", type=PATH, help="A folder with a subfolder for each label, or a CSV file."
)
@click.option("--kind", help="sound, event, scene or tune, where the source does not say.")
@click.option("--facts", type=PATH, help="A CSV file of facts about the labels, as in things.csv.")
@click.option(
    "--licence", "--license", "licence", default="", help="Where the source does not say."
)
@click.option("--author", default="", help="Where the source does not say.")
@_replace_flag
@click.option("--skip-missing", is_flag=True, help="Pass over rows that are not recorded yet.")
def add(
    folder: Path,
    source: Path,
    kind: str | None,
    facts: Path | None,
    licence: str,
    author: str,
    replace: bool,
    skip_missing: bool,
) -> None:
    """Add recordings, making the bank if it is new. If any file is bad, nothing is added."""
    from eartest.authoring.add import add_to_bank

    result = add_to_bank(
        folder,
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
    print_result(f"Added {result.clips:,} clips to {folder}")


@bank.command()
@_bank_argument
@click.option(
    "--speaker",
    "speakers",
    metavar="NAME:GENDER",
    multiple=True,
    help="Someone who will record, such as ana:woman. May be repeated.",
)
@_replace_flag
def script(folder: Path, speakers: tuple[str, ...], replace: bool) -> None:
    """Print who must record which line, as a CSV file that `bank add` takes."""
    from eartest.authoring.script import bank_script

    print_result(bank_script(folder, speakers=speakers, replace=replace), end="")


@bank.command()
@_bank_argument
@click.option("--voice", help="A Piper voice for the questions: a hub name, a file or a folder.")
def speak(folder: Path, voice: str | None) -> None:
    """Synthesise the questions and lines that the bank lacks. Resumable."""
    from eartest.authoring.speak import speak_bank

    count = speak_bank(folder, voice=voice, show_progress=True)
    print_result(f"Spoke {count:,} clips. Next: eartest bank check {folder}")


@bank.command()
@_bank_argument
@click.option("--model", default="openai/whisper-base", help="A Whisper model.")
def check(folder: Path, model: str) -> None:
    """Keep speech only if Whisper hears its words, or its language.

    Resumable. Exits 1 if any is dropped.
    """
    from eartest.authoring.check import check_bank

    result = check_bank(folder, model=model, show_progress=True)
    for clip in result.rejected:
        print_result(
            f"Dropped {clip.speaker}: {clip.text!r}; heard {clip.heard_language} {clip.heard!r}"
        )
    print_result(f"Kept {result.kept:,} clips and dropped {len(result.rejected):,}.")
    if result.rejected:
        say("Speak or record those again, try a larger --model, or reword them.")
        sys.exit(1)


@bank.command()
@click.argument(
    "folder", metavar="[BANK]", type=PATH, required=False, help="Default: the bundled bank."
)
@click.option("--split", help="test or train. Default: the bundled test clips and all of your own.")
def show(folder: Path | None, split: str | None) -> None:
    """Say what a bank holds, which templates it supports, and what it lacks for the rest."""
    from eartest.authoring.show import bank_summary

    summary = bank_summary(folder, split=split)
    for kind, counts in summary.holds.items():
        each = ", ".join(f"{name} {count}" for name, count in counts.items())
        print_result(f"{kind} ({sum(counts.values()):,} clips): {each}")
    print_result(f"\nSupports {len(summary.supports)} templates: {' '.join(summary.supports)}")
    for name, reason in summary.lacks.items():
        print_result(f"{name} is off: {reason}.")
    for line in summary.to_do:
        print_result(line)
