"""Speech features comparison: accent, gender and age, against the words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations, product

from eartest.bank.facts import GENDERS, Line, Speaker
from eartest.bank.store import Bank
from eartest.tasks.evidence import both, equal, for_each, genders, one_each, said_by_the, with_next
from eartest.tasks.template import Candidate, Evidence, Question, Slots, Template

_REPEATS = (
    "Two recordings follow. Is the second one spoken {}, and does it "
    "have the same words as the first?"
)


def _same_words(evidence: Evidence) -> bool:
    return evidence[0].clip.text == evidence[1].clip.text


class Accent(Template):
    id = "sfc_0"
    needs = "speakers with two known accents"

    def questions(self, bank: Bank) -> Iterable[Question]:
        counts = Counter(speaker.accent for speaker in self._second_voices(bank) if speaker.accent)
        for accent, _ in counts.most_common()[1:]:  # The usual accent is the contrast.
            article = "an" if accent[0] in "AEIO" else "a"
            yield Question(_REPEATS.format(f"with {article} {accent} accent"), {"accent": accent})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Speaker, Line]]:
        return list(product(bank.speakers(), bank.lines("neutral")))

    def candidates(
        self, bank: Bank, slots: Slots, pool: tuple[Speaker, Line]
    ) -> Iterable[Candidate]:
        first, line = pool
        return (
            one_each(bank, (first, other), (line, line))
            for other in self._second_voices(bank)
            if other != first
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        accent = bank.speaker(evidence[1].clip).accent
        return both(
            _same_words(evidence), bank.facts.same(accent.casefold(), slots["accent"].casefold())
        )

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return genders(bank, yes) == genders(bank, no)

    @staticmethod
    def _second_voices(bank: Bank) -> list[Speaker]:
        """Voices set aside for this share an engine, so that it does not give the accent away."""
        return bank.speakers("accent") or bank.speakers()


class RepeatedByGender(Template):
    id = "sfc_1"
    needs = "a man, a woman and a third speaker who have recorded the neutral lines"

    def questions(self, bank: Bank) -> Iterable[Question]:
        return for_each(_REPEATS.format("by a {}"), "gender", GENDERS)

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Line]:
        return bank.lines("neutral")

    def candidates(self, bank: Bank, slots: Slots, pool: Line) -> Iterable[Candidate]:
        return (
            one_each(bank, speakers, (pool, pool)) for speakers in permutations(bank.speakers(), 2)
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return both(_same_words(evidence), equal(genders(bank, evidence)[1], slots["gender"]))


class _TwoLines(Template):
    needs = "three speakers, of both genders, who have recorded the neutral lines"

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Line, Line]]:
        return with_next(bank.lines("neutral"), 7)


@dataclass
class SameTrait(_TwoLines):
    id: str
    trait: str
    wording: str

    def __post_init__(self) -> None:
        self.needs = (
            f"three speakers whose `{self.trait}` is known, and the same for just two of them"
        )

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(f"Two people speak next. {self.wording}")

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Line, Line]) -> Iterable[Candidate]:
        return (one_each(bank, speakers, pool) for speakers in permutations(bank.speakers(), 2))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return equal(*(getattr(bank.speaker(recording.clip), self.trait) for recording in evidence))


class _ThreeSpeakers(_TwoLines):
    """Either the second or the third speaker repeats the first."""

    crossed = True

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Line, Line]) -> Iterable[Candidate]:
        for rest, speakers in product(permutations(pool), permutations(bank.speakers(), 3)):
            yield one_each(bank, speakers, (pool[0], *rest))


class WhoRepeats(_ThreeSpeakers):
    id = "sfc_4"

    def questions(self, bank: Bank) -> Iterable[Question]:
        wording = "Three people speak next. Does the {} repeat what the first of those three says?"
        return for_each(wording, "gender", GENDERS)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        line = said_by_the(bank, slots["gender"], evidence)
        if line is None or genders(bank, evidence)[0] == slots["gender"]:
            return None
        return line.text == evidence[0].clip.text


class RepeatersMatch(_ThreeSpeakers):
    id = "sfc_5"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Three people speak next. Are the two who say the same words of the same gender?"
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        alike = [pair for pair in combinations(evidence, 2) if _same_words(pair)]
        return equal(*genders(bank, alike[0])) if len(alike) == 1 else None


TEMPLATES = [
    Accent(),
    RepeatedByGender(),
    SameTrait("sfc_2", "gender", "Are they of the same gender?"),
    SameTrait(
        "sfc_3",
        "age",
        "Are they in the same age group: both children, both adults, or both elderly?",
    ),
    WhoRepeats(),
    RepeatersMatch(),
]
