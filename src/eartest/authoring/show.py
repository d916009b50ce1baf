"""What a bank holds, supports and lacks."""

from collections import Counter
from typing import NamedTuple

from eartest.authoring.script import missing_lines, missing_questions
from eartest.bank.facts import Thing
from eartest.bank.store import open_bank
from eartest.files import PathLike
from eartest.generation.drawing import shortfall, supply
from eartest.tasks.registry import all_templates


class BankSummary(NamedTuple):
    holds: dict[str, dict[str, int]]
    supports: list[str]
    lacks: dict[str, str]
    to_do: list[str]


def bank_summary(bank: PathLike | None = None) -> BankSummary:
    opened = open_bank(bank)
    holds: dict[str, Counter[str]] = {}
    for clip in opened.of_kind("sound", "scene", "tune", "speech", "question"):
        who = clip.speaker and f"{clip.speaker} ({opened.speaker(clip).language})"
        holds.setdefault("event" if clip.countable else clip.kind, Counter())[
            who or clip.label
        ] += 1
    templates = all_templates()
    lacks = {
        name: shortfall(opened, t)
        for name, t in templates.items()
        if next(supply(opened, t), None) is None
    }
    clips = opened.of_kind("sound", "scene")
    blank = sorted(
        {clip.label for clip in clips if opened.thing(clip) in (Thing(clip.label), Thing(""))}
    )
    unchecked = sum(not clip.checked_by for clip in opened.of_kind("speech", "question"))
    counts = {
        "questions are not voiced: `eartest bank speak`, or record them": len(
            missing_questions(opened)
        ),
        "lines are not recorded: `eartest bank script` lists them": len(missing_lines(opened)),
        "spoken clips are unchecked: `eartest bank check`": unchecked,
        f"labels have no facts in things.csv: {', '.join(blank)}": len(blank),
    }
    to_do = [f"{count:,} {what}" for what, count in counts.items() if count]
    return BankSummary(
        {k: dict(v) for k, v in holds.items()},
        [name for name in templates if name not in lacks],
        lacks,
        to_do,
    )
