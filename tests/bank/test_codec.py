import json
import re
from dataclasses import asdict, fields
from pathlib import Path

import pytest

from eartest import EartestError
from eartest.bank import codec
from eartest.bank.clips import Clip
from eartest.bank.fact_tables import THINGS, read_facts, write_facts
from eartest.bank.facts import Facts, Thing
from eartest.bank.store import BUNDLED

LEAST = {"id": "bat-1", "kind": "sound", "frames": 9, "rms": -22.5, "peak": -3, "sha256": "ab"}


def read(record):
    Path("clips.jsonl").write_text(f"\n{json.dumps(record)}\n")
    return codec.read_index(Path())


def test_the_bundled_index_is_written_as_it_is_stored(bank):
    codec.write_index(Path(), bank.clips.values())
    assert Path("clips.jsonl").read_bytes() == (BUNDLED / "clips.jsonl").read_bytes()


def test_defaults_are_left_out():
    codec.write_index(Path(), read(LEAST | {"label": "", "countable": False}).values())
    assert json.loads(Path("clips.jsonl").read_text()) == LEAST


def test_every_field_of_a_clip_is_stored():
    record = {field.name: field.name for field in fields(Clip)} | LEAST
    record |= {"countable": True, "split": "test", "loudness": -30.5}
    codec.write_index(Path(), [Clip(**record)])
    assert json.loads(Path("clips.jsonl").read_text()) == record
    assert asdict(codec.read_index(Path())["bat-1"]) == record


def test_the_tables_keep_their_columns():
    write_facts(Path(), Facts())
    assert {path.stem: path.read_text() for path in Path().glob("*.csv")} == {
        "things": "label,name,kind,events,min_kg,max_kg,yardstick,animal_class,flies,ridden,"
        "setting,weather,where,occasion,heard_at,never_at,audioset,aliases\n",
        "countries": "country,name,language,capital,borders,arguable_borders,well_known\n",
        "lines": "text,use,about,dialogue,split,said_by\n",
        "speakers": "speaker,use,gender,age,accent,language,voice,author,licence,split,"
        "default_cast,corpus\n",
        "confusable": "labels\n",
    }


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (LEAST | {"frames": "9"}, "Expected `int`, got `str` - at `$.frames`"),
        (LEAST | {"frames": True}, "Expected `int`, got `bool` - at `$.frames`"),
        (LEAST | {"rms": float("nan")}, "Expected `float` >= -1000.0 - at `$.rms`"),
        (LEAST | {"countable": "no"}, "Expected `bool`, got `str` - at `$.countable`"),
        (LEAST | {"label": None}, "Expected `str`, got `null` - at `$.label`"),
        (LEAST | {"lable": "bat"}, "Object contains unknown field `lable`"),
        (LEAST | {"kind": ".."}, "Invalid enum value '..' - at `$.kind`"),
        (LEAST | {"id": "../bat"}, "its id or checksum is not safe"),
        (LEAST | {"split": "dev"}, "there is no split 'dev'"),
        ({"id": "bat-1"}, "Object missing required field `kind`"),
        ([LEAST], "Expected `object`, got `array`"),
    ],
)
def test_a_damaged_index_is_refused_with_the_line_and_the_cause(record, cause):
    with pytest.raises(EartestError, match=re.escape(f"is damaged at line 2: {cause}")):
        read(record)


def test_a_weight_with_three_decimals_reads_back():
    things = {"bat": Thing("bat", min_kg=1.125, max_kg=1500.0)}
    THINGS.write(Path(), things.values())
    assert THINGS.read(Path()) == things


def test_a_table_that_its_owner_shaped_is_copied_before_it_is_rewritten():
    shaped = "label;notes\nbat;seen at dusk\n"
    Path("things.csv").write_text(shaped)
    THINGS.add(Path(), {"bat": Thing("bat")})
    assert Path("things.csv").read_text() == shaped
    for label in ("moth", "owl"):
        THINGS.add(Path(), {label: Thing(label)})
    assert list(THINGS.read(Path())) == ["bat", "moth", "owl"]
    assert Path("things.csv.bak").read_text() == shaped


def test_what_labels_resemble_need_not_be_alike():
    Path("confusable.csv").write_text("labels,resemble\nengine|boat,cat|chainsaw\nseal|dog\n")
    same = read_facts(Path()).same
    alike = [("engine", "boat"), ("cat", "engine"), ("boat", "chainsaw"), ("seal", "dog")]
    assert [same(*pair) for pair in alike] == [None] * 4
    assert same("cat", "chainsaw") is False
