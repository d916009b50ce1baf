import json
import pickle
import subprocess
import sys
from collections import Counter
from itertools import islice
from random import Random

import numpy as np
import pytest

import eartest
from eartest.datasets.audit.defects import check_records
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.generation.drawing import voiced_families
from eartest.tasks.registry import all_templates


def take(stream, count):
    return list(islice(stream, count))


def ids(samples):
    return [sample.item.id for sample in samples]


def test_it_gives_right_train_items_of_every_task(bank):
    samples = take(eartest.stream(seed=1), 300)
    assert len({sample.item.task for sample in samples}) == 10
    clips = {bank.clips[t.clip] for sample in samples for t in sample.item.evidence_tracks}
    assert {clip.split for clip in clips} == {"train"}
    last = samples[-1].item.family
    made = GeneratedDataset([s.item for s in samples if s.item.family != last], bank, 0)
    assert list(check_records(made, all_templates())) == []
    assert np.array_equal(samples[0].audio, made.audio(made[0]))


def test_a_copy_or_a_saved_state_goes_on_with_the_same_samples():
    settings = {"seed": 3, "only": ["sr_7", "tsr_0", "chain_know"]}
    stream = eartest.stream(**settings)
    stream.tell(take(stream, 101), [1, 0, 1, 1] * 25 + [None])
    copy, resumed = pickle.loads(pickle.dumps(stream)), eartest.stream(**settings)
    resumed.load_state_dict(json.loads(json.dumps(stream.state_dict())))
    expected = take(stream, 40)
    for other in (take(copy, 40), take(resumed, 40)):
        assert ids(other) == ids(expected)
        assert np.array_equal(other[-1].audio, expected[-1].audio)
    with pytest.raises(eartest.EartestError, match="another seed"):
        eartest.stream(**settings | {"seed": 4}).load_state_dict(stream.state_dict())


def test_an_item_returns_only_when_its_task_has_run_out_and_then_sounds_otherwise():
    size = len(eartest.generate(split="train", only=["sr_6", "sr_7"]))
    samples = take(eartest.stream(only=["sr_6", "sr_7"]), 2 * size)
    assert len({sample.item.identity for sample in samples[:size]}) == size
    assert len({sample.item.identity for sample in samples}) < 2 * size
    assert len({hash(sample.audio.tobytes()) for sample in samples}) == 2 * size


def test_pools_that_are_opened_anew_give_each_family_once(bank):
    view, template = bank.in_split("train"), all_templates()["sti_1"]
    pools = sum(len(template.pools(view, each.slots)) for each in template.questions(view))
    drawn = list(islice(voiced_families(view, template, frugal=True), pools + 200))
    evidence = [(f.question.text, twin) for f in drawn for twins in f.pairs for twin in twins]
    assert len(set(evidence)) == len(evidence) > 2 * pools


def test_shards_share_no_item(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    settings = {"tasks": ["sr", "chain"]}
    streams = eartest.stream(shard=(0, 2), **settings), eartest.stream(**settings)
    one, other = ({sample.item.identity for sample in take(each, 100)} for each in streams)
    assert (len(one), len(other), one & other) == (100, 100, set())


def test_it_moves_to_the_depth_that_is_being_learnt_and_drops_none():
    stream, random = eartest.stream(tasks=["chain"]), Random(0)
    chances = {"1": 1, "2": 0.75, "3": 0.5}
    strands = [f"chain_{test}/{depth}" for test in ("know", "count", "voice") for depth in chances]
    stream.tell(strands * 50, [random.random() < chances[s[-1]] for s in strands * 50])
    depths = Counter(sample.item.facets["depth"][0] for sample in take(stream, 300))
    assert depths["2"] > 150
    assert len(depths) == 4


@pytest.mark.parametrize(
    ("samples", "rewards", "message"),
    [(["sr_7"], [2], "between 0 and 1"), (["sr_7"], [], "1 samples"), (["sr_8"], [1], "Unknown")],
)
def test_faulty_rewards_are_refused(samples, rewards, message):
    with pytest.raises(eartest.EartestError, match=message):
        eartest.stream(only=["sr_7"]).tell(samples, rewards)


@pytest.mark.slow
def test_it_needs_no_pytorch():
    code = (
        "import eartest, sys; next(eartest.stream(only=['sr_7'])); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
