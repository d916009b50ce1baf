import json
from dataclasses import fields
from pathlib import Path

import pytest

from eartest import EartestError
from eartest.bank import codec
from eartest.bank.clips import Clip
from eartest.bank.facts import Thing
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
    record = {field.name: "test" for field in fields(Clip)} | LEAST
    record |= {"countable": True, "loudness": -30.5}
    codec.write_index(Path(), [Clip(**record)])
    assert json.loads(Path("clips.jsonl").read_text()) == record


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (LEAST | {"frames": "9"}, "'frames' must be a whole number, not \"9\""),
        (LEAST | {"frames": True}, "'frames' must be a whole number, not true"),
        (LEAST | {"rms": float("nan")}, "'rms' must be a number, not NaN"),
        (LEAST | {"countable": "no"}, "'countable' must be true or false"),
        (LEAST | {"label": None}, "'label' must be text, not null"),
        (LEAST | {"lable": "bat"}, "a clip has no 'lable'"),
        (LEAST | {"id": "../bat"}, "bad kind or id"),
        (LEAST | {"split": "dev"}, "there is no split 'dev'"),
        ({"id": "bat-1"}, "it has no 'frames'"),
        ([LEAST], "it is not a JSON object"),
    ],
)
def test_a_damaged_index_is_refused_with_the_line_and_the_cause(record, cause):
    with pytest.raises(EartestError, match=f"line 2 is damaged \\({cause}"):
        read(record)


def test_a_weight_with_three_decimals_reads_back():
    things = {"bat": Thing("bat", min_kg=1.125, max_kg=1500.0)}
    codec.THINGS.write(Path(), things.values())
    assert codec.THINGS.read(Path()) == things


def test_a_table_that_its_owner_shaped_is_copied_before_it_is_rewritten():
    shaped = "label;notes\nbat;seen at dusk\n"
    Path("things.csv").write_text(shaped)
    codec.THINGS.add(Path(), {"bat": Thing("bat")})
    assert Path("things.csv").read_text() == shaped
    for label in ("moth", "owl"):
        codec.THINGS.add(Path(), {label: Thing(label)})
    assert list(codec.THINGS.read(Path())) == ["bat", "moth", "owl"]
    assert Path("things.csv.bak").read_text() == shaped


def test_what_labels_resemble_need_not_be_alike():
    Path("confusable.csv").write_text("labels,resemble\nengine|boat,cat|chainsaw\nseal|dog\n")
    same = codec.read_facts(Path()).same
    alike = [("engine", "boat"), ("cat", "engine"), ("boat", "chainsaw"), ("seal", "dog")]
    assert [same(*pair) for pair in alike] == [None] * 4
    assert same("cat", "chainsaw") is False
