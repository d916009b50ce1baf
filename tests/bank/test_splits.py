"""Views of a bank, and who is asked for which lines."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import DATA, tone

import eartest
from eartest import EartestError
from eartest.audio.io import encode_wav
from eartest.audio.level import loudness_db
from eartest.authoring.editing import editing
from eartest.authoring.missing import missing_lines
from eartest.bank.store import BUNDLED

TRAIN_LINE = "The office is on the top floor."
PIPER = {"bryce", "cori", "john", "kristin", "norman"}


def record(bank, speaker, text):
    Path("take.wav").write_bytes(encode_wav(tone(300)))
    Path("list.csv").write_text(f"file,speaker,text\ntake.wav,{speaker},{text}\n")
    eartest.add_to_bank(bank, "list.csv")


def names(speakers):
    return {speaker.speaker for speaker in speakers}


def texts(lines):
    return {line.text for line in lines}


@pytest.mark.parametrize(("asked", "split"), [(None, "test"), ("test", "test"), ("train", "train")])
def test_a_view_holds_one_split_and_the_questions(bank, asked, split):
    view = bank.in_split(asked)
    assert set(view.clips.values()) == {c for c in bank.clips.values() if c.split in ("", split)}
    assert {speaker.split for speaker in view.speakers()} == {split}
    assert {line.split for line in view.lines("neutral")} == {split}
    assert (names(view.speakers("questions")), view.speakers("accent")) == (
        {"ljspeech", "af_kore"},
        [],
    )


def test_a_view_stays_itself_unless_another_split_is_named(bank):
    train = bank.in_split("train")
    assert train.in_split(None).clips == train.clips
    assert train.in_split("test").clips == bank.in_split("test").clips
    with pytest.raises(EartestError, match="Unknown split 'retired'"):
        bank.in_split("retired")


def test_the_bundled_folder_is_known_by_any_path(bank):
    Path("link").symlink_to(BUNDLED)
    assert eartest.open_bank("link").in_split(None).clips.keys() == bank.in_split(None).clips.keys()


def test_own_clips_are_in_every_view_but_that_of_the_other_split():
    record("bank", "ana", TRAIN_LINE)
    view = eartest.open_bank("bank").in_split("test")
    assert "ana" in names(view.speakers())
    assert TRAIN_LINE in texts(view.lines("neutral"))
    assert not PIPER & names(view.speakers())

    with editing(Path("bank")) as editor:
        (own,) = editor.clips.values()
        editor.update([replace(own, split="train")])
    mine = eartest.open_bank("bank")
    held = {split: own.id in mine.in_split(split).clips for split in (None, "test", "train")}
    assert held == {None: True, "test": False, "train": True}
    assert TRAIN_LINE not in texts(mine.in_split("test").lines("neutral"))


def test_a_script_asks_for_the_split_that_the_speakers_began(bank):
    def splits_asked_of(folder, **options):
        script = eartest.bank_script(folder, speakers=["bo:man"], **options)
        rows = [row for row in csv.DictReader(script.splitlines()) if row["kind"] == "speech"]
        lines = [bank.facts.lines[row["text"]] for row in rows]
        assert "foreign" not in {line.use for line in lines}
        return {line.split for line in lines}

    assert splits_asked_of("bank", replace=True) == {"test"}
    record("bank", "ana", TRAIN_LINE)
    assert splits_asked_of("bank") == {"train"}


def test_an_own_line_goes_to_the_voices_that_it_names_or_to_the_default_cast():
    shutil.copytree(DATA / "formats" / "1" / "bank", "bank")
    assert missing_lines(eartest.open_bank("bank")) == []
    Path("bank/lines.csv").write_text("text,said_by\nHello.,\nGoodbye.,af_heart|am_adam\n")
    cues = missing_lines(eartest.open_bank("bank"))
    assert names(cue.speaker for cue in cues if cue.text == "Hello.") == PIPER
    assert names(cue.speaker for cue in cues if cue.text != "Hello.") == {"af_heart", "am_adam"}


def test_a_format_1_bank_is_upgraded_when_it_is_changed():
    shutil.copytree(DATA / "formats" / "1" / "bank", "bank")
    Path("bank/lines.csv").write_text("text,splits\nHello.,a note\n")
    record("bank", "ana", "Hello.")
    assert json.loads(Path("bank/bank.json").read_text()) == {"format": 2, "inherits": "everything"}


def test_a_format_2_bank_opens():
    """Never regenerate this fixture."""
    bank = eartest.open_bank(DATA / "formats" / "2" / "bank")
    (scene,) = bank.in_split("test").of_kind("scene")
    assert (scene.take_of, scene.tagged) == ("tone", "Sine wave 0.90")
    assert loudness_db(bank.samples(scene)) == pytest.approx(scene.loudness, abs=0.01)
    assert bank.thing(scene).audioset == {"Sine wave", "Beep, bleep"}
    (speaker,) = bank.in_split("train").speakers()
    (line,) = bank.in_split("train").lines("neutral")
    assert (speaker.default_cast, line.said_by) == (True, {"ana"})
    assert bank.in_split("test").speakers() == bank.in_split("train").of_kind("scene") == []
    assert not bank.facts.countries["andorra"].well_known
