import pytest

import eartest
from eartest import Recording
from eartest.tasks.derivation import derivation
from eartest.tasks.registry import all_templates


class Heavy(eartest.Template):
    """As in the manual, with no word about facts."""

    id = "sr_heavy"

    def questions(self, bank):
        yield eartest.Question("Is the animal that makes the following sound a mammal?")

    def candidates(self, bank, slots, pool):
        return [(sound,) for sound in eartest.sounds(bank, "animal")]

    def rule(self, bank, slots, evidence):
        animal = bank.thing(evidence[0].clip)
        if animal.min_kg is None:
            return None
        return True if animal.min_kg >= 40 else False if animal.max_kg <= 5 else None


def told(bank, template, *clips, slots=None):
    evidence = tuple(Recording((bank.clips[clip],)) for clip in clips)
    answer = template.rule(bank, slots or {}, evidence)
    facts = derivation(template, bank, slots or {}, evidence, answer)
    return [(fact.skill, fact.statement) for fact in facts]


def test_what_is_heard_comes_before_what_is_known(bank):
    assert told(bank, all_templates()["sr_7"], "dog-1", slots={"fact": "mammal"}) == [
        ("hear", "The recording is the sound of a dog."),
        ("know", "A dog is a mammal."),
    ]


def test_a_users_template_has_facts_and_parts():
    made = eartest.generate(only=["sr_heavy"], templates=[Heavy()], per_task=4)
    for item in made:
        heard, known = eartest.derive(made, item, templates=[Heavy()])
        assert (heard.skill, known.skill) == ("hear", "know")
        assert " weighs from " in known.statement
    parts = eartest.generate(parts_of=made, templates=[Heavy()])
    assert {whole for part in parts for whole in part.part_of} == {item.id for item in made}


@pytest.mark.parametrize(
    "rule",
    [
        lambda self, bank, slots, evidence: isinstance(evidence[0], Recording),
        lambda self, bank, slots, evidence: len(evidence[0][0]) == 1,
        lambda self, bank, slots, evidence: "poland" in bank.facts.countries or True,
    ],
)
def test_a_rule_that_cannot_be_followed_has_no_facts_and_no_false_ones(bank, rule):
    assert told(bank, type("Odd", (Heavy,), {"rule": rule})(), "dog-1") == []


def test_every_item_of_an_edition_has_a_fact_that_is_heard(full):
    for item in full.items[::7]:
        assert "hear" in [fact.skill for fact in eartest.derive(full, item)], item.id


def test_twins_differ_in_a_fact(full):
    for one, other in zip(full.items[::14], full.items[1::14], strict=True):
        assert one.pair_id == other.pair_id
        assert eartest.derive(full, one) != eartest.derive(full, other), one.id
