"""A recipe says everything about its sound, and its stored form follows no class."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pytest
from helpers import ROOT, read_lines, write_lines
from hypothesis import given
from hypothesis import strategies as st

import eartest
from eartest.audio.effects import (
    Excerpt,
    LowPass,
    Pitch,
    Reverse,
    Rotate,
    Stretch,
    Truncate,
    Varispeed,
    Volume,
)
from eartest.audio.mix import Ducking
from eartest.datasets.describe import describe
from eartest.datasets.generated import codec
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.generated.editions import EDITIONS, open_edition
from eartest.generation.layout import lay_out
from eartest.items import Item, Track

HEAR = """
import eartest, hashlib, json, sys
from eartest.datasets.describe import describe
def heard(dataset):
    items = [item for item in dataset.items if item.task in ("atd", "ttlr")]
    items = items[:: len(items) // 60]
    sounds = [hashlib.sha256(dataset.audio(item).tobytes()).hexdigest() for item in items]
    return [dataset.fingerprint, sounds, [describe(dataset.bank, item) for item in items]]
print(json.dumps([heard(eartest.open_dataset(saved)) for saved in sys.argv[1:]]))
"""
GENERATE = "import eartest, sys; eartest.generate(sys.argv[1], per_task=30, tasks=['atd', 'ttlr'])"


def run_with(source, program, *arguments):
    environment = os.environ | {"PYTHONPATH": str(source), "EARTEST_CACHE": f"cache-{source.name}"}
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return json.loads(done.stdout or "null")


@pytest.mark.slow
def test_editing_the_amounts_in_the_source_changes_new_sets_and_no_saved_one(tmp_path):
    original, edited = ROOT / "src", tmp_path / "edited"
    shutil.copytree(original, edited)
    with (edited / "eartest/generation/amounts.py").open("a") as amounts:
        amounts.write(EDITED_AMOUNTS)

    run_with(original, GENERATE, "before")
    run_with(edited, GENERATE, "after")
    saved = ("before", "after", "edition-2")
    before, after, edition = run_with(original, HEAR, *saved)
    assert run_with(edited, HEAR, *saved) == [before, after, edition]

    assert before[0] != after[0]
    assert sum(one != other for one, other in zip(before[1], after[1], strict=True)) > 50
    assert "at 200% of its original speed" in " ".join(after[2])


EDITED_AMOUNTS = """
KEPT_SHARE = Range(0.3, 0.3, 1)
SPEED_FACTOR = Range(2, 2, 1)
VOLUME_DECIBELS = Range(4, 4, 1)
SEMITONES = Range(2, 2, 1)
TUNE_SECONDS = Range(3, 3, 1)
TUNE_BANDWIDTH = LowPass(3000)
SCENE_DUCKING = Ducking(at=16_000, gain=-3, ramp=800)
"""


def test_a_new_field_on_a_class_changes_no_fingerprint(small):
    @dataclass(frozen=True)
    class LaterItem(Item):
        difficulty: float = 0.5

    later = [LaterItem(*(getattr(item, f.name) for f in fields(Item))) for item in small.items]
    assert GeneratedDataset(later, small.bank, small.seed).fingerprint == small.fingerprint


effects = st.one_of(
    st.builds(Truncate, st.floats(0.1, 0.9)),
    st.builds(Stretch, st.floats(0.5, 2)),
    st.builds(Pitch, st.integers(-12, 12)),
    st.builds(Volume, st.integers(-20, 20)),
    st.just(Reverse()),
    st.builds(Excerpt, st.integers(0, 100), st.integers(1, 1000)),
    st.builds(Rotate, st.integers(0, 1000)),
    st.builds(Varispeed, st.floats(0.5, 2)),
    st.builds(LowPass, st.integers(1000, 8000)),
)
tracks = st.builds(
    Track,
    clip=st.just("dog-1"),
    role=st.sampled_from(["sound", "scene"]),
    recording=st.integers(1, 3),
    start=st.integers(0, 10**5),
    frames=st.integers(1, 10**5),
    gain=st.floats(-20, 20),
    effects=st.lists(effects, max_size=1).map(tuple),
    ducking=st.sampled_from([None, Ducking(32_000, -8, 3_200), Ducking(100, -2.5, 10)]),
)


@given(recipe=st.lists(tracks, min_size=1, max_size=4))
def test_any_recipe_is_read_as_it_was_written(small, tmp_path_factory, recipe):
    item = replace(small.items[0], tracks=tuple(recipe))
    path = tmp_path_factory.getbasetemp() / "items.jsonl"
    path.write_text(codec.encode_item(item))
    assert list(codec.read_items(path, small.bank)) == [item]


@pytest.mark.parametrize(
    ("change", "stated", "named"),
    [
        ("faster", {"effects": [["stretch", 2]]}, "do not make its change"),
        ("slower", {"effects": [["stretch", 1e9]]}, "out of range"),
        (None, {"effects": [["echo", 2]]}, "echo"),
        (None, {"effects": [["rotate", 2.5]]}, "out of range"),
        (None, {"ducking": [10, -8, 20]}, "out of range"),
        (None, {"reverb": 1}, "unknown field `reverb`"),
    ],
)
def test_a_recipe_that_cannot_be_mixed_as_written_is_refused(small, change, stated, named):
    shutil.copytree(small.location, "set")
    first, *rest = read_lines("set/items.jsonl")
    first["tracks"][1][6:] = [change, stated]
    write_lines("set/items.jsonl", [first, *rest])
    place = f"(line 1|the item {first['id']})"
    with pytest.raises(eartest.EartestError, match=f"damaged at {place}: .*{named}"):
        eartest.open_dataset("set")


def test_an_account_gives_the_amount_in_the_recipe(small):
    item = next(item for item in small.items if item.task == "atd")
    question, first, second = item.tracks
    changed = replace(first, effects=(Pitch(-2.5),)), replace(second, effects=(Truncate(0.7),))
    account = describe(small.bank, replace(item, tracks=(question, *changed)))
    assert "2.5 semitones below its original pitch" in account
    assert "stopping 70% of the way through" in account


@pytest.mark.parametrize("edition", EDITIONS, ids=lambda edition: edition.name)
def test_an_edition_is_unpacked_under_its_fingerprint(edition):
    dataset = open_edition(edition)
    assert dataset.fingerprint == Path(dataset.location).name == edition.fingerprint
    assert not dataset.was_edited()
    assert all(dataset.bank.encoded(clip) for clip in dataset.clips())


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda item: item.update(frames=item["frames"] + 0.5), "line 1: Expected `int`.*frames"),
        (lambda item: item.update(frames=0), "line 1: Expected `int` >= 1.*frames"),
        (lambda item: item["tracks"][1].__setitem__(5, float("nan")), "is nan"),
        (lambda item: item["tracks"][1].__setitem__(6, "fastr"), "line 1: Invalid .* 'fastr'"),
        (lambda item: item.pop("four_id"), "line 1: .* missing .* `four_id`"),
    ],
)
def test_a_damaged_line_is_refused_with_its_cause(small, spoil, named):
    shutil.copytree(small.location, "set")
    first, *rest = read_lines("set/items.jsonl")
    spoil(first)
    write_lines("set/items.jsonl", [first, *rest])
    with pytest.raises(eartest.EartestError, match=named):
        eartest.open_dataset("set")


def test_a_slip_in_the_layout_stops_the_generator(monkeypatch):
    def both_yes(bank, question, twins, random, dials):
        return lay_out(bank, question, [twins.yes, twins.yes], random)

    monkeypatch.setattr("eartest.generation.finishing.lay_out", both_yes)
    with pytest.raises(eartest.EartestError, match="two answers"):
        eartest.generate(per_task=2, tasks=["sr"])
