"""Cross-recording speaker identification. The two recordings never share words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations, product

from eartest.bank.facts import Line, Speaker
from eartest.bank.store import Bank
from eartest.tasks.evidence import Dialogue, dialogues, genders, one_each, speech, with_next
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template

_MIXED_COUPLE_EVERY = 6


def _voices(evidence: Evidence) -> list[list[str]]:
    return [[clip.speaker for clip in recording.clips] for recording in evidence]


class _Voices(Template):
    needs = "three speakers who have recorded the neutral lines and dialogues"

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return genders(bank, yes) == genders(bank, no)


@dataclass
class SamePerson(_Voices):
    id: str
    wording: str

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(self.wording)

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Line, Line]]:
        return with_next(bank.lines("neutral"), 15)

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Line, Line]) -> Iterable[Candidate]:
        return (one_each(bank, speakers, pool) for speakers in product(bank.speakers(), repeat=2))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return evidence[0].clip.speaker == evidence[1].clip.speaker


class SamePeople(_Voices):
    id = "crsi_2"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two conversations follow. Are the same two people speaking in both of them?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Dialogue, Dialogue]]:
        return with_next(dialogues(bank), 7)

    def candidates(
        self, bank: Bank, slots: Slots, pool: tuple[Dialogue, Dialogue]
    ) -> Iterable[Candidate]:
        couples = list(permutations(bank.speakers(), 2))
        return product(
            *([speech(bank, couple, dialogue) for couple in couples] for dialogue in pool)
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = _voices(evidence)
        return set(first) == set(second)


OrderPool = tuple[tuple[Dialogue, Dialogue], tuple[Speaker, Speaker]]


class SameOrder(_Voices):
    id = "crsi_3"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two conversations follow. Do the two people speak in the same order in both of them?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[OrderPool]:
        # The order of a man and a woman is easy to tell, so such couples are kept rare.
        return [
            (talks, (first, second))
            for index, talks in enumerate(with_next(dialogues(bank), 7))
            for first, second in permutations(bank.speakers(), 2)
            if first.gender == second.gender or index % _MIXED_COUPLE_EVERY == 0
        ]

    def candidates(self, bank: Bank, slots: Slots, pool: OrderPool) -> Iterable[Candidate]:
        (first, second), couple = pool
        return (
            (speech(bank, couple, first), speech(bank, order, second))
            for order in permutations(couple)
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = _voices(evidence)
        return first == second if set(first) == set(second) else None


TEMPLATES = [
    SamePerson("crsi_0", "Two recordings follow. Is the same person speaking in both of them?"),
    SamePerson("crsi_1", "Do the two recordings that follow have the same speaker?"),
    SamePeople(),
    SameOrder(),
]
