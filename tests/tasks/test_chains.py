from collections import Counter
from statistics import mean

import pytest
from helpers import Able, key_of
from planted import without_order, without_step

import eartest
from eartest import Recording
from eartest.audio.level import loudness_db
from eartest.datasets.recipes import evidence_of
from eartest.datasets.subsets import select
from eartest.ordering import grouped
from eartest.tasks import probes, steps
from eartest.tasks.sentences import Setting, answer_to, focuses, sentences_in


def depth_of(item):
    return int(item.facets["depth"][0])


def scene_of(dataset, item):
    return Setting(dataset.bank, evidence_of(dataset.bank, item.tracks))


def test_the_frozen_set_is_even_and_the_default_has_none(chains, full):
    assert (len(chains), chains.split) == (4000, "test")
    assert all(990 <= count <= 1010 for count in Counter(map(depth_of, chains)).values())
    kinds = {step.kind for item in chains for step in sentences_in(item.slots)[:-1]}
    assert len(kinds) >= 12
    assert "chain" not in {item.task for item in full}


def test_twins_have_the_same_words_and_clips(chains):
    for one, other in grouped(chains, lambda item: item.pair_id).values():
        assert {one.answer, other.answer} == {"yes", "no"}
        assert (one.transcript, one.frames) == (other.transcript, other.frames)
        assert sorted(t.clip for t in one.tracks) == sorted(t.clip for t in other.tracks)
        assert one.frames <= 30 * eartest.SAMPLE_RATE


def test_a_scene_has_four_to_seven_events_and_most_chains_cross(chains):
    crossing, overlapping = [], []
    for item in chains.items[::5]:
        scene = scene_of(chains, item)
        assert 4 <= len(scene.events) <= 7
        (background,) = (track for track in item.tracks if track.role == "scene")
        assert all(
            background.start <= t.start < t.end <= background.end for t in item.evidence_tracks
        )
        trail = focuses(scene, sentences_in(item.slots)[:-1])
        crossing.append(len({event.sort == "sentence" for event in trail}) == 2)
        overlapping.append(any(a.touches(b) for a in scene.events for b in scene.events))
    assert min(mean(crossing), mean(overlapping)) > 0.5


def test_order_and_every_step_are_needed(chains):
    assert mean(without_order(chains, item) for item in chains) <= 0.6
    for step in range(4):
        having = (item for item in chains.items[::3] if depth_of(item) > step)
        assert mean(without_step(chains, item, step) for item in having) <= 0.6


def test_the_loudest_is_plainly_so_in_the_audio(chains):
    asked = [item for item in chains if item.slots["step_1"].startswith("find_loudest")]
    for item in asked[:20]:
        audio, scene = chains.audio(item), scene_of(chains, item)
        tracks = {track.clip: track for track in item.tracks}
        levels = {
            event: loudness_db(audio[tracks[event.clip.id].start : tracks[event.clip.id].end])
            for event in scene.of_sort[item.slots["step_1"].split()[1]]
        }
        loudest = levels.pop(next(focuses(scene, sentences_in(item.slots))))
        assert loudest - max(levels.values()) > 10


def test_the_train_split_gives_chains_of_one_depth_and_each_has_parts(chains):
    made = eartest.generate(tasks=["chain"], split="train", per_task=24, dials={"depth": 3})
    assert set(map(depth_of, made)) == {3}
    heard = [{t.clip for item in each for t in item.evidence_tracks} for each in (made, chains)]
    assert heard[0].isdisjoint(heard[1])
    parts = eartest.generate(parts_of=made)
    assert {whole for part in parts for whole in part.part_of} == {item.id for item in made}
    assert eartest.audit(parts, audio=False).defects == []


@pytest.mark.slow
def test_every_frozen_chain_has_parts(chains):
    parts = eartest.generate(parts_of=chains)
    assert {whole for part in parts for whole in part.part_of} == {item.id for item in chains}


@pytest.mark.parametrize(
    ("starts", "answer"),
    [
        ((0, 4, 8), True),
        ((0, 8, 4), False),
        ((0, 4, 4.2), None),  # The dog and the duck overlap, so neither is the first.
        ((4, 0, 0.2), None),  # No animal comes after the bell.
    ],
)
def test_a_doubtful_order_has_no_answer(bank, starts, answer):
    clips = [
        next(c for c in bank.of_kind("sound") if c.label == x) for x in ("bell", "dog", "duck")
    ]
    starts, clips = zip(*sorted(zip(starts, clips, strict=True)), strict=True)
    chain = (steps.find_sound("bell"), steps.take_next("animal"), probes.animal_class("mammal"))
    assert answer_to(chain, Setting(bank, (Recording(clips, starts=starts),))) is answer


class DogFirst(eartest.Template):
    id = "order_dog"
    starts = (0, 3.5)

    def questions(self, bank):
        yield eartest.Question("Find the dog in what follows. Is it a mammal?")

    def candidates(self, bank, slots, pool):
        dog, cat = (next(c for c in bank.of_kind("sound") if c.label == x) for x in ("dog", "cat"))
        return [(Recording(clips, starts=self.starts),) for clips in ((dog, cat), (cat, dog))]

    def rule(self, bank, slots, evidence):
        return evidence[0].clip.label == "dog"


def test_a_users_recording_says_when_its_clips_start():
    eartest.generate("set", only=["order_dog"], templates=[DogFirst()], per_task=2)
    for item in eartest.open_dataset("set"):
        first, second = item.evidence_tracks
        assert second.start - first.start == 3.5 * eartest.SAMPLE_RATE
    backwards = type("Backwards", (DogFirst,), {"starts": (2, 0)})()
    with pytest.raises(eartest.EartestError, match="from 0 upwards"):
        eartest.generate(only=["order_dog"], templates=[backwards])


def test_stress_finds_how_many_steps_a_model_follows(chains, monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 2)
    shallow = select([item for item in chains if depth_of(item) == 1], limit=24)
    shallow += select([item for item in chains if depth_of(item) == 2], limit=24)
    able = Able(chains, shallow, None)
    curve = eartest.stress(
        lambda r: able.known.get(key_of(r.prompt, r.audio), "Yes"), vary="depth", limit=24
    )
    assert [point.metrics.accuracy for point in curve.points] == [1, 1, 0.5, 0.5]
    assert curve.threshold == 2.5
