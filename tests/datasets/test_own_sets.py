"""What a set says of its user's own clips, sets of nothing else, and their size."""

import json
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import corpus_trees
import pytest
from made_up_banks import readers, takes, utterances, write_bank
from not_for_training import use_no_training_clips

import eartest
from eartest import EartestError
from eartest.datasets.audit.defects import check_records
from eartest.datasets.generated.dataset import MANIFEST_FILE, OwnShare
from eartest.tasks.registry import all_templates

ANIMALS = ["dog", "cat", "rooster"]


@pytest.mark.slow
def test_a_new_user_imports_two_corpora_generates_from_them_alone_and_passes_the_audit(
    cli, monkeypatch
):
    use_no_training_clips(monkeypatch)
    speakers = dict(list(corpus_trees.VCTK_SPEAKERS.items())[:3])
    trees = (
        corpus_trees.esc50(".", {name: name for name in ANIMALS}, takes=1),
        corpus_trees.vctk(".", speakers, utterances=2),
    )
    for tree in trees:
        assert cli("bank", "import", "bank", tree)[0] == 0
    code, _, notices = cli("generate", "set", "--bank", "bank", "--only-own")
    assert code == 0
    assert "Your own clips are 100% of the evidence audio" in notices
    assert "Imported corpora, which are 100%" in notices
    assert "The task sti is left out: it needs a man and a woman" in notices
    made = eartest.open_dataset("set")
    assert {item.task for item in made.items} == {"atd", "crsi", "sr", "sfc"}
    assert made.own_share == OwnShare(1, 1, 1)
    bundled = eartest.open_bank().clips
    assert {clip.kind for clip in made.clips() if clip.id in bundled} == {"question"}

    # Mixing every item would take most of a minute.
    code, report, _ = cli("audit", "set", "--no-audio")
    assert (code, "Your own clips are 100%" in report) == (0, True)
    few = eartest.generate(bank="bank", only_own=True, per_task=4)
    assert eartest.audit(few).defects == []


@pytest.mark.parametrize(
    ("people", "each", "shared", "tasks"),
    [
        (1, 1, 0, {"atd"}),
        (2, 2, 0, {"atd", "crsi", "ttlr"}),
        (3, 1, 1, {"atd"}),
        (3, 2, 2, {"atd", "crsi", "sfc", "ttlr"}),
    ],
)
def test_a_tiny_bank_gives_what_it_can_and_names_the_rest(people, each, shared, tasks):
    speakers = readers(people)
    clips = utterances(speakers, each, shared=shared) + takes(["rain", "stadium"], 2, "scene")
    bank = write_bank(Path("bank"), clips, speakers)
    made = eartest.generate(bank=bank, only_own=True)
    assert {item.task for item in made.items} - {"sr"} == tasks
    left_out = {notice.split()[2] for notice in made.notices if notice.startswith("The task")}
    assert len(left_out | {item.task for item in made.items}) == 9
    assert list(check_records(made, all_templates())) == []


def test_a_size_that_was_asked_for_is_refused_with_one_that_works(cli):
    speakers = readers(3)
    write_bank(Path("bank"), takes(ANIMALS, 1) + utterances(speakers, 2, shared=2), speakers)
    usual = eartest.generate(bank="bank", only_own=True)
    sizes = Counter(item.task for item in usual.items)
    smallest = min(sizes.values())
    assert any(f"sr has {sizes['sr']}" in notice for notice in usual.notices)

    code, _, error = cli("generate", "set", "--bank", "bank", "--only-own", "--per-task", 1000)
    assert (code, f"Use --per-task {smallest}," in error, Path("set").exists()) == (2, True, False)
    even = eartest.generate(bank="bank", only_own=True, per_task=smallest)
    assert Counter(item.task for item in even.items) == dict.fromkeys(sizes, smallest)


def test_what_cannot_be_made_of_own_clips_is_refused_with_the_reason():
    with pytest.raises(EartestError, match="has no clips of your own"):
        eartest.generate(only_own=True)
    bank = write_bank(Path("bank"), takes(["dog"], 1))
    with pytest.raises(EartestError, match=r"support no task .*sti: it needs a man"):
        eartest.generate(bank=bank, only_own=True)
    with pytest.raises(EartestError, match="crsi has 0 distinct items in this bank: it needs"):
        eartest.generate(bank=bank, only_own=True, tasks=["crsi"])


def test_a_mixed_set_says_how_much_is_the_users_own():
    made = eartest.generate(
        bank=write_bank(Path("bank"), takes(ANIMALS, 2)), tasks=["sr"], per_task=200
    )
    evidence = [item.tracks[1:] for item in made.items]
    tracks = [track for some in evidence for track in some]
    audio = sum(t.frames for t in tracks if "-own" in t.clip) / sum(t.frames for t in tracks)
    items = sum(all("-own" in track.clip for track in some) for some in evidence) / 200
    assert 0 < items < 0.5
    assert astuple(made.own_share) == pytest.approx((audio, items, 0))
    assert f"Your own clips are {audio:.0%} of the evidence audio" in made.notices[-1]
    assert "--only-own leaves it out" in made.notices[-1]


def test_a_share_is_never_rounded_to_all_or_none():
    assert "over 99% of the evidence audio" in str(OwnShare(0.999, 0.001, 0))
    assert "in under 1% of the items" in str(OwnShare(0.999, 0.001, 0))


def test_a_bundled_set_has_no_share_and_a_damaged_share_is_named():
    assert eartest.generate("set", tasks=["sr"], per_task=2).own_share is None
    assert eartest.generate(bank="set/bank", tasks=["sr"], per_task=2).own_share is None
    path = Path("set", MANIFEST_FILE)
    manifest = json.loads(path.read_text())
    assert "own_share" not in manifest
    path.write_text(json.dumps(manifest | {"own_share": {"audio": "all"}}))
    with pytest.raises(EartestError, match=r"dataset.json is not valid.*own_share.audio"):
        eartest.open_dataset("set")


def test_a_bank_can_be_shown_without_the_bundled_clips():
    write_bank(Path("bank"), takes(["dog"], 3))
    assert eartest.bank_summary("bank", only_own=True).holds["sound"] == {"dog": 3}
    assert len(eartest.bank_summary("bank").holds["sound"]) > 1


@pytest.mark.parametrize(("split", "cause"), [(None, "without --split"), ("test", "in the test")])
def test_the_refusal_of_training_data_keeps_the_users_bank(split, cause):
    bank = write_bank(Path("bank"), takes(ANIMALS, 2))
    made = eartest.generate(bank=bank, tasks=["crsi"], per_task=2, split=split)
    with pytest.raises(
        eartest.EartestError, match=f"{cause}.*Repeat your `eartest generate` command"
    ):
        eartest.export(made, "out", format="chat")
