"""Common Voice: sentences read by volunteers, with a folder for each language."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from eartest.authoring.corpora.entries import (
    FAULTY_ROW,
    NO_TRANSCRIPT,
    Entry,
    Layout,
    age_group,
    file_name,
    gender_named,
    lines_of,
)
from eartest.bank.accents import accent_named
from eartest.bank.clips import digest
from eartest.bank.facts import Speaker
from eartest.errors import EartestError
from eartest.languages import language_named, language_with_code
from eartest.tables import as_label

_VALIDATED = "validated.tsv"
_PARTS_OF_VALIDATED = ("train.tsv", "dev.tsv", "test.tsv")
_NOT_VALIDATED = ("other.tsv", "invalidated.tsv")
_COLUMNS = ("client_id", "path", "sentence")
_LICENCE = "CC0-1.0 AND LicenseRef-No-Rehosting"
_DECADES = {
    "twenties": 20,
    "thirties": 30,
    "fourties": 40,  # As the corpus spells it.
    "forties": 40,
    "fifties": 50,
    "sixties": 60,
    "seventies": 70,
    "eighties": 80,
    "nineties": 90,
}
# Locales that would be taken for another language.
_LANGUAGE_CODES = {"zh-hk": "yue", "kmr": "ku"}
# How the older releases write an accent that would be unknown otherwise.
_ACCENTS = {"african": "Southern African"}
_LOCALE = r"[a-z]{2,3}(?:-[A-Za-z]+)?"
_LOCALE_IN_FILE_NAME = re.compile(rf"common_voice_({_LOCALE})_\d+\.mp3")
# Within quotes, CSV doubles a quote and R puts a backslash before it.
_CELL = re.compile(r'(?:"(?P<quoted>(?:\\"|[^"]|"")*)"|(?P<plain>[^\t]*))\t')
_ESCAPED_QUOTE = re.compile(r'["\\]"')
_COUNT = re.compile(r" *\d+(\.0)? *")  # Pandas may write a whole number with a point.
_PERSON_DIGITS = 12

_UNCONFIRMED = "not validated by the corpus's listeners"
_SINGLE_WORD = "a single word"
_UNKNOWN_LANGUAGE = "an unknown language"


def _read(root: Path) -> Iterator[Entry]:
    clips = root / "clips"
    for table in _validated_tables(root):
        for row in _rows(table):
            yield _entry(clips, row)
    for table in _present(root, *_NOT_VALIDATED):
        for row in _rows(table):
            yield Entry(clips, _file_in(row), fault=_UNCONFIRMED)


def _validated_tables(root: Path) -> list[Path]:
    return _present(root, _VALIDATED) or _present(root, *_PARTS_OF_VALIDATED)


def _present(root: Path, *names: str) -> list[Path]:
    return [root / name for name in names if (root / name).is_file()]


def _rows(table: Path) -> Iterator[dict[str, str]]:
    lines = lines_of(table)
    columns = _columns_in(next(lines, ""))
    if not set(_COLUMNS) <= set(columns):
        raise EartestError(
            f"{table} needs the tab-separated columns {', '.join(_COLUMNS)}. Unpack it again."
        )
    for line in filter(str.strip, lines):
        yield dict.fromkeys(columns, "") | dict(zip(columns, _cells(line), strict=False))


def _cells(line: str) -> list[str]:
    """Any cell may be quoted. A CSV reader would take a sentence's open quote for its own."""
    if '"' not in line:
        return line.split("\t")
    cells = _CELL.finditer(f"{line}\t")
    return [cell["plain"] or _ESCAPED_QUOTE.sub('"', cell["quoted"] or "") for cell in cells]


def _columns_in(header: str) -> list[str]:
    names = map(as_label, _cells(header))
    return ["accents" if name == "accent" else name for name in names]


def _entry(clips: Path, row: Mapping[str, str]) -> Entry:
    name = _file_in(row)
    # A tab or a line break within a sentence moves the votes, and would cut the text short.
    if not (row["client_id"] and _COUNT.fullmatch(row.get("up_votes", "0"))):
        return Entry(clips, name, fault=FAULTY_ROW)
    person = digest(row["client_id"].encode())[:_PERSON_DIGITS]
    speaker = _speaker(
        person,
        locale=row.get("locale") or _locale_of(clips, name),
        gender=row.get("gender", ""),
        age=row.get("age", ""),
        accents=row.get("accents", ""),
    )
    text = " ".join(row["sentence"].split())
    return Entry(
        clips,
        name,
        author="Mozilla Common Voice contributors",
        licence=_LICENCE,
        take_of=f"{LAYOUT.name}/{person}",  # One person may speak several languages.
        speaker=speaker,
        text=text,
        fault=_fault(speaker, text, segment=row.get("segment", "")),
    )


def _fault(speaker: Speaker, text: str, segment: str) -> str:
    if not speaker.language:
        return _UNKNOWN_LANGUAGE
    if "benchmark" in segment.casefold():  # Digits, "yes" and "no", which everybody says.
        return _SINGLE_WORD
    return "" if text else NO_TRANSCRIPT


def _file_in(row: Mapping[str, str]) -> str:
    """The first release leaves out the suffix."""
    name = file_name(row["path"])
    return name if "." in name else f"{name}.mp3"


def _locale_of(clips: Path, name: str) -> str:
    """For the releases whose tables do not say."""
    if named := _LOCALE_IN_FILE_NAME.fullmatch(name):
        return named[1]
    if re.fullmatch(_LOCALE, clips.parent.name):
        return clips.parent.name
    raise EartestError(
        f"The tables in {clips.parent} do not say which language is spoken. "
        "Name that folder for the language's code, such as en or fr."
    )


@lru_cache(maxsize=1024)  # A person's rows come together.
def _speaker(person: str, *, locale: str, gender: str, age: str, accents: str) -> Speaker:
    language = _language_of(locale) or ""
    accent = _ACCENTS.get(accents.strip().casefold()) or accent_named(accents)
    return Speaker(
        # By locale, someone who reads in two of one language would count as two people.
        as_label(f"{LAYOUT.name}_{language}_{person}"),
        gender=gender_named(gender),
        age=age_group(_DECADES.get(age.strip().casefold(), 0)),
        accent=accent if language == "english" else "",
        language=language,
        corpus=LAYOUT.name,
    )


def _language_of(locale: str) -> str | None:
    tag = locale.strip().casefold().replace("_", "-")
    if re.fullmatch(r"[a-z]{2,3}(-\w+)*", tag):
        return language_with_code(_LANGUAGE_CODES.get(tag, tag))
    return language_named(locale)


def _is_root(folder: Path) -> bool:
    tables = _present(folder, _VALIDATED, *_PARTS_OF_VALIDATED, *_NOT_VALIDATED)
    return any("client_id" in next(lines_of(table), "").casefold() for table in tables)


LAYOUT = Layout(
    name="commonvoice",
    title="Common Voice",
    is_speech=True,
    landmark=_VALIDATED,
    is_root=_is_root,
    audio_folders="clips",
    table_folders="",
    audio_file=r"clips/common_voice_.+\.mp3",
    columns=frozenset(_COLUMNS),
    read=_read,
)
