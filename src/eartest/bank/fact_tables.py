"""The CSV files that hold a bank's facts. People edit them, so reading is forgiving."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Generic, TypeVar

from eartest.bank.clips import RETIRED, SPLITS
from eartest.bank.facts import GENDERS, Country, Facts, Line, Speaker, Thing
from eartest.files import read_text, write_file
from eartest.languages import language_named
from eartest.tables import Row, as_cell, format_table, read_table, update_table

Record = TypeVar("Record", Thing, Country, Line, Speaker)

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


class FactTable(Generic[Record]):
    """One CSV file, which both its owner and eartest edit. It has a column for each field.

    The first column names the row, and the others may be absent or empty. Format 2 added the
    `later_columns`. A name that resembles one is not taken for a misspelling, because an older
    table may hold its owner's notes under it.
    """

    def __init__(
        self,
        file: str,
        kind: type[Record],
        parse: Callable[[Row], Record],
        later_columns: tuple[str, ...],
    ) -> None:
        self.file = file
        self._parse: Callable[[Row], Record] = parse
        self._header = [field.name for field in fields(kind)]
        self._key = self._header[0]
        self._columns = [name for name in self._header[1:] if name not in later_columns]

    def read(self, folder: Path) -> dict[str, Record]:
        return self._records(self._rows(folder / self.file))

    def rows(self, folder: Path) -> list[Row]:
        return self._rows(folder / self.file)

    def read_changes(self, path: Path, folder: Path) -> dict[str, Record]:
        """Read a file of rows for a bank. Where it lacks a column, the bank's own cell holds."""
        held = {row.label(self._key): row.cells for row in self._rows(folder / self.file)}
        return self._records(
            replace(row, cells={**held.get(row.label(self._key), {}), **row.cells})
            for row in self._rows(path)
        )

    def write(self, folder: Path, records: Iterable[Record]) -> None:
        write_file(folder / self.file, self._as_text(records))

    def add(self, folder: Path, added: dict[str, Record]) -> list[str]:
        """Add records or change them, and keep every other cell, column and line of the file.

        Returns:
            Each fact that was overwritten, as in `the flies of bat was yes`.
        """
        path = folder / self.file
        held = self.read(folder)
        if held | added == held:
            return []
        if not path.exists():
            self.write(folder, added.values())
            return []

        backup = path.with_suffix(".csv.bak")
        if not backup.exists() and read_text(path) != self._as_text(held.values()):
            write_file(backup, path.read_bytes())
        changed, overwritten = {}, []
        for row in self._rows(path):
            old = self._parse(row)
            name = getattr(old, self._key)
            before, after = self._cells(old), self._cells(added.get(name, old))
            columns = [column for column in after if after[column] != before[column]]
            changed[row.line] = {column: after[column] for column in columns}
            overwritten += [f"the {c} of {name} was {row.text(c)}" for c in columns if row.text(c)]
        appended = [self._filled_cells(added[name]) for name in added if name not in held]
        update_table(path, [self._key], self._columns, changed=changed, appended=appended)
        return overwritten

    def remove(self, folder: Path, is_removed: Callable[[Row], bool]) -> None:
        """Take some rows out, and keep the rest of the file as it is."""
        path = folder / self.file
        if lines := {row.line for row in self._rows(path) if is_removed(row)}:
            update_table(path, [self._key], self._columns, changed={}, appended=(), removed=lines)

    def _rows(self, path: Path) -> list[Row]:
        return read_table(path, [self._key], optional=self._columns) if path.exists() else []

    def _records(self, rows: Iterable[Row]) -> dict[str, Record]:
        records: dict[str, Record] = {}
        for row in rows:
            record = self._parse(row)
            name = getattr(record, self._key)
            if name in records and records[name] != record:
                raise row.error(f"{name!r} is listed twice, with different facts.")
            records[name] = record
        return records

    def _cells(self, record: Record) -> dict[str, object]:
        return {column: as_cell(getattr(record, column)) for column in self._header}

    def _filled_cells(self, record: Record) -> dict[str, object]:
        return {name: cell for name, cell in self._cells(record).items() if cell not in (None, "")}

    def _as_text(self, records: Iterable[Record]) -> str:
        return format_table(self._header, (list(self._cells(each).values()) for each in records))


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
        use=row.choice("use", ("evidence", "questions", "spare", "accent")) or "evidence",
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


THINGS = FactTable("things.csv", Thing, _thing_from, later_columns=("audioset", "aliases"))
COUNTRIES = FactTable("countries.csv", Country, _country_from, later_columns=("well_known",))
LINES = FactTable("lines.csv", Line, _line_from, later_columns=("split", "said_by"))
_ADDED_SPEAKERS = FactTable(".speakers-as-added.csv", Speaker, speaker_from, ())


class _SpeakerTable(FactTable[Speaker]):
    """Keeps a copy of the rows that eartest writes, by which its owner's corrections are known."""

    def add(self, folder: Path, added: dict[str, Speaker]) -> list[str]:
        held, ours = self.read(folder), _ADDED_SPEAKERS.read(folder)
        overwritten = super().add(folder, added)
        written = {n: new for n, new in added.items() if held.get(n) in (None, ours.get(n))}
        if ours | written != ours:
            _ADDED_SPEAKERS.write(folder, (ours | written).values())
        return overwritten


SPEAKERS = _SpeakerTable(
    "speakers.csv", Speaker, speaker_from, later_columns=("split", "default_cast", "corpus")
)


def speakers_as_added(folder: Path) -> set[str]:
    """The speakers whose rows hold nothing that the bank's owner wrote."""
    added = _ADDED_SPEAKERS.read(folder)
    columns = {field.name for field in fields(Speaker)}
    noted = {
        row.label("speaker")
        for row in SPEAKERS.rows(folder)
        if any(cell for column, cell in row.cells.items() if column not in columns)
    }
    return {name for name, held in SPEAKERS.read(folder).items() if held == added.get(name)} - noted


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
