from collections import Counter

import pytest
from large_bank import write_large_bank

import eartest
from eartest.datasets.audit.defects import check_records
from eartest.generation import pairing
from eartest.tasks.registry import all_templates


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large") / "bank"
    return eartest.open_bank(write_large_bank(folder, sounds=3000, speakers=60))


@pytest.mark.slow
def test_a_large_bank_gives_every_template_with_right_labels_and_spread_clips(large, full):
    made = eartest.generate(bank=large, per_task=120)
    assert {item.template for item in made.items} == {item.template for item in full.items}
    assert list(check_records(made, all_templates())) == []
    kinds = Counter(clip.kind for clip in made.clips())
    assert kinds["sound"] > 400
    assert len({voice for item in made.items for voice in item.facets.get("voice", ())}) > 70
    again = eartest.generate(bank=large, per_task=120, tasks=["sr"])
    assert list(again.items) == [item for item in made.items if item.task == "sr"]


def test_the_candidates_that_are_tried_follow_the_items_and_not_the_bank(large, monkeypatch):
    tried = Counter()
    monkeypatch.setattr(pairing, "fits", lambda *arguments: tried.update("x") or True)
    eartest.generate(bank=large, per_task=100, tasks=["sr", "crli"])
    assert 200 < tried.total() < 20_000  # Listing them all would take millions.


def test_a_plug_in_sees_the_whole_bank(large):
    class Whole(eartest.Template):
        id = "sr_whole"

        def questions(self, bank):
            yield eartest.Question("Is the animal that makes the following sound a mammal?")

        def candidates(self, bank, slots, pool):
            assert len(bank.of_kind("sound")) > 2000
            return [(recording,) for recording in eartest.sounds(bank, "animal")]

        def rule(self, bank, slots, evidence):
            return bank.thing(evidence[0].clip).animal_class == "mammal"

    assert (
        len(eartest.generate(bank=large, per_task=4, templates=[Whole()], only=["sr_whole"])) == 4
    )


def test_too_many_items_are_refused(large):
    with pytest.raises(eartest.EartestError, match="at most 100,000"):
        eartest.generate(bank=large, per_task=10**9)
