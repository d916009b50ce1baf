"""What is known about the things, countries, lines and speakers of a bank. Empty means unknown."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations

from eartest.languages import language_named, wider_language
from eartest.ordering import grouped

GENDERS = ("man", "woman")
TRAITS = ("gender", "age", "accent")  # What questions ask about a speaker.
# The lighter end of one range must pass the heavier end of the other by this factor.
_SIZE_MARGIN = 1.5
_ARTICLES = ("a", "an", "the")


@dataclass(frozen=True, slots=True)
class Thing:
    """A source of sound, a scene or a place. docs/own-audio.md explains each field."""

    label: str
    name: str = ""
    kind: str = ""
    events: str = ""
    min_kg: float | None = None
    max_kg: float | None = None
    yardstick: bool | None = None
    animal_class: str = ""
    flies: bool | None = None
    ridden: bool | None = None
    setting: str = ""
    weather: str = ""
    where: str = ""
    occasion: str = ""
    heard_at: frozenset[str] = frozenset()
    never_at: frozenset[str] = frozenset()
    audioset: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()

    def is_bigger_than(self, other: "Thing") -> bool | None:
        """None unless one of the two is plainly the bigger."""
        if self._outweighs(other):
            return True
        if other._outweighs(self):
            return False
        return None

    def _outweighs(self, other: "Thing") -> bool:
        if self.min_kg is None or other.max_kg is None:
            return False
        return self.min_kg > other.max_kg * _SIZE_MARGIN


@dataclass(frozen=True, slots=True)
class Country:
    """A country, the language that comes from it, and its neighbours by land.

    `arguable_borders` holds the countries about which people could argue, or which few could
    place. Questions ask only about countries that are `well_known`.
    """

    country: str
    name: str
    language: str
    capital: str
    borders: frozenset[str]
    arguable_borders: frozenset[str]
    well_known: bool = True

    def is_neighbour(self, other: str) -> bool | None:
        """None for the country itself, and where people could argue."""
        if other == self.country or other in self.arguable_borders:
            return None
        return other in self.borders


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence that speakers record. It is in English unless its use is `foreign`.

    Attributes:
        text: Its words.
        use: Which templates it serves.
        about: By `use`: the label of the thing, scene or subject; the gender of the person;
            whether the figure is historical; or the answer to the quiz.
        dialogue: A name that the two lines of a dialogue share.
        split: The split that it belongs to. Empty for a user's lines, which belong to both.
        said_by: The synthetic voices that say it. Empty for those of the default cast.
    """

    text: str
    use: str = "neutral"
    about: str = ""
    dialogue: str = ""
    split: str = ""
    said_by: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Speaker:
    """A person or a synthetic voice.

    Attributes:
        speaker: Their name, unique in the bank.
        use: What they speak: `evidence`, `questions`, or only the lines that show an `accent`.
            A `spare` asker speaks questions too, for a run that names them.
        gender: `man` or `woman`.
        age: `child`, `adult` or `elderly`.
        accent: As it is spoken in a question: `British`.
        language: Its English name, in lower case.
        voice: The synthetic voice with which `bank speak` says their lines.
        author: Whom to credit for what that voice says.
        licence: The terms on which that may be shared.
        split: `test`, `train` or `retired`. Empty for askers and for a user's speakers.
        default_cast: Whether this bundled voice says the user's lines that name no voices.
        corpus: The corpus that they were imported from. Such a speaker never reads our script.
    """

    speaker: str
    use: str = "evidence"
    gender: str = ""
    age: str = ""
    accent: str = ""
    language: str = "english"
    voice: str = ""
    author: str = ""
    licence: str = ""
    split: str = ""
    default_cast: bool = False
    corpus: str = ""

    @property
    def asks(self) -> bool:
        return self.use in ("questions", "spare")

    @property
    def is_foreign(self) -> bool:
        return self.language != "english"


@dataclass
class Facts:
    """A bank's tables, each keyed by its first field, and the groups that sound alike."""

    things: dict[str, Thing] = field(default_factory=dict)
    countries: dict[str, Country] = field(default_factory=dict)
    lines: dict[str, Line] = field(default_factory=dict)
    speakers: dict[str, Speaker] = field(default_factory=dict)
    confusable: Sequence[frozenset[str]] = ()

    def extended_by(self, other: "Facts") -> "Facts":
        """Both sets of facts. Where both have a row, that of `other` holds."""
        return Facts(
            things=self.things | other.things,
            countries=self.countries | other.countries,
            lines=self.lines | other.lines,
            speakers=self.speakers | other.speakers,
            confusable=[*self.confusable, *other.confusable],
        )

    def describes(self, label: str) -> bool:
        """Whether any fact is known about a label. One that is added without gets an empty row."""
        return label in self.things and label not in self._bare_labels

    def same(self, first: str, second: str) -> bool | None:
        """Whether two labels, languages or voices are one, or None if that is hard to tell.

        A label whose row is empty may be any other under a new name.
        """
        if not first or not second or (first, second) in self._confusable_pairs:
            return None
        if first == second:
            return True
        return None if first in self._bare_labels or second in self._bare_labels else False

    def was_compared(self, name: str) -> bool:
        """Whether confusable.csv lists a name, and so says what it is like."""
        return name in self._compared

    def unknown_languages(self) -> list[str]:
        """The speakers' languages that have no known name, and that no country claims."""
        claimed = {country.language for country in self.countries.values()}
        spoken = {speaker.language for speaker in self.speakers.values()}
        return sorted(name for name in spoken - claimed if language_named(name) is None)

    def home_of(self, language: str) -> Country | None:
        """The country that a language comes from, if exactly one claims it."""
        return self._homes.get(language)

    @cached_property
    def _confusable_pairs(self) -> frozenset[tuple[str, str]]:
        # Clips that were added under an alias, as `crying_baby`, are no contrast to `baby`.
        namesakes = [{thing.label, *thing.aliases} for thing in self.things.values()]
        groups = [*self.confusable, *namesakes, *_described_alike(self.things.values())]
        return frozenset(pair for group in groups for pair in permutations(group, 2))

    @cached_property
    def _compared(self) -> frozenset[str]:
        return frozenset().union(*self.confusable)

    @cached_property
    def _bare_labels(self) -> frozenset[str]:
        return frozenset(label for label, thing in self.things.items() if thing == Thing(label))

    @cached_property
    def _homes(self) -> dict[str, Country]:
        claimants = [country for country in self.countries.values() if country.language]
        claims = Counter(country.language for country in claimants)
        return {country.language: country for country in claimants if claims[country.language] == 1}


def _described_alike(things: Collection[Thing]) -> Iterator[set[str]]:
    """The labels that a question would word alike, or of which one is a kind of the other."""
    sharing: dict[object, set[str]] = defaultdict(set)
    for thing in things:
        for wording in (thing.label, thing.name, thing.events, thing.where, thing.occasion):
            if stems := _stems(wording):
                sharing["".join(stems)].add(thing.label)
        if thing.weather in ("rain", "storm"):
            sharing["weather", "wet"].add(thing.label)
    yield from sharing.values()
    for thing in things:
        for stem in _stems(thing.label):  # As `heavy_rain` and `rain_2` hold `rain`.
            yield from ({thing.label, x} for x in sharing.get(stem, ()) if x != thing.label)


def _stems(wording: str) -> list[str]:
    words = re.findall(r"[^\W_]+", wording.casefold())
    return [word.removesuffix("s") or word for word in words if word not in _ARTICLES]


def with_language_groups(facts: Facts, labels: Collection[str]) -> Facts:
    """Add the confusable groups that follow from how languages are named.

    Args:
        facts: A user's facts, with those that they inherit.
        labels: The labels of the bank's clips.
    """
    spoken = sorted({speaker.language for speaker in facts.speakers.values()})
    # An unknown name may be a misspelling of any other.
    doubtful = [
        frozenset((unknown, other))
        for unknown in facts.unknown_languages()
        for other in spoken
        if other != unknown
    ]
    # Such as the many forms of Quechua, each of which has a code.
    kin = (names for names in grouped(spoken, wider_language).values() if len(names) > 1)
    added = [*_renamed_groups(facts, labels), *doubtful, *map(frozenset, kin)]
    return replace(facts, confusable=[*facts.confusable, *added])


def _renamed_groups(facts: Facts, labels: Collection[str]) -> Iterator[frozenset[str]]:
    """Such as `chinese|cantonese` for `Mandarin|yue`. A label is no language: `cat` is Catalan."""
    taken = {*labels, *facts.things, *facts.speakers}
    for group in facts.confusable:
        if group.isdisjoint(taken):
            renamed = frozenset(language_named(name) or name for name in group)
            if renamed != group:
                yield renamed
