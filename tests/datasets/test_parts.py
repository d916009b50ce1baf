from collections import Counter

import numpy as np
import pytest

import eartest
from eartest.datasets.describe import describe
from eartest.generation.regenerate import regenerate
from eartest.ordering import grouped


@pytest.fixture(scope="module")
def parts(full):
    return eartest.generate(parts_of=full)


def evidence_in(dataset, item):
    tracks = item.evidence_tracks
    return dataset.audio(item)[min(t.start for t in tracks) : max(t.end for t in tracks)]


def test_most_templates_have_parts_and_a_single_fact_has_none(full, parts):
    wholes = {whole for part in parts for whole in part.part_of}
    assert len({item.template for item in full if item.id in wholes}) >= 40
    for item in full.items[::11]:
        assert item.id not in wholes or len(eartest.derive(full, item)) > 1
    assert "atd_0" in parts.notices[0]


def test_each_fact_is_asked_once_in_a_true_and_a_false_form(parts):
    for pair in grouped(parts, lambda part: part.pair_id).values():
        assert sorted(part.answer for part in pair) == ["no", "yes"]
    known = Counter(p.question for p in parts if (p.task, p.answer) == ("know", "yes"))
    assert set(known.values()) == {1}
    assert max(len(part.part_of) for part in parts if part.task == "know") > 20


def test_a_heard_part_plays_the_very_evidence_and_a_known_one_plays_none(full, parts):
    by_id = {item.id: item for item in full}
    for of_template in grouped(parts, lambda part: part.template).values():
        part = of_template[0]
        assert part.facets["skill"] == (part.task,)
        if part.task == "know":
            assert (part.evidence_tracks, describe(parts.bank, part)) == ([], "")
            continue
        whole = by_id[next(iter(part.part_of))]
        assert np.array_equal(evidence_in(parts, part), evidence_in(full, whole))


def test_a_cow_is_heard_and_then_known_to_be_a_mammal(full, parts):
    item = next(i for i in full if i.template == "sr_7" and i.facets["sound"] == ("cow",))
    assert {p.question for p in parts if item.id in p.part_of and p.answer == "yes"} == {
        "Listen to the recording. Is it a cow that you hear?",
        "Think of a cow for a moment. Is it a mammal?",
    }


def test_the_command_writes_an_ordinary_set_that_can_be_made_again(cli, small):
    eartest.generate("few", per_task=4)
    assert cli("generate", "parts", "--parts-of", "few")[0] == 0
    saved = eartest.open_dataset("parts")
    assert eartest.audit(saved).defects == []
    assert regenerate(saved.generation, saved.fingerprint).items == saved.items
    assert eartest.evaluate(lambda _: "Yes", saved).score.overall.accuracy == 0.5


@pytest.mark.slow
def test_the_first_edition_has_parts_too(first_edition):
    parts = eartest.generate(parts_of=first_edition)
    wholes = {whole for part in parts for whole in part.part_of}
    assert len({item.template for item in first_edition if item.id in wholes}) >= 40


def test_what_has_no_parts_is_refused_with_the_reason(cli):
    eartest.generate("tunes", tasks=["atd"], per_task=2)
    eartest.generate("parts", parts_of=eartest.generate(only=["sr_7"], per_task=2))
    for flags, reason in [
        (["--parts-of", "tunes"], "No item of this set rests on several facts"),
        (["--parts-of", "parts"], "parts already"),
        (["--parts-of", "edition-2", "--seed", "3"], "takes no other option"),
    ]:
        code, _, error = cli("generate", "out", *flags)
        assert (code, reason in error) == (2, True)
