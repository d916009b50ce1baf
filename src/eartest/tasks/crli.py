"""Cross-recording language identification. Questions ask where a language comes from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from eartest.bank.clips import Clip
from eartest.bank.facts import Country
from eartest.bank.store import Bank
from eartest.tasks import probes
from eartest.tasks.derivation import Derives
from eartest.tasks.evidence import can_tell_apart
from eartest.tasks.free_speech import Picker, TakesFreeSpeech, Voices, in_a_row
from eartest.tasks.known import are_neighbours, same_country
from eartest.tasks.sentences import Fact
from eartest.tasks.stating import Place, heard_trait, opening
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots

_MOST_LANGUAGES = 3


def _by_speaker(bank: Bank) -> list[list[Clip]]:
    clips: dict[str, list[Clip]] = {}
    for clip in bank.of_kind("speech"):
        if bank.speaker(clip).language != "english":
            clips.setdefault(clip.speaker, []).append(clip)
    return list(clips.values())


def _languages(bank: Bank, evidence: Evidence) -> set[str] | None:
    languages = {bank.speaker(recording.clip).language for recording in evidence}
    return languages if can_tell_apart(bank, languages) else None


class _Foreign(TakesFreeSpeech):
    needs = "three languages other than English, each with three speakers of three clips"
    twins_share_words = False

    def usable(self, voices: Voices) -> Voices | None:
        return voices if len(voices.with_trait("language")) > 1 else None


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

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        """Twins differ in the language of one recording. Nobody is heard twice."""
        speakers_of = picker.voices.with_trait("language")
        languages = [picker.one_of(list(speakers_of)) for _ in range(_MOST_LANGUAGES)]
        speaker = picker.speaker(speakers_of[picker.one_of(languages)])
        differing = picker.alike(speaker, lambda other: other.language != speaker.language)
        common: list[Clip] = []
        while len(common) < self.speakers - 1:
            heard = [*differing, *common]
            speaker = picker.speaker(speakers_of[picker.one_of(languages)], besides=heard)
            common.append(picker.clip(speaker.speaker, besides=heard))
        place = picker.one_of(range(self.speakers))
        return [in_a_row(*common[:place], clip, *common[place:]) for clip in differing]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        languages = _languages(bank, evidence)
        return None if languages is None else len(languages) == self.languages


def _origins(bank: Bank, evidence: Evidence) -> Iterator[Fact | None]:
    """Each recording's language, and then where those come from."""
    places = [Place(evidence, number, 0) for number in range(len(evidence))]
    yield from (heard_trait(bank, place, "language") for place in places)
    for language in (bank.speaker(place.clip).language for place in places):
        if home := bank.facts.home_of(language):
            asked = (probes.think_of_country(home.country), probes.home(language))
            yield Fact("know", f"{language.title()} comes from {home.name}.", asked)


def _capital(home: Country, named: Country) -> Fact:
    asked = (probes.think_of_country(named.country), probes.capital(named.country))
    return Fact("know", f"{named.capital} is the capital of {named.name}.", asked)


def _border(home: Country, named: Country) -> Fact:
    one, other = sorted((home, named), key=lambda each: each.country)
    is_shared = are_neighbours(home, named)
    told = f"{opening(one.name)} and {other.name} share {'a' if is_shared else 'no'} land border."
    both = (probes.think_of_country(each.country) for each in (one, other))
    return Fact("know", told, (*both, probes.border(is_shared)))


class SameCountry(LanguageCount, Derives):
    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterable[Fact | None]:
        return _origins(bank, evidence)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        if _languages(bank, evidence) is None:
            return None
        first, second = (bank.facts.home_of(bank.speaker(r.clip).language) for r in evidence)
        return same_country(first, second) if first and second else None


@dataclass
class Geography(_Foreign, Derives):
    id: str
    wording: Callable[[Country], str]
    holds: Callable[[Country, Country], bool | None]
    fact: Callable[[Country, Country], Fact]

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

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        speakers_of = picker.voices.with_trait("language")
        homes = filter(None, map(picker.bank.facts.home_of, speakers_of))
        named = picker.bank.facts.countries[slots["country"]]
        answers = {h.language: self.holds(h, named) for h in homes if h.well_known}
        language = picker.one_of([language for language, is_yes in answers.items() if is_yes])
        speaker = picker.speaker(speakers_of[language])
        clips = picker.alike(speaker, lambda other: answers.get(other.language) is False)
        return [in_a_row(clip) for clip in clips]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        facts = bank.facts
        named = facts.countries[slots["country"]]
        home = facts.home_of(bank.speaker(evidence[0].clip).language)
        answer = None if home is None else self.holds(home, named)
        if home is None or answer is not False:
            return answer
        # A "no" must not hang on telling Spanish from Italian.
        alike = (
            c
            for c in facts.countries.values()
            if c.language and facts.same(c.language, home.language) is None
        )
        return None if any(self.holds(country, named) for country in alike) else False

    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterable[Fact | None]:
        yield from _origins(bank, evidence)
        if home := bank.facts.home_of(bank.speaker(evidence[0].clip).language):
            yield self.fact(home, bank.facts.countries[slots["country"]])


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
        same_country,
        _capital,
    ),
    SameCountry(
        "crli_4", "Two people speak next. Do their languages come from the same country?", 2, 1
    ),
    Geography(
        "crli_5", lambda c: f"Does {c.name} share a land border with", are_neighbours, _border
    ),
]
