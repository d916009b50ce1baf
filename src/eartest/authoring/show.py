"""What a bank holds, supports and lacks."""

from collections import Counter, defaultdict
from typing import NamedTuple

from eartest.authoring.missing import missing_lines, missing_questions, unchecked_speech
from eartest.bank.store import Bank, open_bank
from eartest.files import PathLike
from eartest.generation.drawing import shortfall, voiced_families
from eartest.generation.own_clips import own_evidence, own_part
from eartest.ordering import grouped
from eartest.tasks.registry import all_templates


class BankSummary(NamedTuple):
    """What `bank_summary` finds."""

    holds: dict[str, dict[str, int]]
    supports: list[str]
    lacks: dict[str, str]
    to_do: list[str]


def bank_summary(
    bank: PathLike | None = None, *, split: str | None = None, only_own: bool = False
) -> BankSummary:
    """Say what a bank holds, which templates it supports, and what it lacks for the rest.

    Args:
        bank: The bank's folder, or None for the bundled bank.
        split: `test` or `train`, or None for the bundled test clips and all of the user's own.
        only_own: Leave out all bundled audio but the spoken questions, as `generate` can.

    Returns:
        `holds` counts the clips of each kind by label, speaker or corpus. `supports` lists the
        templates that yield items, and `lacks` gives the reason for each of the others. `to_do`
        says what is left to record, check or fill in, in either split.

    Raises:
        EartestError: If the folder is not a bank, its index or one of its tables is faulty, there
            is no such split, or `only_own` leaves no clips.
    """
    opened = open_bank(bank)
    view = opened.in_split(split)
    if only_own:
        view = own_part(view)
    supports, lacks = [], {}
    for name, template in all_templates().items():
        if next(voiced_families(view, template), None) is None:
            lacks[name] = shortfall(view, template)
        else:
            supports.append(name)
    return BankSummary(
        holds=_count_clips(view), supports=supports, lacks=lacks, to_do=_to_do(opened)
    )


def own_tasks(bank: Bank) -> list[str]:
    """The tasks that yield items when the questions are the only bundled audio."""
    view = bank.in_split(None)
    if not own_evidence(view):  # As when every clip is a copy of one that is kept for training.
        return []
    view = own_part(view)
    by_task = grouped(all_templates().values(), lambda template: template.task)
    return [
        task
        for task, templates in by_task.items()
        if any(next(voiced_families(view, template), None) for template in templates)
    ]


def _count_clips(bank: Bank) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    spoken_as = _speakers_as_shown(bank)
    for clip in bank.of_kind("sound", "scene", "tune", "speech", "question"):
        kind = "event" if clip.countable else clip.kind
        counts[kind][spoken_as[clip.speaker] if clip.speaker else clip.label] += 1
    return {kind: dict(by_name) for kind, by_name in counts.items()}


def _speakers_as_shown(bank: Bank) -> dict[str, str]:
    """A corpus may have thousands of speakers, so those of one language are counted together."""
    heard = {bank.speaker(clip) for clip in bank.of_kind("speech", "question")}
    sizes = Counter((speaker.corpus, speaker.language) for speaker in heard)
    shown = {}
    for speaker in heard:
        size = sizes[speaker.corpus, speaker.language]
        is_one_of_many = speaker.corpus and size > 1
        name = f"{size:,} speakers of {speaker.corpus}" if is_one_of_many else speaker.speaker
        shown[speaker.speaker] = f"{name} ({speaker.language})"
    return shown


def _to_do(bank: Bank) -> list[str]:
    to_do = []
    if questions := missing_questions(bank):
        to_do.append(
            f"{len(questions):,} questions are not voiced: `eartest bank speak`, or record them"
        )
    if lines := missing_lines(bank):
        to_do.append(f"{len(lines):,} lines are not recorded: `eartest bank script` lists them")
    if unchecked := unchecked_speech(bank, bank.clips.values()):
        to_do.append(f"{len(unchecked):,} spoken clips are unchecked: `eartest bank check`")
    heard = {clip.label for clip in bank.of_kind("sound", "scene")}
    if labels := sorted(label for label in heard if not bank.facts.describes(label)):
        to_do.append(f"{len(labels):,} labels have no facts in things.csv: {', '.join(labels)}")
    if languages := bank.facts.unknown_languages():
        to_do.append(
            f"No item contrasts these unknown languages with another: {', '.join(languages)}. "
            "Correct them in speakers.csv, or give each a country in countries.csv"
        )
    return to_do
