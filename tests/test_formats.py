"""What a release stored must open, whole, in every later one. Never regenerate these fixtures."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, Fixed

import eartest
from eartest.study.design import Study
from eartest.study.listening import ListeningTest

VERSION_1 = DATA / "formats" / "1"
VERSION_2 = DATA / "formats" / "2"
VERSION_3 = DATA / "formats" / "3"


def test_a_dataset():
    dataset = eartest.open_dataset(VERSION_1 / "dataset")
    assert dataset.fingerprint == dataset.stated_fingerprint
    assert eartest.audit(dataset).defects == []
    # Every 500th sample pins how changes and scenes are mixed.
    mixed = np.concatenate([dataset.audio(item)[::500] for item in dataset.items])
    assert np.abs(mixed - np.load(VERSION_1 / "samples.npy")).max() < 1e-3


def test_a_bank():
    bank = eartest.open_bank(VERSION_1 / "bank")
    (clip,) = (clip for clip in bank.clips.values() if clip.label == "bat")
    assert (len(bank.samples(clip)), bank.thing(clip).flies, "dog-1" in bank.clips) == (
        clip.frames,
        True,
        True,
    )


def test_a_judged_and_reviewed_run():
    score = eartest.score(VERSION_1 / "run")
    assert (
        score.overall.n,
        score.overall.coverage,
        score.overall.accuracy,
        score.usage.input_tokens,
    ) == (
        4,
        1,
        0.5,
        80,
    )
    assert {name: judge.judged for name, judge in score.judging.judges.items()} == {
        "fixed": 8,
        "test (person)": 1,
    }


def test_a_listening_test():
    """Its answers are scripted, not a person's."""
    score = eartest.score(VERSION_1 / "listening")
    assert [(tally.answers, tally.unclear) for tally in score.listening.listeners] == [(2, 1)]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(eartest.EartestError, match="Upgrade"):
        eartest.score(tmp_path)


@pytest.mark.parametrize(
    ("run", "dataset", "stored", "settings"),
    [
        ("run", "dataset", 8, {"repeats": 3}),
        ("official-run", "official", 4, {}),
        ("download-run", "download", 4, {}),
        ("default-run", None, 18, {"limit": 36}),
    ],
)
def test_a_run_resumes(run, dataset, stored, settings):
    shutil.copytree(VERSION_1 / run, "run")
    before = Path("run/replies.jsonl").read_text()
    result = eartest.evaluate(Fixed(), dataset and VERSION_1 / dataset, out="run", **settings)
    assert (result.reused, result.stopped, result.score.overall.accuracy) == (stored, None, 0.5)
    assert result.asked > 0
    assert Path("run/replies.jsonl").read_text().startswith(before)


def test_a_judge_resumes():
    shutil.copytree(VERSION_1 / "run", "run")
    assert eartest.judge("run", Fixed())[:2] == (8, 0)


def test_a_listening_test_resumes():
    shutil.copytree(VERSION_1 / "official-listening", "people")
    test = ListeningTest(
        eartest.open_dataset(VERSION_1 / "official"), Study(practice=0), Path("people")
    )
    with test.running():
        state = test.state("E9J85CG5")
    assert (state["position"], state["plays"]) == (2, 1)


def test_an_export():
    first, second = eartest.open_dataset(VERSION_1 / "export").items
    assert (first.answer, second.answer, first.pair_id) == ("yes", "no", second.pair_id)
    assert first.transcript.startswith("Two recordings follow.")


def test_a_dataset_with_stated_amounts():
    dataset = eartest.open_dataset(VERSION_2 / "dataset")
    assert dataset.fingerprint == dataset.stated_fingerprint
    mixed = np.concatenate([dataset.audio(item)[::500] for item in dataset.items])
    assert np.abs(mixed - np.load(VERSION_2 / "samples.npy")).max() < 1e-3


def test_a_dataset_with_excerpts_speeds_and_a_split():
    dataset = eartest.open_dataset(VERSION_2 / "varied")
    assert (dataset.fingerprint, dataset.split) == (dataset.stated_fingerprint, "test")
    effects = {type(e).__name__ for i in dataset.items for t in i.tracks for e in t.effects}
    assert effects >= {"Excerpt", "LowPass", "Rotate", "Varispeed"}
    mixed = np.concatenate([dataset.audio(item)[::500] for item in dataset.items])
    assert np.abs(mixed - np.load(VERSION_2 / "varied-samples.npy")).max() < 1e-3


def test_a_run_with_facets():
    shutil.copytree(VERSION_2 / "run", "run")
    dataset = eartest.open_dataset(VERSION_2 / "dataset")
    stored = {item.id: item.facets for item in eartest.open_run("run").items}
    assert stored == {item.id: dict(item.facets) for item in dataset.items}
    assert eartest.evaluate(Fixed(), dataset, out="run", repeats=2).reused == len(dataset)


def test_a_run_with_checksums_of_its_audio():
    shutil.copytree(VERSION_2 / "wav-run", "run")
    shutil.copytree(VERSION_1 / "wav", "set")
    assert eartest.dry_run(Fixed(), "set", out="run").reused == 1
    shutil.copy("set/qa_1.wav", "set/qa_0.wav")
    with pytest.raises(eartest.EartestError, match="audio of qa_0 has changed"):
        eartest.dry_run(Fixed(), "set", out="run")


def test_a_run_with_a_goal_probabilities_and_altered_audio():
    score = eartest.score(VERSION_2 / "goal-run")
    condition = score.run.spec.condition
    assert (condition.reverb, condition.telephone, condition.decoding.logprobs) == (0.5, 32, True)
    assert (score.conclusion.finding, score.conclusion.difference) == ("undecided", -0.5)
    assert score.overall.auc == pytest.approx(0.5556, abs=1e-4)


def test_a_run_with_a_spec_and_a_judge_whose_address_is_known(server):
    shutil.copytree(VERSION_3 / "run", "run")
    run = eartest.open_run("run")
    assert (run.spec.model, run.spec.limit, run.spec.condition.snr) == ("openai:fake", 2, 5)
    assert run.manifest.model.whereabouts == {"address": "http://127.0.0.1:8123/v1"}
    assert run.manifest.dataset.generation.seed == 7
    assert eartest.score(run).judging.judges["openai:fake"].judged == 4
    moved = eartest.ModelOptions(server.url)
    with pytest.raises(eartest.EartestError, match="address was"):
        eartest.judge("run", "openai:fake", options=moved)
    resumed = eartest.evaluate(
        run.spec, out="run", name="net", options=moved, dataset=VERSION_3 / "dataset"
    )
    assert (resumed.reused, server.requests) == (4, [])


def test_a_dataset_that_says_what_generated_it():
    dataset = eartest.open_dataset(VERSION_3 / "dataset")
    assert dataset.fingerprint == dataset.stated_fingerprint
    assert (dataset.generation.only, dataset.generation.per_task) == (("sr_7",), 2)


def test_a_listening_test_with_a_spec():
    shutil.copytree(VERSION_3 / "listening", "people")
    official = eartest.open_dataset(VERSION_1 / "official")
    test = ListeningTest(official, Study(practice=0), Path("people"))
    with test.running():
        assert test.state("4Z5TFHAQ")["position"] == 1


def test_a_dataset_with_parts_and_timed_tracks():
    dataset = eartest.open_dataset(VERSION_3 / "parts")
    assert dataset.fingerprint == dataset.stated_fingerprint
    assert all(item.part_of for item in dataset)
    assert any(track.is_timed for item in dataset for track in item.tracks)
    mixed = np.concatenate([dataset.audio(item)[::2000] for item in dataset])
    assert np.abs(mixed - np.load(VERSION_3 / "parts-samples.npy")).max() < 1e-3
