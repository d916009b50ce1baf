"""A set stores what generated it, and is made again from that alone."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from made_up_banks import takes, write_bank

import eartest
from eartest import EartestError
from eartest.datasets.spec import GenerationSpec
from eartest.dials import DIALS
from eartest.generation.regenerate import regenerate
from eartest.generation.retuning import sets_along
from eartest.records import as_record
from eartest.tasks import registry, sr


def stored(dataset):
    """Its spec, after a journey through JSON."""
    return as_record(GenerationSpec, json.loads(msgspec.json.encode(dataset.generation)), "a test")


def own_template():
    template = object.__new__(type(sr.TEMPLATES[0]))
    template.__dict__.update(vars(sr.TEMPLATES[0]), id="sr_mine")
    return template


@pytest.mark.parametrize(
    "asked",
    [
        {"seed": np.int64(3), "per_task": np.int64(4), "tasks": ["sr", "AA"]},
        {"seed": "spring", "per_task": 4, "tasks": ["sti"], "split": "train"},
        {"only": ["atd_0"], "dials": ["pitch=1"]},
    ],
)
def test_a_set_is_made_again_from_its_manifest(asked):
    made = eartest.generate("set", **asked)
    opened = eartest.open_dataset("set")
    assert opened.generation == made.generation
    assert (opened.generation.per_task, opened.generation.bank) == (asked.get("per_task"), None)
    again = regenerate(opened.generation, opened.fingerprint, "again")
    assert again.location == str(Path("again").resolve())
    for name in ("items.jsonl", "dataset.json"):
        assert Path("again", name).read_bytes() == Path("set", name).read_bytes()


def test_a_view_of_the_bundled_bank_is_stored_as_its_split(bank):
    made = eartest.generate(bank=bank.in_split("train"), tasks=["sr"], per_task=4)
    assert (made.generation.bank, made.generation.split) == (None, "train")
    assert regenerate(stored(made), made.fingerprint).items == made.items


def test_an_edition_does_not_say_how_it_was_made(full):
    assert full.generation is None


def test_another_fingerprint_names_both_versions_and_writes_nothing(small):
    spec = replace(small.generation, version="0.0.7", per_task=2)
    with pytest.raises(EartestError, match=rf"in place of {small.fingerprint}. Install .* 0\.0\.7"):
        regenerate(spec, small.fingerprint, "again")
    assert not any(Path().iterdir())


def test_an_own_bank_is_read_but_never_written_and_is_named_when_missing():
    bank = write_bank(Path("bank"), takes(["dog", "cat", "rooster"]))
    made = eartest.generate(bank=bank, tasks=["sr"], per_task=20, split="test")
    Path("bank/splits.csv").unlink()
    assert regenerate(stored(made), made.fingerprint).items == made.items
    assert not Path("bank/splits.csv").exists()
    shutil.rmtree("bank")
    with pytest.raises(EartestError, match=r"Its bank, .*bank, is missing"):
        regenerate(stored(made), made.fingerprint)


def test_only_the_plug_ins_that_took_part_are_needed_and_used(monkeypatch):
    mine = own_template()
    without = eartest.generate(tasks=["sr"], per_task=40)
    elsewhere = eartest.generate(tasks=["aa"], per_task=2, templates=[mine])
    made = eartest.generate(tasks=["sr"], per_task=40, templates=[mine])
    assert (made.generation.templates, elsewhere.generation.templates) == (("sr_mine",), ())
    with pytest.raises(EartestError, match="not installed: sr_mine"):
        regenerate(stored(made), made.fingerprint)
    monkeypatch.setattr(registry, "_plugged_in", lambda: [mine])
    assert regenerate(stored(made), made.fingerprint).items == made.items
    assert regenerate(stored(without), without.fingerprint).items == without.items


@pytest.mark.slow
@pytest.mark.parametrize(("dial", "setting"), [("events", 4), ("pitch", 1)])
@pytest.mark.parametrize("source", ["edition", "folder", "memory"])
def test_a_set_along_a_dial_is_made_again(full, source, dial, setting):
    dataset = full
    if source != "edition":
        dataset = eartest.generate("set", seed=2, tasks=["aa", "atd"], per_task=20)
    if source == "folder":
        dataset = eartest.open_dataset("set")
    [(made, items)] = sets_along(dataset, DIALS[dial], [setting], tasks=(), limit=2)
    audio = made.audio(items[0])
    shutil.rmtree("set", ignore_errors=True)
    again = regenerate(stored(made), made.fingerprint)
    assert np.array_equal(again.audio(items[0]), audio)
