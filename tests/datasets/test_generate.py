import hashlib
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import eartest
from eartest.audio.level import loudness_db, rms_db
from eartest.datasets.generated.codec import encode_item
from eartest.datasets.recipes import evidence_of
from eartest.datasets.subsets import select
from eartest.ordering import grouped
from eartest.tasks.evidence import genders

PAPER_TEMPLATES = {
    "aa": 6,
    "atd": 4,
    "crli": 6,
    "crsi": 4,
    "sti": 4,
    "sr": 15,
    "sfc": 4,
    "tsr": 8,
    "ttlr": 4,
}


def negatives(dataset, *templates):
    return [
        (i, evidence_of(dataset.bank, i.tracks))
        for i in dataset.items
        if i.template in templates and i.answer == "no"
    ]


def test_the_default_set_has_every_template_and_is_balanced(full):
    wanted = {f"{task}_{n}" for task, count in PAPER_TEMPLATES.items() for n in range(count)}
    assert wanted - {item.template for item in full.items} == {"sfc_3"}
    assert [notice.split()[0] for notice in full.notices] == ["sfc_3"]
    assert Counter(item.task for item in full.items) == dict.fromkeys(PAPER_TEMPLATES, 1000)
    assert max(Counter(item.template for item in full.items).values()) <= 400
    assert len({item.identity for item in full.items}) == 9000
    for asked in grouped(full.items, lambda item: item.question).values():
        assert 2 * sum(item.answer == "yes" for item in asked) == len(asked)


def test_twins_differ_only_in_what_is_heard(full):
    pairs = grouped(full.items, lambda item: item.pair_id).values()
    for first, second in pairs:
        assert {first.answer, second.answer} == {"yes", "no"}
        assert (first.question, first.frames, first.tracks[0]) == (
            second.question,
            second.frames,
            second.tracks[0],
        )
        assert max(t.end for t in first.tracks) == max(t.end for t in second.tracks)
        assert first.transcript == second.transcript or first.task == "crli"
    assert 0.47 < np.mean([first.answer == "yes" for first, _ in pairs]) < 0.53


@pytest.mark.parametrize("task", ["sti", "tsr", "ttlr", "sfc"])
def test_over_half_comes_in_crossed_fours(full, task):
    fours = grouped(
        (item for item in full.items if item.task == task and item.four_id),
        lambda item: item.four_id,
    )
    assert 4 * len(fours) > 500

    def heard(item):
        return tuple(full.bank.clips[track.clip].speaker or track.clip for track in item.tracks)

    for four in fours.values():
        for half in (heard, lambda item: item.transcript):
            assert [sorted(i.answer for i in same) for same in grouped(four, half).values()] == [
                ["no", "yes"]
            ] * 2


@pytest.mark.slow
def test_the_train_split_fills_every_task(train):
    assert Counter(item.task for item in train.items) == dict.fromkeys(PAPER_TEMPLATES, 1000)


@pytest.mark.slow
def test_the_default_set_is_the_test_split_with_seed_0(full, bank):
    """But for its errata: a clip that is retired, and some arguable items of `ttlr`."""
    errata = {clip.id: clip for clip in full.clips() if bank.clips[clip.id].split == "retired"}
    assert errata.keys() == {"cow-4"}
    untouched = [task for task in PAPER_TEMPLATES if task != "ttlr"]
    as_it_was = eartest.Bank(bank.clips | errata, bank.facts, bank.folders)
    made = eartest.generate(bank=as_it_was, split="test", tasks=untouched)
    assert list(map(encode_item, made)) == [encode_item(i) for i in full if i.task != "ttlr"]
    assert {clip.split for clip in full.clips()} == {"", "test"}


def test_a_speaker_who_differs_is_of_the_same_gender_and_never_a_close_voice(full):
    pairs = negatives(full, "crsi_0", "crsi_1")
    assert np.mean([len(set(genders(full.bank, e))) == 1 for _, e in pairs]) > 0.9
    for item in full.items:
        voices = set(item.facets["voice"]) if item.task == "crsi" else set()
        assert not any(len(voices & group) > 1 for group in full.bank.facts.confusable)


@pytest.mark.parametrize("template", ["atd_0", "atd_1", "atd_2", "atd_3"])
def test_a_third_of_the_negatives_play_another_tune(full, template):
    another = [a.clip is not b.clip for _, (a, b) in negatives(full, template)]
    assert np.mean(another) == pytest.approx(1 / 3, abs=0.09)


def test_tunes_come_in_many_excerpts_and_amounts(full):
    tracks = [track for item in full.items if item.task == "atd" for track in item.tracks[1:]]
    assert len({track.effects[0] for track in tracks}) >= 20
    for change, changed in grouped(tracks, lambda track: track.change).items():
        assert len({t.effects[1] for t in changed}) >= 4 or change in (None, "reversed")


def test_counting_twins_differ_in_one_event_among_three_kinds(full):
    def labels(item):
        return [full.bank.clips[track.clip].label for track in item.tracks[1:]]

    deciders = Counter()
    counting = (item for item in full.items if item.task == "aa")
    for first, second in grouped(counting, lambda item: item.pair_id).values():
        ones, others = labels(first), labels(second)
        [changed] = [{a, b} for a, b in zip(ones, others, strict=True) if a != b]
        assert sorted(Counter(ones).values()) == sorted(Counter(others).values())
        assert len(set(ones)) == 3
        assert len({(track.clip, track.effects) for track in first.tracks[1:]}) == len(ones)
        deciders[
            first.template, *(slot for slot, label in first.slots.items() if label in changed)
        ] += 1
    for template in ("aa_0", "aa_1", "aa_4", "aa_5"):
        assert min(deciders[template, "first"], deciders[template, "second"]) >= 10


def test_a_scene_that_is_heard_twice_never_repeats_its_samples(full):
    heard_twice = 0
    for item in (item for item in full.items if item.template == "ttlr_3"):
        first, second = (track for track in item.tracks if track.role == "scene")
        if first.clip == second.clip:
            heard_twice += 1
            length = full.bank.clips[first.clip].frames
            played = [(t.effects[0].start + np.arange(t.frames)) % length for t in (first, second)]
            assert not len(np.intersect1d(*played))
    assert heard_twice > 10


def test_wording_has_one_meaning(full):
    bank = full.bank
    for item in full.items:
        evidence = evidence_of(bank, item.tracks)
        if meant := re.search(r"\bthe (man|woman)\b", item.question):
            assert genders(bank, evidence).count(meant[1]) == 1
        if item.task == "crsi":
            assert not {clip.text for clip in evidence[0].clips} & {
                clip.text for clip in evidence[1].clips
            }
        if item.template == "sfc_0":
            later = [bank.speaker(recording.clip) for recording in evidence[1:]]
            assert {speaker.accent for speaker in later} == {"American", "British"}
            assert all(speaker.voice.startswith("kokoro:") for speaker in later)
        if item.task == "crli":
            languages = set(item.facets["language"])
            assert not any(len(languages & group) > 1 for group in bank.facts.confusable)
        heard = {
            clip.label for r in evidence for clip in (*r.clips, r.scene) if clip and clip.label
        }
        assert not any(len(heard & group) > 1 for group in bank.facts.confusable), item.id


@pytest.mark.slow
def test_rendered_twins_fit_never_clip_and_are_equally_loud(full):
    assert max(item.frames for item in full.items) <= 30 * 16_000
    chosen = select(full.items, limit=900)
    for twins in zip(chosen[::2], chosen[1::2], strict=True):
        first, second = map(full.audio, twins)
        assert len(first) == len(second) == twins[0].frames
        assert max(np.abs(first).max(), np.abs(second).max()) < 0.99
        assert abs(rms_db(first) - rms_db(second)) < 1.5


def test_every_scene_plays_alone_then_lies_about_six_decibels_under_the_speech(full):
    gaps = {}
    for item in (item for item in full.items if item.template == "ttlr_1"):
        _, speech, scene = item.tracks
        assert speech.start - scene.start == scene.ducking.at == 2 * 16_000
        front, behind = (
            loudness_db(full.recipes.render([track], item.frames)[speech.start : speech.end])
            for track in (speech, scene)
        )
        gaps.setdefault(scene.clip, []).append(front - behind)
    medians = [np.median(of_scene) for of_scene in gaps.values()]
    assert len(medians) >= 12
    assert medians == pytest.approx([6] * len(medians), abs=3)


@pytest.mark.slow
def test_a_seed_gives_the_same_set_in_another_process(small, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    program = (
        "import eartest, hashlib; d = eartest.generate(seed=5, per_task=60); "
        "print(d.fingerprint, hashlib.sha256(b''.join(d.audio(i).tobytes() for i "
        "in d.items[::9])).hexdigest())"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    reopened = eartest.open_dataset(small.location)
    samples = hashlib.sha256(
        b"".join(reopened.audio(item).tobytes() for item in reopened.items[::9])
    )
    assert printed.split() == [reopened.fingerprint, samples.hexdigest()]
    assert list(reopened.items) == list(small.items)


@pytest.mark.slow
def test_neighbouring_seeds_are_no_more_alike_than_distant_ones(small):
    def overlap(seed):
        return len(
            {i.identity for i in eartest.generate(seed=seed, per_task=60).items}
            & {i.identity for i in small.items}
        )

    assert overlap(6) < min(0.2 * len(small), 2 * overlap(987_654))


def test_too_many_items_are_refused_with_the_number_there_is():
    with pytest.raises(eartest.EartestError, match="distinct items") as refusal:
        eartest.generate("set", per_task=10**9, tasks=["tsr"])
    capacity = int(re.search(r"has ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert (
        len(
            {
                item.identity
                for item in eartest.generate(seed=9, per_task=capacity, tasks=["tsr"]).items
            }
        )
        == capacity
    )
    with pytest.raises(eartest.EartestError, match=f"has {capacity:,}"):
        eartest.generate(seed=3, per_task=capacity + 2, tasks=["tsr"])
