import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import tone

import eartest
from eartest import EartestError
from eartest.audio.io import encode_wav, resample
from eartest.authoring.editing import editing
from eartest.tasks.names import TASK_FOLDERS


def save(path, samples, rate=16_000):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.stack([resample(samples, 16_000, rate)] * 2, axis=1), rate)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_of_any_format_extends_the_bundled_bank(bank):
    for number, (suffix, rate) in enumerate(
        [("wav", 44_100), ("flac", 8000), ("mp3", 48_000), ("ogg", 22_050)]
    ):
        save(f"audio/Fruit Bat/take.{suffix}", np.pad(tone(900 + number) / 20, 16_000), rate)
    Path("audio/Fruit Bat/.DS_Store").write_text("junk")
    added = eartest.add_to_bank("bank", "audio")
    assert (added.clips, "No facts are known about fruit_bat" in added.notices[0]) == (4, True)
    mine = eartest.open_bank("bank")
    clips = [clip for clip in mine.clips.values() if clip.label == "fruit_bat"]
    assert len(mine.clips) == len(bank.clips) + 4
    assert all(16_000 <= clip.frames < 18_500 and abs(clip.rms + 22) < 0.7 for clip in clips)
    before = contents("bank")
    assert (eartest.add_to_bank("bank", "audio").clips, contents("bank")) == (0, before)


def test_bad_files_are_all_named_and_the_bank_is_left_as_it_was():
    save("good/bat/a.wav", tone(900))
    eartest.add_to_bank("bank", "good")
    before = contents("bank")
    files = {
        "fine": tone(500),
        "quiet": 0 * tone(500),
        "long": tone(500, 40),
        "double": np.tile(np.pad(tone(500, 0.2), 3000), 2),
    }
    for name, samples in files.items():
        save(f"bad/moth/{name}.wav", samples)
    Path("bad/moth/broken.mp3").write_text("junk")
    for target in ("bank", "new"):
        with pytest.raises(EartestError) as refusal:
            eartest.add_to_bank(target, "bad", kind="event")
    for cause in (
        "quiet.wav is silent",
        "long.wav is longer",
        "broken.mp3 is corrupt",
        "double.wav holds 2 events",
    ):
        assert cause in str(refusal.value)
    assert (contents("bank"), Path("new").exists()) == (before, False)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,label\na.wav,bat\na.wav,moth", "labelled both"),
        ("file,label\na.wav,", "'label' is empty"),
        ("file,label,kind\na.wav,bat,noise", "write one of"),
        ("file,text,speaker,gender\na.wav,Hello.,ana,f\na.wav,Bye.,ana,m", "both woman and man"),
        ("file,text,speaker\na.wav,Hello.,John", "Use another name"),
    ],
)
def test_a_contradictory_table_is_refused(table, cause):
    save("a.wav", tone(500))
    Path("list.csv").write_text(table)
    with pytest.raises(EartestError, match=cause):
        eartest.add_to_bank("bank", "list.csv")


def test_a_table_saved_by_a_spreadsheet():
    save("takes/a.wav", tone(500))
    lines = ["\ufeffMy list;;", ";;", "File;Label;License;Author", "takes\\a.wav;Bat;CC0;Zoë", ";;"]
    Path("list.csv").write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    eartest.add_to_bank("bank", "list.csv", replace=True)
    (clip,) = eartest.open_bank("bank").clips.values()
    assert (clip.label, clip.licence, clip.author) == ("bat", "CC0", "Zoë")


@pytest.mark.slow
def test_a_replacing_bank_filled_from_its_script_yields_all_nine_tasks(bank, cli):
    labels = ("dog", "cat", "cow", "owl", "hen", "rain", "forest", "cafe", "fiddle", "medieval")
    sounds = [bank.clips[f"{label}-1"] for label in labels]
    rows = [(c, {"label": c.label, "kind": "event" if c.countable else c.kind}) for c in sounds]
    for name in ("dita", "ph", "lj", "mv", "lp", "pc"):
        who = {"speaker": f"my {name}", "language": bank.facts.speakers[name].language}
        rows += [(clip, who) for clip in bank.of_kind("speech") if clip.speaker == name][:3]
    with Path("sounds.csv").open("w") as file:
        writer = csv.DictWriter(file, ["file", "label", "kind", "speaker", "language"])
        writer.writeheader()
        for clip, row in rows:
            save(f"{clip.id}.wav", bank.samples(clip))
            writer.writerow({"file": f"{clip.id}.wav", **row})
    assert cli("bank", "add", "mine", "sounds.csv", "--replace")[0] == 0

    script = cli(
        "bank", "script", "mine", *(f"--speaker={who}" for who in ("ana:woman", "bo:man", "cy:man"))
    )[1]
    Path("script.csv").write_text(script)
    ages = {"ana": "adult", "bo": "adult", "cy": "elderly"}
    cues = [
        cue | {"age": ages.get(cue["speaker"], "")} for cue in csv.DictReader(io.StringIO(script))
    ]
    with Path("script.csv").open("w") as file:
        writer = csv.DictWriter(file, list(cues[0]))
        writer.writeheader()
        writer.writerows(cues)
    for number, cue in enumerate(cues):
        Path(cue["file"]).write_bytes(encode_wav(tone(200 + number, 0.3)))
    assert cli("bank", "add", "mine", "script.csv")[0] == 0

    # Now that ages are known, one more question is needed.
    Path("more.csv").write_text(eartest.bank_script("mine"))
    more = list(csv.DictReader(Path("more.csv").read_text().splitlines()))
    assert sum("age group" in cue["text"] for cue in more) == 1
    for number, cue in enumerate(more):
        save(cue["file"], tone(100 + number, 0.3))
    eartest.add_to_bank("mine", "more.csv")
    dataset = eartest.generate("set", bank="mine", per_task=20)
    assert {item.task for item in dataset.items} == set(TASK_FOLDERS)
    assert "sfc_3" in {item.template for item in dataset.items}
    assert not {clip.sha256 for clip in dataset.clips()} & {
        clip.sha256 for clip in bank.clips.values()
    }
    assert eartest.audit("set").defects == []
    assert (
        "sfc_0 is off: it needs three speakers, with two known accents"
        in cli("bank", "show", "mine")[1]
    )


@pytest.mark.slow
def test_speak_fills_what_is_missing_and_check_drops_what_is_misheard():
    save("audio/bat/a.wav", tone(900))
    eartest.add_to_bank("bank", "audio")
    Path("bank/speakers.csv").write_text(
        "speaker,voice,use\n"
        + "".join(f"{name},,questions\n" for name in ("cori", "bryce", "norman", "kristin"))
    )
    Path("bank/lines.csv").write_text("text\nGood morning to all of you.\nThank you very much.\n")
    assert eartest.speak_bank("bank") >= 2
    assert eartest.speak_bank("bank") == 0
    with editing(Path("bank")) as editor:
        clip = next(clip for clip in editor.clips.values() if clip.text.startswith("Thank"))
        editor.update([replace(clip, text="Something else entirely.")])
    result = eartest.check_bank("bank")
    assert [(clip.text, "thank you" in clip.heard.lower()) for clip in result.rejected] == [
        ("Something else entirely.", True)
    ]
    assert eartest.check_bank("bank").kept == 0 < result.kept
    assert eartest.speak_bank("bank") == 1


def test_a_scene_is_measured_as_the_ear_weighs_it():
    save("audio/hum/low.wav", tone(100, 3))
    save("audio/whine/high.wav", tone(1000, 3))
    eartest.add_to_bank("bank", "audio", kind="scene", replace=True)
    hum, whine = eartest.open_bank("bank").of_kind("scene")
    # A-weighting takes 19.1 dB from 100 Hz, and nothing from 1 kHz.
    assert (hum.loudness - hum.rms, whine.loudness - whine.rms) == pytest.approx(
        (-19.1, 0), abs=0.3
    )
