"""Speech features comparison: accent, gender and age, against the words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

from eartest.bank.facts import GENDERS, Line, Speaker
from eartest.bank.store import Bank
from eartest.tasks.evidence import (
    cast,
    equal,
    for_each,
    genders,
    one_each,
    spoken_by_the,
    with_next,
)
from eartest.tasks.free_speech import Alike, Picker, TakesFreeSpeech, Voices, in_a_row
from eartest.tasks.known import known_accent, same_accent
from eartest.tasks.template import Candidate, Evidence, Question, Slots

_ABOUT_THE_REPEATER = (
    "Three people speak next, and one of them repeats the words of the first. {} the one who "
    "repeats them {}?"
)


def _line_pairs(bank: Bank) -> list[tuple[Line, Line]]:
    return with_next(bank.lines("neutral"), 7)


def _repeater(bank: Bank, evidence: Evidence) -> Speaker | None:
    """The later speaker who says the first one's words, if there is exactly one."""
    first, *later = (recording.clip for recording in evidence)
    repeats = [clip for clip in later if clip.text == first.text]
    return bank.speaker(repeats[0]) if len(repeats) == 1 else None


def _contrasted(picker: Picker, trait: str, value: str = "") -> Alike:
    """Like clips by two speakers who differ in a trait. One has `value`, if that is given."""
    groups = picker.voices.with_trait(trait)
    value = value or picker.one_of(list(groups))  # So that a rare age comes up as often as any.

    def differs(other: Speaker) -> bool:
        if trait == "accent":
            return same_accent(picker.bank.facts, other.accent, value) is False
        return equal(getattr(other, trait), value) is False

    return picker.alike(picker.speaker(groups.get(value, [])), differs)


@dataclass
class SameTrait(TakesFreeSpeech):
    id: str
    trait: str
    wording: str

    def __post_init__(self) -> None:
        self.needs = f"two speakers of one `{self.trait}` in speakers.csv, and a third of another"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(f"Two people speak next. {self.wording}")

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Line, Line]]:
        return _line_pairs(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Line, Line]) -> Iterable[Candidate]:
        known = [speaker for speaker in cast(bank, pool) if getattr(speaker, self.trait)]
        return (one_each(bank, speakers, pool) for speakers in permutations(known, 2))

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        seconds = _contrasted(picker, self.trait)
        value = getattr(picker.bank.speaker(seconds.one), self.trait)
        speaker = picker.speaker(picker.voices.with_trait(self.trait)[value], besides=seconds)
        first = picker.clip(speaker.speaker, besides=seconds)
        return [in_a_row(first, second) for second in seconds]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = (bank.speaker(recording.clip) for recording in evidence)
        return equal(getattr(first, self.trait), getattr(second, self.trait))


class _ThreePool(NamedTuple):
    first_speaker: Speaker
    repeated: Line
    other: Line


class _ThreeSpeakers(TakesFreeSpeech):
    """The second or the third speaker repeats the first, so the words say whom to listen to."""

    needs = "three speakers, of both genders, who say the same two sentences"
    crossed = True
    trait = "gender"
    """What the second and the third speaker differ in."""

    def later_speakers(self, bank: Bank, lines: Sequence[Line]) -> list[Speaker]:
        return [speaker for speaker in cast(bank, lines) if speaker.gender]

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_ThreePool]:
        return [
            _ThreePool(speaker, repeated, other)
            for repeated, other in _line_pairs(bank)
            for speaker in cast(bank, [repeated])
        ]

    def candidates(self, bank: Bank, slots: Slots, pool: _ThreePool) -> Iterable[Candidate]:
        lines = (pool.repeated, pool.other)
        others = [s for s in self.later_speakers(bank, lines) if s is not pool.first_speaker]
        for later_lines in permutations(lines):
            for later in permutations(others, 2):
                yield one_each(bank, (pool.first_speaker, *later), (pool.repeated, *later_lines))

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        repeated = _contrasted(picker, self.trait, slots.get(self.trait, ""))
        other = picker.another_sentence(repeated)
        first = picker.third_reading(repeated)
        return [
            in_a_row(first, *later)
            for two_clips in ((repeated.one, other.other), (repeated.other, other.one))
            for later in permutations(two_clips)
        ]


class RepeatedWithAccent(_ThreeSpeakers):
    id = "sfc_0"
    needs = "three speakers, with two known accents, who say the same two sentences"
    trait = "accent"

    def usable(self, voices: Voices) -> Voices | None:
        return voices if voices.with_trait("language").keys() == {"english"} else None

    def later_speakers(self, bank: Bank, lines: Sequence[Line]) -> list[Speaker]:
        speakers = cast(bank, lines) + cast(bank, lines, use="accent")
        return [speaker for speaker in speakers if known_accent(bank.facts, speaker.accent)]

    def _accents(self, bank: Bank) -> list[str]:
        return sorted({known_accent(bank.facts, s.accent) for s in self.later_speakers(bank, [])})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_ThreePool]:
        """An accent may be heard only in free speech. Then there is nothing to list."""
        return super().pools(bank, slots) if slots["accent"] in self._accents(bank) else []

    def questions(self, bank: Bank) -> Iterable[Question]:
        for accent in self._accents(bank):
            article = "an" if accent[0] in "AEIO" else "a"
            text = _ABOUT_THE_REPEATER.format("Does", f"have {article} {accent} accent")
            yield Question(text, {"accent": accent})

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        repeater = _repeater(bank, evidence)
        if repeater is None:
            return None
        return same_accent(bank.facts, repeater.accent, slots["accent"])


class RepeatedByGender(_ThreeSpeakers):
    id = "sfc_1"

    def questions(self, bank: Bank) -> Iterable[Question]:
        return for_each(_ABOUT_THE_REPEATER.format("Is", "a {}"), "gender", GENDERS)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        repeater = _repeater(bank, evidence)
        return None if repeater is None else equal(repeater.gender, slots["gender"])


class WhoRepeats(_ThreeSpeakers):
    id = "sfc_4"

    def questions(self, bank: Bank) -> Iterable[Question]:
        wording = "Three people speak next. Does the {} repeat what the first of those three says?"
        return for_each(wording, "gender", GENDERS)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        clip = spoken_by_the(bank, slots["gender"], evidence)
        if clip is None or genders(bank, evidence)[0] == slots["gender"]:
            return None
        return clip.text == evidence[0].clip.text


class RepeatersMatch(_ThreeSpeakers):
    id = "sfc_5"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Three people speak next. Are the two who say the same words of the same gender?"
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        alike = [(a, b) for a, b in combinations(evidence, 2) if a.clip.text == b.clip.text]
        return equal(*genders(bank, alike[0])) if len(alike) == 1 else None


TEMPLATES = [
    RepeatedWithAccent(),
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
