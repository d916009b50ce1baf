from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eartest import EartestError
from eartest.bank.fact_tables import THINGS
from eartest.tables import format_table, read_table

CLEAN = "label,name,min_kg,max_kg,flies\nfruit_bat,a bat,0.5,1.5,yes\n"


def things(text, encoding="utf-8"):
    Path("facts.csv").write_bytes(text.encode(encoding))
    return THINGS.read_changes(Path("facts.csv"), folder=Path())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My animals,,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
        "Label, Name, Min kg, Max kg, Flies, notes\nFruit Bat, a bat, 0.5, 1.5, TRUE, seen at dusk",
        "label;name;min_kg;max_kg;flies\nfruit_bat;a bat;0,5;1,5;WAHR",
        CLEAN + CLEAN,
    ],
)
def test_saved_forms_read_like_the_clean_file(text):
    expected = things(CLEAN)
    assert expected["fruit_bat"].flies
    assert things(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1.5", '"1,500"'), "line 2: max_kg is '1,500', which reads two ways"),
        (CLEAN.replace("yes", "sometimes"), "write yes or no"),
        (CLEAN.replace("flies", "flys"), "column 'flys'"),
        (CLEAN.replace("a bat", "a bat, brown"), "more cells than columns"),
        (CLEAN.replace("a bat", '"a bat'), "unclosed quote"),
        (CLEAN + "fruit_bat,a bat,0.5,1.5,no\n", "listed twice"),
        (CLEAN.replace("0.5", "9"), "the smaller first"),
        ("name\nbat\n", "needs a header row"),
        ("label,animal_class\nbat,mammals\n", "write one of: mammal"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(text, cause):
    with pytest.raises(EartestError, match=cause):
        things(text)


def test_another_encoding_is_refused_with_the_fix():
    with pytest.raises(EartestError, match="CSV UTF-8"):
        things(CLEAN.replace("a bat", "é"), "cp1252")


@given(st.text('ab=+@,;"| é', min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_written_cells_come_back_and_are_never_formulas(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    path.write_text(format_table(["text", "other"], [[text, "x"]]), encoding="utf-8")
    assert path.read_text(encoding="utf-8").split("\n")[1].lstrip('"')[0] not in "=+@"
    assert read_table(path, ["text"], ["other"])[0].cells["text"] == text
