"""The CSV files that hold a bank's facts. People edit them, so reading is forgiving."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from eartest.bank.clips import RETIRED, SPLITS
from eartest.bank.facts import GENDERS, Country, Facts, Line, Speaker, Thing
from eartest.files import read_text, write_file
from eartest.tables import Row, as_cell, format_table, read_table

Record = TypeVar("Record")

_CONFUSABLE_FILE = "confusable.csv"
_THING_KINDS = ("animal", "vehicle", "place", "other")
# A fixed list, or "mammals" would be a class of its own and make "is it a mammal?" wrong.
_ANIMAL_CLASSES = ("mammal", "bird", "amphibian", "reptile", "fish", "insect")
_SETTING_WORDS = {"indoor": "indoors", "outdoor": "outdoors"}
_GENDER_WORDS = {"male": "man", "m": "man", "female": "woman", "f": "woman"}
_LINE_USES = (
    "neutral",
    "thing",
    "subject",
    "person",
    "figure",
    "quiz",
    "scene",
    "dialogue",
    "foreign",
)
_SPLITS = (*SPLITS, RETIRED)
_LANGUAGE_WORDS = {
    "en": "english",
    "cs": "czech",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hi": "hindi",
    "it": "italian",
    "ja": "japanese",
    "ru": "russian",
    "zh": "chinese",
}


@dataclass(frozen=True)
class FactTable(Generic[Record]):
    """One CSV file: a column that names each row, and others that may be absent or empty.

    Format 2 added the `later_columns`. A name that resembles one is not taken for a misspelling,
    because an older table may hold its owner's notes under it.
    """

    file: str
    key: str
    columns: tuple[str, ...]
    later_columns: tuple[str, ...]
    parse: Callable[[Row], Record]

    def read(self, folder: Path) -> dict[str, Record]:
        path = folder / self.file
        return self.read_file(path) if path.exists() else {}

    def read_file(self, path: Path) -> dict[str, Record]:
        records: dict[str, Record] = {}
        for row in read_table(path, required=[self.key], optional=self.columns):
            record = self.parse(row)
            name = getattr(record, self.key)
            if name in records and records[name] != record:
                raise row.error(f"{name!r} is listed twice, with different facts.")
            records[name] = record
        return records

    def write(self, folder: Path, records: Iterable[Record]) -> None:
        write_file(folder / self.file, self._as_text(records))

    def add(self, folder: Path, added: dict[str, Record]) -> None:
        """Rewrite the file only if something changes, keeping a copy if its owner has shaped it."""
        held = self.read(folder)
        merged = held | added
        if merged == held:
            return
        path = folder / self.file
        if path.exists() and read_text(path) != self._as_text(held.values()):
            write_file(path.with_suffix(".csv.bak"), path.read_bytes())
        self.write(folder, merged.values())

    def _as_text(self, records: Iterable[Record]) -> str:
        header = (self.key, *self.columns, *self.later_columns)
        rows = ([as_cell(getattr(record, column)) for column in header] for record in records)
        return format_table(header, rows)


def _thing_from(row: Row) -> Thing:
    label = row.required_label("label")
    min_kg, max_kg = row.number("min_kg"), row.number("max_kg")
    if not _is_range_or_empty(min_kg, max_kg):
        raise row.error("give both min_kg and max_kg, the smaller first, or neither.")
    heard_at, never_at = row.labels("heard_at"), row.labels("never_at")
    if under_both := heard_at & never_at:
        raise row.error(f"{min(under_both)!r} is under both heard_at and never_at.")
    yardstick = row.truth("yardstick")
    return Thing(
        label=label,
        name=row.required("name") if yardstick else row.text("name"),
        kind=row.choice("kind", _THING_KINDS),
        events=row.text("events"),
        min_kg=min_kg,
        max_kg=max_kg,
        yardstick=yardstick,
        animal_class=row.choice("animal_class", _ANIMAL_CLASSES),
        flies=row.truth("flies"),
        ridden=row.truth("ridden"),
        setting=row.choice("setting", ("indoors", "outdoors"), _SETTING_WORDS),
        weather=row.choice("weather", ("fair", "rain", "storm")),
        where=row.text("where"),
        occasion=row.text("occasion"),
        heard_at=heard_at,
        never_at=never_at,
        audioset=row.names("audioset"),
    )


def _is_range_or_empty(low: float | None, high: float | None) -> bool:
    if low is None or high is None:
        return low is None and high is None
    return low <= high


def _country_from(row: Row) -> Country:
    return Country(
        country=row.label("country"),
        name=row.text("name") or row.required("country"),
        language=row.label("language"),
        capital=row.text("capital"),
        borders=row.labels("borders"),
        arguable_borders=row.labels("arguable_borders"),
        well_known=row.truth("well_known") is not False,
    )


def _line_from(row: Row) -> Line:
    use = row.choice("use", _LINE_USES) or "neutral"
    about = _what_it_is_about(row, use)
    return Line(
        text=row.required("text"),
        use=use,
        about=about,
        dialogue=row.required("dialogue") if use == "dialogue" else "",
        split=row.choice("split", _SPLITS),
        said_by=row.labels("said_by"),
    )


def _what_it_is_about(row: Row, use: str) -> str:
    if use in ("neutral", "dialogue", "foreign"):
        return row.label("about")
    written = row.required("about")
    match use:
        case "quiz":
            return written  # The answer is spoken in a question, so it keeps its case.
        case "person":
            return row.choice("about", GENDERS, _GENDER_WORDS)
        case "figure":
            return row.choice("about", ("historical", "ordinary"))
        case _:
            return row.label("about")


def speaker_from(row: Row) -> Speaker:
    language = row.label("language") or "english"
    return Speaker(
        speaker=row.required_label("speaker"),
        use=row.choice("use", ("evidence", "questions", "accent")) or "evidence",
        gender=row.choice("gender", GENDERS, _GENDER_WORDS),
        age=row.choice("age", ("child", "adult", "elderly")),
        accent=row.text("accent").title(),
        language=_LANGUAGE_WORDS.get(language, language),
        voice=row.text("voice"),
        author=row.text("author"),
        licence=row.text("licence"),
        split=row.choice("split", _SPLITS),
        default_cast=bool(row.truth("default_cast")),
    )


THINGS = FactTable(
    file="things.csv",
    key="label",
    columns=(
        "name",
        "kind",
        "events",
        "min_kg",
        "max_kg",
        "yardstick",
        "animal_class",
        "flies",
        "ridden",
        "setting",
        "weather",
        "where",
        "occasion",
        "heard_at",
        "never_at",
    ),
    later_columns=("audioset",),
    parse=_thing_from,
)
COUNTRIES = FactTable(
    file="countries.csv",
    key="country",
    columns=("name", "language", "capital", "borders", "arguable_borders"),
    later_columns=("well_known",),
    parse=_country_from,
)
LINES = FactTable(
    file="lines.csv",
    key="text",
    columns=("use", "about", "dialogue"),
    later_columns=("split", "said_by"),
    parse=_line_from,
)
SPEAKERS = FactTable(
    file="speakers.csv",
    key="speaker",
    columns=("use", "gender", "age", "accent", "language", "voice", "author", "licence"),
    later_columns=("split", "default_cast"),
    parse=speaker_from,
)


def read_facts(folder: Path) -> Facts:
    return Facts(
        things=THINGS.read(folder),
        countries=COUNTRIES.read(folder),
        lines=LINES.read(folder),
        speakers=SPEAKERS.read(folder),
        confusable=_read_confusable(folder / _CONFUSABLE_FILE),
    )


def write_facts(folder: Path, facts: Facts) -> None:
    THINGS.write(folder, facts.things.values())
    COUNTRIES.write(folder, facts.countries.values())
    LINES.write(folder, facts.lines.values())
    SPEAKERS.write(folder, facts.speakers.values())
    groups = ([as_cell(group)] for group in facts.confusable)
    write_file(folder / _CONFUSABLE_FILE, format_table(["labels"], groups))


def _read_confusable(path: Path) -> list[frozenset[str]]:
    if not path.exists():
        return []
    rows = read_table(path, required=["labels"], optional=["why"])
    return [row.labels("labels") for row in rows]
