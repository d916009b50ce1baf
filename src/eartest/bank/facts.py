"""What is known about the things, countries, lines and speakers of a bank. Empty means unknown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any, TypeVar

from eartest.errors import EartestError
from eartest.files import read_text, write_file
from eartest.tables import Row, format_table, read_table

GENDERS = ("man", "woman")
_GENDER_WORDS = {"male": "man", "m": "man", "female": "woman", "f": "woman"}
_LINE_USES = ("neutral", "thing", "subject", "person", "figure", "quiz", "scene", "dialogue")
_LANGUAGE_CODES = {
    "en": "english",
    "cs": "czech",
    "fi": "finnish",
    "fr": "french",
    "it": "italian",
    "ru": "russian",
}
_SIZE_MARGIN = (
    1.5  # The lighter end of one range must pass the heavier end of the other by this much.
)


@dataclass(frozen=True, slots=True)
class Thing:
    """A source of sound, a scene or a place."""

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

    def is_bigger_than(self, other: "Thing") -> bool | None:
        if (
            self.min_kg is None
            or self.max_kg is None
            or other.min_kg is None
            or other.max_kg is None
        ):
            return None
        if self.min_kg > other.max_kg * _SIZE_MARGIN:
            return True
        return False if other.min_kg > self.max_kg * _SIZE_MARGIN else None


@dataclass(frozen=True, slots=True)
class Country:
    country: str
    name: str
    language: str
    capital: str
    borders: frozenset[str]
    arguable_borders: frozenset[str]

    def is_neighbour(self, other: str) -> bool | None:
        return (
            None
            if other == self.country or other in self.arguable_borders
            else other in self.borders
        )


@dataclass(frozen=True, slots=True)
class Line:
    """An English sentence that speakers record. `about` is read according to `use`."""

    text: str
    use: str = "neutral"
    about: str = ""
    dialogue: str = ""


@dataclass(frozen=True, slots=True)
class Speaker:
    speaker: str
    use: str = "evidence"
    gender: str = ""
    age: str = ""
    accent: str = ""
    language: str = "english"
    voice: str = ""
    author: str = ""
    licence: str = ""


def _thing(row: Row) -> Thing:
    row.required("label")
    lightest, heaviest = row.number("min_kg"), row.number("max_kg")
    if (lightest is None) != (heaviest is None) or (lightest or 0) > (heaviest or 0):
        raise row.error("give both min_kg and max_kg, the smaller first, or neither.")
    if both := row.labels("heard_at") & row.labels("never_at"):
        raise row.error(f"{min(both)!r} is under both heard_at and never_at.")
    if row.truth("yardstick"):
        row.required("name")
    return Thing(
        label=row.label("label"),
        name=row.text("name"),
        kind=row.choice("kind", ("animal", "vehicle", "place", "other")),
        events=row.text("events"),
        min_kg=lightest,
        max_kg=heaviest,
        yardstick=row.truth("yardstick"),
        # A fixed list, or "mammals" would be a class of its own and make "is it a mammal?" wrong.
        animal_class=row.choice(
            "animal_class", ("mammal", "bird", "amphibian", "reptile", "fish", "insect")
        ),
        flies=row.truth("flies"),
        ridden=row.truth("ridden"),
        setting=row.choice(
            "setting", ("indoors", "outdoors"), {"indoor": "indoors", "outdoor": "outdoors"}
        ),
        weather=row.choice("weather", ("fair", "rain", "storm")),
        where=row.text("where"),
        occasion=row.text("occasion"),
        heard_at=row.labels("heard_at"),
        never_at=row.labels("never_at"),
    )


def _country(row: Row) -> Country:
    name = row.text("name") or row.required("country")
    borders = row.labels("borders"), row.labels("arguable_borders")
    return Country(row.label("country"), name, row.label("language"), row.text("capital"), *borders)


def _line(row: Row) -> Line:
    use = row.choice("use", _LINE_USES) or "neutral"
    if use not in ("neutral", "dialogue"):
        row.required("about")
    match use:
        case "quiz":
            about = row.text("about")
        case "person":
            about = row.choice("about", GENDERS, _GENDER_WORDS)
        case "figure":
            about = row.choice("about", ("historical", "ordinary"))
        case _:
            about = row.label("about")
    return Line(
        row.required("text"), use, about, row.required("dialogue") if use == "dialogue" else ""
    )


def speaker_from(row: Row) -> Speaker:
    row.required("speaker")
    language = row.label("language") or "english"
    return Speaker(
        speaker=row.label("speaker"),
        use=row.choice("use", ("evidence", "questions", "accent")) or "evidence",
        gender=row.choice("gender", GENDERS, _GENDER_WORDS),
        age=row.choice("age", ("child", "adult", "elderly")),
        accent=row.text("accent").title(),
        language=_LANGUAGE_CODES.get(language, language),
        voice=row.text("voice"),
        author=row.text("author"),
        licence=row.text("licence"),
    )


Record = TypeVar("Record", Thing, Country, Line, Speaker)


def _columns(kind: Any) -> list[str]:
    return [column.name for column in fields(kind)]


def _read(path: Path, kind: type[Record], parse: Callable[[Row], Record]) -> dict[str, Record]:
    key, *others = _columns(kind)
    records: dict[str, Record] = {}
    for row in read_table(path, [key], others) if path.exists() else ():
        record = parse(row)
        if records.setdefault(getattr(record, key), record) != record:
            raise row.error(f"{getattr(record, key)!r} is listed twice, with different facts.")
    return records


def write_records(path: Path, kind: type[Record], records: Iterable[Record]) -> None:
    write_file(path, _as_table(kind, records))


def _as_table(kind: type[Record], records: Iterable[Record]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return f"{value:.10g}" + (
                "0" if round(value, 3) == value != round(value, 2) else ""
            )  # Not 1.125.
        return "|".join(sorted(value)) if isinstance(value, frozenset) else value

    header = _columns(kind)
    return format_table(
        header, ([cell(getattr(record, name)) for name in header] for record in records)
    )


def add_records(
    path: Path, kind: type[Record], held: dict[str, Record], added: dict[str, Record]
) -> None:
    """Rewrite the file only if something changes, and keep a copy if its owner has shaped it."""
    if held | added != held:
        if path.exists() and read_text(path) != _as_table(kind, held.values()):
            write_file(path.with_suffix(".csv.bak"), path.read_bytes())
        write_records(path, kind, (held | added).values())


def read_things(path: Path) -> dict[str, Thing]:
    if not path.is_file():
        raise EartestError(f"There is no facts file at {path}.")
    return _read(path, Thing, _thing)


@dataclass
class Facts:
    things: dict[str, Thing] = field(default_factory=dict)
    countries: dict[str, Country] = field(default_factory=dict)
    lines: dict[str, Line] = field(default_factory=dict)
    speakers: dict[str, Speaker] = field(default_factory=dict)
    confusable: Sequence[frozenset[str]] = ()

    @classmethod
    def read(cls, folder: Path) -> "Facts":
        groups = folder / "confusable.csv"
        return cls(
            _read(folder / "things.csv", Thing, _thing),
            _read(folder / "countries.csv", Country, _country),
            _read(folder / "lines.csv", Line, _line),
            _read(folder / "speakers.csv", Speaker, speaker_from),
            [row.labels("labels") for row in read_table(groups, ["labels"], ["why"])]
            if groups.exists()
            else [],
        )

    def write(self, folder: Path) -> None:
        write_records(folder / "things.csv", Thing, self.things.values())
        write_records(folder / "countries.csv", Country, self.countries.values())
        write_records(folder / "lines.csv", Line, self.lines.values())
        write_records(folder / "speakers.csv", Speaker, self.speakers.values())
        write_file(
            folder / "confusable.csv",
            format_table(["labels"], (["|".join(sorted(g))] for g in self.confusable)),
        )

    def extended_by(self, other: "Facts") -> "Facts":
        return Facts(
            self.things | other.things,
            self.countries | other.countries,
            self.lines | other.lines,
            self.speakers | other.speakers,
            [*self.confusable, *other.confusable],
        )

    def same(self, first: str, second: str) -> bool | None:
        """Whether two labels or languages are one, or None where a listener could not be asked to say."""
        if not first or not second or (first, second) in self._confusable_pairs:
            return None
        return first == second

    def home_of(self, language: str) -> Country | None:
        return self._homes.get(language)

    @cached_property
    def _confusable_pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pair for group in self.confusable for pair in permutations(group, 2))

    @cached_property
    def _homes(self) -> dict[str, Country]:
        languages = [country.language for country in self.countries.values()]
        return {
            c.language: c
            for c in self.countries.values()
            if c.language and languages.count(c.language) == 1
        }
