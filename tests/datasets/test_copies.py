"""Datasets as they arrive: from a Mac, from Git without LFS, and with any kind of audio."""

import json
import shutil
import unicodedata
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import soundfile
from helpers import DATA, Fixed, pitch, tone, written_set

import eartest
from eartest import EartestError

RELEASED = DATA / "formats" / "1"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.mark.parametrize(
    ("dataset", "file"),
    [
        ("download", "sound_reasoning/test.parquet"),
        ("download", "download.json"),
        ("official", "dataset/sound_reasoning/metadata.json"),
        ("dataset", "dataset.json"),
        ("dataset", "items.jsonl"),
        ("dataset", "bank/clips.jsonl"),
    ],
)
def test_a_git_lfs_pointer_is_named(dataset, file):
    shutil.copytree(RELEASED / dataset, "set")
    Path("set", file).write_text(POINTER)
    with pytest.raises(EartestError, match=f"{file} is a Git LFS pointer.*git lfs pull"):
        eartest.open_dataset("set")


def as_parquet(audio):
    rows = [record | {"audio": audio} for record in written_set("set", suffix=None)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "set[1].parquet")
    return "set[1].parquet"


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        ({"bytes": None, "path": "clips/a.wav"}, "only the path 'clips/a.wav'"),
        ({"bytes": b"", "path": "clips/a.wav"}, "only the path 'clips/a.wav'"),
        ("clips/a.wav", "only the path 'clips/a.wav'"),
        ({"array": [0.1, 0.2], "path": "a.wav", "sampling_rate": 16_000}, "decoded samples"),
        (None, "is missing"),
    ],
)
def test_parquet_without_the_audio_says_what_it_holds(audio, cause):
    shutil.copy(as_parquet(audio), "plain.parquet")
    assert cause in eartest.evaluate(Fixed(), "plain.parquet").stopped


def test_a_parquet_file_is_found_by_its_very_name():
    assert len(eartest.open_dataset(as_parquet(None))) == 4


@pytest.mark.parametrize("module", ["official", "parquet"])
def test_the_decoders_cause_reaches_the_user(module, monkeypatch, cli):
    def refuse(*_):
        raise EartestError("It is cut short.")

    monkeypatch.setattr(f"eartest.datasets.imported.{module}.read_audio", refuse)
    dataset = RELEASED / {"official": "official", "parquet": "download"}[module]
    run = ["run", "python:helpers:Fixed", "--dataset", dataset, "--limit", 2]
    for command in (run, [*run, "--dry-run"], ["export", dataset, "out"]):
        code, _, error = cli(*command)
        assert (code > 0, "It is cut short." in error) == (True, True)


@pytest.mark.parametrize("suffix", [".m4a", ".webm", ".opus", ".oga", ".aiff", ".WAV"])
def test_audio_is_found_whatever_its_ending(suffix):
    written_set("set", suffix=None)
    # The decoder goes by content, so WAV stands in for each.
    soundfile.write(f"set/qa_0{suffix}", tone(440), 16_000, format="WAV")
    Path("set/qa_0.txt").write_text("A note.")
    dataset = eartest.open_dataset("set")
    assert pitch(dataset.audio(dataset.items[0])) == 440


def litter(folder):
    for path in [path for path in Path(folder).rglob("*") if path.is_file()]:
        shadow = Path(folder, "__MACOSX", path.relative_to(folder))
        shadow.parent.mkdir(parents=True, exist_ok=True)
        for beside in (path, shadow):
            beside.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7")
            beside.with_name(".DS_Store").write_bytes(b"\0\0\0\1Bud1")


@pytest.mark.parametrize(
    ("dataset", "run"), [("download", "download-run"), ("official", "official-run")]
)
def test_what_macos_leaves_changes_nothing(dataset, run):
    shutil.copytree(RELEASED / dataset, "set")
    shutil.copytree(RELEASED / run, "run")
    before = eartest.open_dataset("set").fingerprint
    litter("set")
    litter("run")
    assert eartest.open_dataset("set").fingerprint == before
    assert eartest.evaluate(Fixed(), "set", out="run").reused == 4


def test_a_folder_with_only_what_macos_leaves_is_empty():
    Path("run/__MACOSX").mkdir(parents=True)
    assert eartest.evaluate(Fixed(), RELEASED / "official", out="run").asked == 8


@pytest.mark.parametrize(("in_record", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_may_be_written_either_way(in_record, on_disk):
    first, *_ = written_set("set")
    record = first | {"instance_id": unicodedata.normalize(in_record, "café")}
    Path("set/metadata.json").write_text(json.dumps([record]))
    Path("set/qa_0.flac").rename(unicodedata.normalize(on_disk, "set/café.flac"))
    result = eartest.evaluate(Fixed(), "set")
    assert (result.stopped, result.score.run.items[0].id) == (None, "caf\u00e9")
