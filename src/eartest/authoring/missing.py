"""What is still to be spoken in a bank, and by whom."""

from itertools import product
from typing import Literal, NamedTuple

from eartest.bank.facts import Speaker
from eartest.bank.store import Bank
from eartest.generation.pairing import has_items
from eartest.tasks.registry import all_templates


class Cue(NamedTuple):
    """Words for a speaker to record."""

    kind: Literal["question", "speech"]
    speaker: Speaker
    text: str


def missing_lines(bank: Bank) -> list[Cue]:
    """Twins need the same words from several people, so each English speaker says every line."""
    wanted = [
        *product(bank.speakers(), bank.facts.lines.values()),
        *product(bank.speakers("accent"), bank.lines("neutral")),
    ]
    return [
        Cue(kind="speech", speaker=speaker, text=line.text)
        for speaker, line in wanted
        if bank.said(speaker, line) is None
    ]


def missing_questions(bank: Bank) -> list[str]:
    """The questions that have evidence for both answers, but no recording."""
    texts = [
        question.text
        for template in all_templates().values()
        for question in template.questions(bank)
        if bank.question(question.text) is None and has_items(bank, template, question)
    ]
    return list(dict.fromkeys(texts))
