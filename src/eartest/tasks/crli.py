"""Cross-recording language identification. Questions ask where a language comes from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from eartest.bank.clips import Clip
from eartest.bank.facts import Country
from eartest.bank.store import Bank
from eartest.tasks.evidence import can_tell_apart
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template


def _by_speaker(bank: Bank) -> list[list[Clip]]:
    clips: dict[str, list[Clip]] = {}
    for clip in bank.of_kind("speech"):
        if bank.speaker(clip).language != "english":
            clips.setdefault(clip.speaker, []).append(clip)
    return list(clips.values())


def _languages(bank: Bank, evidence: Evidence) -> set[str] | None:
    languages = {bank.speaker(recording.clip).language for recording in evidence}
    return languages if can_tell_apart(bank, languages) else None


class _Foreign(Template):
    needs = "speech in three languages other than English, each with two speakers of three lines"
    twins_share_words = False


@dataclass
class LanguageCount(_Foreign):
    id: str
    wording: str
    speakers: int
    languages: int

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(self.wording)

    def pools(self, bank: Bank, slots: Slots) -> Sequence[int]:
        return range(max(map(len, _by_speaker(bank)), default=0))

    def candidates(self, bank: Bank, slots: Slots, pool: int) -> Iterable[Candidate]:
        speakers = [
            clips
            for clips in _by_speaker(bank)
            if len(clips) >= self.speakers and len(clips) > pool
        ]
        places = [
            [Recording((clips[(pool + n) % len(clips)],)) for clips in speakers]
            for n in range(self.speakers)
        ]
        for candidate in product(*places):
            if all(a.clip.speaker != b.clip.speaker for a, b in pairwise(candidate)):
                yield candidate

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        languages = _languages(bank, evidence)
        return None if languages is None else len(languages) == self.languages


class SameCountry(LanguageCount):
    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        homes = {bank.facts.home_of(language) for language in _languages(bank, evidence) or [""]}
        return None if None in homes else len(homes) == 1


@dataclass
class Geography(_Foreign):
    id: str
    wording: Callable[[Country], str]
    holds: Callable[[Country, str], bool | None]

    def questions(self, bank: Bank) -> Iterable[Question]:
        for country in bank.facts.countries.values():
            if country.well_known and (opening := self.wording(country)):
                text = f"{opening} the country that the following language comes from?"
                yield Question(text, {"country": country.country})

    def candidates(self, bank: Bank, slots: Slots, pool: None) -> Iterable[Candidate]:
        for clips in _by_speaker(bank):
            home = bank.facts.home_of(bank.speaker(clips[0]).language)
            if home and home.well_known:
                yield from ((Recording((clip,)),) for clip in clips)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        facts = bank.facts
        home = facts.home_of(bank.speaker(evidence[0].clip).language)
        answer = None if home is None else self.holds(home, slots["country"])
        if home is None or answer is not False:
            return answer
        # A "no" must not hang on telling Spanish from Italian.
        alike = (
            c
            for c in facts.countries.values()
            if c.language and facts.same(c.language, home.language) is None
        )
        return None if any(self.holds(country, slots["country"]) for country in alike) else False


TEMPLATES = [
    LanguageCount(
        "crli_0",
        "Three recordings follow. Are they all in the same language?",
        speakers=3,
        languages=1,
    ),
    LanguageCount(
        "crli_1", "In the three recordings that follow, can you hear exactly two languages?", 3, 2
    ),
    LanguageCount(
        "crli_2", "In the recordings that follow, can you hear exactly three languages?", 3, 3
    ),
    Geography(
        "crli_3",
        lambda c: c.capital and f"Is the city of {c.capital} the capital of",
        lambda home, named: home.country == named,
    ),
    SameCountry(
        "crli_4", "Two people speak next. Do their languages come from the same country?", 2, 1
    ),
    Geography("crli_5", lambda c: f"Does {c.name} share a land border with", Country.is_neighbour),
]
