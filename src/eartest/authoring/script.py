"""What is still to be spoken in a bank, and by whom."""

from typing import Literal, NamedTuple

from eartest.bank.facts import Speaker
from eartest.bank.store import Bank
from eartest.datasets.twins import has_items
from eartest.tasks.registry import all_templates


class Cue(NamedTuple):
    kind: Literal["question", "speech"]
    speaker: Speaker
    text: str


def missing_lines(bank: Bank) -> list[Cue]:
    """Twins need the same words from several people, so every English speaker records every line."""
    wanted = [(speaker, line) for speaker in bank.speakers() for line in bank.facts.lines.values()]
    wanted += [(speaker, line) for speaker in bank.speakers("accent") for line in bank.lines("neutral")]
    return [Cue("speech", speaker, line.text) for speaker, line in wanted if bank.said(speaker, line) is None]


def missing_questions(bank: Bank) -> list[str]:
    """The questions that have evidence for both answers, but no recording."""
    return list(
        dict.fromkeys(
            question.text
            for template in all_templates().values()
            for question in template.questions(bank)
            if bank.question(question.text) is None and has_items(bank, template, question)
        )
    )
