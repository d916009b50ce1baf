"""A name that may be another under a new spelling gives no item, and fails the audit."""

from dataclasses import replace
from pathlib import Path

import pytest
from made_up_banks import made_up_clip, readers, takes, utterances, write_bank

import eartest
from eartest.bank.facts import Country, Facts, Line, Thing
from eartest.bank.store import Bank
from eartest.datasets.audit.defects import check_records
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.tasks import known
from eartest.tasks.registry import all_templates


def with_facts(bank, *things, listed=()):
    own = Facts(things={t.label: t for t in things}, confusable=[frozenset(listed)])
    return bank.facts.extended_by(own)


def scenes_in(dataset, item):
    clips = (dataset.bank.clips[track.clip] for track in item.tracks)
    return {clip.label for clip in clips if clip.kind == "scene"}


@pytest.mark.slow
def test_a_scene_without_facts_is_in_no_item():
    bank = write_bank(Path("bank"), takes(["rainfall"], 30, kind="scene"))
    made = eartest.generate(bank=bank, only=["ttlr_0", "ttlr_3"], per_task=40)
    assert not any("rainfall" in scenes_in(made, item) for item in made)
    assert any("rainfall" in note and "`where`" in note for note in map(str, made.notices))


@pytest.mark.slow
def test_the_audit_fails_an_item_that_rests_on_an_unknown_scene(full):
    asked = (i for i in full if i.template == "ttlr_0" and i.answer == "no")
    item = next(asked)
    [label] = scenes_in(full, item)
    clips = {
        name: replace(clip, label="rainfall") if clip.label == label else clip
        for name, clip in full.bank.clips.items()
    }
    renamed = GeneratedDataset([item], Bank(clips, full.bank.facts, full.bank.folders), 0)
    assert [defect.kind for defect in check_records(renamed, all_templates())] == ["ambiguous"]


@pytest.mark.parametrize(
    ("own", "other", "same"),
    [
        (Thing("rainfall"), "rain", None),
        (Thing("rainfall", name="rainfall", kind="other"), "rain", None),
        (Thing("rainfall", where="In the rain", setting="indoors"), "rain", None),
        (Thing("shower", where="under a roof", setting="indoors", weather="rain"), "rain", None),
        (Thing("rain_inside", where="under a roof", setting="indoors"), "rain", None),
        (Thing("beach", where="on a beach", setting="outdoors"), "sea", None),
        (Thing("restaurant", where="at a diner", setting="indoors"), "cafe", None),
        (Thing("library", where="in a library", setting="indoors"), "sea", False),
    ],
)
def test_an_own_scene_differs_from_a_bundled_one_only_by_a_fact(bank, own, other, same):
    assert known.same_scene(with_facts(bank, own), own.label, other) is same


def test_own_scenes_differ_from_each_other_and_once_listed_from_bundled_ones(bank):
    own = [Thing(label, where=f"at a {label}") for label in ("station", "market", "markets")]
    facts = with_facts(bank, *own, listed=["station"])
    others = ("market", "forest", "crickets")
    assert [known.same_scene(facts, "station", other) for other in others] == [False, False, None]
    assert known.same_scene(facts, "market", "markets") is None


def test_an_own_sound_differs_from_a_bundled_one_only_by_a_fact(bank):
    puppy = Thing("puppy", kind="animal", events="yaps", animal_class="mammal")
    facts = with_facts(bank, puppy, Thing("hound"))
    others = ("dog", "duck", "drum", "hound", "unlisted")
    answers = [known.same_sound(facts, "puppy", other) for other in others]
    assert answers == [None, False, False, None, None]
    assert facts.same("hound", "dog") is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Us", "American", True),
        ("U.S.", "American English", True),
        ("English (UK)", "British accent", True),
        ("Usa", "Canadian", None),
        ("Texan", "American", None),
        ("African", "Southern African", None),
        ("Texan", "Texan", None),
        ("Us", "Uk", False),
        ("Nigerian", "American", False),
    ],
)
def test_accents_are_compared_by_what_they_mean(bank, first, second, same):
    assert known.same_accent(with_facts(bank, listed=["nigerian"]), first, second) is same


@pytest.mark.slow
def test_items_contrast_only_accents_that_differ():
    speakers = readers(16, corpus="", accent=["US", "American", "UK", "Texan"])
    bank = write_bank(Path("bank"), utterances(speakers, 4, shared=4), speakers)
    made = eartest.generate(bank=bank, only=["sfc_0"], only_own=True, per_task=40)
    for item in made:
        later = {bank.speaker(bank.clips[track.clip]).accent for track in item.tracks[2:]}
        assert later in ({"Us", "Uk"}, {"American", "Uk"})
    assert any("Texan" in str(note) for note in made.notices)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("cooking", "food", None),
        ("sports", "sport", None),
        ("7", "seven", None),
        ("PARIS", "Paris", True),
        ("New York", "Paris", False),
        ("music", "food", False),
    ],
)
def test_a_subject_or_an_answer_counts_once_it_is_listed(bank, first, second, same):
    assert known.same_topic(with_facts(bank, listed=["new_york"]), first, second) is same


def test_an_unknown_subject_is_no_contrast_to_the_one_that_is_asked(bank):
    line = Line("I simmer the sauce for an hour.", "subject", "cooking")
    facts = bank.facts.extended_by(Facts(lines={line.text: line}))
    clip = made_up_clip("own", "speech", speaker="af_heart", text=line.text)
    food = next(c for c in bank.of_kind("speech") if c.speaker == "am_adam")
    evidence = (eartest.Recording((clip,)), eartest.Recording((food,)))
    slots = {"gender": "woman", "about": "food"}
    assert all_templates()["sti_1"].rule(Bank({}, facts, {}), slots, evidence) is None


def test_a_country_under_another_name_or_without_borders_gives_no_no(bank):
    germany, china = (bank.facts.countries[name] for name in ("germany", "china"))
    holland = Country("holland", "Holland", "dutch", "Amsterdam", frozenset(), frozenset())
    assert known.are_neighbours(holland, germany) is None
    holland = replace(holland, borders=frozenset(["germany", "belgium"]))
    assert known.are_neighbours(germany, holland) is None
    assert known.are_neighbours(china, holland) is False
    assert known.same_country(china, replace(china, country="prc", name="the PRC")) is None


@pytest.mark.slow
@pytest.mark.parametrize("split", ["test", "train"])
def test_only_a_cave_is_not_outside_at_night(split):
    made = eartest.generate(split=split, only=["ttlr_0"], per_task=300)
    noes = [i for i in made if i.slots["scene"] == "crickets" and i.answer == "no"]
    assert {label for item in noes for label in scenes_in(made, item)} <= {"cave"}
