"""The CSV files that hold a bank's facts. People edit them, so reading is forgiving."""

from pathlib import Path

from eartest.bank.clips import RETIRED, SPLITS
from eartest.bank.codec.keyed_table import FactTable
from eartest.bank.facts import GENDERS, Country, Facts, Line, Speaker, Thing
from eartest.files import write_file
from eartest.languages import language_named
from eartest.tables import Row, as_cell, format_table, read_table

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
        aliases=row.labels("aliases"),
    )


def _is_range_or_empty(low: float | None, high: float | None) -> bool:
    if low is None or high is None:
        return low is None and high is None
    return low <= high


def _language_in(row: Row) -> str:
    """A name that means no known language is kept as it is, so that the bank still opens."""
    written = row.label("language")
    return written and (language_named(written) or written)


def _country_from(row: Row) -> Country:
    return Country(
        country=row.label("country"),
        name=row.text("name") or row.required("country"),
        language=_language_in(row),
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
    return Speaker(
        speaker=row.required_label("speaker"),
        use=row.choice("use", ("evidence", "questions", "accent")) or "evidence",
        gender=row.choice("gender", GENDERS, _GENDER_WORDS),
        age=row.choice("age", ("child", "adult", "elderly")),
        accent=row.text("accent").title(),
        language=_language_in(row) or "english",
        voice=row.text("voice"),
        author=row.text("author"),
        licence=row.text("licence"),
        split=row.choice("split", _SPLITS),
        default_cast=bool(row.truth("default_cast")),
        corpus=row.label("corpus"),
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
    later_columns=("audioset", "aliases"),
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
    later_columns=("split", "default_cast", "corpus"),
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
    rows = read_table(path, required=["labels"], optional=["why", "resemble"])
    return [group for row in rows for group in _confusable_groups(row)]


def _confusable_groups(row: Row) -> list[frozenset[str]]:
    """What the labels `resemble` need not be alike: a purr and a chainsaw are like an engine."""
    labels = row.labels("labels")
    return [labels | {other} for other in sorted(row.labels("resemble"))] or [labels]
