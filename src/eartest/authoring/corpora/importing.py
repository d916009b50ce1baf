"""Importing a public corpus into a bank. A file that cannot serve is left out and counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from eartest.authoring.corpora.choosing import (
    Omission,
    Omissions,
    Queues,
    Wanted,
    choose_sounds,
    choose_speech,
)
from eartest.authoring.corpora.entries import Entry, Layout
from eartest.authoring.corpora.finding import Copy, find_corpus
from eartest.authoring.corpora.intake import Filler, Intake
from eartest.authoring.editing import adding_to, open_or_blank
from eartest.authoring.show import own_tasks
from eartest.bank.fact_tables import SPEAKERS, THINGS
from eartest.bank.store import Bank, open_bank
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.notes import Note, some_of, tell
from eartest.progress import progress


@dataclass(frozen=True)
class Imported:
    """What `import_corpus` did, or would do."""

    layout: str
    added: dict[str, int]
    already_there: int
    left_out: list[Omission]
    notices: list[Note]
    tasks: list[str] | None

    @property
    def clips(self) -> int:
        return sum(self.added.values())


def import_corpus(
    bank: PathLike,
    folder: PathLike,
    *,
    layout: str | None = None,
    per_label: int | None = None,
    per_speaker: int | None = None,
    max_speakers: int | None = None,
    replace: bool = False,
    dry_run: bool = False,
    show_progress: bool = False,
) -> Imported:
    """Add a public corpus to a bank, with its labels or speakers and each clip's credit.

    The bank is made if it is new. An import that is interrupted goes on where it stopped, one
    that is repeated changes nothing, and one with a higher cap adds the difference.

    Args:
        bank: The bank's folder.
        folder: The unpacked corpus, a folder above it, or one of its audio folders for that part.
        layout: `esc50`, `fsd50k`, `urbansound8k`, `librispeech`, `vctk` or `commonvoice`. The
            default is the one that is found.
        per_label: For sounds, the most clips that one label gets from this corpus.
        per_speaker: For speech, the most clips of one speaker. Texts that many speakers share,
            and that take about 2 to 6 s, come first.
        max_speakers: For speech, the most speakers of each language. They are chosen to differ in
            gender, age and accent.
        replace: Whether a new bank replaces the bundled audio instead of extending it.
        dry_run: Whether to read only tables and the headers of files, and write nothing.
        show_progress: Whether to show progress on stderr.

    Returns:
        The `layout`; the number of new `clips`, which `added` gives by label or speaker; the
        number that were `already_there`; what was `left_out`, each with its `reason`, number of
        `files` and an `example`; `notices` for the bank's owner; and the `tasks` that the bank's
        own audio supports afterwards, which is None in a dry run.

    Raises:
        EartestError: If there is no such corpus in the folder, one of its tables is missing or
            unreadable, none of its files can serve, a cap does not suit it, or it would give more
            than 100,000 clips.
    """
    bank_folder, omissions = Path(bank), Omissions()
    copies = find_corpus(Path(folder), layout)
    corpus = copies[0].layout
    cap = _cap_for(corpus, per_label=per_label, per_speaker=per_speaker, max_speakers=max_speakers)
    before = open_or_blank(bank_folder, replaces=replace)
    tell(Note(f"Reading the tables of {corpus.title}."), show_progress=show_progress)
    queues = _choose(copies, before, omissions, cap=cap, max_speakers=max_speakers)
    if not queues:
        raise _nothing_serves(folder, omissions)

    if dry_run:
        filler = Filler(corpus, before.clips.values(), cap, omissions)
        with progress("Reading headers", filler.steps(queues), show_progress) as advance:
            filler.fill(queues, take=lambda wanted: None, advance=advance)
    else:
        with adding_to(bank_folder, replaces=replace) as editor:
            filler = Filler(corpus, editor.clips.values(), cap, omissions)
            intake = Intake(editor, corpus, before.facts)
            editor.remove_leftovers()
            intake.mend_credits(queues)
            try:
                with progress("Importing", filler.steps(queues), show_progress) as advance:
                    filler.fill(queues, take=intake.take, advance=advance)
            finally:
                intake.save()
    if not filler.added and not filler.already_there:
        raise _nothing_serves(folder, omissions)

    files = [wanted for name in filler.added for wanted in queues[name]]
    of_absent_files = [notice for copy in copies for notice in corpus.notices(copy.root)]
    notices = of_absent_files or list(_notices_of_credits(files))
    notices += _notices_of_facts(bank_folder, before, files)
    return Imported(
        layout=corpus.name,
        added=filler.added,
        already_there=filler.already_there,
        left_out=omissions.commonest_first(),
        notices=list(map(Note, notices)),
        tasks=None if dry_run else own_tasks(open_bank(bank_folder)),
    )


def _cap_for(
    corpus: Layout, *, per_label: int | None, per_speaker: int | None, max_speakers: int | None
) -> int | None:
    """The most clips of one label or speaker."""
    caps = {"--per-label": per_label, "--per-speaker": per_speaker, "--max-speakers": max_speakers}
    suitable = ("--per-speaker", "--max-speakers") if corpus.is_speech else ("--per-label",)
    for option, cap in caps.items():
        if cap is not None and option not in suitable:
            raise EartestError(
                f"{option} does not apply to {corpus.title}. Use {' or '.join(suitable)}."
            )
        if cap is not None and cap < 1:
            raise EartestError(f"{option} is {cap}. Give 1 or more, or leave it out for no cap.")
    return per_speaker or per_label


def _choose(
    copies: Sequence[Copy],
    bank: Bank,
    omissions: Omissions,
    *,
    cap: int | None,
    max_speakers: int | None,
) -> Queues:
    def read_entries() -> Iterator[Entry]:
        for copy in copies:
            yield from copy.entries()

    corpus, known = copies[0].layout, bank.facts.speakers
    if not corpus.is_speech:
        return choose_sounds(read_entries(), bank.facts, omissions, cap=cap)
    queues = choose_speech(
        read_entries, omissions, cap=cap, max_speakers=max_speakers, imported=known
    )
    for name in queues:
        if name in known and known[name].corpus != corpus.name:
            raise EartestError(
                f"The bank has a speaker called {name!r} who was not imported from "
                f"{corpus.title}. Remove them with `eartest bank remove`, or use another bank."
            )
    return queues


def _nothing_serves(folder: PathLike, omissions: Omissions) -> EartestError:
    reasons = "; ".join(
        f"{each.reason} ({each.files:,}, such as {each.example})"
        for each in omissions.commonest_first()
    )
    found = f"every file was left out: {reasons}" if reasons else "it holds no audio"
    return EartestError(
        f"Nothing was imported from {folder}, since {found}. Check that it is unpacked whole."
    )


def _notices_of_credits(files: Sequence[Wanted]) -> Iterator[str]:
    """For a file of credits that is there, but is cut short."""
    entries = (wanted.entry for wanted in files)
    if uncredited := [entry.name for entry in entries if not (entry.author and entry.licence)]:
        yield (
            f"The corpus gives no author or no licence for {some_of(uncredited)}. "
            "Unpack its credits again, and repeat the import."
        )


def _notices_of_facts(folder: Path, bank: Bank, files: Sequence[Wanted]) -> Iterator[str]:
    labels = {wanted.label for wanted in files if wanted.kind in ("sound", "scene")}
    if bare := sorted(name for name in labels if not bank.facts.describes(name)):
        yield f"No facts are known about {some_of(bare)}. Fill them in at {folder / THINGS.file}."
    newcomers = {wanted.entry.speaker for wanted in files if wanted.entry.speaker}
    if unsaid := sorted(
        each.speaker for each in newcomers if not bank.facts.speakers.get(each.speaker, each).gender
    ):
        yield (
            f"The corpus gives no gender for {some_of(unsaid)}, so no question asks about it. "
            f"If you know it, fill it in at {folder / SPEAKERS.file}."
        )
