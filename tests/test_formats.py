"""What a release stored must open, whole, in every later one. Never regenerate these fixtures."""

import numpy as np
import pytest
from helpers import DATA

import eartest

VERSION_1 = DATA / "formats" / "1"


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
    assert (len(bank.samples(clip)), bank.thing(clip).flies, "dog-1" in bank.clips) == (clip.frames, True, True)


def test_a_judged_and_reviewed_run():
    score = eartest.score(VERSION_1 / "run")
    assert (score.overall.n, score.overall.coverage, score.overall.accuracy, score.usage.input_tokens) == (
        4,
        1,
        0.5,
        80,
    )
    assert {name: judge.judged for name, judge in score.judging.judges.items()} == {"fixed": 8, "test (person)": 1}


def test_a_listening_test():
    """Its answers are scripted, not a person's."""
    score = eartest.score(VERSION_1 / "listening")
    assert [(tally.answers, tally.unclear) for tally in score.listening.listeners] == [(2, 1)]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(eartest.EartestError, match="Upgrade"):
        eartest.score(tmp_path)
