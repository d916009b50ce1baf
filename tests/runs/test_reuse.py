"""A stored reply is reused only if it answers the request that would be sent today."""

import io
import json
import os
import shutil
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile
from helpers import DATA, Coin, Fixed, read_lines, tone, write_lines, written_set

import eartest
from eartest import Condition, Decoding, EartestError, ModelOptions

RELEASED = DATA / "formats" / "1"
NAMED_COIN = "python:helpers:Coin"
ONE_SHOT = Condition(shot="same-template")


class Net:
    name = "net"
    says = "Yes"

    def answer(self, request):
        return self.says


def test_an_object_that_has_changed_is_asked_again(small):
    net = Net()
    first = eartest.evaluate(net, small, limit=4)
    net.says = "No"
    assert eartest.dry_run(net, small, limit=4).reused == 0
    second = eartest.evaluate(net, small, limit=4)
    assert (second.reused, second.asked, second.score.overall.yes_rate) == (0, 4, 0)
    assert eartest.score(first.folder).overall.yes_rate == 1


@pytest.mark.parametrize("given", [{"name": "step-1"}, {"out": "run"}])
def test_an_object_resumes_under_a_name_or_folder_and_warns_if_it_is_not_asked(small, given):
    with warnings.catch_warnings(action="error", category=UserWarning):
        eartest.evaluate(Net(), small, limit=2, **given)
        assert eartest.evaluate(Net(), small, limit=4, **given).reused == 2
    with pytest.warns(UserWarning, match="Nothing was asked") as caught:
        result = eartest.evaluate(Net(), small, limit=4, **given)
    assert caught[0].filename == __file__
    assert any("Nothing was asked" in note for note in result.score.notes)


def test_a_diagnosis_treats_an_object_alike(small, monkeypatch):
    monkeypatch.setattr("eartest.workflows.diagnose.write_report", lambda *_, **__: "report")
    models = [Coin(), Coin()]
    for model in models:
        eartest.diagnose(model, small, limit=2)
    assert [len(model.requests) for model in models] == [20, 20]  # Six runs, and eight parts.
    eartest.diagnose(Coin(), small, limit=2, name="kept")
    with pytest.warns(UserWarning, match="Nothing was asked"):
        eartest.diagnose(Coin(), small, limit=2, name="kept")


def test_a_back_end_with_an_identity_continues_an_unfinished_run(small, server):
    class Stamped(eartest.Backend):
        name = "stamped"

        def identity(self):
            return {"step": 1}

        def answer_batch(self, requests):
            return [[eartest.Reply("Yes")] for _ in requests]

    served = eartest.load_model("openai:fake", ModelOptions(base_url=server.url))
    for model in (served, Stamped(), NAMED_COIN):
        log = eartest.evaluate(model, small, limit=2).folder / "replies.jsonl"
        write_lines(log, read_lines(log)[:1])
        assert [eartest.evaluate(model, small, limit=2).asked for _ in range(2)] == [1, 2]


def encoded(form, samples):
    output = io.BytesIO()
    soundfile.write(output, samples, 16_000, format="WAV" if form == "wav" else "FLAC")
    content = bytearray(output.getvalue())
    if form == "flac from a pipe":
        content[26:42] = bytes(16)
    return bytes(content)


def store(form, *, changed=False):
    """Four items. The end of the first may be changed, which keeps the size of its file."""
    audios = [np.random.default_rng(n).integers(-(2**15), 2**15, 8000, np.int16) for n in range(4)]
    if changed:
        audios[0][-100:] = audios[0][-100:][::-1].copy()
    contents = [encoded("wav" if form == "parquet" else form, audio) for audio in audios]
    records = written_set("set", suffix=None)
    if form == "parquet":
        Path("set/metadata.json").unlink()
        rows = [r | {"audio": {"bytes": c}} for r, c in zip(records, contents, strict=True)]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "set/test.parquet")
        return
    for record, content in zip(records, contents, strict=True):
        path = Path("set", f"{record['instance_id']}.{form.split()[0]}")
        path.write_bytes(content)
        os.utime(path, (0, 0))  # As a copy that keeps the times would.


@pytest.mark.parametrize("form", ["wav", "flac", "flac from a pipe", "parquet"])
def test_changed_audio_is_noticed(form):
    store(form)
    time.sleep(0.05)  # So that the checksums are cached.
    opened = eartest.open_dataset("set")
    before = opened.fingerprint
    eartest.evaluate(NAMED_COIN, opened, out="run")
    shutil.copytree("set", "moved")
    assert eartest.evaluate(NAMED_COIN, "moved", out="run").reused == 4
    store(form, changed=True)
    assert eartest.open_dataset("set").fingerprint != before
    for dataset in ("set", opened):
        with pytest.raises(EartestError, match="audio of qa_0 has changed"):
            eartest.evaluate(NAMED_COIN, dataset, out="run")


@pytest.mark.parametrize(
    ("form", "reader"),
    [("wav", "official.file_checksum"), ("parquet", "parquet._audio_checksums")],
)
def test_unchanged_audio_is_read_whole_only_once(form, reader, monkeypatch):
    store(form)
    time.sleep(0.05)
    first = eartest.open_dataset("set").fingerprint
    with monkeypatch.context() as patched:
        patched.setattr(
            f"eartest.datasets.imported.{reader}", lambda file: pytest.fail(f"read {file}")
        )
        assert eartest.open_dataset("set").fingerprint == first
    monkeypatch.setenv("EARTEST_CACHE", "set/test.parquet" if form == "parquet" else "set/qa_0.wav")
    assert eartest.open_dataset("set").fingerprint == first  # That cache cannot be written.


@pytest.mark.parametrize("out", ["run", None])
@pytest.mark.parametrize("in_its_place", [None, b"not audio"])
def test_a_run_resumes_once_a_file_is_restored(out, in_its_place):
    written_set("set")
    Path("set/qa_1.flac").rename("kept")
    if in_its_place:
        Path("set/qa_1.flac").write_bytes(in_its_place)
    first = eartest.evaluate(NAMED_COIN, "set", out=out)
    assert "qa_1.flac" in first.stopped
    Path("kept").replace("set/qa_1.flac")
    second = eartest.evaluate(NAMED_COIN, "set", out=out)
    assert (second.folder, second.reused, second.asked) == (first.folder, 3, 1)
    assert eartest.open_run(second.folder).dataset() is not None
    assert eartest.evaluate(NAMED_COIN, "set", out=second.folder).reused == 4


def test_audio_that_goes_and_comes_back_changed_is_noticed():
    written_set("set")
    eartest.evaluate(NAMED_COIN, "set", out="run")
    Path("set/qa_1.flac").unlink()
    assert eartest.evaluate(NAMED_COIN, "set", out="run").reused == 4
    soundfile.write("set/qa_1.flac", tone(999), 16_000)
    with pytest.raises(EartestError, match="audio of qa_1 has changed"):
        eartest.evaluate(NAMED_COIN, "set", out="run")


def test_the_audio_of_an_example_counts_too():
    written_set("set")
    eartest.evaluate(NAMED_COIN, "set", out="run", limit=1, condition=ONE_SHOT)
    example = next(eartest.open_run("run").log()).example
    soundfile.write(f"set/{example}.flac", tone(999), 16_000)
    with pytest.raises(EartestError, match=f"audio of {example} has changed"):
        eartest.evaluate(NAMED_COIN, "set", out="run", limit=1, condition=ONE_SHOT)


@pytest.mark.parametrize(
    ("field", "cause"), [("transcript", "transcript of qa_0 has changed"), ("question", "dataset")]
)
def test_changed_words_are_noticed(field, cause):
    first, *rest = written_set("set")
    asked = {"out": "run", "condition": Condition(control="transcript")}
    eartest.evaluate(NAMED_COIN, "set", **asked)
    Path("set/metadata.json").write_text(json.dumps([first | {field: "Other words"}, *rest]))
    with pytest.raises(EartestError, match=cause):
        eartest.evaluate(NAMED_COIN, "set", **asked)


def test_a_released_run_on_wav_resumes_with_its_file_restored_and_is_checked_from_then_on():
    shutil.copytree(RELEASED / "wav", "set")
    shutil.copytree(RELEASED / "wav-run", "run")
    result = eartest.evaluate(Fixed(), "set", out="run")
    assert (result.reused, result.asked, result.stopped) == (1, 1, None)
    content = Path("set/qa_0.wav").read_bytes()
    Path("set/qa_0.wav").write_bytes(content[:-20] + bytes(20))
    with pytest.raises(EartestError, match="audio of qa_0 has changed"):
        eartest.evaluate(Fixed(), "set", out="run")


@pytest.mark.parametrize("limit", [2, 4])
@pytest.mark.parametrize("limits", [(None, 1), (1, None), (1, 2)])
def test_a_one_shot_run_keeps_its_examples_joined_or_apart(small, server, limits, limit):
    def run(max_clips, **settings):
        options = ModelOptions(base_url=server.url, max_clips=max_clips)
        out = "one-shot" if "condition" in settings else "plain"
        return eartest.evaluate("openai:fake", small, out=out, options=options, **settings)

    first, second = limits
    run(first, limit=2, condition=ONE_SHOT)
    with pytest.raises(EartestError, match=r"holds another run.*join"):
        run(second, limit=limit, condition=ONE_SHOT)
    assert len(server.requests) == 2
    assert run(first, limit=4, condition=ONE_SHOT).reused == 2
    run(first, limit=2)
    assert run(second, limit=4).reused == 2  # Without an example, the limit changes nothing.


def test_a_limit_that_is_known_only_once_the_model_starts(small):
    class Late(eartest.Backend):
        name = "late"

        def __init__(self, limit):
            self.limit = limit

        def start(self):
            self.max_clips = self.limit

        def answer_batch(self, requests):
            return [[eartest.Reply("Yes")] for _ in requests]

    asked = {"out": "run", "condition": ONE_SHOT}
    eartest.evaluate(Late(1), small, limit=2, **asked)
    assert eartest.evaluate(Late(1), small, limit=4, **asked).reused == 2
    with pytest.raises(EartestError, match="joined"):
        eartest.evaluate(Late(None), small, limit=6, **asked)


def seeds_sent(dataset, out, seed, limits):
    """The seed of each item and repeat."""

    class Echo:
        def answer(self, request):
            return str(request.decoding.seed)

    condition = Condition(decoding=Decoding(seed=seed))
    for limit, repeats in limits:
        eartest.evaluate(
            Echo(), dataset, out=out, limit=limit, repeats=repeats, condition=condition
        )
    run = eartest.open_run(out)
    return {(r.item_id, r.repeat): int(r.text) for r in run.log()}


def test_seeds_differ_by_family_and_repeat_and_are_repeatable(small):
    seeds = seeds_sent(small, "whole", 7, [(18, 2)])
    families = {item.id: item.family for item in small.items}
    draws = {(families[item_id], repeat, seed) for (item_id, repeat), seed in seeds.items()}
    assert len(draws) == len(set(seeds.values())) == 18
    assert all(0 <= seed < 2**31 for seed in seeds.values())
    assert seeds_sent(small, "in-parts", 7, [(4, 1), (18, 2)]) == seeds
    assert set(seeds_sent(small, "next", 8, [(18, 2)]).values()).isdisjoint(seeds.values())


def test_a_written_question_is_filled_in():
    questions = {record["question"] for record in written_set("set")}
    model, tail = Coin(), ' Reply as {"answer": "yes"} {0}.'
    condition = Condition(prompt="{question}" + tail, system="About: {{ Question }}")
    eartest.evaluate(model, "set", condition=condition)
    assert {(request.prompt, request.system) for request in model.requests} == {
        (question + tail, f"About: {question}") for question in questions
    }


@pytest.mark.parametrize("max_clips", [None, 1])
def test_an_example_comes_with_its_own_question(max_clips):
    questions = {record["instance_id"]: record["question"] for record in written_set("set")}
    model = type("Limited", (Coin,), {"max_clips": max_clips})()
    condition = Condition(prompt="{question}", shot="same-template")
    eartest.evaluate(model, "set", out="run", limit=1, condition=condition)
    (request,), (line,) = model.requests, read_lines("run/replies.jsonl")
    sent = f"{request.example.prompt}\n{request.prompt}" if request.example else request.prompt
    assert sent.endswith(f"{questions[line['example']]}\n{questions[line['id']]}")


def test_a_released_run_whose_question_was_never_sent_is_not_mixed_with_new_replies():
    shutil.copytree(RELEASED / "official-run", "run")
    manifest = json.loads(Path("run/run.json").read_text())
    manifest["identity"]["prompt"] = "{question}"
    Path("run/run.json").write_text(json.dumps(manifest))
    with pytest.raises(EartestError, match="not filled in"):
        eartest.evaluate(
            Fixed(), RELEASED / "official", out="run", condition=Condition(prompt="{question}")
        )


def test_a_split_four_is_not_scored_as_crossed(small):
    four_id = next(item.four_id for item in small.items if item.four_id)
    task = next(item.task for item in small.items if item.four_id == four_id)
    asked = {"out": "run", "tasks": [task]}
    pair = [item.id for item in small.items if item.four_id == four_id][:2]
    assert eartest.evaluate(NAMED_COIN, small, ids=pair, **asked).score.crossed_fours == {}
    whole = eartest.evaluate(NAMED_COIN, small, **asked).score
    assert whole.crossed_fours[task].n == sum(bool(item.four_id) for item in whole.run.items)
