import re
from pathlib import Path

import pytest
from helpers import right_with, stored_run

import eartest
from eartest.datasets.subsets import select
from eartest.generation import aiming
from eartest.generation.regenerate import regenerate

MAMMAL = "Is the animal that makes the following sound a mammal?"


def guessing_on(is_weak):
    guess, able = right_with(0.5), right_with(0.95)
    return lambda item, repeat: (guess if is_weak(item) else able)(item, repeat)


def share(dataset, has):
    return sum(map(has, dataset)) / len(dataset)


def has_dog(item):
    return "dog" in item.facets.get("sound", ())


@pytest.mark.slow
def test_a_weak_sound_and_a_weak_template_become_three_times_as_common(full, train, cli):
    def is_of_template(item):
        return item.template == "sr_7"

    stored_run("run", full, guessing_on(lambda item: has_dog(item) or is_of_template(item)))
    code, _, said = cli("generate", "aimed", "--split", "train", "--for", "run")
    aimed = eartest.open_dataset("aimed")
    assert (code, aimed.split) == (0, "train")
    assert re.findall(r"Aimed at (.*?):", said) in (
        ["sound dog", "template sr_7"],
        ["template sr_7", "sound dog"],
    )
    for has in (has_dog, is_of_template):
        assert share(aimed, has) >= 3 * share(train, has)
    assert share(aimed, lambda item: has_dog(item) or is_of_template(item)) < 0.8
    assert len({item.task for item in aimed}) == 9
    audit = eartest.audit(aimed, against=full, audio=False)
    assert audit.defects == []
    assert not any(counts.shared for counts in audit.against.shared.values() if counts)


def test_it_aims_at_depths_and_the_set_can_be_made_again(chains):
    weak = guessing_on(lambda item: item.facets["depth"] == ("2",))
    stored_run("run", chains, weak, items=select(chains.items, limit=600))
    aimed = eartest.generate_for("run", per_task=48)
    assert share(aimed, lambda item: item.facets["depth"] == ("2",)) >= 0.75
    assert regenerate(aimed.generation, aimed.fingerprint).items == aimed.items


def test_it_says_what_it_cannot_aim_at(small, cli):
    said = eartest.generate(split="train", tasks=["sr"], per_task=8, aims=["Sound=Duck"]).notices
    assert "Could not aim at sound duck" in said[0]
    assert "AudioSet has such recordings" in said[0]
    stored_run("run", small, right_with(1), items=select(small.items, tasks=["sr"]))
    assert "Nothing to aim at" in eartest.generate_for("run", per_task=2).notices[-1]
    assert cli("generate", "out", "--for", "run", "--split", "test")[0] == 2


def test_without_a_weak_spot_it_aims_at_a_weak_task(small):
    stored_run("run", small, guessing_on(lambda item: item.task == "crsi"))
    assert eartest.generate_for("run", per_task=4).generation.aims == ("task=crsi",)


def test_a_corpus_is_named_for_each_label_that_has_no_train_clip(bank):
    test, train = (
        {clip.label for clip in bank.in_split(split).of_kind("sound", "scene")}
        for split in ("test", "train")
    )
    assert {label for labels in aiming._CORPORA.values() for label in labels} == test - train


def template_file(rule, kind="animal", question=MAMMAL):
    Path("my.py").write_text(
        f"""import eartest

class Mine(eartest.Template):
    id = "sr_mine"

    def questions(self, bank):
        yield eartest.Question({question!r})

    def candidates(self, bank, slots, pool):
        return [(sound,) for sound in eartest.sounds(bank, {kind!r})]

    def rule(self, bank, slots, evidence):
        thing = bank.thing(evidence[0].clip)
        return {rule}
"""
    )
    return "my.py"


def test_a_template_comes_from_a_plain_file(cli):
    file = template_file("thing.animal_class == 'mammal'")
    flags = ("--templates", file, "--template", "sr_mine", "--per-task", 4)
    assert cli("generate", "set", *flags)[0] == 0
    assert {item.template for item in eartest.open_dataset("set")} == {"sr_mine"}
    assert next(eartest.stream(templates=file, only=["sr_mine"])).strand == "sr_mine"
    template_file("thing.animal_class != 'mammal'")
    assert cli("audit", "set", "--no-audio", "--templates", file)[0] == 1


@pytest.mark.parametrize(
    ("written", "lack"),
    [
        ({"rule": "False"}, "nothing that its rule says yes to: it says no to cat, cow"),
        ({"rule": "None"}, "it has no answer for cat, cow"),
        ({"rule": "True", "kind": "robot"}, "has none of the clips that its candidates need"),
        (
            {"rule": "thing.flies", "question": "Has it wings?"},
            "voiced yet, such as 'Has it wings?'",
        ),
    ],
)
def test_the_notice_names_what_the_bank_lacks(cli, written, lack):
    flags = ("--templates", template_file(**written), "--task", "sr", "--per-task", 2)
    code, _, said = cli("generate", "set", *flags)
    assert (code, "sr_mine is left out" in said) == (0, True)
    assert lack in said


@pytest.mark.parametrize(
    ("text", "message"),
    [("x = 1\ny = z", "my.py, line 2, does not load: NameError"), ("x = 1", "defines no template")],
)
def test_a_faulty_file_is_refused(cli, text, message):
    Path("my.py").write_text(text)
    code, _, error = cli("generate", "set", "--templates", "my.py")
    assert (code, message in error) == (2, True)


def test_a_rule_that_answers_in_words_is_refused(cli):
    file = template_file("thing.animal_class == 'mammal' or 'no'")
    code, _, error = cli("generate", "set", "--templates", file, "--template", "sr_mine")
    assert (code, "True, False or None" in error) == (2, True)
