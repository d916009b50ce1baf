"""Commands that fill a bank."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eartest.cli.options import templates_flag
from eartest.cli.output import print_result, say
from eartest.cli.parsing import PATH, Group

if TYPE_CHECKING:
    from eartest.authoring.corpora.importing import Imported

_MOST_NAMES_SHOWN = 60
_CAP = click.IntRange(min=1)
_bank_argument = click.argument("folder", metavar="BANK", type=PATH)
_replace_flag = click.option(
    "--replace", is_flag=True, help="A new bank replaces the bundled audio instead of extending it."
)


@click.group(cls=Group)
def bank() -> None:
    """Fill a bank with your own audio, or from a public corpus."""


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
def add(folder: Path, source: Path, **options: Any) -> None:
    """Add recordings, making the bank if it is new. If any file is bad, nothing is added."""
    from eartest.authoring.add import add_to_bank

    result = add_to_bank(folder, source, **options)
    for notice in result.notices:
        say(f"Notice: {notice}")
    print_result(f"Added {_clips(result.clips)} to {folder}")


@bank.command(name="import")
@_bank_argument
@click.argument(
    "source", metavar="FOLDER", type=PATH, help="The unpacked corpus, or one of its audio folders."
)
@click.option(
    "--layout",
    help="esc50, fsd50k, urbansound8k, librispeech, vctk or commonvoice. Default: what is found.",
)
@click.option("--per-label", type=_CAP, help="For sounds, the most clips of one label.")
@click.option("--per-speaker", type=_CAP, help="For speech, the most clips of one speaker.")
@click.option("--max-speakers", type=_CAP, help="For speech, the most speakers of one language.")
@_replace_flag
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and write nothing.")
def import_(folder: Path, source: Path, dry_run: bool, **options: Any) -> None:
    """Add a public corpus as it is published, making the bank if it is new. Resumable."""
    from eartest.authoring.corpora.importing import import_corpus

    result = import_corpus(folder, source, dry_run=dry_run, show_progress=True, **options)
    for notice in result.notices:
        say(f"Notice: {notice}")
    _print_import(result, folder, dry_run=dry_run)
    if result.tasks is None:
        print_result("Nothing was written. The import may yet find damaged or silent files.")
    else:
        _print_next_step(result.tasks, folder)


def _print_import(result: "Imported", folder: Path, *, dry_run: bool) -> None:
    imported, left_out = (
        ("Would import", "Would leave out") if dry_run else ("Imported", "Left out")
    )
    print_result(
        f"{imported} {_clips(result.clips)} from {result.layout} into {folder}"
        + _counts_by_name(result.added)
    )
    if result.already_there:
        print_result(f"The bank had {result.already_there:,} of its clips already.")
    if result.left_out:
        print_result(f"{left_out} {sum(each.files for each in result.left_out):,} of its files:")
    for reason, files, example in result.left_out:
        print_result(f"{files:>9,}  {reason}, such as {example}")


def _clips(count: int) -> str:
    return "1 clip" if count == 1 else f"{count:,} clips"


def _counts_by_name(counts: Mapping[str, int]) -> str:
    """The end of a sentence about clips."""
    shown = [f"{name} {count:,}" for name, count in sorted(counts.items())[:_MOST_NAMES_SHOWN]]
    if more := len(counts) - len(shown):
        shown.append(f"and {more:,} more")
    return f": {', '.join(shown)}." if shown else "."


def _print_next_step(tasks: list[str], folder: Path) -> None:
    named = shlex.quote(str(folder))
    if tasks:
        print_result(f"The bank's own audio supports these tasks: {', '.join(tasks)}.")
        print_result(f"Next: eartest generate my-set --bank {named} --only-own")
    else:
        print_result("The bank's own audio supports no task by itself yet.")
        print_result(f"Next: eartest bank show {named}")


@bank.command()
@_bank_argument
@click.argument("names", metavar="LABEL...", nargs=-1, help="Labels or speakers.")
@click.option(
    "--corpus",
    metavar="LAYOUT",
    help="Only clips that were imported from this corpus. With no LABEL, all of them.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
def remove(folder: Path, names: tuple[str, ...], corpus: str | None, dry_run: bool) -> None:
    """Delete the clips of some labels or speakers, or a whole import. Your files are untouched."""
    from eartest.authoring.remove import remove_from_bank

    result = remove_from_bank(folder, names, corpus=corpus, dry_run=dry_run)
    removed = "Would remove" if dry_run else "Removed"
    print_result(f"{removed} {_clips(result.clips)} from {folder}{_counts_by_name(result.by_name)}")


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
@templates_flag
@click.option("--asker", metavar="NAME", help="Have this speaker voice a set, for `run --asker`.")
@click.option("--dataset", help="The set that --asker is to ask. Default: the newest edition.")
def speak(folder: Path, **options: Any) -> None:
    """Synthesise the questions and lines that the bank lacks. Resumable."""
    from eartest.authoring.speak import speak_bank

    count = speak_bank(folder, show_progress=True, **options)
    print_result(f"Spoke {_clips(count)}. Next: eartest bank check {folder}")


@bank.command()
@_bank_argument
@click.option("--model", default="openai/whisper-base", help="A Whisper model.")
def check(folder: Path, model: str) -> None:
    """Keep speech only if Whisper hears its words, or its language.

    Speech from a corpus is not checked. Resumable. Exits 1 if any is dropped.
    """
    from eartest.authoring.check import check_bank

    result = check_bank(folder, model=model, show_progress=True)
    for clip in result.rejected:
        print_result(
            f"Dropped {clip.speaker}: {clip.text!r}; heard {clip.heard_language} {clip.heard!r}"
        )
    print_result(f"Kept {_clips(result.kept)} and dropped {len(result.rejected):,}.")
    if result.rejected:
        say("Speak or record those again, try a larger --model, or reword them.")
        sys.exit(1)


@bank.command()
@click.argument(
    "folder", metavar="[BANK]", type=PATH, required=False, help="Default: the bundled bank."
)
@click.option("--split", help="test or train. Default: what `generate` uses without --split.")
@click.option("--only-own", is_flag=True, help="Leave out all bundled audio but the questions.")
def show(folder: Path | None, split: str | None, only_own: bool) -> None:
    """Say what a bank holds, which templates it supports, and what it lacks for the rest."""
    from eartest.authoring.show import bank_summary

    summary = bank_summary(folder, split=split, only_own=only_own)
    for kind, counts in summary.holds.items():
        each = ", ".join(f"{name} {count}" for name, count in counts.items())
        print_result(f"{kind} ({_clips(sum(counts.values()))}): {each}")
    print_result(f"\nSupports {len(summary.supports)} templates: {' '.join(summary.supports)}")
    for name, reason in summary.lacks.items():
        print_result(f"{name} is off: {reason}.")
    for line in summary.to_do:
        print_result(line)
