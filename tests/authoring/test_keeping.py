"""What a bank's owner wrote or recorded is kept and used."""

from pathlib import Path

import pytest
import soundfile
from helpers import tone

import eartest
from eartest import EartestError

pytestmark = pytest.mark.slow  # The first of them takes the prints of the bundled clips.


def add(header, *rows, bank="bank", **options):
    for number in range(len(rows)):
        soundfile.write(f"{number}.wav", tone(500 + 70 * number, 0.3), 16_000)
    lines = [f"{number}.wav,{row}" for number, row in enumerate(rows)]
    Path("list.csv").write_text("\n".join([f"file,{header}", *lines]))
    return eartest.add_to_bank(bank, "list.csv", **options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def own(bank):
    return [clip for clip in bank.clips.values() if bank.is_own(clip)]


def test_the_bank_of_a_generated_set_cannot_be_changed():
    made = eartest.generate("set", tasks=["sr"], per_task=2)
    label = next(clip.label for clip in made.clips() if clip.label)
    Path("link").symlink_to("set/bank")
    before = contents("set")
    for change in (
        lambda: eartest.remove_from_bank("set/bank", label),
        lambda: eartest.remove_from_bank("link", label, dry_run=True),
        lambda: add("label", "seal", bank="set/bank"),
        lambda: eartest.speak_bank("set/bank"),
    ):
        with pytest.raises(EartestError, match="part of a generated set"):
            change()
    assert contents("set") == before


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("things.csv", "label,name\nseal,é"),
        ("speakers.csv", "speaker\nzoé"),
        ("splits.csv", "kind,name,split\nspeaker,zoé,test"),
    ],
)
def test_a_table_that_cannot_be_read_stops_a_removal_before_it_starts(table, text):
    add("label", "seal")
    Path("bank", table).write_bytes(text.encode("cp1252"))
    before = contents("bank")
    with pytest.raises(EartestError, match="not UTF-8"):
        eartest.remove_from_bank("bank", "seal")
    assert contents("bank") == before


def test_a_removal_keeps_the_speakers_whose_rows_were_changed():
    add("speaker,text,gender", "ana,One.,f", "bo,Two.,m", "cy,Three.,m")
    table = "speaker,gender,consent\nana,woman,signed\nbo,woman,\ncy,man,\n"
    Path("bank/speakers.csv").write_text(table)
    assert eartest.remove_from_bank("bank", ["ana", "bo", "cy"]).clips == 3
    assert Path("bank/speakers.csv").read_text() == table.replace("cy,man,\n", "")


def test_a_removal_keeps_the_owners_files_under_clips():
    add("label", "seal")
    names = ["take--2.wav", "esc50--notes.txt", "my--take-20240101.ogg"]
    for name in names:
        Path("bank/clips/sound", name).write_text("mine")
    Path("bank/clips/sound/old--takes").mkdir()
    eartest.remove_from_bank("bank", "seal")
    assert {path.name for path in Path("bank/clips/sound").iterdir()} == {*names, "old--takes"}


@pytest.mark.parametrize("asker", ["espeak", "aaron", "zoe"])
def test_an_own_recording_of_a_bundled_question_is_used(asker):
    question = "Is the animal that makes the following sound a mammal?"
    add("kind,speaker,text", f"question,{asker},{question}")
    made = eartest.generate(bank="bank", only=["sr_7"])
    assert {c.speaker for c in made.clips() if c.text == question} == {asker}


def test_an_alias_serves_as_a_label_unless_it_has_facts_of_its_own():
    Path("facts.csv").write_text("label,flies,aliases\nseal,no,phoca\nchirping_birds,yes,\n")
    added = add("label", "Crying baby", "phoca", "chirping_birds", facts="facts.csv")
    labels = {clip.label for clip in own(eartest.open_bank("bank"))}
    assert labels == {"baby", "seal", "chirping_birds"}
    assert not any("No facts" in notice for notice in added.notices)


def test_a_list_may_name_the_source_recording_later_too():
    add("label", *["dog"] * 4)
    assert add("label,take_of", *["dog,walk 1"] * 4).clips == 4
    assert add("label", *["dog"] * 4).clips == 0
    bank = eartest.open_bank("bank")
    assert {clip.take_of for clip in own(bank)} == {"walk 1"}
    assert {len(own(bank.in_split(split))) for split in ("test", "train")} == {0, 4}
