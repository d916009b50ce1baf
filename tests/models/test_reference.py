"""The parts of the reference system that need no weights."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import tone

import eartest
from eartest import EartestError, ModelOptions, RunSpec
from eartest.audio.bursts import bursts, is_hiss, pauses
from eartest.audio.effects import Change, Pitch, Reverse, Stretch, Truncate, Volume
from eartest.audio.mix import with_noise
from eartest.datasets.describe import describe
from eartest.models.loading import load_for_run
from eartest.models.reference.hearing import EARS, Hearing, Passage, Relation
from eartest.models.reference.reading import read_account
from eartest.models.reference.signals import compare
from eartest.models.reference.syllabus import Syllabus, bank_to_learn_from
from eartest.models.reference.taggers import tagger_named
from eartest.models.reference.words import Questions
from eartest.models.reference.worlds import account_of, chance_of_yes
from eartest.ordering import grouped
from eartest.workflows.series import Layout, Series

MAMMAL = "Is the animal that makes the following sound a mammal?"


@pytest.fixture(scope="module")
def questions(bank):
    return Questions(bank.facts)


@pytest.fixture
def chance(bank, questions):
    def of(question, hearing):
        asked = questions.written_in(question)
        return chance_of_yes(hearing, asked, questions.example(asked), bank.facts)

    return of


def first_pairs(dataset):
    return [items[:2] for items in grouped(dataset.items, lambda item: item.template).values()]


def test_it_knows_every_question_of_the_default_set(full, questions):
    for item in {item.question: item for item in full.items}.values():
        asked = questions.written_in(f"Say yes or no.\n\nThe question is: {item.question}")
        assert (asked.template.id, dict(asked.slots)) == (item.template, dict(item.slots))
    assert questions.written_in(MAMMAL.replace("mammal", "bird")) is None


def test_with_perfect_ears_it_answers_every_template(full, bank, chance):
    for item in (item for pair in first_pairs(full) for item in pair):
        found = chance(item.question, read_account(describe(full.bank, item), bank.facts))
        assert found > 0.9 if item.answer == "yes" else found < 0.1, item.id


@pytest.mark.slow
def test_without_its_ears_it_cannot_tell_twins_apart(full, bank, chance):
    for twins in first_pairs(full):
        hearings = [read_account(describe(full.bank, item), bank.facts) for item in twins]
        one, other = (chance(twins[0].question, each.without(EARS)) for each in hearings)
        assert one == other is not None, twins[0].id


def test_a_faint_hint_counts_for_the_rarer_answer_too(chance, bank):
    """Hardly any animal is ridden, so plain posterior odds would always say no."""
    ridden = "Do people ride the animal that makes the following sound?"

    def hinting_at(label):
        odds = dict.fromkeys(bank.facts.things, 1) | {label: 4}
        return Hearing((Passage(sources=(odds,), events=(0,)),))

    assert chance(ridden, hinting_at("horse")) > 0.6 > 0.5 > chance(ridden, hinting_at("dog"))


def test_evidence_that_does_not_fit_the_question_has_no_answer(chance, bank):
    def told(text):
        return read_account(text, bank.facts)

    assert chance(MAMMAL, told("Recording 1: the sound of a dog.")) > 0.9
    assert chance(MAMMAL, told("Recording 1: the sound of a car.")) is None
    assert chance(MAMMAL, told("Recording 1: the sound of a unicorn.")) is None
    assert chance(MAMMAL, told('Recording 1: voice A (speaking English) says: "Hello."')) is None
    assert chance(MAMMAL, told("")) is None


def test_an_account_leaves_out_what_a_removed_ear_would_hear(bank):
    told = (
        'Recording 1: voice A (woman, speaking English) says: "Hello." In the background: rain.\n'
        'Recording 2: voice A (woman, speaking English) says: "Again."'
    )
    hearing = replace(read_account(told, bank.facts), comparison=None)

    def without(*ears):
        return account_of(hearing.without(ears), bank.facts).written()

    assert without() == told
    assert without("sounds") == told.replace("rain", "something")
    assert without("voices") == told.replace("A (woman, ", "? (")
    assert not {"Hello", "English"} & set(without("words").replace('"', " ").split())


@pytest.mark.parametrize("snr", [200, 30, 15])
def test_pauses_are_found_in_noise_as_in_silence(snr):
    quiet = np.zeros(8000, np.float32)
    audio = np.concatenate([quiet, tone(500), quiet, quiet, 0.2 * tone(900, 0.3), quiet])
    found = bursts(with_noise(audio.astype(np.float32), snr, seed=0))
    assert [span.seconds for span in found] == pytest.approx([1, 0.3], abs=0.09)
    assert pauses(found) == pytest.approx([1], abs=0.09)


@pytest.mark.parametrize("level", [0, 1e-4, 0.3])
def test_silence_and_steady_noise_have_no_bursts(level):
    assert bursts(np.random.default_rng(0).normal(0, level, 160_000).astype(np.float32)) == []


def test_white_noise_is_told_from_every_bundled_sound(bank):
    assert is_hiss(np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32))
    assert not any(is_hiss(bank.samples(clip)) for clip in bank.of_kind("sound", "scene", "tune"))


@pytest.mark.parametrize(
    "effect",
    [Stretch(1.5), Stretch(0.7), Pitch(5), Pitch(-4), Volume(-9), Reverse(), Truncate(0.5)],
    ids=repr,
)
def test_the_signal_ear_measures_a_change(bank, effect):
    tune, another = (bank.samples(bank.clips[name]) for name in ("safari-1", "guitar_strum-1"))
    [measured] = compare(tune, with_noise(effect.apply(tune), 30, seed=0)).effects[1]
    assert vars(measured) == pytest.approx(vars(effect), abs=0.03)
    assert measured.change is effect.change
    unrelated = compare(another, effect.apply(tune)).odds
    assert sum(chance for relation, chance in unrelated.items() if relation.is_same) < 0.1


def test_a_cut_in_the_first_recording_is_told_from_one_in_the_second(bank):
    tune = bank.samples(bank.clips["safari-1"])
    odds = compare(Truncate(0.5).apply(tune), tune).odds
    assert max(odds, key=odds.get) == Relation(True, (Change.TRUNCATED, None))


@pytest.fixture
def own_bank():
    for number in range(6):
        for label, hertz in (("dog", 300), ("crow", 1500)):
            Path("sounds", label).mkdir(parents=True, exist_ok=True)
            soundfile.write(f"sounds/{label}/{number}.wav", tone(hertz * 1.2**number, 3), 16_000)
    eartest.add_to_bank("bank", "sounds")
    return str(Path("bank").resolve())


@pytest.mark.slow
def test_it_learns_from_no_question_and_no_clip_that_a_test_set_plays(own_bank, full):
    made = eartest.generate("set", bank=own_bank, split="test", only_own=True, tasks=["sr"])
    assert bank_to_learn_from(made, None) == own_bank
    syllabus = Syllabus(own_bank)
    learnt = [clip for _, clip in syllabus.speech + syllabus.others]
    assert {clip.label for clip in learnt if made.bank.is_own(clip)} == {"dog", "crow"}
    assert {c.sha256 for c in learnt}.isdisjoint(c.sha256 for c in made.clips() + full.clips())
    assert {clip.split for clip in learnt} == {"train", ""}


@pytest.mark.slow
def test_a_set_whose_bank_is_gone_gives_its_facts_and_none_of_its_clips(own_bank):
    eartest.generate("set", bank=own_bank, only_own=True, tasks=["sr"])
    Path("bank").rename("elsewhere")
    with pytest.warns(UserWarning, match="learns none of its own sounds"):
        folder = bank_to_learn_from(eartest.open_dataset("set"), None)
    assert Syllabus(folder).fingerprint() == Syllabus(None).fingerprint()


@pytest.mark.slow
def test_a_run_gives_a_named_model_the_sets_bank_and_leaves_a_built_one_alone(own_bank):
    made = eartest.generate("set", bank=own_bank, split="test", only_own=True, tasks=["sr"])

    def learnt_by(model):
        series = Series(RunSpec(model, made), Layout(), is_dry=True)
        return series.model.backend.identity()["train_split"]

    assert learnt_by("reference") == Syllabus(own_bank).fingerprint()
    assert learnt_by(eartest.load_model("reference")) == Syllabus(None).fingerprint()
    assert Syllabus(own_bank).fingerprint() != Syllabus(None).fingerprint()


def test_a_score_on_clips_that_it_has_learnt_comes_with_a_warning():
    with pytest.warns(UserWarning, match="of the clips that this set plays"):
        bank_to_learn_from(eartest.generate(split="train", per_task=4), None)


@pytest.mark.slow
def test_whatever_changes_its_replies_changes_its_identity(own_bank):
    variants = [{}, {"without": ["sounds"]}, {"tagger": "python:os:getcwd"}, {"bank": own_bank}]
    models = [load_for_run("reference", ModelOptions(**each)) for each in variants]
    assert len({repr(model.identity()) for model in models}) == len(variants)
    assert [model.name for model in models[:3]] == [
        "reference",
        "reference-without-sounds",
        "reference-with-tagger",
    ]
    reordered = [ModelOptions(without=ears) for ears in (EARS[:2], EARS[1::-1])]
    assert len({repr(load_for_run("reference", each).identity()) for each in reordered}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "reference", "--without", "sound"], "Did you mean 'sounds'?"),
        (["run", "baseline", "--without", "sounds"], "It is for the model `reference`"),
        (["run", "reference", "--tagger", "python:nowhere:tag"], "Cannot load nowhere:tag"),
        (["run", "reference", "--bank", "nowhere"], "nowhere"),
        (["audit", "edition-2", "--tagger", "some/model"], "only with --by-ear"),
        (["audit", "edition-2", "--by-ear", "--no-audio"], "leave out --no-audio"),
    ],
)
def test_a_wrong_option_is_refused_at_once(cli, arguments, message):
    code, _, err = cli(*arguments)
    assert code == 2
    assert message in err


@pytest.fixture
def tagger(monkeypatch):
    def of(function):
        monkeypatch.setattr(sys.modules["helpers"], "tag", function, raising=False)
        return tagger_named("python:helpers:tag", ModelOptions())

    return of


def test_a_label_gets_the_best_of_its_classes_or_the_class_with_its_name(tagger, bank):
    scores = {"Bark": 0.7, "Dog": 0.2, "Vacuum cleaner": 0.4, "Gull, seagull": 0.1, "Speech": 1}
    found = tagger(lambda samples: scores).scores(tone(400), list(bank.facts.things.values()))
    assert found == {"dog": 0.7, "vacuum_cleaner": 0.4, "gull": 0.1}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda samples: 1 / 0, "failed: ZeroDivisionError"),
        (lambda samples: [0.1, 0.9], "returned list"),
        (lambda samples: {"Dog": 3.2}, "not a logit"),
        (lambda samples: {"Dog": float("nan")}, "from 0 to 1"),
        (lambda samples: {"LABEL_0": 0.5}, "no class for any label"),
    ],
)
def test_a_tagger_that_fails_or_gives_no_scores_is_an_error(tagger, bank, function, message):
    with pytest.raises(EartestError, match=message):
        tagger(function).scores(tone(400), list(bank.facts.things.values()))
