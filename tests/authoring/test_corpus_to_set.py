"""From two published corpora to an audited set, by the commands that the manual gives."""

import re

import corpus_trees as trees
import pytest
from not_for_training import use_no_training_clips

import eartest

TASKS = {"aa", "atd", "crsi", "sfc", "sr", "ttlr"}
CLASSES = ("dog", "cow", "crow", "frog", "crying_baby", "train", "crackling_fire", "sea_waves")
SPEAKERS = ("p225", "p226", "p228", "p232", "p294", "p311")


@pytest.mark.slow
def test_esc50_and_vctk_give_a_set_of_their_own_that_passes_the_audit(cli, monkeypatch):
    use_no_training_clips(monkeypatch)
    sounds = trees.esc50(".", {name: trees.ESC50_CLASSES[name] for name in CLASSES}, takes=2)
    speech = trees.vctk(".", {name: trees.VCTK_SPEAKERS[name] for name in SPEAKERS}, utterances=4)
    assert cli("bank", "import", "my-bank", sounds)[0] == 0
    status, out, _ = cli("bank", "import", "my-bank", speech)
    assert status == 0
    assert set(re.search(r"supports these tasks: (.+)\.", out)[1].split(", ")) == TASKS

    next_step = re.search(r"Next: eartest (.+)", out)[1].split()
    status, _, err = cli(*next_step, "--per-task", "24")
    assert (status, "Your own clips are 100%" in err) == (0, True)
    dataset, bank = eartest.open_dataset("my-set"), eartest.open_bank("my-bank")
    assert {item.task for item in dataset.items} == TASKS
    heard = {bank.clips[track.clip] for item in dataset.items for track in item.tracks}
    corpora = {clip.source.partition(",")[0] for clip in heard if clip.kind != "question"}
    assert corpora == {"ESC-50", "VCTK"}

    assert cli("bank", "remove", "my-bank", "esc50", "vctk")[0] == 0  # The set has its own copies.
    status, out, _ = cli("audit", "my-set")
    assert (status, "No defects found" in out) == (0, True)
    assert "Above chance is no defect" in " ".join(out.split())
