"""benchmarks/trainers.py gives the same export to the real ms-swift."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import read_lines, written_set

import eartest
from eartest.exports.rationale import rationale


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training") / "set"
    return eartest.generate(folder, split="train", tasks=["sr"], per_task=4)


def test_a_row_holds_the_prompt_the_audio_and_the_label(training, cli):
    code, said, error = cli("export", training.location, "out", "--format", "chat")
    assert (code, said, "Warning" in error) == (0, "Wrote 4 items to out\n", False)
    rows = {row["instance_id"]: row for row in read_lines("out/train.jsonl")}
    assert len(rows) == len(training)
    for item in training:
        row = rows[item.id]
        assert row["messages"] == [
            {
                "role": "user",
                "content": 'Answer the question from the audio. Answer only "Yes" or "No".<audio>',
            },
            {"role": "assistant", "content": {"yes": "Yes", "no": "No"}[item.answer]},
        ]
        assert row["solution"] == item.answer
        (file,) = row["audios"]
        samples, rate = soundfile.read(Path("out", file))
        assert rate == 16_000
        assert np.abs(samples - training.audio(item)).max() < 2e-5
    assert eartest.open_dataset("out").split == "train"


def test_with_a_rationale_the_prompt_does_not_ask_for_one_word(training, cli):
    assert cli("export", training.location, "out", "--format", "chat", "--rationale")[0] == 0
    items = {item.id: item for item in training}
    for row in read_lines("out/train.jsonl"):
        item = items[row["instance_id"]]
        asked, reply = (message["content"] for message in row["messages"])
        assert asked == "Answer the question from the audio.<audio>"
        told = rationale(training.bank, item, eartest.derive(training, item))
        assert (reply, row["solution"]) == (told, item.answer)


def test_the_test_split_as_training_data_is_refused(small, cli):
    eartest.export(small, "copy", limit=2)
    for source in (small.location, "edition-2", "copy"):
        code, _, error = cli("export", source, "out", "--format", "chat", "--limit", 2)
        assert (code, "These items are in the test split" in error) == (2, True)
        assert not Path("out").exists()
    cli("export", small.location, "out", "--format", "chat", "--limit", 2, "--allow-test-split")
    assert [file.name for file in Path("out").glob("*.jsonl")] == ["test.jsonl"]
    assert "can no longer be scored" in Path("out/README.md").read_text()
    assert "Warning" not in cli("export", small.location, "plain", "--limit", 2)[2]


def test_written_questions_go_into_the_prompt():
    records = written_set("mine")
    with pytest.raises(eartest.EartestError, match='give their records "split": "train"'):
        eartest.export("mine", "out", format="chat")
    Path("mine").rename("train")
    eartest.export("train", "out", format="chat", prompt="{question} {Be brief}")
    assert {row["messages"][0]["content"] for row in read_lines("out/train.jsonl")} == {
        record["question"] + " {Be brief}<audio>" for record in records
    }
    eartest.export("train", "by-default", format="chat")
    prompts = [row["messages"][0]["content"] for row in read_lines("by-default/train.jsonl")]
    assert [sum(each["question"] in prompt for prompt in prompts) for each in records] == [1] * 4


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rationale"], "--rationale applies only with --format chat"),
        (["--format", "lmms-eval", "--rationale"], "--rationale applies only"),
        (["--format", "parquet", "--prompt", "Hi"], "--prompt applies only"),
        (["--format", "chat", "--rationale"], "holds only finished audio"),
        (["--format", "chat", "--prompt", "<audio> Hi"], "holds <audio>"),
        (["--format", "swift"], "lmms-eval"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(flags, cause, cli):
    written_set("train")
    code, _, error = cli("export", "train", "out", *flags)
    assert (code, cause in error) == (2, True), error
    assert [path.name for path in Path().iterdir()] == ["train"]


def test_the_plug_in_registers_the_reward(training, monkeypatch):
    eartest.export(training, "out", format="chat", limit=2)
    swift = SimpleNamespace(ORM=object, orms={})
    monkeypatch.setitem(sys.modules, "swift.rewards", swift)
    runpy.run_path("out/swift_plugin.py")
    reward = swift.orms["eartest"]()
    assert reward(["Yes", "Yes"], solution=["no", "yes"], trainer_state=None) == [0, 1]
