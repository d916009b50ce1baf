"""Selective text inference: the words matter, and the voice says which ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from eartest.bank.facts import GENDERS, Line
from eartest.bank.store import Bank
from eartest.tasks.evidence import equal, man_and_woman, one_each, said_by_the
from eartest.tasks.known import is_known_topic, same_topic
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template


class OtherGender(Template):
    id = "sti_0"
    needs = "a man and a woman who have recorded the script's `person` lines"
    crossed = True

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "In the recording that follows, is the speaker talking about "
            "someone of the opposite gender?"
        )

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        return (
            one_each(bank, [speaker], [line])
            for speaker, line in product(bank.speakers(), bank.lines("person"))
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        clip = evidence[0].clip
        same = equal(bank.speaker(clip).gender, bank.line(clip).about)
        return None if same is None else not same


@dataclass
class WhoSaysIt(Template):
    """A man and a woman each say a line of one use; only one line is about the thing asked."""

    id: str
    use: str
    wording: str
    only: str = ""
    crossed = True

    def __post_init__(self) -> None:
        self.needs = f"a man and a woman who have recorded the script's `{self.use}` lines"

    def questions(self, bank: Bank) -> Iterable[Question]:
        said = [self.only] if self.only else sorted({line.about for line in bank.lines(self.use)})
        topics = [about for about in said if is_known_topic(bank.facts, about)]
        for gender, about in product(GENDERS, topics):
            text = self.wording.format(gender=gender, about=about.replace("_", " "))
            yield Question(f"Two people speak next. {text}", {"gender": gender, "about": about})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Line, Line]]:
        lines = bank.lines(self.use)
        return [
            (a, b)
            for a in lines
            if a.about == slots["about"]
            for b in lines
            if b.about != slots["about"]
        ]

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Line, Line]) -> Iterable[Candidate]:
        return man_and_woman(bank, pool)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        line = said_by_the(bank, slots["gender"], evidence)
        return None if line is None else same_topic(bank.facts, line.about, slots["about"])


TEMPLATES = [
    OtherGender(),
    WhoSaysIt("sti_1", "subject", "Does the {gender} talk about {about}?"),
    WhoSaysIt(
        "sti_2", "quiz", "Is {about} the right answer to the question that the {gender} asks?"
    ),
    WhoSaysIt(
        "sti_3",
        "figure",
        "Does the {gender} talk about a famous person from history?",
        only="historical",
    ),
]
